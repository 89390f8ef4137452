"""Select part of a bank's discourses."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from itertools import islice
from typing import NamedTuple

from disq.errors import DisqError
from disq.questioning.protocol import Protocol
from disq.records import Discourse
from disq.senses import relation_of
from disq.stats.sampling import stratified_sample
from disq.support.plurals import how_many


class Outline(NamedTuple):
    """All that a selection needs to know of a discourse."""

    number: int
    sense: str


@dataclass(frozen=True)
class Selection:
    limit: int | None = None  # the first discourses
    sample: int | None = None  # a seeded sample of discourses, stratified by relation
    seed: int = 0

    def __post_init__(self) -> None:
        if self.limit is not None and self.sample is not None:
            raise DisqError("Choose a limit or a sample, not both.")
        if any(size is not None and size < 1 for size in (self.limit, self.sample)):
            raise DisqError("A limit or a sample must be at least 1 discourse.")

    def __str__(self) -> str:
        size = self.sample or self.limit
        if not size:
            return ""
        if self.limit == 1:
            return "the first discourse"
        counted = how_many(size, "discourse")
        return f"a sample of {counted}, seed {self.seed}" if self.sample else f"the first {counted}"

    def numbers(
        self, discourses: Iterable[Discourse | Outline], protocol: Protocol
    ) -> list[int] | None:
        """Return the numbers of the selected discourses, or None if all are selected."""
        if self.limit:
            first = [discourse.number for discourse in islice(discourses, self.limit + 1)]
            return first[: self.limit] if len(first) > self.limit else None
        if self.sample:
            relation = cache(lambda sense: protocol.rule(sense) and relation_of(sense))
            asked = [(d.number, name) for d in discourses if (name := relation(d.sense))]
            if self.sample < len(asked):
                drawn = stratified_sample(
                    asked, self.sample, stratum=lambda d: d[1], seed=self.seed
                )
                return [each.unit[0] for each in drawn]
        return None
