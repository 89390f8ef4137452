"""Plain words for a run: how it was asked, what its scores mean, and what they show."""

from typing import Any, NamedTuple

from disq.questions.generator import Variant
from disq.scoring.report import Report, estimate_of
from disq.scoring.scores import BALANCED_CEILING, CHANCE
from disq.stats.bootstrap import Estimate

DEFINITIONS = {
    "DiSQ": "How well it knows how two events are linked: the next three scores, multiplied",
    "Targeted": "How often it says True to the relation that holds",
    "Counterfactual": "How often it does not say True to a relation that does not hold",
    "Consistency": "How often its answer stays the same when the question is turned around",
    "Balanced DiSQ": "DiSQ on the kinds of question that are sometimes true and sometimes false",
    "Calibrated DiSQ": "DiSQ once its overall leaning to True or to False is removed",
    "Calibrated and balanced": "Balanced DiSQ with the same leaning removed",
    "Area under the ROC curve": "How often a true question gets more P(True) than a false one",
    "Chance": "The DiSQ of a coin",
    "Text-blind baseline": "The best DiSQ of a rule that sees only which relation is asked",
}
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
    """Say in two or three sentences how a run stands, and where it is weakest."""
    disq = estimate_of(report["overall"])
    if disq is None:
        return [f"{model} has no DiSQ, since these questions include no counterfactual."]
    standing = [
        f"{_against(disq, CHANCE)} chance ({CHANCE})",
        f"{_against(disq, report['text_blind'])} the best rule that never reads the text "
        f"({report['text_blind']:.3f})",
    ]
    if people:
        own = max(0.0, people.disq.value + people.difference.value)
        standing.append(
            f"{_against(people.difference, 0)} people on the {people.questions:,} questions that "
            f"they answered ({own:.3f} against their {people.disq.value:.3f})"
        )
    listed = f"{', '.join(standing[:-1])} and {standing[-1]}"
    first = f"{model} scores a DiSQ of {disq.value:.3f} out of 1: {listed}"
    if report["overall"]["few_discourses"]:
        count = report["overall"]["discourses"]
        first += f", but {count} discourse{' is' if count == 1 else 's are'} too few to be sure"
    return [*filter(None, [first + ".", _leaning(report), _weakest(report)])]


def missing_scores(report: Report) -> str:
    """Say why a run has a dash in place of some scores. It is empty if it has them all."""
    if estimate_of(report["balanced"]) is None:
        return (
            "There is no balanced or calibrated DiSQ, and no area under the curve: they need a "
            "question that is true of some pairs and false of others."
        )
    if not report["calibrated"] or estimate_of(report, "auc") is None:
        return (
            "Calibrated DiSQ and the area under the curve need the probabilities of True and "
            "False, which a reply that is read as text lacks. Calibration also needs several "
            "argument pairs."
        )
    return ""


def _against(score: Estimate, level: float) -> str:
    """Compare a score with a level, by its interval if it has one."""
    low, high = (score.value if end is None else end for end in (score.low, score.high))
    return "above" if low > level else "below" if high < level else "not clearly different from"


def _leaning(report: Report) -> str:
    right, wrong = report["overall"]["targeted"], 1 - report["overall"]["counterfactual"]
    if abs((right + wrong) / 2 - 0.5) < _LEANING:
        return ""
    said = f"It says True to {right:.1%} of the true questions and {wrong:.1%} of the false ones"
    if not (calibrated := report["calibrated"]):
        return said + "."
    said += f"; with its leaning removed it scores {calibrated['disq']:.3f}"
    if balanced := estimate_of(calibrated["balanced"]):
        said += (
            f", or {balanced.value:.3f} when balanced, which is "
            f"{_against(balanced, BALANCED_CEILING)} the {BALANCED_CEILING} that can be had "
            "without reading"
        )
    return said + "."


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
