"""Compute 95% intervals for clustered labels.

Each is an interval for independent labels at the effective sample size (size / design effect). A
bootstrap would give zero width when every label is the same.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike, NDArray

from disq.stats.bootstrap import SEED, Estimate, Floats

Integers = NDArray[np.intp]
_Z = 1.959963984540054
_DRAWS = 4000


@dataclass(frozen=True)
class Statistic:
    """An estimate with its interval, or else the reason why there is none."""

    estimate: Estimate | None = None
    why_not: str = ""

    @property
    def value(self) -> float | None:
        return self.estimate.value if self.estimate else None

    @property
    def interval(self) -> list[float | None] | None:
        return [self.estimate.low, self.estimate.high] if self.estimate else None


def share(
    hits: ArrayLike, clusters: ArrayLike, weights: Floats | None = None, *, if_empty: str
) -> Statistic:
    """The share of hits, with Wilson's interval. Clusters are integers."""
    found = np.asarray(hits, dtype=float)
    if not len(found):
        return Statistic(why_not=if_empty)
    weights = np.ones(len(found)) if weights is None else weights
    value = float((weights * found).sum() / weights.sum())
    size = _effective_size(found - value, np.asarray(clusters), weights)
    return _statistic(value, *_wilson(value, size))


def coefficient(
    formula: Callable[[Floats], Floats], kinds: Integers, clusters: Integers, prior: Floats
) -> Statistic:
    """Estimate a function of the item counts by kind, with a Dirichlet interval.

    `formula` reads counts from its last axis. `prior` adds a pseudo-count to each possible kind, so
    that a disagreement not yet observed still widens the interval.
    """
    counts = np.bincount(kinds, minlength=len(prior)).astype(float)
    at_sample, step = float(formula(counts)), 1e-4
    influence = (formula(counts + step * np.eye(len(counts))) - at_sample) / step * len(kinds)
    influence = influence[kinds] - influence[kinds].mean()
    scale = _effective_size(influence, clusters, np.ones(len(kinds))) / len(kinds)
    # Round, or the order of the items could change the draws through the last digit.
    shapes = np.round(counts * scale + prior, 9)
    low, high = np.quantile(formula(_draws(tuple(shapes))), [0.025, 0.975])
    return _statistic(at_sample, float(low), float(high))


@lru_cache(maxsize=1)  # kappa and AC1 mostly need the same draws, one after the other
def _draws(shapes: tuple[float, ...]) -> Floats:
    return np.random.default_rng(SEED).gamma(shapes, size=(_DRAWS, len(shapes)))


def _statistic(value: float, low: float, high: float) -> Statistic:
    return Statistic(Estimate(value, min(low, value), max(high, value)))


def _wilson(value: float, size: float) -> tuple[float, float]:
    pull = _Z**2 / size
    centre = (value + pull / 2) / (1 + pull)
    half = math.sqrt(pull * value * (1 - value) + pull**2 / 4) / (1 + pull)
    return max(0.0, centre - half), min(1.0, centre + half)


def _effective_size(residuals: Floats, clusters: Integers, weights: Floats) -> float:
    """Return the effective sample size, between the numbers of clusters and of observations.

    A sample without variation gets the lower bound, since its correlation cannot be estimated.
    """
    from scipy.special import stdtrit

    _, cluster = np.unique(clusters, return_inverse=True)
    weights = weights / weights.sum()
    cluster_weights = np.bincount(cluster, weights)
    most, least = len(weights), 1 / (cluster_weights**2).sum()
    count = len(cluster_weights)
    spread = (weights * residuals**2).sum()
    if count < 2 or spread < 1e-10:
        return float(least)
    variance = (np.bincount(cluster, weights * residuals) ** 2).sum() * count / (count - 1)
    # Use Student's t, because the variance is itself estimated from `count` clusters.
    variance *= (stdtrit(count - 1, 0.975) / _Z) ** 2
    return float(np.clip(spread / max(variance, 1e-300), least, most))
