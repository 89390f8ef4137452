"""Finds the study that checked a sample of a bank's pairs, and adjusts its runs' scores by it."""

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from annotation.banks.selectors import bank_discourses
from annotation.models import Assignment, Bank, Item, Study, User
from annotation.platform.access import studies_for
from annotation.studies.results.adjudication import standing_rulings
from disq.banks.decisions import Decision
from disq.exhibits import Exhibit
from disq.exhibits.of_people import Verified, verified_scores
from disq.scoring.couples import couples_of
from disq.scoring.disq_formula import PARTS
from disq.scoring.scores import formula_of
from disq.scoring.verification import CheckedPair, verified_disq
from disq.support.grouping import grouped
from evaluation.models import Run
from evaluation.runs.selectors import answer_records

_RANDOM = (Study.Sampling.PROPORTIONAL, Study.Sampling.EVEN, Study.Sampling.ALL)
MOST_UNREPRESENTED = 0.05  # of the bank's pairs

Key = tuple[int, int]  # the numbers of a discourse and its pair


class _Check(NamedTuple):
    stratum: tuple[str, str]
    probability: float
    confirmed: bool


def if_verified(user: User, runs: Mapping[str, Run]) -> Exhibit | None:
    """Tabulate named runs of one bank as if all its pairs were checked, if a study supports it."""
    first = next(iter(runs.values()))
    bank, report = first.bank, first.report or {}
    blind_rule = report["text_blind"] if report.get("pooled") else None
    studies = studies_for(user).verifying().filter(corpus=bank.corpus_id, sampling__in=_RANDOM)
    if bank.policy != Bank.Policy.JUDGE:
        # A bank that heeded a study has lost that sample's rejected pairs, and only those.
        studies = studies.filter(created_at__gt=bank.created_at)
    for study in studies.order_by("-size", "-pk"):
        if checks := _checks(study, bank):
            found = {name: own for name, run in runs.items() if (own := _verified(run, checks))}
            return verified_scores(found, study.name, blind_rule) if found else None
    return None


def decisions_in(study: Study) -> dict[int, Decision]:
    """Give what people said of each item that has a label that counts, or a ruling."""
    said = Assignment.objects.counted().filter(item__study=study).values_list("item", "answer")
    labels = Counter(said)
    rulings = {item: ruling.holds for item, ruling in standing_rulings(study).items()}
    return {
        item: Decision(labels[item, "yes"], labels[item, "no"], rulings.get(item))
        for item in {item for item, _ in labels} | rulings.keys()
    }


def _checks(study: Study, bank: Bank) -> dict[Key, _Check]:
    """Give people's decision on the bank's sampled pairs, or none unless those represent it."""
    items = study.items.filter(kind=Item.Kind.SAMPLE, excluded=False)
    columns = ("pk", "pair__discourse__number", "pair__number", "relation", "verdict")
    rows = list(items.values_list(*columns, "probability"))
    decisions = decisions_in(study)
    discourses = bank_discourses(bank, {row[1] for row in rows}) if decisions else ()
    in_bank = {(each.number, pair.number) for each in discourses for pair in each.pairs}
    checks = {}
    for item, discourse, pair, relation, verdict, probability in rows:
        holds = decisions.get(item, Decision()).holds
        if holds is not None and (discourse, pair) in in_bank:
            checks[discourse, pair] = _Check((relation, verdict), probability or 1, holds)
    represented = sum(1 / check.probability for check in checks.values())
    return checks if abs(represented / bank.pair_count - 1) <= MOST_UNREPRESENTED else {}


def _verified(run: Run, checks: dict[Key, _Check]) -> Verified | None:
    overall = run.report["overall"] if run.report else {}
    if overall.get("disq") is None:
        return None
    numbers = {discourse for discourse, _ in checks}
    discourses = bank_discourses(run.bank, numbers.intersection(run.numbers or numbers))
    answered = list(answer_records(run, discourses))
    if not answered:
        return None
    couples = couples_of(answered)
    rows = grouped(
        enumerate(q for q, _ in answered if q.converse), lambda e: (e[1].discourse, e[1].pair)
    )
    pairs = []
    for key, check in checks.items():
        own = np.array([row for row, _ in rows.get(key, [])], int)
        pairs.append(CheckedPair(*check, couples.where(own).totals()))
    parts = [overall[part] for part in PARTS[1:]]
    estimate = verified_disq(pairs, parts, formula_of(run.protocol))
    return estimate and Verified(overall["disq"], estimate, len(checks.keys() & rows.keys()))
