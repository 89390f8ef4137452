"""Score a judge against what people said of the same pairs, beside two rules that need no model."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from disq.agreement.intervals import share
from disq.stats.bootstrap import Estimate, estimate, numbered, resample
from disq.stats.roc import auc_within_forms

FIRST_EVENTS = "The first event of each argument"
EVERY_CANDIDATE = "Every candidate"
USEFUL_GAIN = 0.1  # in precision
STRICT_PROXY = (
    "A pair that people did not link may still be a true one, so this is a strict proxy for the "
    "paper's success rate."
)


@dataclass(frozen=True, slots=True)
class Judged:
    """A candidate pair, with what people and a judge said of it."""

    discourse: Hashable
    cluster: int  # discourses with the same arguments share one
    true: bool  # according to people
    first: bool  # whether it joins the first event of each argument
    accepted: bool = False
    probability: float | None = None
    weight: float = 1.0  # how many of the corpus's pairs it stands for


class Quality:
    """How well one judge's verdicts match people's. Each figure has a 95% interval."""

    def __init__(self, pairs: Sequence[Judged]) -> None:
        self.pairs = pairs
        self._true = np.array([pair.true for pair in pairs])
        self._accepted = np.array([pair.accepted for pair in pairs])
        self._weights = np.array([pair.weight for pair in pairs])
        self._clusters = numbered([pair.cluster for pair in pairs])

    @property
    def discourses(self) -> int:
        return len({pair.discourse for pair in self.pairs})

    @property
    def kept(self) -> float:
        """The share of discourses in which some pair is accepted."""
        return len({pair.discourse for pair in self.pairs if pair.accepted}) / self.discourses

    @cached_property
    def precision(self) -> Estimate | None:
        return self._share(self._true, among=self._accepted)

    @cached_property
    def recall(self) -> Estimate | None:
        return self._share(self._accepted, among=self._true)

    @cached_property
    def auc(self) -> Estimate | None:
        """How often a true pair outscores a false one: by probability, if every pair has one."""
        scores = np.array([pair.probability for pair in self.pairs], float)
        scores = self._accepted if np.isnan(scores).any() else scores
        one_form = np.zeros(len(scores))
        return auc_within_forms(scores, self._true, one_form, self._clusters, self._weights)

    @property
    def beats_every_candidate(self) -> bool:
        return (self._gain.low or 0) > 1e-9

    @property
    def is_unsettled(self) -> bool:
        """Whether the judge may be no better than every candidate, and may also be much better."""
        return not self.beats_every_candidate and (self._gain.high or 0) >= USEFUL_GAIN

    @cached_property
    def _gain(self) -> Estimate:
        """The judge's gain in precision over every candidate, with its paired interval."""
        true, accepted = self._true, self._accepted
        hits, yes, trues, total = (
            np.bincount(self._clusters, self._weights * counted)
            for counted in (true & accepted, accepted, true, 1)
        )
        gains = resample(lambda w: (w @ hits) / (w @ yes) - (w @ trues) / (w @ total), len(total))
        return estimate(gains)

    @cached_property
    def rules(self) -> dict[str, "Quality"]:
        """The quality of the two rules, on the same pairs."""
        bare = [replace(pair, probability=None) for pair in self.pairs]
        return {
            FIRST_EVENTS: Quality([replace(pair, accepted=pair.first) for pair in bare]),
            EVERY_CANDIDATE: Quality([replace(pair, accepted=True) for pair in bare]),
        }

    def _share(self, hits: np.ndarray, among: np.ndarray) -> Estimate | None:
        return share(hits[among], self._clusters[among], self._weights[among], if_empty="").estimate
