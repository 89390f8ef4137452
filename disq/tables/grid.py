"""Rows and tables, whatever kind of file they come from."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from disq.tables.writing import cell_text

Line = tuple[int, list[str]]  # a row's number, from 1, and its cells


@lru_cache(maxsize=4096)
def column_key(name: str) -> str:
    """A column's name without case, spaces or punctuation: `Arg 1` and `arg_1` are `arg1`."""
    return re.sub(r"[\W_]+", "", name.casefold()) or name.strip()


@dataclass(frozen=True, slots=True)
class Row:
    place: str  # its position in the file, such as "line 7"
    values: Mapping[str, Any]  # by column key
    problem: str = ""  # why the row is malformed, or ""

    @property
    def problem_sentence(self) -> str:
        return f"{self.problem[:1].upper()}{self.problem[1:]}."

    def __getitem__(self, column: str) -> str:
        """The cell's text, without spaces around it and with LF for any line end."""
        text = self.exact(column).strip()
        return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text

    def exact(self, column: str) -> str:
        """The cell's text just as it was saved."""
        return cell_text(self.values.get(column_key(column)))


@dataclass(frozen=True, slots=True)
class Table:
    name: str
    format: str  # csv, tsv, xlsx, json or jsonl
    columns: tuple[str, ...]  # as the file spells them
    rows: Iterator[Row]
    encoding: str = ""  # none in a workbook
    warnings: Sequence[str] = ()  # what was guessed, and what is not read
    left_out: Iterable[tuple[str, str]] = ()  # the place of each row that is not read, and why
    header_row: int | None = None  # 0 if the file has no header, and None for JSON
    top: Sequence[Line] = ()  # the first rows, among which the header was found
    sheet: str = ""  # its title, if it is one sheet among several
    rivals: Sequence[str] = ()  # other code pages that it may be in


def filled(cells: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def is_record(cells: Sequence[str]) -> bool:
    """Whether a row has enough cells to be data, as a title or a note has not."""
    return filled(cells) > 2


def column_names(header: Sequence[str]) -> tuple[str, ...]:
    last = max((index for index, cell in enumerate(header) if cell.strip()), default=-1)
    return tuple(cell.strip() or f"column {n}" for n, cell in enumerate(header[: last + 1], 1))
