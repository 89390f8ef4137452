"""Plain words for a run: how it was asked, what its scores mean, and what they show."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from disq.questioning.generator import Variant
from disq.scoring.ranking import Standing, has_winner, ranks
from disq.scoring.report import Report, estimate_of
from disq.scoring.scores import BLIND_LIMIT
from disq.stats.bootstrap import Estimate

DEFINITIONS = {
    "DiSQ": "How well it knows how two events are linked: the next three scores, multiplied",
    "Targeted": "How often it says True to the relation that holds",
    "Counterfactual": "How often it rejects a relation that does not hold",
    "Consistency": "How often its answer stays the same when the question is turned around",
}
BLIND_RULE = "Blind rule"
FEATURE_WORDS = {
    "none": "",
    "conn": "with the connective",
    "context": "with the surrounding text",
    "history": "with its own earlier answer",
    "no-text": "without the text",
}
_WEAKNESSES = {
    "targeted": "accepting the relation that holds",
    "counterfactual": "rejecting relations that do not hold",
    "consistency": "keeping its answer when a question is turned around",
}
_LEANING = 0.15  # how far from half the share of True must be, for the opening to mention it


class People(NamedTuple):
    """People's DiSQ, and a run's paired difference from it on the questions that they answered."""

    disq: Estimate
    difference: Estimate  # the run's minus theirs
    questions: int


def layout_words(layout: str) -> str:
    return f"prompt layout {layout.removeprefix('v')}"


def variant_words(variant: Variant) -> str:
    """Describe a variant, as in "prompt layout 1, paraphrase set 2, without the text"."""
    number = variant.paraphrase.removeprefix("p")
    paraphrase = "" if variant.paraphrase == "plain" else f"paraphrase set {number}"
    parts = (layout_words(variant.layout), paraphrase, FEATURE_WORDS[variant.feature])
    return ", ".join(filter(None, parts))


def opening(model: str, report: Report, people: People | None = None) -> list[str]:
    """Say in a few sentences how a run stands, and where it is weakest."""
    sentences = standing_words(model, report)
    if report["overall"]["disq"] is None:
        return sentences
    if people:
        own = max(0.0, people.disq.value + people.difference.value)
        sentences.append(
            f"It is {_against(people.difference, 0)} people on the {people.questions:,} questions "
            f"that they answered ({own:.3f} against their {people.disq.value:.3f})."
        )
    return [*sentences, _weakest(report)]


def ranking_opening(standings: Sequence[Standing]) -> str:
    """Say who leads a ranking, and whether that score shows reading."""
    best, leading = standings[0], ranks(standings).count(1)
    said = standing_words(best.model, best.best.report)[0]
    if has_winner(standings):
        return f"Clearly in first place, {said}"
    return f"{leading} models share first place: none is clearly ahead. " * (leading > 1) + said


def standing_words(model: str, report: Report) -> list[str]:
    """Say whether a run shows that its model reads. Only an interval above the line does."""
    overall, balanced = report["overall"], estimate_of(report["balanced"])
    if overall["disq"] is None:
        return [f"{model} has no DiSQ, since no relation here is asked both as true and as false."]
    said = f"{model} scores a DiSQ of {overall['disq']:.3f} out of 1"
    if not report["pooled"]:
        said += f": {_verdict(balanced)}"
    else:
        said += f", where a rule that never reads the text gets {report['text_blind']:.3f}"
        if balanced:
            said += f". Its balanced score is {balanced.value:.3f}: {_verdict(balanced)}"
    if overall["few_discourses"]:
        count = overall["discourses"]
        said += f", but {count} discourse{' is' if count == 1 else 's are'} too few to be sure"
    return [*filter(None, [said + ".", coverage_words(report), _leaning(report)])]


def line_words(report: Report) -> str:
    line = f"A rule that never reads the text gets at most {report['text_blind'] or 0:.3g}"
    return f"{line}{' overall' * report['pooled']}. {coverage_words(report)}".strip()


def _reads(score: Estimate | None) -> bool:
    return bool(score and score.low is not None and score.low > BLIND_LIMIT)


def _verdict(score: Estimate | None) -> str:
    if _reads(score):
        return f"clearly above the {BLIND_LIMIT} that can be had without reading"
    return f"no sign of reading, since that is not clearly above {BLIND_LIMIT}"


def coverage_words(report: Report) -> str:
    if report["coverage"] in (0, 1):
        return ""
    share = math.floor(report["coverage"] * 1000) / 1000
    return f"The score covers {share:.1%} of the pairs; no false question asks about the rest."


def _against(score: Estimate, level: float) -> str:
    """Compare a score with a level, by its interval if it has one."""
    low, high = (score.value if end is None else end for end in (score.low, score.high))
    return "above" if low > level else "below" if high < level else "not clearly different from"


def _leaning(report: Report) -> str:
    """Mention a leaning to one answer, and any reading that only calibration brings out."""
    right, wrong = report["overall"]["targeted"], 1 - report["overall"]["counterfactual"]
    calibrated = report["calibrated"] and estimate_of(report["calibrated"]["balanced"])
    is_hidden = _reads(calibrated) and not _reads(estimate_of(report["balanced"]))
    said = []
    if abs((right + wrong) / 2 - 0.5) >= _LEANING and not report["if_answered"]:
        said.append(
            f"It says True to {right:.1%} of the true questions and {wrong:.1%} of the false ones."
        )
    if calibrated and is_hidden:
        said.append(f"Once calibrated, it does show reading, and scores {calibrated.value:.3f}.")
    return " ".join(said)


def _weakest(report: Report) -> str:
    overall = report["overall"]
    part = min(_WEAKNESSES, key=overall.__getitem__)
    if overall[part] == 1:
        return "It answers every question correctly."
    said = f"It is weakest at {_WEAKNESSES[part]} ({overall[part]:.3f})"
    relations: dict[str, Any] = {
        name: entry["disq"]
        for name, entry in report["relations"].items()
        if not entry["few_discourses"] and entry["disq"] is not None
    }
    lowest = sorted(relations, key=relations.__getitem__)
    if len(lowest) > 1 and relations[lowest[0]] < relations[lowest[1]]:
        said += (
            f", and of the relations with enough discourses it scores lowest on {lowest[0]} "
            f"({relations[lowest[0]]:.3f})"
        )
    return said + "."
