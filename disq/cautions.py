"""What a reader must be told about a run's questions, its model and its answers."""

from collections import Counter
from collections.abc import Iterable

import numpy as np

from disq.backends.base import ModelInfo
from disq.couples import Couples
from disq.errors import DisqError
from disq.protocol import Protocol
from disq.questions import Variant
from disq.records import Discourse

LITTLE_PROBABILITY = 0.5
NEARLY_ALL = 0.95


def check_questions(
    bank: str, discourses: Iterable[Discourse], protocol: Protocol, variant: Variant
) -> list[str]:
    """Refuses what the bank cannot support, and gives warnings for what it supports in part."""
    needed = {"conn": "connective", "context": "context"}.get(variant.feature)
    left_out: Counter[str] = Counter()
    asked = lacking = 0
    for discourse in discourses:
        if protocol.rule(discourse.sense) is None:
            left_out[discourse.sense] += 1
        else:
            asked += 1
            lacking += bool(needed and not getattr(discourse, needed))
    senses = ", ".join(f"{sense} ({count:,})" for sense, count in sorted(left_out.items()))
    if not asked:
        raise DisqError(
            f"The {protocol.name} protocol has no questions for {bank}'s senses: {senses}."
        )
    if lacking == asked:
        raise DisqError(
            f"The {variant.feature} feature needs a {needed}, and no discourse asked from {bank} "
            f"has one. Leave the feature out, or use a bank whose corpus has its {needed}s."
        )
    warnings = []
    if left_out:
        warnings.append(
            f"Discourses left out, since {protocol.name} does not ask their sense: {senses}."
        )
    if lacking:
        effect = "it is left empty"
        if variant.feature == "conn":
            effect = "empty commas stand in" if protocol.as_released else "Arg2 is left alone"
        warnings.append(f"{lacking:,} of {asked:,} discourses have no {needed}; {effect}.")
    if protocol.reworded:
        warnings.append(
            "Reworded: the instruction is not the authors', so scores can differ from their "
            "release's. `disq fetch` brings their wording along with their banks."
        )
    return warnings


def model_warnings(info: ModelInfo) -> list[str]:
    as_text = ["Answers were read from the reply's text, since the model gives no probabilities."]
    return [*(as_text if info.reads == "text" else []), *info.notes]


def answer_warnings(couples: Couples, protocol: Protocol) -> list[str]:
    masses = couples.answer_mass[~np.isnan(couples.answer_mass)]
    total, true, neither = 2 * len(couples), couples.trues.sum(), couples.rows["abstains"].sum()
    warnings = []
    if len(masses) and (mean := masses.mean()) < LITTLE_PROBABILITY:
        warnings.append(
            f"Little probability falls on answer words ({mean:.1%} on average), so the answers "
            "are read from unlikely tokens. "
            + ("Try the standard protocol." if protocol.as_released else "Try another layout.")
        )
    if unread := (masses == 0).sum():
        fate = "are scored False" if protocol.as_released else "are abstentions"
        warnings.append(
            f"No answer word was found for {unread:,} of {total:,} questions; they {fate}."
        )
    if neither > unread:
        warnings.append(f"{neither:,} of {total:,} answers are neither True nor False.")
    for value, count in ((True, true), (False, total - true - neither)):
        if (share := count / total) >= NEARLY_ALL:
            warnings.append(
                f"Nearly every answer is the same: {share:.1%} are {value}. "
                "The score then shows a leaning, not understanding."
            )
    return warnings
