"""Agreement beyond chance: Cohen's kappa and Gwet's AC1 for two raters, alpha for any number."""

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from disq.agreement.intervals import Integers, Statistic, coefficient, share
from disq.agreement.ratings import Booleans, Ratings
from disq.stats.bootstrap import Floats

NOTHING_SHARED = "They have not labelled any item in common."
ONLY_YES = (
    "The judge's verdicts on these items are all Yes, "
    "so it has a success rate but no alpha, no kappa and no recall."
)
NO_OVERLAP = "No item has two labels yet."
ALL_THE_SAME = "Every label is the same, so agreement by chance is already complete."
# Jeffreys' prior: half an item each for No-No, No-Yes, Yes-No and Yes-Yes.
_PRIOR = np.full(4, 0.5)


@dataclass(frozen=True, eq=False)
class RaterPair:
    """Two raters' labels on the items that both labelled. The judge, if present, is second."""

    raters: tuple[str, str]
    first: Booleans
    second: Booleans
    clusters: Integers
    with_judge: bool
    judge_says_only_yes: bool

    @property
    def n(self) -> int:
        return len(self.first)

    @cached_property
    def confusion(self) -> dict[str, int]:
        """`yes_no` counts the items on which the first said Yes and the second No."""
        counts = np.bincount(self._cells, minlength=4).tolist()
        return dict(zip(("no_no", "no_yes", "yes_no", "yes_yes"), counts, strict=True))

    @property
    def pattern(self) -> Hashable:
        """All that the statistics depend on: each cluster's outcomes, in no particular order."""
        outcomes = defaultdict(list)
        for cell, cluster in sorted(zip(self._cells.tolist(), self.clusters.tolist(), strict=True)):
            outcomes[cluster].append(cell)
        clusters = tuple(sorted(map(tuple, outcomes.values())))
        return clusters, self.with_judge, self.with_judge and self.judge_says_only_yes

    @cached_property
    def agreement(self) -> Statistic:
        return share(self.first == self.second, self.clusters, if_empty=NOTHING_SHARED)

    @cached_property
    def prevalence(self) -> Statistic:
        """The share of Yes among the labels of both."""
        labels = np.concatenate([self.first, self.second])
        return share(labels, np.tile(self.clusters, 2), if_empty=NOTHING_SHARED)

    @cached_property
    def kappa(self) -> Statistic:
        if not self.n:
            return Statistic(why_not=NOTHING_SHARED)
        if self.with_judge and self.judge_says_only_yes:
            return Statistic(why_not=ONLY_YES)
        if self.n in (self.confusion["yes_yes"], self.confusion["no_no"]):
            return Statistic(why_not=ALL_THE_SAME)
        return coefficient(_kappa, self._cells, self.clusters, _PRIOR)

    @cached_property
    def ac1(self) -> Statistic:
        if not self.n:
            return Statistic(why_not=NOTHING_SHARED)
        return coefficient(_ac1, self._cells, self.clusters, _PRIOR)

    @cached_property
    def success_rate(self) -> Statistic:
        if not self.with_judge:
            return Statistic(why_not="Only the judge has a success rate.")
        return share(
            self.first[self.second],
            self.clusters[self.second],
            if_empty="The judge said Yes to none of the items that they share.",
        )

    @cached_property
    def _cells(self) -> Integers:
        return 2 * self.first.astype(np.intp) + self.second


def rater_pair(ratings: Ratings, first: str, second: str) -> RaterPair:
    if first == ratings.judge:
        first, second = second, first
    (items1, labels1), (items2, labels2) = ratings.of(first), ratings.of(second)
    # Each rater's items are sorted, so a binary search finds those of the first in the second's.
    places = items2.searchsorted(items1)
    shared = items2.searchsorted(items1, side="right") > places
    return RaterPair(
        raters=(first, second),
        first=labels1[shared],
        second=labels2[places[shared]],
        clusters=ratings.cluster[items1[shared]],
        with_judge=second == ratings.judge,
        judge_says_only_yes=ratings.judge_says_only_yes,
    )


def rater_pairs(ratings: Ratings) -> list[tuple[str, str]]:
    """List the pairs of raters who share an item, those that include the judge last."""
    from scipy.sparse import csr_array, triu

    if not len(ratings.item):
        return []
    labelled = csr_array((np.ones(len(ratings.item)), (ratings.rater, ratings.item)))
    shared = triu(labelled @ labelled.T, k=1)
    numbers = sorted(zip(shared.row.tolist(), shared.col.tolist(), strict=True))
    names = [(ratings.raters[first], ratings.raters[second]) for first, second in numbers]
    return sorted(names, key=lambda pair: pair[1] == ratings.judge)


def people_with_judge(ratings: Ratings) -> RaterPair:
    """Set every person's label beside the judge's verdict, as if the people were one rater."""
    verdicts = ratings.verdicts
    people = ratings.people.where(verdicts[ratings.people.item] >= 0)
    return RaterPair(
        raters=("people", str(ratings.judge)),
        first=people.yes,
        second=verdicts[people.item] == 1,
        clusters=ratings.cluster[people.item],
        with_judge=True,
        judge_says_only_yes=ratings.judge_says_only_yes,
    )


def pairwise_agreement(ratings: Ratings) -> Statistic:
    """The chance that two labels of one item agree, averaged over the items."""
    labels, yeses, clusters = ratings.pairable
    agreeing = 1 - 2 * yeses * (labels - yeses) / (labels * (labels - 1))
    return share(agreeing, clusters, if_empty=NO_OVERLAP)


def alpha(ratings: Ratings) -> Statistic:
    """Krippendorff's alpha, over the items that have at least two labels."""
    if ratings.judge_says_only_yes:
        return Statistic(why_not=ONLY_YES)
    labels, yeses, clusters = ratings.pairable
    if not len(labels):
        return Statistic(why_not=NO_OVERLAP)
    if yeses.sum() in (0, labels.sum()):
        return Statistic(why_not=ALL_THE_SAME)

    # Group items by their number of labels and of Yes labels. Prior items have two labels.
    base = labels.max() + 1
    codes = np.concatenate([2 * base + np.array([0, 1, 1, 2]), labels * base + yeses])
    distinct, kinds = np.unique(codes, return_inverse=True)
    prior = np.bincount(kinds[:4], _PRIOR, minlength=len(distinct)).astype(float)
    size, yes = np.divmod(distinct, base)
    correction = 1 - 1 / labels.sum()

    def formula(counts: Floats) -> Floats:
        observed = counts @ (yes * (size - yes) / (size - 1))
        expected = (counts @ yes) * (counts @ (size - yes)) / (counts @ size)
        return 1 - correction * observed / expected

    return coefficient(formula, kinds[4:], clusters, prior)


def _kappa(counts: Floats) -> Floats:
    no_no, no_yes, yes_no, yes_yes = counts.T
    by_chance = (yes_yes + yes_no) * (yes_no + no_no) + (yes_yes + no_yes) * (no_yes + no_no)
    return 2 * (yes_yes * no_no - yes_no * no_yes) / by_chance


def _ac1(counts: Floats) -> Floats:
    _, no_yes, yes_no, yes_yes = counts.T / counts.sum(axis=-1)
    prevalence = yes_yes + (yes_no + no_yes) / 2
    return 1 - (yes_no + no_yes) / (1 - 2 * prevalence * (1 - prevalence))
