"""Comparing runs on the same questions, resample by resample."""

import math
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from disq.questioning.generator import Variant
from disq.questioning.protocol import Protocol
from disq.scoring.calibration import calibrated
from disq.scoring.couples import Couples
from disq.scoring.disq_formula import PARTS
from disq.scoring.report import Report, by_level
from disq.scoring.scores import scores, weighted_scores
from disq.stats.bootstrap import Estimate, Floats, estimate
from disq.support.grouping import grouped

COLUMNS = (*PARTS, "balanced", "calibrated", "calibrated balanced")
BALANCED, CALIBRATED, CALIBRATED_BALANCED = range(len(PARTS), len(COLUMNS))
LEAST_MODELS = 3  # two models are always in the same order or the opposite one
FALSE_ALARMS = 0.05  # how often any two of some equally good models may be told apart
POWER = 0.8  # how often a difference that is called detectable is found
# The standard deviation of two models' difference in DiSQ, times the root of the discourses asked.
# tests/library/scoring/test_ranks.py checks it by simulation.
_SPREAD = 0.6
_MOST_NAMED = 5  # pairs of models, in a warning


@dataclass(frozen=True)
class Result:
    """A finished run's report and bootstrap resamples."""

    model: str
    variant: Variant
    report: Report
    resampled: Floats  # COLUMNS: row 0 is the score, and the other rows are its resamples
    run: int | None = None

    @property
    def disq(self) -> float:
        return float(self.resampled[0, 0])


@dataclass(frozen=True)
class Standing:
    """One model's place among others."""

    results: Sequence[Result]  # in all the layouts that it was asked in
    compared: Sequence[Result]  # those that its rank rests on
    best: Result
    disq: Estimate
    resampled: Floats  # its DiSQ, and then that of each resample
    balanced: Estimate | None
    best_calibrated: Result  # the layout with the best calibrated DiSQ, which need not be `best`
    calibrated: Estimate | None
    calibrated_balanced: Estimate | None

    @property
    def model(self) -> str:
        return self.best.model

    @property
    def score(self) -> Estimate | None:
        """Give its DiSQ, or None if no form is asked both as true and as false."""
        return None if np.isnan(self.disq.value) else self.disq

    @property
    def if_answered(self) -> list[float]:
        """Bound the best layout's DiSQ, had every question been answered."""
        bounds = [r.report.get("if_answered") or (r.disq, r.disq) for r in self.compared]
        return list(map(max, zip(*bounds, strict=True)))


def pack_resamples(couples: Couples, protocol: Protocol) -> bytes:
    """Serialise a run's COLUMNS in every resample, as little-endian doubles, row by row."""
    plain = scores(couples, protocol)
    columns = np.full((len(plain), len(COLUMNS)), np.nan)
    columns[:, : len(PARTS)], columns[:, BALANCED] = plain, weighted_scores(couples)[:, 0]
    if (held_out := calibrated(couples)) is not None:
        columns[:, CALIBRATED] = scores(held_out, protocol)[:, 0]
        columns[:, CALIBRATED_BALANCED] = weighted_scores(held_out)[:, 0]
    return columns.astype("<f8").tobytes()


def unpack_resamples(packed: bytes) -> Floats:
    return np.frombuffer(packed, "<f8").reshape(-1, len(COLUMNS))


def standings(results: Iterable[Result]) -> list[Standing]:
    """Group results by model, paraphrase set and feature, and rank the groups, best first.

    Each is ranked in its best among the layouts that all were asked in, so that more tries gain
    nothing. If they share none, each is ranked in whichever of its layouts is the most usual.
    """
    ordered = sorted(results, key=lambda result: result.variant.layout)
    groups = grouped(ordered, lambda r: (r.model, r.variant.paraphrase, r.variant.feature))
    asked = Counter(result.variant.layout for result in ordered)

    def compared(own: list[Result]) -> list[Result]:
        shared = [result for result in own if asked[result.variant.layout] == len(groups)]
        return shared or [max(own, key=lambda result: asked[result.variant.layout])]

    found = (_standing(own, compared(own)) for own in groups.values())
    return sorted(found, key=lambda one: (-np.nan_to_num(one.disq.value, nan=-1), one.model))


def comparisons_in(*rankings: Sequence[Standing]) -> int:
    return sum(math.comb(sum(bool(one.score) for one in own), 2) for own in rankings)


def lead(first: Standing, second: Standing, comparisons: int) -> Estimate:
    """The paired difference in DiSQ. Its interval is widened for so many comparisons."""
    paired = first.resampled - second.resampled
    value, resamples = float(paired[0]), paired[1:][~np.isnan(paired[1:])]
    if len(resamples) < 2:
        return Estimate(value)
    discourses = first.best.report["overall"]["discourses"]
    margin = _critical(discourses, comparisons) * float(resamples.std(ddof=1))
    return Estimate(value, max(-1.0, value - margin), min(1.0, value + margin))


def ranks(ordered: Sequence[Standing], comparisons: int = 0) -> list[int | None]:
    """Give each of `standings` one more than the number of those that are clearly better.

    `comparisons` counts those of every ranking that is shown with this one; by default, its own.
    """
    count = comparisons or comparisons_in(ordered)
    return [
        one.score and 1 + sum(_is_above(other, one, count) for other in ordered[:place])
        for place, one in enumerate(ordered)
    ]


