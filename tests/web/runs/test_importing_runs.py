import json
from dataclasses import replace
from types import SimpleNamespace

import pytest
from django.core.files.base import ContentFile

import disq
from annotation.banks.selectors import load_bank
from annotation.models import Bank, Job
from disq.errors import DisqError
from disq.runs.files import run_lines
from disqsite.upkeep.deleting import delete
from evaluation.models import Answer, Experiment, Run
from evaluation.runs.importing import services
from evaluation.runs.importing.services import Source, import_runs
from evaluation.runs.records import finished_run, run_file_lines
from evaluation.runs.selectors import answer_lines, full_report
from evaluation.runs.services import launch
from tests.support.banks import REASON, bank_of
from tests.support.mock_endpoint import MODEL
from tests.support.roads import send_file
from tests.web.running import finished, plan_for


@pytest.fixture
def gone(bank, server, tmp_path):
    """A run that was exported and then deleted: its file, report and answers."""
    (run,) = finished(plan_for(bank, server, max_tokens=50, features=["history"]))
    (path := tmp_path / "run.jsonl").write_text("".join(run_file_lines(run)))
    kept = SimpleNamespace(file=Source(path, path.name), report=run.report, name=run.short_name)
    kept.answers, kept.board = list(answer_lines(run, "csv")), run.leaderboard
    assert import_runs(None, [kept.file]) == [(run, False)]
    delete(None, run, agreed=0)
    return kept


def counts():
    return [model.objects.count() for model in (Run, Answer, Experiment, Job, Bank)]


def upload(source):
    return ContentFile(source.path.read_bytes(), source.name)


def test_an_imported_run_is_the_run_that_was_exported(gone, tmp_path):
    ((run, is_new),) = import_runs(None, [gone.file])
    run.refresh_from_db()
    assert (is_new, run.short_name, run.leaderboard) == (True, gone.name, gone.board)
    assert run.report == gone.report
    assert list(answer_lines(run, "csv")) == gone.answers
    before = counts()
    (onward := tmp_path / "onward.jsonl").write_text("".join(run_file_lines(run)))
    assert import_runs(None, [gone.file, Source(onward, "onward")]) == [(run, False)] * 2
    assert counts() == before


def test_imported_answers_are_never_reused(gone, bank, server):
    import_runs(None, [gone.file])
    server.tokens = lambda prompt: [("False", 0.9)]
    plan = plan_for(bank, server, max_tokens=50, features=["history"], reuse=True)
    (run,) = finished(plan)
    assert set(run.answers.values_list("value", "reused")) == {(False, False)}


def test_one_bad_file_stops_them_all(gone, tmp_path):
    other = bank_of(REASON)
    disq.score([True] * 2, other, model="m").save(tmp_path / "other")
    before = counts()
    with pytest.raises(DisqError, match="other is a run of another bank, which is not here"):
        import_runs(None, [gone.file, Source(tmp_path / "other", "other")])
    assert counts() == before


def test_an_interrupted_import_is_hidden_until_it_is_repeated(gone, admin, as_user, monkeypatch):
    def interrupt(run):
        run.answers.filter(converse=True).delete()
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(services, "score_run", interrupt)
        import_runs(None, [gone.file])
    assert as_user(admin).get("/api/v1/runs/").json()["count"] == 0
    ((run, is_new),) = import_runs(None, [gone.file])
    assert (is_new, Run.objects.get().report) == (True, gone.report)
    assert run.answers.count() == gone.report["questions"]


def test_a_model_that_judged_the_bank_here_is_warned_of(gone, bank):
    Bank.objects.update(judge_model=f"lab/{MODEL}")
    ((run, _),) = import_runs(None, [gone.file])
    assert sum("is also the judge" in warning for warning in run.report["warnings"]) == 1


