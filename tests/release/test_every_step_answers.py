"""Every command with `--json` and every REST route answers, on the first release's data."""

import json
import re
import shutil

import pytest
from drf_spectacular.generators import SchemaGenerator

from scripts.write_reference import commands
from tests.release.kept import FIXTURES, parsed, scripted_model, unpack
from tests.release.replay import replay
from tests.support.banks import LISTED_FILE
from tests.support.installation import ROOT, Installation
from tests.support.mock_endpoint import MODEL

RELEASE = FIXTURES / "0.1.0"
EVALUATE = f"disq evaluate {MODEL} --endpoint mock --bank demo@2 --limit 2 --json"
SCORE = f"disq score answers-1.jsonl --bank demo@2 --sample 8 --protocol {LISTED_FILE}"
PLAN = json.dumps({"models": [MODEL], "banks": [2], "endpoint": "mock", "limit": 2})
SHEET = """
from annotation.models import Corpus
from annotation.review.sheet_export import sheet_lines
corpus = Corpus.objects.get(pk=1)
text = "".join(sheet_lines(corpus, corpus.discourses.filter(number=0), "csv"))
open({!r}, "w", newline="").write(text.replace("Cause.Result", "Cause.Reason"))
"""


def steps(item, gold, questions, undecided):
    """They run in this order on the first release's data, among its exported files."""
    lists = "answers banks corpora discourses items jobs judges labels pairs runs studies verdicts"
    of_people = ("imports", "members", "rulings")
    labels = json.dumps({"labels": [{"item": item, "rater": "script-api", "label": "yes"}]})
    outside = json.dumps(
        {"file": "answers-2.jsonl", "model": "m", "bank": 2, "sample": 8, "protocol": "paper"}
    )
    answered = [{"item": name, "rater": "script", "label": "yes"} for name in questions]
    answers = json.dumps({"labels": answered})
    swap = json.dumps({"corpus": 1, "discourse": 0, "version": 0, "action": "swap"})
    return [
        "disq agreement labels.jsonl --judge judge --json",
        "disq diff demo@1 demo@2 --json",
        "disq doctor --json",
        EVALUATE,
        f"{EVALUATE} --protocol paper",  # a pooled score's report has more keys
        f"{EVALUATE} --dry-run",
        "disq events 'It rained' --json",
        "disq fetch --json",
        "disq freeze demo --json",
        "disq import corpus.csv --name raw --json",
        "disq extract raw --json",
        f"disq judge demo --model {MODEL} --endpoint mock --json",
        f"{SCORE} --json",
        f"{SCORE} --model outside --json",
        "disq leaderboard demo@2 --json",
        *(f"GET /api/v1/{name}/" for name in lists.split()),
        *(f"GET /api/v1/{name}/1/" for name in lists.split() if name not in ("items", "labels")),
        "GET /api/v1/items/2/",  # item 1 is excluded
        "GET /api/v1/labels/4/",  # the first three are practice
        *(f"GET /api/v1/{name}/1/export/" for name in ("banks", "corpora", "runs", "studies")),
        "GET /api/v1/banks/2/export/?format=json",
        "GET /api/v1/banks/2/questions/",
        "GET /api/v1/banks/2/questions/?format=json",
        "GET /api/v1/runs/1/report/",
        "GET /api/v1/studies/1/agreement/",
        "GET /api/v1/banks/2/changes/",
        'POST /api/v1/banks/preview/ {"corpus": 1}',
        'POST /api/v1/banks/ {"corpus": 1}',
        'POST /api/v1/corpora/ {"name": "uploaded", "files": ["corpus.csv", "more.csv"]}',
        "GET /api/v1/corpora/3/skipped/",
        f"POST /api/v1/experiments/estimate/ {PLAN}",
        f"POST /api/v1/experiments/ {PLAN}",
        'POST /api/v1/extractions/ {"corpus": 2}',
        'POST /api/v1/items/2/adjudicate/ {"holds": true}',
        "POST /api/v1/jobs/4/resume/",
        "POST /api/v1/jobs/4/cancel/",
        'POST /api/v1/studies/ {"name": "second", "corpus": 1, "sampling": "all"}',
        'POST /api/v1/studies/2/invites/ {"days": 1}',
        f"POST /api/v1/studies/2/labels/ {labels}",
        *(f"GET /api/v1/{name}/{one}" for name in of_people for one in ("", "1/")),
        "GET /api/v1/studies/2/sheet/",
        *(f"POST /api/v1/imports/1/{action}/" for action in ("withdraw", "restore")),
        *(f"POST /api/v1/members/1/{action}/" for action in ("set-aside", "restore")),
        "POST /api/v1/rulings/1/withdraw/",
        f'POST /api/v1/items/{gold}/correct/ {{"right_answer": true}}',
        "POST /api/v1/studies/2/close/",
        'POST /api/v1/protocols/ {"files": ["own.toml"]}',
        "GET /api/v1/protocols/",
        f'POST /api/v1/judges/ {{"corpus": 1, "model": "{MODEL}", "endpoint": "mock"}}',
        "GET /api/v1/reviews/?corpus=1",
        "GET /api/v1/reviews/export/?corpus=1",
        'POST /api/v1/reviews/import/ {"corpus": 1, "file": "pairs.csv"}',
        *(f"POST /api/v1/edits/{path} {swap}" for path in ("preview/", "")),
        *(f"GET /api/v1/edits/{one}" for one in ("", "1/")),
        'POST /api/v1/reviews/judge/ {"judge": 2}',
        "POST /api/v1/edits/1/undo/",
        "disq judges demo --json",
        "GET /api/v1/judges/1/scores/",
        "GET /api/v1/judges/1/export/",
        "GET /api/v1/judges/1/scored-pairs/",
        "GET /api/v1/screenings/",
        "disq import-verdicts demo verdicts.csv --json",
        'POST /api/v1/judges/import/ {"corpus": 1, "file": "verdicts.csv"}',
        "GET /api/v1/runs/1/file/",
        "disq import-run run.jsonl --json",
        'POST /api/v1/runs/import/ {"files": ["run.jsonl"]}',
        f"POST /api/v1/runs/score/ {outside}",
        "GET /api/v1/leaderboards/",
        "GET /api/v1/reports/?bank=2&model=outside",
        f"POST /api/v1/experiments/pilot/ {PLAN}",
        'POST /api/v1/ceilings/ {"name": "ceiling", "bank": 1, "sample": 6, "overlap": 1}',
        f"POST /api/v1/studies/3/labels/ {answers}",
        *(f"GET /api/v1/ceilings/{one}" for one in ("", "3/", "3/scores/")),
        "disq ceiling ceiling --json",
        "disq audit demo@1 --study audit --json",
        'POST /api/v1/audits/ {"name": "census", "bank": 1, "budget": 2000}',
        *(f"GET /api/v1/audits/{one}" for one in ("", "2/", "2/estimate/", "suspects/?bank=1")),
        "POST /api/v1/studies/5/labels/ " + labels.replace(item, undecided),
        "POST /api/v1/studies/5/close/",
        "POST /api/v1/audits/2/freeze/",
        'POST /api/v1/endpoints/ {"name": "lab", "url": "http://127.0.0.1:1/v1"}',
        'POST /api/v1/endpoints/2/prices/ {"model": "m", "input": 1, "output": 2}',
        'PATCH /api/v1/endpoints/2/ {"concurrency": 2}',
        *(f"GET /api/v1/endpoints/{one}" for one in ("", "2/")),
        "refused GET /api/v1/banks/99/",
        "refused POST /api/v1/banks/",
    ]


