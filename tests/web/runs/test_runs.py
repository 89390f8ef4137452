from dataclasses import replace

import pytest
from django.urls import reverse

import disq
from annotation.models import AuditEntry, Bank, Endpoint, Job
from annotation.platform.endpoints.model_choice import model_spec
from annotation.platform.endpoints.services import edit_endpoint, save_endpoint
from annotation.platform.jobs.foreground import work_here
from annotation.platform.jobs.services import cancel_job, resume_job
from annotation.platform.jobs.working import work_until_idle
from disq.backends.base import REASONING_LEVELS
from disq.banks.selection import Selection
from disq.errors import DisqError
from disq.questioning.generator import FEATURES, LAYOUTS, PARAPHRASES
from disq.questioning.protocol import load_protocol
from evaluation.models import Answer, Run
from evaluation.results.selectors import leaderboards
from evaluation.runs.plans import Plan
from evaluation.runs.selectors import answer_lines, full_report, matching_answers
from evaluation.runs.services import launch, launch_or_resume
from tests.support.banks import DEMO, LISTED, rows_of
from tests.support.mock_endpoint import MODEL, Fault
from tests.support.tiny_models import write_tiny_model
from tests.web.running import asked, finished, plan_for, questions_of, varied_tokens


def exported(run):
    return rows_of("".join(answer_lines(run, "jsonl")))


def test_each_answer_is_stored_under_its_own_run_and_question(bank, server):
    plan = plan_for(bank, server, layouts=["v1", "v2"], paraphrases=["plain", "p2"], limit=3)
    runs = finished(plan)
    assert (len(runs), Answer.objects.count()) == (4, plan.question_count)
    assert runs[0].job.done == runs[0].job.total == plan.question_count
    for run in runs:
        expected = questions_of(bank, 3, run.variant)
        assert [(row["id"], pytest.approx(row["p_true"])) for row in exported(run)] == [
            (question.id, varied_tokens(question.prompt)[0][1]) for question in expected
        ]
        assert full_report(run)["questions"] == run.question_count


def test_history_shows_the_model_its_own_first_answer(bank, server):
    (run,) = finished(plan_for(bank, server, features=["history"]))
    converses = [prompt for prompt in asked(server) if prompt.count("Question:") == 2]
    assert len(converses) == run.question_count / 2
    for prompt in converses:
        (original,) = {one for one in asked(server) if prompt.startswith(one)} - {prompt}
        said = varied_tokens(original)[0][1] > 0.45
        assert prompt.startswith(f"{original} {said}\n")


def test_a_failure_keeps_the_answers_so_far_and_is_never_ranked(bank, server, admin):
    server.fault_for = lambda prompt: Fault(401) if len(asked(server)) > 10 else None
    (run,) = finished(plan_for(bank, server))
    kept = run.answers.count()
    assert (run.job.state, run.report, leaderboards(admin)) == ("failed", None, [])
    assert 0 < kept <= 10
    with pytest.raises(DisqError, match="not finished"):
        full_report(run)

    server.fault_for = lambda prompt: None
    server.requests.clear()
    resume_job(run.job)
    work_until_idle()
    assert len(asked(server)) == run.question_count - kept
    (undisturbed,) = finished(plan_for(bank, server))
    assert exported(run) == exported(undisturbed)
    assert Run.objects.get(pk=run.pk).report == undisturbed.report


def test_a_cancelled_run_is_resumed_by_repeating_its_command(bank, server):
    experiment = launch_or_resume(plan_for(bank, server, limit=9))
    job = experiment.runs.get().job
    with pytest.raises(DisqError, match="cancelled"):
        for state in work_here(job):
            if state.done:
                cancel_job(state)
    assert 0 < Answer.objects.count() < job.total
    edit_endpoint(None, server.endpoint, {"concurrency": 1})
    assert launch_or_resume(plan_for(bank, server, limit=9)) == experiment
    job.refresh_from_db()
    assert model_spec(job.params["model"]).endpoint.concurrency == 1
    assert list(work_here(job))[-1].state == "done"
    assert len(asked(server)) == job.total
    assert launch_or_resume(plan_for(bank, server, limit=9)) != experiment


def test_an_endpoints_answers_are_reused_only_on_request(bank, server):
    (first,) = finished(plan_for(bank, server))
    finished(plan_for(bank, server))
    assert len(asked(server)) == 2 * first.question_count
    (reused,) = finished(plan_for(bank, server, reuse=True))
    assert len(asked(server)) == 2 * first.question_count
    assert reused.provenance["reused"] == first.question_count
    unpaid = {"input_tokens": 0, "output_tokens": 0}
    assert exported(reused) == [row | unpaid for row in exported(first)]


def test_a_local_models_answers_are_reused_for_the_same_weights_alone(bank, server, tmp_path):
    def run(folder, **options):
        plan = plan_for(bank, server, models=[str(folder)], **options)
        return finished(replace(plan, endpoint=None))[0]

    folder = write_tiny_model(tmp_path / "a")
    first = run(folder, limit=1)
    assert run(folder, limit=2).provenance["reused"] == first.question_count
    assert run(folder, limit=1, chat=False).provenance["reused"] == 0
    assert run(folder, limit=1, reuse=False).provenance["reused"] == 0
    assert run(write_tiny_model(tmp_path / "b", seed=1), limit=1).provenance["reused"] == 0


def test_a_text_only_run_is_marked_and_an_unclear_reply_abstains(bank, server):
    server.style, server.text = "text", lambda prompt: "It depends\0."
    (run,) = finished(plan_for(bank, server, limit=1))
    assert {row["answer"] for row in exported(run)} == {None}
    assert any("read from the reply's text" in warning for warning in run.report["warnings"])


