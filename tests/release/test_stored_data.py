"""What was stored with any release opens whole, exports the same, and goes on where it stopped."""

import json
import re
from collections import Counter

import pytest

import disq
from disq.readers import ReadOptions, read_corpus
from tests.release.kept import FIXTURES, RELEASES, losses, lost_rows, parsed, scripted_model, unpack
from tests.release.replay import replay
from tests.support import from_text
from tests.support.banks import LISTED_FILE
from tests.support.installation import ROOT, Installation
from tests.support.waiting import wait_for

pytestmark = pytest.mark.slow

BEFORE_THE_DRAW = [FIXTURES / "0.1.0", FIXTURES / "0.2.0"]  # of counterfactuals, in `standard`
before_the_draw = pytest.mark.parametrize(
    "release", BEFORE_THE_DRAW, indirect=True, ids=lambda path: path.name
)


def as_then(step, release):
    """Make a step that asked under that release's `standard` ask the same questions today."""
    if release not in BEFORE_THE_DRAW:
        return step
    if "/questions/" in step:
        return step + "&protocol=standard+(edited)"
    if re.match("disq (questions|evaluate|judge) (?!.*paper)", step):
        return step.replace(" --protocol standard", "") + f" --protocol {LISTED_FILE}"
    return step


@pytest.fixture(scope="module", params=RELEASES, ids=lambda release: release.name)
def release(request):
    return request.param


@pytest.fixture(scope="module")
def exports_folder(release, tmp_path_factory):
    folder = tmp_path_factory.mktemp("exports")
    unpack(release, "exports", folder)
    return folder


@pytest.fixture(scope="module")
def exported(exports_folder):
    return {path.name: parsed(path.name, path.read_bytes()) for path in exports_folder.iterdir()}


@pytest.fixture(params=["data folder", "backup"])
def site(request, release, tmp_path):
    site = Installation(tmp_path / "home")
    if request.param == "backup":
        site.run("restore", release / "backup.zip")
    else:
        unpack(release, "data-folder", site.home)
    yield site
    site.stop()


def test_every_row_and_every_export_is_as_the_release_left_it(site, release, exported, tmp_path):
    steps = {
        name: as_then(step, release) for name, step in exported["steps.json"]["exports"].items()
    }
    first = ["disq backup again.zip", f"disq protocol add {LISTED_FILE}"]
    given = replay(site, [*first, *steps.values()], tmp_path)
    assert lost_rows(release, tmp_path / "again.zip") == []
    lost = [
        loss
        for name, step in steps.items()
        for loss in losses(exported[name], parsed(name, given[step]), name, release)
    ]
    assert lost == []


@pytest.mark.parametrize("site", ["data folder"], indirect=True)
def test_stored_runs_keep_their_prompts_scores_and_leaderboards(site, exported, tmp_path):
    steps = ["disq export answers 1", "GET /api/v1/leaderboards/"]
    given = replay(site, steps, tmp_path)
    prompts = {
        question["id"]: question["prompt_hash"] for question in exported["questions-sample.jsonl"]
    }
    assert {row["id"]: row["prompt_hash"] for row in parsed(".jsonl", given[steps[0]])} == prompts
    boards = json.loads(given[steps[1]])["results"]
    ranked = {
        row["run"]: (one["leaderboard"], row["disq"]) for one in boards for row in one["rows"]
    }
    for run in exported["api-runs.json"]["results"][:2]:
        score = exported[f"report-{run['id']}.json"]["overall"]["disq"]
        assert ranked[run["id"]] == (run["leaderboard"], pytest.approx(score))


@before_the_draw
def test_stored_studies_keep_the_statement_of_conjunction(site):
    shown = site.shell(
        "from annotation.models import Study\n"
        "for study in Study.objects.verifying(): print(study.statement('same situation'))"
    )
    assert set(shown.splitlines()) == {"Event 1 contributes to the same situation as Event 2"}