def test_there_is_a_step_for_every_command_and_route():
    taken = [re.sub(r"/\d+/", "/{id}/", step) for step in steps("", 1, [], "")]
    wanted = [f"{name} " for name, one in commands() if any("--json" in p.opts for p in one.params)]
    for path, operations in SchemaGenerator().get_schema(public=True)["paths"].items():
        wanted += [f"{method.upper()} {path}" for method in operations if method != "delete"]
    wanted.remove("GET /api/v1/screenings/{id}/")  # only release 0.2.0 stored any
    assert [one for one in wanted if not any(step.startswith(one) for step in taken)] == []


@pytest.mark.slow
def test_every_step_answers_in_its_format(tmp_path):
    folder = tmp_path
    site = Installation(folder / "home")
    unpack(RELEASE, "data-folder", site.home)
    unpack(RELEASE, "exports", folder)
    shutil.copy(ROOT / "examples/corpus.csv", folder)
    (folder / "verdicts.csv").write_text("discourse,pair,verdict\n1,0,yes\n")
    (folder / "own.toml").write_text('extends = "standard"')
    (folder / "more.csv").write_text("arg1,arg2,sense\nIt rained,,result\n")
    [(item,)] = site.query("SELECT name FROM annotation_item WHERE id = 2")
    [(gold,)] = site.query("SELECT MIN(id) FROM annotation_item WHERE kind = 'gold'")
    site.shell(SHEET.format(str(folder / "pairs.csv")))
    site.run("export", "run", 1, "-o", folder / "run.jsonl")
    asked = site.run("questions", "demo@1", "--sample", 6).stdout
    questions = [json.loads(line)["id"] for line in asked.splitlines()]
    studied = {name for (name,) in site.query("SELECT name FROM annotation_item")}
    undecided = max({name.rsplit("-", 2)[0] for name in questions} - studied)
    with scripted_model():
        given = replay(site, steps(item, gold, questions, undecided), folder)
    for step, data in given.items():
        is_lines = re.search(r"/(export|questions|file|scored-pairs)/(\?corpus=1)?$", step)
        kind = (
            ".csv" if step.endswith(("/sheet/", "/skipped/")) else ".jsonl" if is_lines else ".json"
        )
        assert data.startswith(b"PK") if "/reports/" in step else parsed(kind, data), step
