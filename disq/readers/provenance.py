"""Reads what an exported bank says of each pair: why it is there, and who said what about it."""

from collections.abc import Callable, Mapping
from typing import Any

from disq.errors import DisqError
from disq.support.parsing import NOT_TEXT
from disq.tables import Row, parse_yes_no
from disq.tables.cells import whole_number
from disq.tables.grid import column_key


def _text(cell: str) -> str:
    if len(cell) > 10_000 or NOT_TEXT.search(cell):
        raise ValueError
    return cell


def _verdict(cell: str) -> str:
    if cell.lower() not in ("yes", "no", "unreadable"):
        raise ValueError
    return cell.lower()


def _probability(cell: str) -> float:
    value = float(cell.replace(",", "."))  # a spreadsheet may write a decimal comma
    if not 0 <= value <= 1:
        raise ValueError
    return value


Kind = tuple[Callable[[str], Any], str]  # how a cell is read, and what it must hold
_TEXT: Kind = (_text, "plain text of up to 10,000 characters")
_COUNT: Kind = (lambda cell: whole_number(cell, ""), "a whole number")
_FLAG: Kind = (parse_yes_no, "true or false")
PROVENANCE: dict[str, Kind] = {
    "basis": _TEXT,
    "judge": _TEXT,
    "verdict": (_verdict, "yes, no or unreadable"),
    "probability": (_probability, "a number from 0 to 1"),
    "extractor": _TEXT,
    "yes_labels": _COUNT,
    "no_labels": _COUNT,
    "adjudicated": _FLAG,
    "studies": _TEXT,
    "ruling": _FLAG,
    "gold_answer": _FLAG,
    "edited": _FLAG,
    "source_label": _TEXT,  # the treebank's own label for a link
    "mined": _FLAG,  # its sense comes from a connective in plain text
    "audited_by": _TEXT,  # the models that chose the suspects of its bank's audits
}


def provenance_of_row(row: Row) -> dict[str, Any]:
    """The row's provenance, without its empty cells. A row that has no `basis` has none."""
    if not row["basis"]:
        return {}
    found = {}
    for column, (read, expected) in PROVENANCE.items():
        if cell := row[column]:
            try:
                found[column] = read(cell)
            except (ValueError, DisqError):
                raise DisqError(f"Its {column} is {cell[:20]!r}. Write {expected}.") from None
    return found


def provenance_of_entry(entry: object) -> dict[str, Any]:
    """Reads one entry of the `provenance` list in the authors' format."""
    if not isinstance(entry, Mapping):
        raise DisqError("Its provenance must be a list with one object for each pair of events.")
    return provenance_of_row(Row("", {column_key(key): value for key, value in entry.items()}))
