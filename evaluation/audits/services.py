"""Making an audit's study, and then the bank's next version with its runs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from annotation.banks.policies import DEFAULT
from annotation.banks.proposals import propose_bank
from annotation.banks.selectors import StoredBank, bank_outline
from annotation.banks.services import freeze_proposal
from annotation.models import Bank, Corpus, Item, Pair, Study, User
from annotation.platform.access import operator
from annotation.platform.jobs.reporting import Report
from annotation.platform.protocols.selectors import has_statements, protocol_for
from annotation.studies.design.drawing import TARGETED_FORMS, Candidate
from annotation.studies.design.guidelines import default_guidelines
from annotation.studies.design.services import MAX_ITEMS, store_study
from disq.audits.sample import FEWEST_ITEMS, draw_sample
from disq.audits.suspects import Suspicions
from disq.banks.questionnaire import Questionnaire
from disq.errors import DisqError
from disq.questioning.protocol import Form, load_protocol
from disq.records import UNACCEPTED
from disq.support.plurals import how_many
from evaluation.audits.results import AuditResults, carried_scope
from evaluation.audits.suspects import Hearing, Key, latest_runs
from evaluation.models import Audit, Run
from evaluation.runs.importing.services import store_run
from evaluation.runs.records import finished_run

BUDGET, OVERLAP = 400, 2
ON_TOP = "Where two labels differ a third comes on top, so the total can be half as much again."
_STATED = load_protocol().statements["phrases"]  # the relations that annotators can be shown


@dataclass(frozen=True)
class Design:
    bank: Bank
    name: str
    budget: int = BUDGET  # of labels, without those that break a tie
    overlap: int = OVERLAP
    seed: int = 0
    annotators: Sequence[int] = ()  # their ids


@dataclass(frozen=True)
class NextVersion:
    bank: Bank
    carried: list[int]  # the ids of its runs that came from stored answers
    warnings: list[str]

    def __str__(self) -> str:
        runs = how_many(len(self.carried), "run")
        return f"The latest version is {self.bank}, with {runs} carried over."

    def as_json(self) -> dict[str, Any]:
        return {"bank": str(self.bank), "carried": self.carried, "warnings": self.warnings}


def corpus_of(bank: Bank) -> Corpus:
    if bank.corpus is None:
        raise DisqError(f"{bank} was read from a file for a run. Import that file as a corpus.")
    return bank.corpus


def create_audit(user: User | None, design: Design, report: Report = lambda share: None) -> Audit:
    """Open a study of a bank's top suspects, and of a random sample of its other claims."""
    corpus, size = corpus_of(design.bank), design.budget // max(design.overlap, 1)
    if not FEWEST_ITEMS <= size <= MAX_ITEMS:
        raise DisqError(
            f"At {how_many(design.overlap, 'label')} for each question, choose a budget from "
            f"{FEWEST_ITEMS * design.overlap:,} to {MAX_ITEMS * design.overlap:,}."
        )
    hearing = Hearing(user or operator(), design.bank, report)
    study = Study(
        created_by=user,
        name=design.name,
        corpus=corpus,
        sampling=Study.Sampling.UNCERTAIN,  # so nothing takes it for a plain random sample
        seed=design.seed,
        overlap=design.overlap,
        statements=protocol_for(corpus.language, has_statements).statements,
    )
    pairs, earlier = _live_pairs(corpus), hearing.decided
    askable = [_can_be_asked(key, pairs) for key in hearing.claims]
    keys = [key for key, can in zip(hearing.claims, askable, strict=True) if can]
    if all(key in earlier for key in keys):
        raise DisqError(f"People have decided or edited all of {design.bank}. Freeze it anew.")
    found = Suspicions(hearing.suspicions.chance[askable], hearing.suspicions.is_suspect[askable])
    targeted, decided = np.array([(not key.form, key in earlier) for key in keys]).T
    sample, items = draw_sample(found, targeted, decided, size, design.seed), []
    for row, probability in enumerate(sample.probability.tolist()):
        if sample.drawn[row]:
            pair, form = pairs[keys[row][:2]], keys[row].form
            kind = Item.Kind.COUNTERFACTUAL if form else Item.Kind.SAMPLE
            items.append(pair.item(study, form or pair.form, kind, probability))
    study.size, study.population = int((sample.drawn & targeted).sum()), int(targeted.sum())
    study.counterfactuals = len(items) - study.size
    # Under `paper`, a counterfactual may state a relation that no pair of the bank has.
    stated = {Form.from_key(item.form).relation for item in items}
    senses = [s for s, form in TARGETED_FORMS.items() if Form.from_key(form).relation in stated]
    study.guidelines = default_guidelines(
        [*design.bank.summary["senses"], *senses], study.statements
    )
    study.suspected = int((sample.drawn & found.is_suspect & ~targeted).sum())
    strata = dict(zip(keys, sample.stratum.tolist(), strict=True))
    audit = Audit(
        created_by=user,
        study=study,
        bank=design.bank,
        protocol_hash=hearing.protocol.hash,
        chosen_by=hearing.findings().models,
        claims=[
            [one["id"], *key, one["form"], strata.get(key)] for key, one in hearing.claims.items()
        ],
    )
    report(1)
    annotators = User.objects.filter(pk__in=design.annotators).order_by("username")
    audit.study = store_study(user, study, items, annotators, start=True, along=[audit])
    return audit


