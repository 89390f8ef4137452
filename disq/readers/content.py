"""The options that readers take, and the content that they return."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field

from disq.errors import DisqError
from disq.records import Discourse
from disq.support.asking import AmbiguityError
from disq.tables import csv_lines


@dataclass(frozen=True, slots=True)
class ReadOptions:
    format: str = ""  # detected if empty, as is the encoding
    encoding: str = ""
    # By field: its column, or "" for none, or the names that it has in different sheets or files.
    columns: Mapping[str, str | Sequence[str]] = field(default_factory=dict)
    relation_types: Sequence[str] = ()
    sections: Sequence[str] = ()  # names, numbers or ranges such as 2-21
    documents: Sequence[str] = ()  # names, in which * stands for anything
    keep_explicit: bool = False  # leave an explicit connective inside its argument
    language: str = ""  # a code such as de; by default the file's own
    header_row: int | None = None  # of a table, counted from 1, or 0 for none; found if None
    labels: Sequence[str] = ()  # an RST corpus's own labels, in which * stands for anything
    max_per_sense: int | None = None  # of mined discourses
    direction: str = ""  # of `dir` in a DISRPT corpus that DiSQ does not know
    empty_salient: str = ""  # yes or no: what an empty cell of that column means
    skip_sheets: Sequence[str] = ()  # the titles of sheets to leave out

    def names_of(self, field: str) -> list[str]:
        """The columns that were chosen for a field. A table uses the first that it has."""
        names = self.columns.get(field, ())
        return list(filter(None, [names] if isinstance(names, str) else names))


@dataclass(frozen=True, slots=True)
class Skipped:
    file: str
    place: str
    reason: str  # one of a few short phrases, by which skipped rows are counted
    detail: str = ""

    def __str__(self) -> str:
        return f"{self.file}, {self.place}: {self.reason}. {self.detail}".strip()


class SkipRow(DisqError):
    """Raised for a row that is not to be imported. Its message is the detail."""

    def __init__(self, reason: str, detail: str) -> None:
        super().__init__(detail)
        self.reason = reason


@dataclass(frozen=True, slots=True)
class TableSample:
    """The first rows of a table, shown so that a user can correct the column mapping."""

    columns: tuple[str, ...]
    mapping: Mapping[str, str]  # field: column
    rows: tuple[tuple[str, ...], ...]
    header_row: int | None = None  # None in JSON, which has no header
    first_rows: tuple[tuple[int, str], ...] = ()  # the number and start of each possible header


@dataclass(frozen=True, slots=True)
class CorpusContent:
    format: str
    discourses: tuple[Discourse, ...]
    skipped: tuple[Skipped, ...] = ()
    # Not the number of discourses: a row may have two senses, and a discourse a row for each pair.
    imported_rows: int = 0
    encoding: str = ""
    licence: str = ""
    credit: str = ""
    warnings: tuple[str, ...] = ()
    sample: TableSample | None = None
    problem: str = ""  # why nothing can be imported, or ""
    language: str = ""  # a standard code; empty if neither the user nor the file states one
    question: AmbiguityError | None = None  # if that is the problem

    @property
    def pair_count(self) -> int:
        return sum(len(discourse.pairs) for discourse in self.discourses)

    @property
    def skipped_counts(self) -> dict[str, int]:
        return dict(Counter(row.reason for row in self.skipped).most_common())

    def checksum(self) -> str:
        """Hash the discourses and pairs. The format and encoding of the file do not count."""
        digest = hashlib.sha256()
        for d in self.discourses:
            pairs = [
                (p.number, p.event1.text, p.event2.text, p.salient, p.true_forms) for p in d.pairs
            ]
            text = (d.id, d.arg1, d.arg2, d.connective, d.context, d.document, d.relation_type)
            digest.update(json.dumps([d.number, d.sense, d.other_senses, text, pairs]).encode())
        return digest.hexdigest()


def skipped_lines(rows: Iterable[Skipped]) -> Iterator[str]:
    return csv_lines(("file", "place", "reason", "detail"), map(asdict, rows))


def listed(*texts: str) -> list[str]:
    """Split comma-separated filter values into one list of names."""
    return [name.strip() for text in texts for name in text.split(",") if name.strip()]
