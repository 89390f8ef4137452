"""Makes a release's fixtures: a data folder, a backup of it, and everything that it exports.

For each release, check out the commit that is released and run, once:

    python -m tests.release.make_fixtures VERSION

Then commit tests/fixtures/VERSION/. The tests find it by themselves. Never make an earlier
release's files again: they are worth keeping only because that release's own code wrote them.
First add any new kind of data to `mend` or `fixture_rows`, and any new export to `exports`.

All labels, rulings, verdicts and answers are scripted.
"""

import json
import sys
import tarfile
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.release.kept import FIXTURES, scripted_model
from tests.release.replay import replay
from tests.support.installation import ROOT, Installation
from tests.support.mock_endpoint import MODEL, Fault

EVALUATE = f"disq evaluate {MODEL} --endpoint mock --bank demo@2 --sample 8"
WORDING = 'task = "Read this."\nanswer_hint = "Say True or False."\ncontext_hint = "Use it all."\n'
LISTS = (
    "banks ceilings corpora discourses edits endpoints imports items jobs judges labels members "
    "pairs rulings runs screenings studies verdicts"
)
DEMO = (
    f"disq import {ROOT / 'disqsite/demo/corpus.jsonl'} --licence MIT "
    "--credit 'Model-written for DiSQ.' --name"
)
FILES = {
    "own.toml": 'extends = "standard"\nname = "own"\n',
    "verdicts.csv": "discourse,pair,verdict\n3,0,yes\n4,0,no\n",
    "notes.txt": "The river flooded the road. As a result, the council cancelled the school bus.\n",
}


def exports():
    """Each file's name, and the step that gives it."""
    steps = {f"api-{name}.json": f"GET /api/v1/{name}/?page_size=1000" for name in LISTS.split()}
    for kind in ("jsonl", "csv"):
        steps[f"corpus.{kind}"] = f"disq export corpus demo --format {kind}"
        steps[f"labels.{kind}"] = f"disq export labels pilot --format {kind}"
        steps[f"api-corpus.{kind}"] = f"GET /api/v1/corpora/1/export/?format={kind}"
        steps[f"api-labels.{kind}"] = f"GET /api/v1/studies/1/export/?format={kind}"
        for run in (1, 2, 3):
            steps[f"answers-{run}.{kind}"] = f"disq export answers {run} --format {kind}"
    for kind in ("jsonl", "csv", "json"):
        for bank in (1, 2):
            steps[f"bank-{bank}.{kind}"] = f"disq export bank demo@{bank} --format {kind}"
        steps[f"api-bank.{kind}"] = f"GET /api/v1/banks/2/export/?format={kind}"
        for protocol in ("standard", "paper"):
            steps[f"questions-{protocol}.{kind}"] = (
                f"disq questions demo@2 --protocol {protocol} --format {kind}"
            )
    for number in (1, 2):
        steps[f"datasets-{number}.zip"] = f"GET /api/v1/banks/{number}/export/?format=datasets"
        steps[f"report-{number}.json"] = f"GET /api/v1/runs/{number}/report/"
    return steps | {
        "questions-sample.jsonl": "disq questions demo@2 --sample 8",
        "api-questions.jsonl": "GET /api/v1/banks/1/questions/?template=v3&feature=context",
        "api-answers.json": "GET /api/v1/answers/?run=3&page_size=1000",
        "api-answers.csv": "GET /api/v1/runs/1/export/?format=csv",
        "agreement.json": "GET /api/v1/studies/1/agreement/",
        "agreement.tex": "GET /studies/1/export/?file=tex",
        "sheet.csv": "GET /studies/1/export/?file=sheet",
        "bank-3.jsonl": "disq export bank mended@1",
        "bank-4.jsonl": "disq export bank mended@2",
        "ceiling.json": "disq ceiling ceiling --json",
        "changes.json": "disq diff mended@1 mended@2 --json",
        "labels-second.jsonl": "disq export labels second",
        "mined.jsonl": "disq export corpus mined",
        "protocol.toml": "disq protocol show own",
        "review.csv": "GET /api/v1/reviews/export/?corpus=2&format=csv",
        "run-4.jsonl": "disq export run 4",
        "run-5.jsonl": "disq export run 5",
        "verdicts.csv": "disq export verdicts mended --judge outside --format csv",
        "audit.json": "GET /api/v1/audits/1/estimate/",
        "labels-audit.jsonl": "disq export labels audit",
        "bank-audited.jsonl": "disq export bank mended@4",
        "run-carried.jsonl": "disq export run 7",
    }


def build(site, scratch):
    """Runs 1 and 2 are whole. Run 3 repeats run 1, and its endpoint fails part of the way."""
    with scripted_model() as server:
        steps = [
            f"{DEMO} demo",
            f"disq endpoint add mock {server.url} --concurrency 1",
            f"disq judge demo --model {MODEL} --endpoint mock",
        ]
        replay(site, steps, scratch)
        site.shell("from tests.release.fixture_rows import add_study; add_study()")
        (site.home / "paper-wording.toml").write_text(WORDING)
        steps = ["disq freeze demo --policy corrected", EVALUATE, f"{EVALUATE} --protocol paper"]
        replay(site, steps, scratch)
        last = len(server.requests) + 70
        server.fault_for = lambda prompt: Fault(401) if len(server.requests) > last else None
        site.run(*EVALUATE.split()[1:], fails=True)
        server.fault_for = lambda prompt: None
        mend(site, scratch, server.url)
        answer_studies(site, scratch)
        audit(site, scratch)
    site.query("UPDATE annotation_chunk SET worker = 'host:1'")  # not this machine's name
    site.query("VACUUM")


