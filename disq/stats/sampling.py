"""Seeded samples of an exact size, drawn stratum by stratum."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Generic, Literal, TypeVar

from disq.errors import DisqError

T = TypeVar("T")
S = TypeVar("S", bound=Hashable)
Allocation = Literal["proportional", "even"]


@dataclass(frozen=True, slots=True)
class Drawn(Generic[T]):
    """A sampled unit. Its inclusion probability is the share of its stratum that was drawn."""

    unit: T
    stratum: Hashable
    probability: float


def stratified_sample(
    units: Sequence[T],
    size: int,
    *,
    stratum: Callable[[T], Hashable],
    seed: int,
    allocation: Allocation = "proportional",
    eligible: Callable[[T], bool] = lambda unit: True,
) -> list[Drawn[T]]:
    """Draw exactly `size` of the eligible units, and return them in their given order.

    Exclude units with `eligible`: removing them would change the whole sample.
    """
    members: dict[Hashable, list[int]] = defaultdict(list)
    for index in shuffled(range(len(units)), seed):
        if eligible(units[index]):
            members[stratum(units[index])].append(index)
    quotas = allocate({name: len(found) for name, found in members.items()}, size, allocation)
    drawn = {
        index: Drawn(units[index], name, quotas[name] / len(found))
        for name, found in members.items()
        for index in found[: quotas[name]]
    }
    return [drawn[index] for index in sorted(drawn)]


def shuffled(units: Sequence[T], seed: int | str) -> list[T]:
    """Shuffle by hashing the seed, since `random.shuffle` may change between Python versions."""

    def rank(index: int) -> bytes:
        return hashlib.sha256(f"{seed}:{index}".encode()).digest()

    return [units[index] for index in sorted(range(len(units)), key=rank)]


def allocate(sizes: Mapping[S, int], size: int, allocation: Allocation) -> dict[S, int]:
    """Divide `size` among strata of the given sizes. Ties go to the stratum listed first.

    Each stratum gets at least one unit if the sample has room, so that it can be weighted.
    """
    total = sum(sizes.values())
    if not 1 <= size <= total:
        raise DisqError(
            f"A sample of {size:,} cannot be drawn from {total:,}. "
            + (f"Choose a size from 1 to {total:,}." if total else "There is nothing to sample.")
        )
    shares = {"even": _even_shares, "proportional": _proportional_shares}[allocation](sizes, size)
    quotas = {name: int(shares[name]) for name in sizes}
    by_remainder = sorted(sizes, key=lambda name: quotas[name] - shares[name])
    for name in by_remainder[: size - sum(quotas.values())]:
        quotas[name] += 1
    return quotas


def _even_shares(sizes: Mapping[S, int], size: int) -> dict[S, Fraction]:
    """Divide `size` equally. What a small stratum cannot fill goes to the larger ones."""
    shares = {}
    left = Fraction(size)
    for done, name in enumerate(sorted(sizes, key=sizes.__getitem__)):
        shares[name] = min(Fraction(sizes[name]), left / (len(sizes) - done))
        left -= shares[name]
    return shares


def _proportional_shares(sizes: Mapping[S, int], size: int) -> dict[S, Fraction]:
    """Divide `size` proportionally, with at least one unit for each stratum if there is room."""
    shares = dict.fromkeys(sizes, Fraction(0))
    filled = sorted((name for name in sizes if sizes[name]), key=sizes.__getitem__)
    least = Fraction(1 if size >= len(filled) else 0)
    left, population = Fraction(size), sum(sizes.values())
    for name in filled:
        shares[name] = max(least, left * sizes[name] / population)
        left -= shares[name]
        population -= sizes[name]
    return shares