def has_winner(ordered: Sequence[Standing], comparisons: int = 0) -> bool:
    """Whether the first is clearly better than each of the others."""
    count = comparisons or comparisons_in(ordered)
    return len(ordered) > 1 and all(_is_above(ordered[0], other, count) for other in ordered[1:])


def ranking_warning(ordered: Sequence[Standing]) -> str:
    """Name the models whose order could change if every question were answered."""
    doubtful = [
        f"{above.model} and {below.model}"
        for above, below in combinations(ordered, 2)
        if below.if_answered[1] > above.if_answered[0]
    ]
    if not doubtful:
        return ""
    more = f"; and {len(doubtful) - _MOST_NAMED:,} more" if len(doubtful) > _MOST_NAMED else ""
    return (
        "Questions that were left unanswered, refused or cut off could change the order of "
        f"{'; '.join(doubtful[:_MOST_NAMED])}{more}."
    )


def detectable_difference(discourses: int, comparisons: int) -> float:
    """Estimate the least true difference in DiSQ that `ranks` finds with the chance POWER."""
    from scipy.special import ndtri

    return float(_critical(discourses, comparisons) + ndtri(POWER)) * _SPREAD / discourses**0.5


def discourses_needed(difference: float, comparisons: int) -> int:
    sizes = range(2, 10**9)
    return sizes[
        bisect_left(sizes, -difference, key=lambda n: -detectable_difference(n, comparisons))
    ]


def differences(changed: Floats, base: Floats) -> list[Estimate | None]:
    """The paired difference in each column, of two runs on the same questions."""
    return [_defined(column) for column in (changed - base).T]


def paired_scores(
    first: Couples, second: Couples, protocol: Protocol
) -> dict[str, tuple[Floats, Floats, int]]:
    """Score two runs on the same resamples, overall and by relation, and count the discourses."""
    size = first.discourse_count
    groups = {"Overall": (scores(first, protocol), scores(second, protocol), size)}
    if not protocol.draws:
        groups["Balanced"] = (weighted_scores(first), weighted_scores(second), size)
    theirs = by_level(second, protocol, "relation")
    for name, own in by_level(first, protocol, "relation").items():
        groups[name] = (scores(own, protocol), scores(theirs[name], protocol), own.discourse_count)
    return groups


def scores_on_both_sides(
    first: Sequence[Standing], second: Sequence[Standing]
) -> list[tuple[float, float]]:
    """Give each model's DiSQ in two rankings, counting only the layouts that it ran in both."""
    ours, theirs = (
        {(r.model, r.variant.layout): r for one in side for r in one.results}
        for side in (first, second)
    )
    left, right = (
        {one.model: one.disq.value for one in standings(side[key] for key in ours.keys() & theirs)}
        for side in (ours, theirs)
    )
    return [
        (left[model], right[model]) for model in left if not np.isnan(left[model] + right[model])
    ]


def rank_correlation(first: Sequence[float], second: Sequence[float], method: str) -> float | None:
    """Kendall's tau-b or Spearman's rho. None for too few models, or if one side is all ties."""
    if len(first) < LEAST_MODELS or len(set(first)) < 2 or len(set(second)) < 2:
        return None
    from scipy.stats import kendalltau, spearmanr

    return float((kendalltau if method == "kendall" else spearmanr)(first, second).statistic)


def _is_above(first: Standing, second: Standing, comparisons: int) -> bool:
    return (lead(first, second, comparisons).low or 0) > 0


def _critical(discourses: int, comparisons: int) -> float:
    """Give Student's t with Bonferroni's correction.

    Differences in DiSQ have heavy tails. With a degree of freedom for every discourse, ten equal
    models were told apart in 6% of simulated reports on 20 discourses, so two discourses give one.
    """
    from scipy.special import stdtrit

    return float(stdtrit(max(1, discourses / 2), 1 - FALSE_ALARMS / 2 / max(1, comparisons)))


def _standing(results: Sequence[Result], layouts: Sequence[Result]) -> Standing:
    """Pick the best of `layouts`, anew in each resample so that the interval allows for that."""
    stacked = np.stack([result.resampled for result in layouts])

    def best_by(column: int) -> Floats:
        winners = np.nan_to_num(stacked[:, :, column], nan=-1).argmax(axis=0)
        return stacked[winners, np.arange(len(winners))]

    plain, held_out = best_by(0), best_by(CALIBRATED)
    return Standing(
        results=results,
        compared=layouts,
        best=layouts[int(np.nan_to_num(stacked[:, 0, 0]).argmax())],
        disq=estimate(plain[:, 0]),
        resampled=plain[:, 0],
        balanced=_defined(plain[:, BALANCED]),
        best_calibrated=layouts[int(np.nan_to_num(stacked[:, 0, CALIBRATED], nan=-1).argmax())],
        calibrated=_defined(held_out[:, CALIBRATED]),
        calibrated_balanced=_defined(held_out[:, CALIBRATED_BALANCED]),
    )


def _defined(column: Floats) -> Estimate | None:
    return None if np.isnan(column[0]) else estimate(column)
