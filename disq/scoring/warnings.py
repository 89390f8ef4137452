"""Warnings about a run's model and its answers."""

import re
from collections.abc import Iterable

import numpy as np

from disq.backends.base import Conditions, ModelInfo
from disq.questioning.giveaways import GIVEAWAY
from disq.questioning.protocol import Protocol
from disq.scoring.couples import Couples
from disq.scoring.scores import bounds_if_answered

LITTLE_PROBABILITY = 0.5
NEARLY_ALL = 0.95
OUT_OF_DATE = "is out of date: it"  # in the warning of a bank that people's work has overtaken
# A report keeps all its messages in one list. These say how a run was made, and put no score in
# doubt. They are known by their words because stored runs have nothing else; all others warn.
_ROUTINE = re.compile(
    r"Answers were read from the reply's text|The server calls this model|The endpoint lists at"
    r"|The endpoint is read through chat|The model gets \S+ tokens|The prefix tree"
    r"|The model does not fit on the GPUs|Discourses left out|Reworded:|The senses are mined"
    r"|\S+ of \S+ discourses have no |A model wrote |This LoRA adapter is applied"
    r"|Reasoning is set in the chat template"
)


def is_routine(message: str) -> bool:
    return bool(_ROUTINE.match(message))


def heading_of(message: str) -> str:
    return "Note" if is_routine(message) else "Warning"


def is_about_the_bank(message: str) -> bool:
    return message.startswith(GIVEAWAY)


def marked_warnings(messages: Iterable[str]) -> list[str]:
    """Keep the warnings that earn a run a mark: not routine notes, nor those about its bank."""
    own = (each for each in messages if not is_about_the_bank(each) and OUT_OF_DATE not in each)
    return [each for each in own if not is_routine(each)]


def model_warnings(info: ModelInfo) -> list[str]:
    as_text = ["Answers were read from the reply's text, since the model gives no probabilities."]
    if info.device != "endpoint":
        as_text = ["Answers were read from the reply's text, since reasoning may come first."]
    return [*(as_text if info.reads == "text" else []), *info.notes]


def answer_warnings(couples: Couples, protocol: Protocol) -> list[str]:
    masses = couples.answer_mass[~np.isnan(couples.answer_mass)]
    total, true, neither = 2 * len(couples), couples.trues.sum(), couples.rows["abstains"].sum()
    warnings, as_paper = [], protocol.reading().rule == "paper"
    if len(masses) and (mean := masses.mean()) < LITTLE_PROBABILITY:
        warnings.append(
            f"Little probability falls on answer words ({mean:.1%} on average), so the answers "
            "are read from unlikely tokens. "
            + (
                "Try the standard protocol."
                if as_paper
                else "Try layout v4, which suits a model with no chat template."
            )
        )
    if unread := (masses == 0).sum():
        fate = "are scored False" if as_paper else "are abstentions"
        warnings.append(
            f"No answer word was found for {unread:,} of {total:,} questions; they {fate}."
        )
    if neither > unread:
        warnings.append(_unanswered_warning(couples, protocol))
    if 0 < len(masses) < total - neither:
        warnings.append(
            f"{total - len(masses):,} of {total:,} answers have no probabilities: where the first "
            "token was no answer, the reply's text was read."
        )
    for value, count in ((True, true), (False, total - true - neither)):
        if (share := count / total) >= NEARLY_ALL and not couples.targeted.all():
            warnings.append(
                f"Nearly every answer is the same: {share:.1%} are {value}. "
                "The score then shows a leaning, not understanding."
            )
    return warnings


def _unanswered_warning(couples: Couples, protocol: Protocol) -> str:
    counts, total = couples.outcomes, 2 * len(couples)
    warning = (
        f"{total - counts['answered']:,} of {total:,} answers are neither True nor False: "
        f"{counts['abstained']:,} abstained, {counts['refused']:,} refused and "
        f"{counts['cut_off']:,} cut off. "
    )
    passes = "Each passes a counterfactual and fails a targeted question."
    warning += "Each counts as wrong." if protocol.draws else passes
    if bounds := bounds_if_answered(couples, protocol):
        low, high = bounds
        warning += f" Had they been answered, DiSQ would lie between {low:.3f} and {high:.3f}."
    return warning + (" Raise the token limit (--max-tokens)." if counts["cut_off"] else "")


def thinking_mark(conditions: Conditions, thought: int | None) -> str:
    """Label a run that did not reason as asked. `thought` counts its reasoned answers, if known."""
    if thought is None or bool(thought) == conditions.thinks:
        return ""
    return "thinks regardless" if thought else "no thinking seen"


def thinking_warnings(couples: Couples, conditions: Conditions) -> list[str]:
    if not thinking_mark(conditions, couples.thought):
        return []
    if conditions.thinks:
        return [
            f"Reasoning was set to {conditions.reasoning}, but no reply shows any reasoning or "
            "reasoning tokens. The model may have no such mode, or its server may hide it."
        ]
    return [
        f"Reasoning was off, but the model thinks regardless: it reasoned before "
        f"{couples.thought:,} of {2 * len(couples):,} answers."
    ]
