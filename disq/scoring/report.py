"""Build a run's report, as plain JSON."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from disq.questioning.protocol import Form, Protocol, event_names
from disq.records import Discourse
from disq.scoring.calibration import calibrated, run_threshold
from disq.scoring.couples import Couples
from disq.scoring.disq_formula import PARTS, coverage, pooled
from disq.scoring.scores import (
    BLIND_LIMIT,
    CHANCE,
    blind_answers,
    bounds_if_answered,
    forms_asked_both_ways,
    pooled_scores,
    scores,
    weighted_scores,
)
from disq.scoring.warnings import answer_warnings
from disq.senses import Level
from disq.stats.bootstrap import Estimate, Floats, estimate
from disq.stats.roc import auc_within_forms

Report = dict[str, Any]
# Raise this when a report or its resamples change. Stored runs are then rescored at the next start.
REPORT_VERSION = 3
LEVEL_KEYS: dict[Level, str] = {"class": "classes", "relation": "relations", "sense": "senses"}
FEW_DISCOURSES = 10


def make_report(
    couples: Couples,
    protocol: Protocol,
    warnings: Sequence[str],
    discourses: Iterable[Discourse] = (),
) -> Report:
    """Score the couples. With the `discourses` asked, a treebank's own labels are scored too."""
    blind = couples if protocol.draws else blind_answers(couples)
    report: Report = {
        "run": None,
        "version": REPORT_VERSION,
        "protocol": protocol.name,
        "protocol_hash": protocol.hash,
        "reworded": protocol.reworded,
        "questions": 2 * len(couples),
        "pooled": not protocol.draws,
        "coverage": coverage(couples.totals()) if protocol.draws else 1.0,
        "overall": _summary(couples, protocol, blind),
    }
    for level, key in LEVEL_KEYS.items():
        blindly = by_level(blind, protocol, level)
        report[key] = {
            name: _summary(own, protocol, blindly[name])
            for name, own in by_level(couples, protocol, level).items()
        }
    if labelled := _by_source_label(couples, discourses):
        report["source_labels"] = {
            label: _summary(
                _group(couples, couples.where(own), protocol), protocol, blind.where(own)
            )
            for label, own in labelled.items()
        }
    forms = sorted(forms_asked_both_ways(couples), key=str)
    covered = {"forms": list(map(str, forms)), "asks": [_ask(form, protocol) for form in forms]}
    return report | {
        "balanced": part_entries(weighted_scores(couples)) | covered,
        "calibrated": _calibrated(couples, protocol, blind),
        "outcomes": couples.outcomes,
        "if_answered": bounds_if_answered(couples, protocol),
        "chance": CHANCE,
        "text_blind": report["overall"]["text_blind"],
        "blind_rule": None if protocol.draws else _blind_rule(blind),
        **_area(couples),
        "phrases": _consistency_by_phrase(couples, protocol),
        "said_true": _said_true(couples, protocol),
        "warnings": [*answer_warnings(couples, protocol), *warnings],
    }


def by_level(couples: Couples, protocol: Protocol, level: Level) -> dict[str, Couples]:
    """Give the questions that each class, relation or sense is scored on."""
    groups = _by_own_sense(couples, protocol, level).items()
    return {name: _group(couples, own, protocol) for name, own in groups}


def estimate_of(entry: dict[str, Any], part: str = "disq") -> Estimate | None:
    """Read one score and its interval from a report's entry, or None if it is undefined."""
    if entry[part] is None:
        return None
    return Estimate(entry[part], *(entry[_interval_key(part)] or ()))


def _by_own_sense(couples: Couples, protocol: Protocol, level: Level) -> dict[str, Couples]:
    return dict(sorted(couples.by_sense(lambda sense: protocol.reported_as(level, sense)).items()))


def _group(couples: Couples, own: Couples, protocol: Protocol) -> Couples:
    """A pooled score takes the questions of a group's own pairs; a weighted one those about it."""
    return couples.about(own) if protocol.draws else own