@before_the_draw
def test_stored_runs_are_rescored_from_their_answers(site, exports_folder, exported, tmp_path):
    steps = [f"GET /api/v1/runs/{run}/report/" for run in (1, 2)]
    given = replay(site, steps, tmp_path)
    for run, step in enumerate(steps, start=1):
        report, answers = json.loads(given[step]), exported[f"answers-{run}.jsonl"]
        bank = disq.load_bank(exports_folder / f"bank-{report['bank'][-1]}.jsonl")
        first = from_text.first_events_of(bank)
        assert report["text_blind"] == pytest.approx(from_text.text_blind(answers, first))
        assert report["balanced"]["disq"] == pytest.approx(from_text.balanced(answers, first))
        assert report["auc"] == pytest.approx(from_text.area(answers, first))
        assert sum(report["outcomes"].values()) == len(answers)
        assert report["calibrated"]["questions"] == len(answers)


@pytest.mark.parametrize(
    ("site", "by"), [("data folder", "command"), ("backup", "worker")], indirect=["site"]
)
def test_the_unfinished_run_goes_on_and_asks_nothing_twice(site, by, release, exported, tmp_path):
    """Run 3 is an interrupted repeat of run 1, so it must end with run 1's answers and scores."""
    job = exported["api-runs.json"]["results"][2]["job"]
    results = ["disq export answers 3", "GET /api/v1/runs/3/report/"]
    with scripted_model() as server:
        if by == "command":
            given = replay(
                site, [as_then(exported["steps.json"]["resume"], release), *results], tmp_path
            )
        else:
            site.start("worker", "--queues", "interrogate")
            replay(site, [f"POST /api/v1/jobs/{job}/resume/"], tmp_path)
            state = f"SELECT state FROM annotation_job WHERE id = {job}"
            wait_for(lambda: site.query(state)[0][0] in ("done", "failed"))
            given = replay(site, results, tmp_path)

    questions = exported["questions-sample.jsonl"]
    stored = {answer["id"] for answer in exported["answers-3.jsonl"]}
    assert 0 < len(stored) < len(questions)
    prompts = {question["prompt"] for question in questions}
    asked = Counter(request.prompt for request in server.requests if request.prompt in prompts)
    assert asked == Counter(q["prompt"] for q in questions if q["id"] not in stored)

    answers, report = parsed(".jsonl", given[results[0]]), json.loads(given[results[1]])
    assert list(losses(exported["answers-1.jsonl"], answers)) == []
    scores = {key: value for key, value in exported["report-1.json"].items() if key != "run"}
    assert list(losses(scores, report, release=release)) == []


@pytest.mark.parametrize("site", ["data folder"], indirect=True)
def test_a_new_run_joins_the_stored_leaderboard_and_reuses_its_answers(
    site, release, exported, tmp_path
):
    old = exported["api-runs.json"]["results"][0]
    new = exported["api-runs.json"]["count"] + 1
    steps = [
        as_then(exported["steps.json"]["resume"], release) + " --reuse",
        f"GET /api/v1/runs/{new}/",
    ]
    steps += [f"disq export answers {new}", f"GET /leaderboards/{old['leaderboard']}/"]
    with scripted_model() as server:
        given = replay(site, steps, tmp_path)
    assert json.loads(given[steps[1]])["leaderboard"] == old["leaderboard"]
    prompts = {question["prompt"] for question in exported["questions-sample.jsonl"]}
    assert not prompts & {request.prompt for request in server.requests}
    values = [[a["id"], a["p_true"]] for a in parsed(".jsonl", given[steps[2]])]
    assert values == [[a["id"], a["p_true"]] for a in exported["answers-1.jsonl"]]
    assert f"/runs/{new}/" in given[steps[3]].decode()


@pytest.mark.parametrize("site", ["data folder"], indirect=True)
def test_a_stored_judge_is_carried_on(site, release, exported, tmp_path):
    stored = exported["api-judges.json"]["results"][1]
    step = as_then(
        f"disq judge demo --model {stored['model_name']} --endpoint mock --json", release
    )
    site.query(
        "DELETE FROM annotation_verdict WHERE id = (SELECT MAX(id) FROM annotation_verdict "
        f"WHERE judge_id = {stored['id']})"
    )
    with scripted_model() as server:
        assert json.loads(replay(site, [step], tmp_path)[step])["judge"] == stored["name"]
    assert sum("Verdict:" in request.prompt for request in server.requests) == 1


