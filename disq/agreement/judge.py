"""Measure the judge's verdicts against human labels, in the sample and in the whole corpus."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from disq.agreement.coefficients import ONLY_YES
from disq.agreement.intervals import Statistic, share
from disq.agreement.ratings import Ratings
from disq.stats.sampling import Drawn


@dataclass(frozen=True)
class JudgeQuality:
    items: int  # with a verdict and at least one label
    success_rate: Statistic  # of the judge's Yes verdicts, the share that people label Yes
    recall: Statistic  # of what people label Yes, the share with a Yes verdict


def judge_quality(
    ratings: Ratings, weights: Mapping[Hashable, float] | None = None
) -> JudgeQuality:
    """Compute success rate and recall. An item's labels share its weight, so ties still count."""
    if ratings.judge is None:
        none = Statistic(why_not="No rater is named as the judge.")
        return JudgeQuality(0, none, none)
    verdicts = np.where(ratings.runner_up, 0, ratings.verdicts)  # no bank takes one: it is a miss
    people = ratings.people.where(verdicts[ratings.people.item] >= 0)
    items, of_label, overlap = np.unique(people.item, return_inverse=True, return_counts=True)
    counts_for = [1.0 if weights is None else weights[ratings.items[i]] for i in items.tolist()]
    weight = (np.array(counts_for) / overlap)[of_label]
    judge_yes, clusters = verdicts[people.item] == 1, ratings.cluster[people.item]

    success_rate = share(
        people.yes[judge_yes],
        clusters[judge_yes],
        weight[judge_yes],
        if_empty="None of the judge's Yes verdicts has a label yet.",
    )
    if ratings.judge_says_only_yes and not ratings.runner_up.any():
        return JudgeQuality(len(items), success_rate, Statistic(why_not=ONLY_YES))
    recall = share(
        judge_yes[people.yes],
        clusters[people.yes],
        weight[people.yes],
        if_empty="Nobody has labelled an item Yes yet.",
    )
    return JudgeQuality(len(items), success_rate, recall)


def corpus_weights(
    sample: Iterable[Drawn[Hashable]], labelled: set[Hashable]
) -> tuple[dict[Hashable, float], set[Hashable]]:
    """Return each labelled item's sampling weight, and the strata that have no label yet.

    Weights also cover a stratum's unlabelled items, so that an unfinished study is not biased
    towards the strata that were labelled first.
    """
    population: dict[Hashable, float] = defaultdict(float)
    strata = {}
    for drawn in sample:
        population[drawn.stratum] += 1 / drawn.probability
        if drawn.unit in labelled:
            strata[drawn.unit] = drawn.stratum
    done = Counter(strata.values())
    weights = {item: population[stratum] / done[stratum] for item, stratum in strata.items()}
    return weights, set(population) - set(done)
