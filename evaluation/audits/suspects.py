"""Finds a bank's suspect questions, from the stored answers of its runs and from its events."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import PurePath
from typing import Any, NamedTuple

import numpy as np

from annotation.banks.selectors import StoredBank, bank_discourses
from annotation.models import Bank, Item, Study, User
from annotation.platform.jobs.reporting import Report
from annotation.platform.protocols.selectors import protocol_for
from annotation.studies.slots import KINDS_WITH_SLOTS
from disq.audits.flaws import flaw_of
from disq.audits.suspects import Suspicions, as_one_witness, suspicions, testimony_of
from disq.banks.decisions import Decision
from disq.banks.questionnaire import Questionnaire
from disq.exhibits import Cell, Exhibit
from disq.questioning.generator import Question, Variant
from disq.records import Discourse
from disq.scoring.couples import Couples, couples_of
from disq.support.plurals import how_many
from evaluation.models import Answer, Run
from evaluation.runs.labels import identity, labels
from evaluation.runs.selectors import answer_records, answered_questions, whole_runs
from evaluation.runs.verification import decisions_in


class Key(NamedTuple):
    """Names a claim in every protocol, run and study."""

    discourse: int
    pair: int
    form: str  # empty for the pair's own relation

    @classmethod
    def of(cls, question: Question) -> "Key":
        form = "" if question.targeted else question.form.key
        return cls(question.discourse, question.pair, form)


@dataclass(frozen=True)
class Suspect:
    id: str
    question: str
    expected: bool
    suspicion: float
    discourse: int
    pair: int
    form: str
    event1: str
    event2: str
    flaws: list[str]

    @property
    def key(self) -> Key:
        return Key(self.discourse, self.pair, "" if self.expected else self.form)


@dataclass(frozen=True)
class Heard:
    run: int
    model: str
    score: float | None
    has_say: bool


@dataclass(frozen=True)
class Findings:
    bank: str
    protocol: str
    claims: int
    runs: list[Heard]
    suspects: list[Suspect]  # the most suspect first

    @property
    def models(self) -> list[str]:
        """The models that had a say."""
        return sorted({run.model for run in self.runs if run.has_say})

    @property
    def basis(self) -> str:
        silent = ", ".join(sorted({run.model for run in self.runs} - {*self.models}))
        said = (
            "Only clipped and garbled events can be suspect, until a model that beats the blind "
            "rule has been run. Without suspects, people check a random sample."
        )
        if self.models:
            said = f"The models with a say: {', '.join(self.models)}."
        return said + (
            f" No better than the blind rule, and so ignored: {silent}." if silent else ""
        )

    def exhibit(self, most: int = 20) -> Exhibit:
        rows: list[list[Cell]] = [
            [one.id, one.suspicion, str(one.expected), one.question, one.event1, one.event2]
            for one in self.suspects[:most]
        ]
        columns = ["Id", "Suspicion", "Expected", "Question", "Event 1", "Event 2"]
        title = f"{self.bank} has {how_many(len(self.suspects), 'suspect')}"
        title += f", of which these are the first {most}" * (len(self.suspects) > most)
        return Exhibit("suspects", title, columns, rows, self.basis)

    def as_json(self) -> dict[str, Any]:
        return asdict(self)


def decided_claims(studies: Iterable[Study]) -> dict[Key, bool | None]:
    """Tell of each claim with all its labels, or a ruling, whether it holds. None is a tie."""
    found = {}
    for study in sorted(studies, key=lambda study: study.pk):
        decisions = decisions_in(study)
        enough = 1 if study.state == Study.State.CLOSED else study.overlap
        items = Item.objects.filter(study=study, kind__in=KINDS_WITH_SLOTS, excluded=False)
        columns = ("pk", "pair__discourse__number", "pair__number", "form", "targeted")
        for item, discourse, pair, form, targeted in items.values_list(*columns):
            said = decisions.get(item, Decision())
            if said.ruling is not None or said.yes + said.no >= enough:
                found[Key(discourse, pair, "" if targeted else form)] = said.holds
    return found


def latest_runs(user: User, bank: Bank) -> list[Run]:
    """The bank's finished runs, under any of its names: the latest for each model and variant."""
    runs = whole_runs(user).filter(bank__hash=bank.hash).select_related("experiment")
    return list({(run.leaderboard, identity(run), run.variant): run for run in runs}.values())