def _by_source_label(
    couples: Couples, discourses: Iterable[Discourse]
) -> dict[str, NDArray[np.bool_]]:
    numbers = defaultdict(list)
    for discourse in discourses:
        # Two labels that map to one sense can share a discourse.
        labels = {pair.provenance.get("source_label") for pair in discourse.pairs}
        if name := ", ".join(sorted(filter(None, labels))):
            numbers[name].append(discourse.number)
    groups = {
        name: np.isin(couples.rows["discourse"], own) for name, own in sorted(numbers.items())
    }
    return {name: own for name, own in groups.items() if own.any()}


def _interval_key(part: str) -> str:
    return "ci" if part == "disq" else f"{part}_ci"


def score_entry(part: str, found: Estimate | None) -> dict[str, Any]:
    """Write one score and its interval: the reverse of `estimate_of`."""
    if found is None or math.isnan(found.value):
        return {part: None, _interval_key(part): None}
    return {part: found.value, _interval_key(part): None if found.low is None else list(found[1:])}


def part_entries(resampled: Floats) -> dict[str, Any]:
    """Write each of PARTS with its interval."""
    entries: dict[str, Any] = {}
    for column, part in enumerate(PARTS):
        entries |= score_entry(part, estimate(resampled[:, column]))
    return entries


def _summary(couples: Couples, protocol: Protocol, blind: Couples) -> dict[str, Any]:
    """Score some couples. A pooled score needs the run's blind rule's answers to them too."""
    discourses = couples.discourse_count
    return part_entries(scores(couples, protocol)) | {
        "discourses": discourses,
        "questions": 2 * len(couples),
        "few_discourses": discourses < FEW_DISCOURSES,
        "text_blind": BLIND_LIMIT if protocol.draws else _blind_rule(blind)["disq"],
    }


def _blind_rule(answers: Couples) -> dict[str, Any]:
    return part_entries(pooled(answers.totals())[None])


def _ask(form: Form, protocol: Protocol) -> str:
    """Put a form as a question, such as "Is Event 2 the reason for Event 1?"."""
    names = event_names(protocol.statements)
    a, b = reversed(names) if form.subject == 2 else names
    return protocol["phrases"][form.relation]["plain"].format(a=a, b=b)


def _calibrated(couples: Couples, protocol: Protocol, blind: Couples) -> dict[str, Any] | None:
    if (held_out := calibrated(couples)) is None:
        return None
    balanced = part_entries(weighted_scores(held_out))
    return _summary(held_out, protocol, blind) | {
        "balanced": balanced,
        "threshold": run_threshold(couples),
    }


def _area(couples: Couples) -> dict[str, Any]:
    mass = couples.answer_mass.ravel()
    if np.isnan(mass).any():
        return score_entry("auc", None)
    leaning = np.full(len(mass), 0.5)
    np.divide(couples.rows["p_true"].ravel(), mass, out=leaning, where=mass > 0)
    facts = (couples.rows[name].repeat(2) for name in ("targeted", "form", "arguments"))
    return score_entry("auc", auc_within_forms(leaning, *facts))


def _consistency_by_phrase(couples: Couples, protocol: Protocol) -> dict[str, Any]:
    def way(phrase: str) -> str:
        return "two-way" if protocol.converse(phrase) == phrase else "one-way"

    def entry(own: Couples, its_way: str) -> dict[str, Any]:
        consistency = estimate(pooled_scores(own)[:, PARTS.index("consistency")])
        return score_entry("consistency", consistency) | {"couples": len(own), "way": its_way}

    entries = {phrase: entry(own, way(phrase)) for phrase, own in couples.by_phrase().items()}
    for name, own in couples.by_phrase(way).items():
        entries[f"all {name}"] = entry(own, name)
    return dict(sorted(entries.items()))


def _said_true(couples: Couples, protocol: Protocol) -> dict[str, Any]:
    """Give the share of True answers by relation, kind of question and phrase."""

    def shares(asked: Couples) -> dict[str, float]:
        by_phrase = asked.by_phrase()
        return {phrase: float(own.trues.mean() / 2) for phrase, own in by_phrase.items()}

    return {
        relation: {
            "targeted": shares(own.where(own.targeted)),
            "counterfactual": shares(own.where(~own.targeted)),
        }
        for relation, own in _by_own_sense(couples, protocol, "relation").items()
    }
