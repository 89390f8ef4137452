"""DiSQ and its three parts. Every interval resamples argument pairs."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import NamedTuple, TypeVar

import numpy as np
from scipy.sparse import coo_array

from disq.backends.base import Answer
from disq.errors import DisqError
from disq.protocol import Form
from disq.questions import Question
from disq.resampling import Floats, mean_of_defined, resample

PARTS = ("disq", "targeted", "counterfactual", "consistency")  # the columns of every score array
CHANCE = 0.125
BALANCED_CEILING = 0.25  # of any rule that does not read the text
Key = TypeVar("Key", bound=Hashable)
Thing = TypeVar("Thing")


class Couple(NamedTuple):
    """A question and its converse, with their answers."""

    arguments: str
    discourse: int
    sense: str
    form: Form
    targeted: bool
    first: Answer
    converse: Answer

    @property
    def trues(self) -> int:
        return (self.first.value is True) + (self.converse.value is True)

    @property
    def consistent(self) -> bool:
        return self.first.value is not None and self.first.value == self.converse.value


def couples_of(answered: Iterable[tuple[Question, Answer]]) -> list[Couple]:
    """The questions come in the generator's order, so an original precedes its converse."""
    waiting: dict[str, Answer] = {}
    couples = []
    for q, answer in answered:
        if q.converse:
            first = waiting.pop(q.original_id)
            couples.append(
                Couple(q.arguments, q.discourse, q.sense, q.form, q.targeted, first, answer)
            )
        else:
            waiting[q.id] = answer
    if waiting or not couples:
        raise DisqError("Only a whole run can be scored, and this one lacks answers.")
    return couples


def grouped(things: Iterable[Thing], key: Callable[[Thing], Key | None]) -> dict[Key, list[Thing]]:
    """Leaves out those whose key is None."""
    groups = defaultdict(list)
    for thing in things:
        if (name := key(thing)) is not None:
            groups[name].append(thing)
    return dict(groups)


def scores(couples: Sequence[Couple]) -> Floats:
    """A column for each of PARTS; row 0 is the score, and the other rows are its resamples."""
    return _resampled(couples, [couples])


def balanced_forms(couples: Iterable[Couple]) -> dict[Form, list[Couple]]:
    """The forms that are asked both as targeted and as counterfactual."""
    by_form = grouped(couples, lambda couple: couple.form)
    return {form: own for form, own in by_form.items() if len({c.targeted for c in own}) == 2}


def balanced_scores(couples: Sequence[Couple]) -> Floats:
    """As `scores`, with each share taken within each balanced form and then averaged."""
    return _resampled(couples, list(balanced_forms(couples).values()) or [[]])


def text_blind(couples: Iterable[Couple]) -> float | None:
    """The best DiSQ of a rule that sees only the form. Such a rule is always consistent."""
    asked = Counter((couple.form, couple.targeted) for couple in couples)
    targeted = sum(count for (_, kind), count in asked.items() if kind)
    counterfactual = asked.total() - targeted
    if not counterfactual:
        return None
    # For each number of targeted questions that a rule can affirm, the fewest counterfactuals.
    fewest = np.full(targeted + 1, np.inf)
    fewest[0] = 0
    for form in {form for form, kind in asked if kind}:
        gain, cost = asked[form, True], asked[form, False]
        fewest[gain:] = np.minimum(fewest[gain:], fewest[:-gain] + cost)
    reachable = np.flatnonzero(np.isfinite(fewest))
    return float((reachable / targeted * (1 - fewest[reachable] / counterfactual)).max())


def _resampled(couples: Sequence[Couple], groups: Sequence[Sequence[Couple]]) -> Floats:
    """Pools each share within each group, averages it over the groups, and multiplies."""
    cluster = {name: n for n, name in enumerate(dict.fromkeys(c.arguments for c in couples))}
    entries = [
        (cluster[couple.arguments], 6 * place + column, count)
        for place, group in enumerate(groups)
        for couple in group
        for column, count in _counts(couple)
    ]
    rows, columns, counts = np.array(entries, int).reshape(-1, 3).T
    tally = coo_array((counts, (rows, columns)), shape=(len(cluster), 6 * len(groups))).tocsr()

    def statistic(weights: Floats) -> Floats:
        totals = (weights @ tally).reshape(len(weights), len(groups), 3, 2)
        shares = totals[..., 0] / totals[..., 1]
        if len(groups) > 1:  # a resample may leave a form asked one way only: it then has no say
            shares[np.isnan(shares).any(axis=2)] = np.nan
        parts = mean_of_defined(shares, axis=1)
        return np.column_stack([parts.prod(axis=1), parts])

    return resample(statistic, len(cluster))


def _counts(couple: Couple) -> list[tuple[int, int]]:
    """Columns: right and asked, for targeted questions, for counterfactuals, and for couples."""
    kind = [(0, couple.trues), (1, 2)] if couple.targeted else [(2, 2 - couple.trues), (3, 2)]
    return [*kind, (4, couple.consistent), (5, 1)]
