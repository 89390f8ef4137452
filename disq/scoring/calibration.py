"""Calibrated DiSQ: a run's answers, read again with its leaning on each form removed."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from disq.scoring.couples import Couples
from disq.scoring.disq_formula import FALSE_ASKED, TRUE_ASKED
from disq.stats.bootstrap import SEED, Floats, numbered

FOLDS = 10
_LEAST_PROBABILITY = 1e-300  # stands in for zero, which has no logarithm
_WIDEST_MARGIN = 30  # in a mean, so that one probability of zero does not outweigh the rest
_ENOUGH_ANSWERS = 3  # beyond about this many, a form's true and false questions count alike


def calibrated(couples: Couples) -> Couples | None:
    """Answer each question by a threshold for its form that was fitted on other argument pairs.

    Returns None if most answers lack probabilities, or if there is nothing to fit on. An answer
    with no probability on True or False stays as it was.
    """
    margins, cluster = _margins(couples), numbered(couples.rows["arguments"])
    movable, fitted = ~np.isnan(margins), _asked_both_ways(couples)
    if movable.mean() <= 0.5 or not cluster.any() or not fitted.any():
        return None
    fold = (np.random.default_rng(SEED).permutation(cluster.max() + 1) % FOLDS)[cluster]
    rows = couples.rows.copy()
    for number in range(fold.max() + 1):
        others = couples.where(fitted & (fold != number))
        leanings = _leanings(others)
        said = (margins - leanings[rows["form"]]).round(9) > _best_threshold(others, leanings)
        rows["true"] = np.where(movable & (fold == number)[:, None], said, rows["true"])
    rows["abstains"] &= ~movable
    return replace(couples, rows=rows)


def run_threshold(couples: Couples) -> float:
    """Find the threshold on log P(True) - log P(False) for a form with no leaning of its own."""
    fitted = couples.where(_asked_both_ways(couples))
    return _best_threshold(fitted, _leanings(fitted))


def centred_margins(couples: Couples) -> Floats:
    """Give each answer's log P(True) - log P(False), less the model's leaning on its form."""
    leanings = _leanings(couples.where(_asked_both_ways(couples)))
    return _margins(couples) - leanings[couples.rows["form"]]


def _asked_both_ways(couples: Couples) -> NDArray[np.bool_]:
    of_form = couples.totals()[couples.rows["form"]]
    return of_form[:, TRUE_ASKED] * of_form[:, FALSE_ASKED] > 0


def _leanings(couples: Couples) -> Floats:
    """Estimate how much more than usual the model leans to True on each form, and on its converse.

    A leaning is the point midway between the margins of true and false questions. It is drawn
    towards the run's own as far as its few answers leave it uncertain (empirical Bayes).
    """
    margins = _margins(couples).clip(-_WIDEST_MARGIN, _WIDEST_MARGIN)
    couple, side = np.nonzero(~np.isnan(margins))
    cell = couples.rows["form"][couple], side, couples.targeted[couple].astype(int)
    sizes, sums = np.zeros((2, len(couples.forms), 2, 2))  # the last axis is false, true
    np.add.at(sizes, cell, 1)
    np.add.at(sums, cell, margins[couple, side])
    means, size = sums / sizes.clip(1), sizes.sum(axis=-1)
    if not sizes.prod(axis=-1).any():
        return np.zeros_like(size)
    gap = np.average(np.diff(means)[..., 0], weights=sizes.prod(axis=-1) / size.clip(1))
    say = sizes / (sizes + _ENOUGH_ANSWERS)
    midway = (say * (means + np.array([gap, -gap]) / 2)).sum(axis=-1) / say.sum(axis=-1).clip(1e-9)
    own = midway - np.average(midway, weights=size)
    error = np.var(margins[couple, side] - means[cell]) / size.clip(1)
    spread = max(np.average(own**2 - error, weights=size), 1e-12)
    return np.where(size > 0, own * spread / (spread + error), 0)


def _best_threshold(couples: Couples, leanings: Floats) -> float:
    """Find the threshold with the best weighted DiSQ, once the forms' leanings are removed.

    Scores within one standard error of the best count as tied, and the middle one is taken. The
    exact maximum jumps from fold to fold, which would make random answers look consistent.
    """
    own = couples.where(_asked_both_ways(couples))
    margins = (_margins(own) - leanings[own.rows["form"]]).round(9)
    observed = np.unique(margins[~np.isnan(margins)])
    if len(observed) < 2:
        return 0.0
    candidates = (observed[1:] + observed[:-1]) / 2
    fixed = np.isnan(margins)
    margins = np.where(fixed, np.where(own.rows["true"], np.inf, -np.inf), margins)

    def weight_above(values: Floats, weights: Floats) -> Floats:
        order = np.argsort(values)
        passed = np.concatenate([[0], weights[order].cumsum()])
        return passed[-1] - passed[np.searchsorted(values[order], candidates, "right")]

    def said_true(kind: NDArray[np.bool_], weights: Floats) -> Floats:
        return (
            weight_above(margins[kind].ravel(), weights[kind].repeat(2)) / weights[kind].sum() / 2
        )

    of_form = own.totals()[own.rows["form"]]
    targeted = said_true(own.targeted, np.ones(len(own)))
    counterfactual = 1 - said_true(~own.targeted, of_form[:, TRUE_ASKED] / of_form[:, FALSE_ASKED])
    # A couple is consistent unless one answer abstains, or the threshold lies between the two.
    whole = ~(own.rows["abstains"] & fixed).any(axis=1) / len(own)
    split = weight_above(margins.max(axis=1), whole) - weight_above(margins.min(axis=1), whole)
    disq = targeted * counterfactual * (whole.sum() - split)
    top = np.clip(disq.max(), 0, 1)
    best = np.flatnonzero(disq >= top - np.sqrt(top * (1 - top) / len(own)) - 1e-12)
    return float(candidates[best[len(best) // 2]])


def _margins(couples: Couples) -> Floats:
    """Compute log P(True) - log P(False) for each answer, or NaN if neither has any probability."""
    true, false = (
        np.log(np.maximum(couples.rows[name], _LEAST_PROBABILITY)) for name in ("p_true", "p_false")
    )
    # Rounded, so that a threshold never falls between two values that differ only by float error.
    return np.where(couples.answer_mass > 0, (true - false).round(9), np.nan)
