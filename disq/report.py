"""All that one run's answers say, as plain JSON."""

import math
from collections.abc import Sequence
from typing import Any

from disq.cautions import answer_warnings
from disq.protocol import Protocol
from disq.resampling import Estimate, Floats, estimate
from disq.roc import auc_within_forms
from disq.scoring import (
    CHANCE,
    PARTS,
    Couple,
    balanced_forms,
    balanced_scores,
    grouped,
    scores,
    text_blind,
)
from disq.senses import Level

Report = dict[str, Any]
LEVEL_KEYS: dict[Level, str] = {"class": "classes", "relation": "relations", "sense": "senses"}
FEW_DISCOURSES = 10


def make_report(couples: Sequence[Couple], protocol: Protocol, warnings: Sequence[str]) -> Report:
    report: Report = {
        "run": None,
        "protocol": protocol.name,
        "protocol_hash": protocol.hash,
        "reworded": protocol.reworded,
        "questions": 2 * len(couples),
        "overall": _summary(couples),
    }
    for level, key in LEVEL_KEYS.items():
        report[key] = {
            name: _summary(own) for name, own in by_level(couples, protocol, level).items()
        }
    forms = sorted(map(str, balanced_forms(couples)))
    return report | {
        "balanced": _figures(balanced_scores(couples)) | {"forms": forms},
        "chance": CHANCE,
        "text_blind": text_blind(couples),
        **_area(couples),
        "phrases": _consistency_by_phrase(couples, protocol),
        "said_true": _said_true(couples, protocol),
        "warnings": [*answer_warnings(couples, protocol), *warnings],
    }


def by_level(
    couples: Sequence[Couple], protocol: Protocol, level: Level
) -> dict[str, list[Couple]]:
    names = {sense: protocol.reported_as(level, sense) for sense in {c.sense for c in couples}}
    return dict(sorted(grouped(couples, lambda couple: names[couple.sense]).items()))


def figure(entry: dict[str, Any], part: str = "disq") -> Estimate | None:
    """One of an entry's figures with its interval, or None where it is undefined."""
    if entry[part] is None:
        return None
    return Estimate(entry[part], *(entry[_interval_key(part)] or ()))


def _interval_key(part: str) -> str:
    return "ci" if part == "disq" else f"{part}_ci"


def _entry(part: str, found: Estimate | None) -> dict[str, Any]:
    if found is None or math.isnan(found.value):
        return {part: None, _interval_key(part): None}
    return {part: found.value, _interval_key(part): None if found.low is None else list(found[1:])}


def _figures(resampled: Floats) -> dict[str, Any]:
    figures: dict[str, Any] = {}
    for column, part in enumerate(PARTS):
        figures |= _entry(part, estimate(resampled[:, column]))
    return figures


def _summary(couples: Sequence[Couple]) -> dict[str, Any]:
    discourses = len({couple.discourse for couple in couples})
    size = {"discourses": discourses, "questions": 2 * len(couples)}
    return _figures(scores(couples)) | size | {"few_discourses": discourses < FEW_DISCOURSES}


def _area(couples: Sequence[Couple]) -> dict[str, Any]:
    rows = []
    for couple in couples:
        for answer in (couple.first, couple.converse):
            if answer.p_true is None or answer.p_false is None:
                return _entry("auc", None)
            mass = answer.p_true + answer.p_false
            leaning = answer.p_true / mass if mass else 0.5
            rows.append((leaning, couple.targeted, couple.form, couple.arguments))
    return _entry("auc", auc_within_forms(*zip(*rows, strict=True)))


def _consistency_by_phrase(couples: Sequence[Couple], protocol: Protocol) -> dict[str, Any]:
    def direction(couple: Couple) -> str:
        phrase = couple.form.relation
        return "two-way" if protocol.converse(phrase) == phrase else "one-way"

    def entry(own: Sequence[Couple]) -> dict[str, Any]:
        consistency = estimate(scores(own)[:, PARTS.index("consistency")])
        return _entry("consistency", consistency) | {"couples": len(own), "way": direction(own[0])}

    groups = grouped(couples, lambda couple: couple.form.relation)
    groups |= grouped(couples, lambda couple: f"all {direction(couple)}")
    return {name: entry(own) for name, own in sorted(groups.items())}


def _said_true(couples: Sequence[Couple], protocol: Protocol) -> dict[str, Any]:
    """For each relation and each phrase asked of it, the share of True and whether it is right."""
    shares: dict[str, Any] = {}
    for relation, own in by_level(couples, protocol, "relation").items():
        shares[relation] = {"targeted": {}, "counterfactual": {}}
        for (targeted, phrase), asked in grouped(
            own, lambda c: (c.targeted, c.form.relation)
        ).items():
            share = sum(couple.trues for couple in asked) / (2 * len(asked))
            shares[relation]["targeted" if targeted else "counterfactual"][phrase] = share
    return shares