@pytest.mark.parametrize("kind", ["jsonl", "csv", "json"])
def test_an_exported_bank_loads_with_the_same_hash(exports_folder, exported, kind):
    banks = [bank for bank in exported["api-banks.json"]["results"] if bank["name"] == "demo"]
    assert len({bank["hash"] for bank in banks}) == 2
    for bank in banks:
        path = exports_folder / f"bank-{bank['version']}.{kind}"
        assert disq.load_bank(path).hash == bank["hash"]


@pytest.mark.parametrize("release", RELEASES[1:], indirect=True, ids=lambda path: path.name)
def test_exported_runs_and_their_protocol_open_in_an_empty_data_folder(release, tmp_path):
    unpack(release, "exports", tmp_path)
    steps = ["disq import bank-4.jsonl --name mended", "disq protocol add protocol.toml"]
    steps += [f"disq import-run run-{run}.jsonl" for run in (4, 5)]
    exports = [f"disq export answers {run}" for run in (1, 2)]
    report = "disq leaderboard mended --json"
    given = replay(Installation(tmp_path / "home"), [*steps, *exports, report], tmp_path)
    (board,) = json.loads(given[report])
    assert {row["run"] for row in board["rows"]} == {1, 2}
    for run, step in zip((4, 5), exports, strict=True):
        stored = parsed(".jsonl", (tmp_path / f"run-{run}.jsonl").read_bytes())[1:-1]
        answers = parsed(".jsonl", given[step])
        assert stored
        assert {a["id"]: a["p_true"] for a in answers} == {a["id"]: a["p_true"] for a in stored}


def test_the_fixtures_hold_every_kind_of_item_and_label(release, tmp_path):
    unpack(release, "data-folder", tmp_path)

    def values(column, table):
        return {value for (value,) in Installation(tmp_path).query(f"SELECT {column} FROM {table}")}

    assert values("kind", "annotation_item") >= {"sample", "counterfactual", "gold", "practice"}
    assert values("excluded", "annotation_item") == {0, 1}
    assert values("action", "annotation_label") >= {"yes", "no", "skip", "undo", "flag"}
    assert values("applied", "annotation_label") == {0, 1}
    assert values("holds", "annotation_adjudication") == {0, 1, None}
    assert not (tmp_path / "secret-key").exists()


def test_a_corpus_is_read_from_python_as_the_manual_teaches(tmp_path):
    path = tmp_path / "corpus.csv"
    path.write_text(
        "arg1,arg2,sense,relation_type\n"
        "It rained,We left,Contingency.Cause.Result,Implicit\n"
        "It snowed,We stayed,Contingency.Cause.Result,Explicit\n"
    )
    content = read_corpus(str(path), ReadOptions(relation_types=["implicit"]))
    assert len(content.discourses) == 1
    assert list(content.skipped_counts.values()) == [1]


def test_every_release_is_kept():
    listed = re.findall(r"^## (\d\S+)", (ROOT / "CHANGELOG.md").read_text(), re.MULTILINE)
    assert {release.name for release in RELEASES} == {"0.1.0", *listed}


@pytest.mark.parametrize(
    ("new", "lost"),
    [
        ({"rows": [{"n": 1, "p": 0.5, "more": 2}], "other": 3}, []),
        ({"rows": [{"n": 1}]}, ["/rows/0/p is gone"]),
        ({"rows": [{"n": True, "p": 0.5}]}, ["/rows/0/n was 1, and is True"]),
        ({"rows": [{"n": 1, "p": 0.500001}]}, ["/rows/0/p was 0.5, and is 0.500001"]),
        ({"rows": []}, ["/rows had 1 entries, and has 0"]),
    ],
)
def test_the_comparison_allows_additions_and_nothing_else(new, lost):
    assert list(losses({"rows": [{"n": 1, "p": 0.5}]}, new)) == lost