def model_of(run: Run) -> str:
    """Name a model without its settings, since it makes much the same mistakes under all."""
    return PurePath(run.model_name).name


def keyed_couples(run: Run) -> tuple[list[Key], Couples]:
    answered = list(answer_records(run))
    return [Key.of(question) for question, _ in answered if question.converse], couples_of(answered)


class Hearing:
    """A bank's claims, and all that speaks against each. Making one reads every run."""

    def __init__(self, user: User, bank: Bank, report: Report = lambda share: None) -> None:
        self.bank = bank
        runs = [run for run in latest_runs(user, bank) if run.feature != "no-text"]
        widest = max(runs, key=lambda run: (run.protocol.draws, run.question_count), default=None)
        self.protocol = widest.protocol if widest else protocol_for(bank.language)
        self.claims: dict[Key, dict[str, Any]] = {}
        asked = Questionnaire(StoredBank(bank), self.protocol, Variant())
        for discourse in asked.discourses():
            for question in asked.questions([discourse]):
                if (key := Key.of(question)) not in self.claims:
                    self.claims[key] = _described(question, discourse, bank.language)
        self.runs: list[Heard] = []
        self._leanings = defaultdict(list)
        rows = {key: row for row, key in enumerate(self.claims)}
        for run in runs:
            keys, couples = keyed_couples(run)
            testimony = testimony_of(couples)
            self.runs.append(Heard(run.pk, model_of(run), testimony.score, testimony.has_say))
            if testimony.has_say:
                # Another protocol's own claims go to a spare last row.
                own = np.full(len(rows) + 1, np.nan)
                own[[rows.get(key, -1) for key in keys]] = testimony.leanings
                self._leanings[model_of(run).casefold()].append(own[:-1])
            report(len(self.runs) / (len(runs) + 1))

    @cached_property
    def suspicions(self) -> Suspicions:
        claims = self.claims.values()
        targeted, forms = [one["expected"] for one in claims], [one["form"] for one in claims]
        flawed = [bool(one["flaws"]) for one in claims]
        witnesses = [as_one_witness(own) for own in self._leanings.values()]
        return suspicions(witnesses, targeted, forms, flawed)

    @cached_property
    def decided(self) -> dict[Key, bool | None]:
        corpus = self.bank.corpus
        return decided_claims(corpus.studies.verifying()) if corpus else {}

    def findings(self) -> Findings:
        """List the suspects. One whose key people have upheld stays only if an event is flawed."""
        rows = zip(self.claims.items(), *self.suspicions, strict=True)
        suspects = [
            Suspect(suspicion=float(chance), **claim)
            for (key, claim), chance, suspect in rows
            if suspect and (claim["flaws"] or self.decided.get(key) != claim["expected"])
        ]
        suspects.sort(key=lambda suspect: -suspect.suspicion)
        return Findings(str(self.bank), self.protocol.name, len(self.claims), self.runs, suspects)


def _described(question: Question, discourse: Discourse, language: str) -> dict[str, Any]:
    """Give the fields of a claim's `Suspect`, but for its suspicion."""
    pair = discourse.pair_numbered(question.pair)
    sides = (pair.event1.text, discourse.arg1), (pair.event2.text, discourse.arg2)
    flaws = [flaw_of(*side, language) for side in sides] if question.targeted else []
    return {
        "id": question.id,
        "question": question.text,
        "expected": question.targeted,
        "discourse": question.discourse,
        "pair": question.pair,
        "form": question.form.key,
        "event1": pair.event1.text,
        "event2": pair.event2.text,
        "flaws": [f"Event {side} {flaw}." for side, flaw in enumerate(flaws, 1) if flaw],
    }


def answers_to(suspects: list[Suspect], runs: list[Run]) -> dict[Key, dict[str, list[Answer]]]:
    """Fetch the answers to each suspect and to its converse, by the model's name."""
    found: dict[Key, dict[str, list[Answer]]] = {suspect.key: {} for suspect in suspects}
    numbers, names = {suspect.discourse for suspect in suspects}, labels(runs)
    for run in runs:
        discourses = bank_discourses(run.bank, numbers)
        for question, answer in answered_questions(run, discourses):
            found.get(Key.of(question), {}).setdefault(names[run.pk], []).append(answer)
    return found