def labels_needed(study: Study) -> str:
    """Say how many labels an audit's study takes in all."""
    questions = study.size + study.counterfactuals
    labels = questions * study.overlap
    said = f"Its {questions:,} questions take {labels:,} labels"
    if study.breaks_ties:
        said += f", and one more wherever two differ: at most {labels + questions:,} in all"
    return f"{said}."


def _live_pairs(corpus: Corpus) -> dict[tuple[int, int], Candidate]:
    """The pairs that can be labelled, by their numbers. They have no verdict: no judge is tried."""
    rows = Pair.objects.live().filter(discourse__corpus=corpus, discourse__sense__in=TARGETED_FORMS)
    columns = (
        "discourse__number",
        "number",
        "discourse__sense",
        "discourse__arg1",
        "discourse__arg2",
    )
    clusters: dict[tuple[str, ...], int] = {}
    found = {}
    for pk, number, pair, sense, *texts in rows.order_by(columns[0]).values_list("pk", *columns):
        name, cluster = f"D-{number}-e-{pair}", clusters.setdefault(tuple(texts), number)
        found[number, pair] = Candidate(pk, name, sense, "", None, cluster, set(), False, False)
    return found


def _can_be_asked(key: Key, pairs: dict[tuple[int, int], Candidate]) -> bool:
    """Review may have replaced its pair, and another protocol may have forms of its own."""
    pair = pairs.get(key[:2])
    is_stated = not key.form or Form.from_key(key.form).relation in _STATED
    return pair is not None and is_stated and key.form != pair.form


def freeze_next(
    user: User | None, audit: Audit, report: Report = lambda share: None
) -> NextVersion:
    """Freeze the corpus as the audited bank was frozen, heeding people, and carry its runs over."""
    if (old := audit.bank) is None:
        raise DisqError(f"The bank that {audit} audited has been deleted. Freeze its corpus anew.")
    if not AuditResults(audit).labelled:
        raise DisqError(f"No question of {audit} has all its labels yet. Have some labelled first.")
    corpus = corpus_of(old)
    proposal = propose_bank(
        corpus,
        judge=corpus.judges.filter(name=old.judge_name).first(),
        policy=DEFAULT if old.policy == Bank.Policy.JUDGE else old.policy,
        keep_unaccepted=UNACCEPTED in old.summary["bases"],
    )
    made = NextVersion(freeze_proposal(user, proposal), [], proposal.warnings)
    runs = latest_runs(user or operator(), old) if made.bank.hash != old.hash else []
    for done, run in enumerate(runs):
        report(done / len(runs))
        try:
            made.carried.append(carry_over(user, run, made.bank).pk)
        except DisqError as error:
            made.warnings.append(f"{run}, of {run.short_name}, is not carried over. {error}")
    return made


def carry_over(user: User | None, run: Run, bank: Bank) -> Run:
    """Store a run's answers as a run on a later version, if each of its prompts has one."""
    old, numbers = finished_run(run), None
    if run.numbers is not None:
        wanted = set(run.numbers)
        numbers = [each.number for each in bank_outline(bank) if each.number in wanted]
    asked = Questionnaire(StoredBank(bank), run.protocol, run.variant, numbers)
    asked.check()
    stored = {(question.id, question.prompt): answer for question, answer in old.answered}
    questions = list(asked.questions())
    if new := sum((question.id, question.prompt) not in stored for question in questions):
        remedy = "Launch it on that bank, reusing stored answers, so that only those are asked."
        if run.provenance.get("outside"):
            remedy = "Have them answered, and score the whole file on that bank."
        raise DisqError(f"{bank} has {how_many(new, 'question')} that it was never asked. {remedy}")
    made = replace(
        old,
        asked=asked,
        bank_hash=bank.hash,
        answered=[(question, stored[question.id, question.prompt]) for question in questions],
        scope=carried_scope(run),
        warnings=[one for one in old.warnings if " is out of date: " not in one],
    )
    return store_run(user, made, bank, run).run