def test_the_banks_own_judge_gets_a_warning(bank, server):
    Bank.objects.update(judge_model=f"someone/{MODEL}")
    (run,) = finished(plan_for(Bank.objects.get(), server, limit=1))
    assert any("also the judge" in warning for warning in run.report["warnings"])


def test_an_unsupported_feature_is_refused_before_anything_starts(bank, server):
    for row in bank.discourses.all():
        row.data["context"] = ""
        row.save()
    with pytest.raises(DisqError, match="needs a context"):
        launch(None, plan_for(bank, server, features=["none", "context"]))
    assert not Job.objects.exists()


def test_the_form_says_the_size_before_it_launches(bank, server, admin, as_user):
    form = {"models": f"{MODEL} at mock\r\n", "banks": bank.pk, "protocol": "paper", "seed": 0}
    form |= {"layouts": LAYOUTS, "paraphrases": "plain", "features": "none", "dtype": "auto"}
    review = as_user(admin).post(reverse("launch"), form)
    assert f"<dd>{35 * 12 * 4:,}</dd>" in review.text
    assert 100 < review.context["input_tokens"] / (35 * 12 * 4) < 250
    assert "Reworded" in review.text
    assert not Run.objects.exists()
    as_user(admin).post(reverse("launch"), form | {"launch": ""})
    assert [(run.endpoint_name, run.layout) for run in Run.objects.order_by("pk")] == [
        ("mock", layout) for layout in LAYOUTS
    ]


@pytest.mark.parametrize(("protocol", "no_answer"), [(load_protocol(), None), (LISTED, False)])
def test_filters_on_answers(bank, server, protocol, no_answer):
    """Only a pooled score takes no answer for False."""

    def tokens(prompt):
        if " example " in prompt:
            return [("Hm", 0.9)]
        return varied_tokens(prompt)

    server.tokens = tokens
    plan = plan_for(bank, server, layouts=["v1", "v3"], limit=None, protocol=protocol)
    first, second = finished(plan)
    rows = {row["id"]: row for row in exported(first)}
    others = {row["id"]: row["answer"] for row in exported(second)}

    def ids(**filters):
        return {answer.question_id for answer in matching_answers(first, **filters)}

    assert None in others.values()
    said = {i: no_answer if row["answer"] is None else row["answer"] for i, row in rows.items()}
    assert ids(only="wrong") == {i for i, row in rows.items() if said[i] != row["expected"]}
    assert ids(unlike=second) == {i for i, row in rows.items() if row["answer"] != others[i]}
    assert len(ids(only="inconsistent")) / len(rows) == pytest.approx(
        1 - first.report["overall"]["consistency"]
    )
    assert ids(kind="targeted") == {i for i in rows if "TQ" in i}


@pytest.mark.parametrize(
    "settings",
    [
        {"url": "http://user:sk-secret@localhost/v1"},
        {"url": "http://localhost/v1?key=sk-secret"},
        {"url": "file:///sk-secret"},
        {"key_variable": "sk-secret"},
        {"key_variable": "DISQ_SECRET_KEY"},
    ],
)
def test_a_key_in_the_wrong_place_is_neither_stored_nor_shown(admin, as_user, settings):
    form = {"name": "lab", "url": "http://localhost/v1", "concurrency": 2} | settings
    page = as_user(admin).post(reverse("endpoints"), form)
    assert 'role="alert"' in page.text
    assert "sk-secret" not in page.text
    assert not Endpoint.objects.exists()


def test_adding_an_endpoint_is_audited_and_for_admins(admin, researcher, as_user):
    assert as_user(researcher).post(reverse("endpoints")).status_code == 403
    save_endpoint(admin, Endpoint(name="lab", url="http://localhost/v1", key_variable="LAB_KEY"))
    assert AuditEntry.objects.filter(action__contains="endpoint lab").exists()
    with pytest.raises(DisqError, match="already exists"):
        save_endpoint(admin, Endpoint(name="lab", url="http://localhost/v1"))


def test_a_launch_needs_a_model(bank, server):
    with pytest.raises(DisqError, match="this one has 0"):
        launch(None, Plan([], [bank], plan_for(bank, server).protocol))


@pytest.mark.parametrize("change", [{"key_variable": "DISQ_SECRET_KEY"}, {"url": "ftp://lab/v1"}])
def test_djangos_admin_checks_an_endpoint_too(admin, as_user, change):
    good = {"url": "http://localhost/v1", "key_variable": "LAB_KEY", "concurrency": 2}
    endpoint = Endpoint.objects.create(name="lab", **good)
    page = as_user(admin).post(f"/admin/annotation/endpoint/{endpoint.pk}/change/", good | change)
    assert "errorlist" in page.text
    assert Endpoint.objects.filter(**good).exists()


def test_python_gives_the_scores_of_a_launched_sample(bank, server):
    plan = replace(plan_for(bank, server), selection=Selection(sample=4, seed=3))
    [run] = finished(plan)
    options = {"sample": 4, "seed": 3, "endpoint": disq.Endpoint(server.url)}
    result = disq.evaluate(MODEL, disq.load_bank(DEMO), **options)
    assert {row["id"] for row in result.answers} == {a.question_id for a in run.answers.all()}
    assert result.report["overall"] == run.report["overall"]


def test_the_launch_page_offers_every_choice_of_the_command(bank, admin, as_user):
    page = as_user(admin).get("/runs/new/").text
    offered = (*FEATURES, *LAYOUTS, *PARAPHRASES, *REASONING_LEVELS)
    assert [choice for choice in offered if f'value="{choice}"' not in page] == []
