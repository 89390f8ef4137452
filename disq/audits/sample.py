"""Chooses the claims that people check: the top suspects, and a stratified sample of the rest."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from disq.audits.suspects import Suspicions
from disq.stats.sampling import shuffled

# Audits store these numbers, so they never change.
TOP, FURTHER, OTHER_TRUE, OTHER_FALSE, DECIDED = range(5)
STRATA = (
    "Top suspects",
    "Further suspects",
    "Other true questions",
    "Other false questions",
    "Decided in earlier studies",
)
FEWEST_ITEMS = 40
_MOST_FOR_THE_TOP = 0.6  # of the items
_LEAST_CHANCE_AT_THE_TOP = 0.2
FEWEST_OF_A_STRATUM = 5
_LEAST_RATE = 0.01  # models miss some faults, so no stratum is taken to be cleaner than this


class Sample(NamedTuple):
    stratum: NDArray[np.intp]  # of each claim
    drawn: NDArray[np.bool_]

    @property
    def probability(self) -> NDArray[np.float64]:
        """Each claim's chance of being drawn."""
        sizes = np.bincount(self.stratum)
        return np.bincount(self.stratum, self.drawn)[self.stratum] / sizes[self.stratum]


def draw_sample(
    found: Suspicions, targeted: NDArray[np.bool_], decided: NDArray[np.bool_], size: int, seed: int
) -> Sample:
    """Draw `size` of the claims that nobody has `decided` yet, or all of them if they are fewer."""
    stratum = np.select(
        [decided, found.is_suspect, targeted], [DECIDED, FURTHER, OTHER_TRUE], OTHER_FALSE
    )
    likely = np.flatnonzero((stratum == FURTHER) & (found.chance >= _LEAST_CHANCE_AT_THE_TOP))
    top = likely[np.argsort(-found.chance[likely], kind="stable")][: int(size * _MOST_FOR_THE_TOP)]
    stratum[top] = TOP
    drawn = stratum == TOP
    groups = [np.flatnonzero(stratum == each) for each in (FURTHER, OTHER_TRUE, OTHER_FALSE)]
    quotas = _quotas([found.chance[members] for members in groups], size - len(top))
    for number, (members, quota) in enumerate(zip(groups, quotas, strict=True)):
        drawn[shuffled(members.tolist(), f"{seed}:{number}")[:quota]] = True
    return Sample(stratum, drawn)


def _quotas(chances: list[NDArray[np.float64]], size: int) -> list[int]:
    """Give each further item to the stratum where it narrows the estimate most (Neyman)."""
    sizes = np.array([len(own) for own in chances])
    rates = (np.array([own.sum() for own in chances]) / sizes.clip(1)).clip(_LEAST_RATE, 0.5)
    quotas = sizes.clip(max=FEWEST_OF_A_STRATUM)
    for _ in range(min(size, sizes.sum()) - quotas.sum()):
        gains = sizes**2 * rates * (1 - rates) / (quotas * (quotas + 1)).clip(1)
        quotas[np.where(quotas < sizes, gains, -1).argmax()] += 1
    return quotas.tolist()