def mend(site, scratch, url):
    """A second corpus is edited. Run 4 asks its bank, and run 5 is made elsewhere."""

    def edit(discourse, action):
        change = {"corpus": 2, "discourse": discourse, "version": 0, "action": action}
        return f"POST /api/v1/edits/ {json.dumps(change | {'reason': 'Scripted.'})}"

    for name, text in FILES.items():
        (scratch / name).write_text(text)
    asked = "--bank mended@2 --protocol own --limit 2"
    steps = [
        f"{DEMO} mended",
        *(edit(*change) for change in enumerate(["swap", "swap", "exclude"])),
        "POST /api/v1/edits/2/undo/",
        "disq freeze mended",
        "disq import-verdicts mended verdicts.csv --name outside",
        "disq import notes.txt --format text --name mined",
        "disq protocol add own.toml",
        f"disq endpoint add priced {url} --concurrency 1",
        f"disq endpoint price priced {MODEL} --input 1 --output 2",
        f"disq evaluate {MODEL} --endpoint priced --max-cost 1 {asked}",
        "disq export answers 4 -o outside.jsonl",
        f"disq score outside.jsonl --model outside {asked}",
        edit(4, "exclude"),
        "disq freeze mended --judge 'mended (imported)'",
    ]
    replay(site, steps, scratch)
    site.shell("from tests.release.fixture_rows import delete_newest_bank; delete_newest_bank()")


def labels(site, study, rater, no=range(0, 40, 3), most=40):
    items = site.query(f"SELECT name FROM annotation_item WHERE study_id = {study} ORDER BY id")
    rows = [
        {"item": name, "rater": rater, "label": "no" if n in no else "yes"}
        for n, (name,) in enumerate(items[:most])
    ]
    return f"POST /api/v1/studies/{study}/labels/ {json.dumps({'labels': rows})}"


def answer_studies(site, scratch):
    """Study 2 has labels that were withdrawn or set aside. Study 3 is a ceiling study."""
    second = {"name": "second", "corpus": 2, "size": 6, "judge": 3, "overlap": 3}
    steps = [
        "disq job list",
        f"POST /api/v1/studies/ {json.dumps(second)}",
        'POST /api/v1/ceilings/ {"name": "ceiling", "bank": 4, "sample": 2, "overlap": 1}',
    ]
    replay(site, steps, scratch)
    [(gold,)] = site.query("SELECT MIN(id) FROM annotation_item WHERE kind = 'gold'")
    steps = [
        "disq job list",
        *(labels(site, 2, f"script-{name}") for name in "xyz"),
        labels(site, 3, "script-x"),
        "disq labels withdraw second 2",
        "disq labels set-aside second script-y --reason Scripted.",
        f'POST /api/v1/items/{gold}/correct/ {{"right_answer": false}}',
    ]
    replay(site, steps, scratch)


def audit(site, scratch):
    """Run 6 reads well. Study 4 audits its bank, with a tie-break, and runs are carried over."""
    step = "disq questions mended@2"
    asked = map(json.loads, replay(site, [step], scratch)[step].splitlines())
    rows = [f"{q['id']},{q['expected'] != (n // 2 % 9 == 0)}" for n, q in enumerate(asked)]
    (scratch / "reader.csv").write_text("\n".join(["id,answer", *rows]))
    steps = [
        "disq score reader.csv --bank mended@2 --model reader",
        "disq audit mended@2 --study audit --budget 80",
    ]
    replay(site, steps, scratch)
    steps = [
        "disq job list",
        labels(site, 4, "script-x"),
        labels(site, 4, "script-y", no=range(3, 40, 3)),
        labels(site, 4, "script-z", most=1),
        "disq audit mended@2 --freeze",
    ]
    replay(site, steps, scratch)


def pack(path, files):
    with tarfile.open(path, "w:xz") as archive:
        for name, content in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            archive.addfile(entry, BytesIO(content))


def main(version):
    target = FIXTURES / version
    target.mkdir()
    with TemporaryDirectory() as folder:
        scratch = Path(folder)
        site = Installation(scratch / "home")
        build(site, scratch)
        site.run("backup", target / "backup.zip")
        (target / "backup.zip").chmod(0o644)
        kept = [path for path in site.home.iterdir() if path.name != "secret-key"]
        pack(target / "data-folder.tar.xz", {path.name: path.read_bytes() for path in kept})
        given = replay(site, list(exports().values()), scratch)
        files = {name: given[step] for name, step in exports().items()}
        steps = json.dumps({"exports": exports(), "resume": EVALUATE}, indent=1)
        pack(target / "exports.tar.xz", files | {"steps.json": steps.encode()})


if __name__ == "__main__":
    main(sys.argv[1])