def test_a_second_run_with_other_answers_is_another_run(bank, server, tmp_path):
    (run,) = finished(plan_for(bank, server))
    made = finished_run(run)
    (question, answer), *rest = made.answered
    changed = replace(made, answered=[(question, replace(answer, value=not answer.value)), *rest])
    (path := tmp_path / "run").write_text("".join(run_lines(changed)))
    assert import_runs(None, [Source(path, "run")])[0].is_new


def test_the_pages_move_a_run(gone, bank, server, admin, researcher, as_user):
    client = as_user(admin)
    cut = ContentFile(gone.file.path.read_bytes()[:-200], "cut.jsonl")
    assert "cut.jsonl is cut off" in client.post("/runs/import/", {"files": [cut]}).text
    page = client.post("/runs/import/", {"files": [upload(gone.file)]}, follow=True)
    run = Run.objects.get()
    assert f"{run} was stored" in page.text
    for shown in (f"{MODEL} at mock</dd>", "<dd>run.jsonl</dd>", f'{run.pk}/file/">Run file'):
        assert shown in page.text
    for path in ("/runs/", f"/runs/{run.pk}/questions/", f"/leaderboards/{run.leaderboard}/"):
        assert MODEL in client.get(path).text
    assert client.get("/jobs/").status_code == 200
    reader = as_user(researcher)
    assert reader.get(f"/runs/{run.pk}/file/").getvalue().startswith(b'{"format": "disq-run"')
    assert {reader.get(f"/runs/{name}/").status_code for name in ("import", "score")} == {403}
    unfinished = launch(None, plan_for(bank, server)).runs.get()
    assert "is not finished" in client.get(f"/runs/{unfinished.pk}/file/").text


def test_outside_answers_get_a_row_of_their_own(bank, server, admin, as_user):
    (own,) = finished(plan_for(bank, server))
    asked = disq.questions(load_bank(bank), limit=2)
    table = "id,reply\n" + "".join(f"{q['id']},{q['expected']}.\n" for q in asked)
    form = {"model": MODEL, "bank": bank.pk, "limit": 2, "protocol": "standard"}
    form |= {"template": "v1", "paraphrase": "plain", "feature": "none", "reasoning": "off"}
    client = as_user(admin)

    def send(path, **changes):
        file = ContentFile(table.encode(), "replies.csv")
        return send_file(client, path, **form | changes, file=file)

    assert "questions are missing" in send("/runs/score/", limit=3).text
    page = send("/runs/score/").text
    assert "These answers were made elsewhere" in page and "Outside answers, read from" in page
    assert "<dt>Precision" not in page and "a chat template" not in page
    again = send("/api/v1/runs/score/")
    assert (again.status_code, again.json()["new"], Run.objects.count()) == (200, False, 2)
    (board,) = client.get("/api/v1/leaderboards/", {"bank": bank.pk}).json()["results"]
    assert [(row["label"], row["outside"], row["disq"]) for row in board["rows"]] == [
        (f"{MODEL} (outside answers)", True, 1),
        (f"{MODEL} at mock", False, own.report["overall"]["disq"]),
    ]
    assert board["rows"][1]["ci"] == pytest.approx(own.report["overall"]["ci"])


def test_rest_moves_a_run(gone, admin, researcher, as_user):
    def send(user):
        return as_user(user).post("/api/v1/runs/import/", {"files": [upload(gone.file)]})

    assert send(researcher).status_code == 403
    first, second = send(admin), send(admin)
    run = Run.objects.get()
    assert (first.status_code, second.status_code) == (201, 200)
    assert first.json() == [json.loads(json.dumps(full_report(run))) | {"new": True}]
    file = as_user(researcher).get(f"/api/v1/runs/{run.pk}/file/").getvalue()
    assert file.splitlines()[1:-1] == gone.file.path.read_bytes().splitlines()[1:-1]
    researcher.limited = True
    researcher.save()
    assert as_user(researcher).get("/api/v1/leaderboards/").json()["results"] == []
    assert as_user(researcher).get(f"/api/v1/runs/{run.pk}/file/").status_code == 404
