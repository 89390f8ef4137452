"""A run's scores with their resamples, and the most that can be had without reading."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from disq.questioning.protocol import Form, Protocol
from disq.scoring.couples import Couples
from disq.scoring.disq_formula import (
    AFFIRMED,
    CONSISTENT,
    COUNTS,
    DENIED,
    FALSE,
    FALSE_ASKED,
    LEFT_OPEN,
    NEITHER,
    TRUE,
    TRUE_ASKED,
    counts,
    pooled,
    weighted,
)
from disq.stats.bootstrap import SEED, Floats, numbered, resample

CHANCE = 0.125
BLIND_LIMIT = 0.25  # the best weighted score of a rule that never reads the text
# A true and a false couple that are answered rightly, and one of each that earns nothing.
_PRIOR = counts([True, False] * 2, np.repeat([TRUE, FALSE, NEITHER, NEITHER], 2))

Formula = Callable[[Floats], Floats]


def formula_of(protocol: Protocol) -> Formula:
    return weighted if protocol.draws else pooled


def scores(couples: Couples, protocol: Protocol) -> Floats:
    """Compute a column for each of PARTS. Row 0 is the score; the other rows are its resamples."""
    return weighted_scores(couples) if protocol.draws else pooled_scores(couples)


def pooled_scores(couples: Couples) -> Floats:
    return _resampled(couples, pooled)


def weighted_scores(couples: Couples) -> Floats:
    """Resample the weighted score, and correct the resamples for what a small sample hides."""
    from scipy.special import ndtri, stdtrit

    totals, chance = couples.totals(), np.random.default_rng(SEED)
    scored = totals[:, TRUE_ASKED] * (totals[:, FALSE_ASKED] > 0)
    shares = (scored / max(1, scored.sum()))[:, None]

    def with_prior(resampled: Floats) -> Floats:
        # Jeffreys' half a couple of each kind, shared among the forms. Few answers then prove no
        # certainty, and a form keeps its weight in a resample that loses its false questions.
        added = chance.gamma(shares / 2, size=(*resampled.shape[:2], len(_PRIOR)))
        return weighted(resampled + added @ _PRIOR)

    score, resampled = weighted(totals), _resampled(couples, with_prior)[1:]
    if not len(resampled):
        return score[None]
    # Resamples spread too little, by the ratio of Student's t to the normal (Hesterberg, 2015).
    clusters = len(np.unique(couples.rows["arguments"]))
    stretch = stdtrit(clusters - 1, 0.975) / ndtri(0.975) * np.sqrt(clusters / (clusters - 1))
    parts = (score + stretch * (resampled - score))[:, 1:].clip(0, 1)
    return np.vstack([score, np.column_stack([parts.prod(axis=1), parts])])


def bounds_if_answered(couples: Couples, protocol: Protocol) -> list[float] | None:
    """Bound DiSQ over every way of answering the unanswered questions; None if there are none.

    Each of the three parts is taken at its own extreme, so the bounds may be a little wide.
    """
    unanswered, worst = couples.rows["abstains"].mean(axis=1), couples.counts
    worst[:, LEFT_OPEN] = 0
    best = worst.copy()
    best[:, AFFIRMED] += unanswered * couples.targeted
    best[:, DENIED] += unanswered * ~couples.targeted
    best[:, CONSISTENT] += unanswered > 0
    bounds = [float(formula_of(protocol)(couples.totals(each))[0]) for each in (worst, best)]
    return bounds if unanswered.any() and not np.isnan(bounds[0]) else None


def forms_asked_both_ways(couples: Couples) -> list[Form]:
    true, false = (couples.rows["form"][kind] for kind in (couples.targeted, ~couples.targeted))
    return [couples.forms[form] for form in np.intersect1d(true, false)]


def blind_answers(couples: Couples) -> Couples:
    """Answer as the rule that gets the best pooled DiSQ from a question's form alone."""
    totals = couples.totals().astype(int)
    gains, costs = totals[:, TRUE_ASKED], totals[:, FALSE_ASKED]
    # A knapsack: the fewest false questions affirmed, for each number of true ones affirmed.
    fewest = np.full((len(totals) + 1, gains.sum() + 1), np.inf)
    fewest[0, 0] = 0
    for step, (gain, cost) in enumerate(zip(gains, costs, strict=True)):
        with_it = np.concatenate([np.full(gain, np.inf), fewest[step] + cost])[: fewest.shape[1]]
        fewest[step + 1] = np.minimum(fewest[step], with_it)
    reachable = np.flatnonzero(np.isfinite(fewest[-1]))
    left, affirmed = reachable[(reachable * (costs.sum() - fewest[-1, reachable])).argmax()], []
    for step in reversed(range(len(totals))):
        if fewest[step + 1, left] < fewest[step, left]:
            affirmed.append(step)
            left -= gains[step]
    rows = couples.rows.copy()
    rows["true"], rows["abstains"] = np.isin(rows["form"], affirmed)[:, None], False
    return replace(couples, rows=rows)


def _resampled(couples: Couples, formula: Formula) -> Floats:
    """Resample whole argument pairs, since questions about one text are not independent."""
    from scipy.sparse import csr_array

    cluster, form = numbered(couples.rows["arguments"]), couples.rows["form"]
    own, shape = couples.counts, (len(couples.forms), len(COUNTS))
    couple, count = own.nonzero()
    cells = form[couple] * len(COUNTS) + count, cluster[couple]
    tally = csr_array((own[couple, count], cells), (np.prod(shape), cluster.max() + 1))
    return resample(lambda w: formula((tally @ w.T).T.reshape(-1, *shape)), tally.shape[1])
