"""The links that people drew between clauses, and whether a pair of events matches one.

A pair that people did not link may still be a true one, so the share of linked pairs is a strict
proxy for the paper's success rate.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from disq.records import Span
from disq.support.parsing import read_records

SHARE_OF_SMALLER = 0.6
SHARE_OF_EVENT = 0.3  # so that a whole sentence does not match each of its clauses


@dataclass(frozen=True, slots=True)
class Link:
    """Two sentences, and the character spans of the unit that people linked in each."""

    document: str
    arg1: str
    arg2: str
    spans1: tuple[Span, ...]
    spans2: tuple[Span, ...]
    adjacent: bool = True

    @property
    def units(self) -> tuple[str, str]:
        return _text_of(self.arg1, self.spans1), _text_of(self.arg2, self.spans2)


def _text_of(argument: str, spans: Sequence[Span]) -> str:
    return " ".join(argument[start:end] for start, end in spans)


def matches(event: str, unit: str) -> bool:
    """Whether an event and a linked unit share enough of their lower-cased words."""
    ours, theirs = (set(re.findall(r"\w+", text.lower())) for text in (event, unit))
    shared = len(ours & theirs)
    return (
        shared > 0
        and shared / min(len(ours), len(theirs)) >= SHARE_OF_SMALLER
        and shared / len(ours) >= SHARE_OF_EVENT
    )


def is_linked(event1: str, event2: str, unit1: str, unit2: str) -> bool:
    """Whether a pair of events is the pair of units that people linked."""
    return matches(event1, unit1) and matches(event2, unit2)


def read_links(path: Path) -> list[Link]:
    """Read JSON lines, gzipped or not, in the format that the built-in judge's card describes."""
    needs = "document, adjacent, arg1, arg2, and the character spans of unit1 and unit2"
    return read_records(path, _link, "links", needs)


def _link(row: dict[str, Any]) -> Link:
    spans1, spans2 = (_spans(row[f"arg{side}"], row[f"unit{side}"]) for side in (1, 2))
    return Link(row["document"], row["arg1"], row["arg2"], spans1, spans2, row["adjacent"])


def _spans(argument: str, spans: Sequence[Sequence[int]]) -> tuple[Span, ...]:
    if not spans or not all(0 <= start < end <= len(argument) for start, end in spans):
        raise ValueError("a unit is empty, or lies outside its sentence")
    return tuple((start, end) for start, end in spans)
