"""A small lab's worth of data. Its labels and answers come from rules here, not from people."""

import hashlib
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import uuid4

from tests.support.installation import PASSWORD, ROOT
from tests.support.mock_endpoint import MODEL

DEMO = ROOT / "disqsite/demo/corpus.jsonl"


def tokens_for(prompt):
    """Probabilities that differ for each prompt, so that a misplaced answer shows."""
    p_true = 0.05 + 0.9 * int(hashlib.sha256(prompt.encode()).hexdigest()[:8], 16) / 16**8
    return sorted([("True", p_true), ("False", 0.99 - p_true)], key=lambda token: -token[1])


def add_corpus(name="demo"):
    from annotation.corpora.importing.services import import_corpus
    from disq.readers import read_corpus

    return import_corpus(None, name, read_corpus(DEMO))


def add_study(corpus, annotators, name="pilot", **design):
    from annotation.studies.design.services import create_study

    design = {"size": 8, "overlap": len(annotators), "counterfactuals": 0} | design
    study = create_study(None, name=name, corpus=corpus, annotators=annotators, **design)
    study.members.update(read_guidelines=True)
    return study


def add_labels(member, actions, comment=""):
    from annotation.studies.labelling.saving import Entry, exchange

    for action in actions:
        token = exchange(member, []).in_hand[0].token
        exchange(member, [Entry(uuid4(), token, action, comment=comment, milliseconds=1500)])


def add_withdrawn_import(study):
    from annotation.studies.results.label_imports import import_file
    from annotation.studies.results.withdrawals import withdraw_import

    with TemporaryDirectory() as folder:
        path, item = Path(folder, "sheet.csv"), study.items.order_by("position").last()
        path.write_text(f"item,rater,label\n{item},rule-c,no")
        withdraw_import(None, import_file(None, study, path).record, reason="The wrong file.")


def launch_run(bank, url, limit=2, concurrency=4, **plan):
    from annotation.models import Endpoint
    from disq.banks.selection import Selection
    from disq.questioning.protocol import load_protocol
    from evaluation.runs.plans import Plan
    from evaluation.runs.services import launch

    settings = {"url": url, "concurrency": concurrency}
    endpoint, _ = Endpoint.objects.update_or_create(name="mock", defaults=settings)
    if "max_cost" in plan:
        endpoint.prices.update_or_create(model=MODEL, defaults={"input": 1, "output": 2})
    plan |= {"selection": Selection(limit), "endpoint": endpoint}
    return launch(None, Plan([MODEL], [bank], load_protocol("standard"), **plan))


def fill_lab():
    """Puts rows into every table that a backup holds."""
    from annotation.banks.services import freeze_bank
    from annotation.models import DeletedBank, Extraction, Submission, Upload
    from annotation.platform.accounts.services import create_user, limit_user
    from annotation.platform.accounts.tokens import create_token
    from annotation.platform.jobs.working import work_until_idle
    from annotation.platform.protocols.services import add_protocol
    from annotation.review.services import edit, undo
    from annotation.review.working_copies import Change
    from annotation.studies.design.members import create_invite
    from annotation.studies.results.adjudication import adjudicate
    from annotation.studies.results.corrections import correct_item
    from tests.support.mock_endpoint import mock_endpoint
    from tests.support.studies import add_known

    corpus = add_corpus()
    annotators = [create_user(None, name, "annotator", PASSWORD) for name in ("rule-a", "Rule-b")]
    study = add_study(corpus, annotators, counterfactuals=2)
    first, second = study.members.order_by("pk")
    add_labels(first, ["yes", "no", "yes", "flag", "yes", "skip", "yes"], 'Zoë: "1 < 2"\n\u2028😀')
    add_labels(second, ["yes", "yes", "yes", "yes", "no"])
    adjudicate(None, first.assignments.get(answer="no").item, True)
    add_withdrawn_import(study)
    correct_item(None, add_known(study, "gold", False)[0], True)
    create_invite(None, study, days=1, uses=1)
    reader = create_user(None, "reader", "researcher", PASSWORD)
    limit_user(None, reader, limited=True, corpora=[corpus], studies=[study])
    create_token(None, reader, "laptop")
    Submission.objects.create(key="a form", user=reader)
    add_protocol(None, b'extends = "standard-zh"', "own.toml")
    DeletedBank.objects.create(name="gone", version=1)
    Extraction.objects.create(
        discourse=corpus.discourses.first(), extractor="rule", candidates=2, kept=2
    )
    undo(reader, [edit(reader, corpus, 0, Change("exclude", pair=0, reason="Garbled"))])
    corpus.discourses.first().pairs.first().screenings.create(form="contrast", value="no")
    upload = Upload.objects.create(title="waiting.csv", size=256)
    upload.parts.create(file_name="waiting.csv", data=bytes(range(256)))
    with mock_endpoint() as server:
        server.tokens = tokens_for
        launch_run(freeze_bank(None, corpus, policy="corrected"), server.url, max_cost=5)
        work_until_idle()
    return corpus
