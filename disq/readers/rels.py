"""The rows of a DISRPT `.rels` file, 2023 or later, whatever its labels mean."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from disq.errors import DisqError, check_choice
from disq.readers.collector import MALFORMED, WITHHELD, Collector, is_withheld
from disq.readers.disrpt_tokens import GAP, Unit, unit_of
from disq.readers.sense_names import is_no_relation
from disq.readers.sources import SourceFile
from disq.tables import limits
from disq.tables.delimited import QUOTED_CELL
from disq.tables.text import TextFile, text_file

_COLUMNS = ("doc", "unit1_toks", "unit2_toks", "unit1_txt", "unit2_txt", "dir", "orig_label")
_PDTB_LABEL = re.compile(r"(comparison|contingency|expansion|temporal)[.:]", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class RelsRow:
    place: str
    cells: dict[str, str]  # by the header's names, in lower case
    unit1: Unit  # the one that starts first in the text
    unit2: Unit

    @property
    def document(self) -> str:
        return self.cells["doc"]

    @property
    def id(self) -> str:
        return f"{self.document}:{self.cells['unit1_toks']}:{self.cells['unit2_toks']}"

    @property
    def type(self) -> str:
        """The relation's type in lower case, or "" in a file of 2023."""
        return self.cells.get("rel_type", self.cells.get("type", "")).casefold().strip("_")

    @property
    def between_sentences(self) -> bool:
        """Whether the units lie in different sentences."""
        first, second = (
            self.cells.get(f"s{n}_toks") or self.cells.get(f"unit{n}_sent", "") for n in (1, 2)
        )
        return first != second and self.unit1.ranges[-1].stop <= self.unit2.ranges[0].start

    @property
    def labels(self) -> list[str]:
        return [label.strip() for label in self.cells["orig_label"].split(";") if label.strip()]


def is_rels(file: SourceFile) -> bool:
    return bool(file.opening) and {"unit1_toks", "unit1_txt"} <= set(_names(file.opening[0]))


def has_pdtb_labels(file: SourceFile) -> bool:
    """Whether most of the first rows of a `.rels` file have PDTB's senses, and not RST's."""
    header = _names(file.opening[0])
    index = header.index("orig_label") if "orig_label" in header else len(header)
    labels = [cells[index] for cells in map(_names, file.opening[1:]) if len(cells) > index]
    of_pdtb = [label for label in labels if _PDTB_LABEL.match(label) or is_no_relation(label)]
    return len(of_pdtb) >= len(labels) / 2


def rels_rows(file: SourceFile, collector: Collector) -> Iterator[RelsRow]:
    """Yield the rows that have two units of text. The others are counted as skipped."""
    text = text_file(file.path, file.name, collector.options.encoding)
    header = _checked_header(text)
    quoted = _is_quoted(text, len(header))
    collector.note_encoding(file.name, text)
    for number, line in enumerate(text.lines(), 1):
        place, values = f"line {number}", _cells(line)
        if not line.strip() or _names(line) == header:
            continue
        try:
            if len(values) < len(header) or any(values[len(header) :]):
                raise DisqError(f"It has {len(values)} cells, and the header has {len(header)}.")
            cells = dict(zip(header, map(_unquoted, values) if quoted else values, strict=False))
            row = RelsRow(place, cells, unit_of(cells, 1), unit_of(cells, 2))
        except DisqError as error:
            collector.skip(file.name, place, MALFORMED, str(error))
            continue
        if is_withheld(row.unit1.text.replace(GAP, "")):
            collector.skip(file.name, place, WITHHELD, "Its text is only underscores.")
        else:
            yield row


def stated_direction(
    file: SourceFile, checked: bool, labels: Mapping[str, str], collector: Collector
) -> str:
    """Which way `dir` points: the key of `labels` that the user chose, or "" for a checked corpus.

    If they chose none, they are asked.
    """
    stated = collector.options.direction
    if checked:
        if stated:
            collector.warn(
                f"DiSQ knows how {file.name} uses dir, so no direction is applied to it."
            )
        return ""
    if not stated:
        collector.doubt(
            f"{file.name} is of a corpus whose use of the column dir has not been checked, and "
            "corpora differ. See its README, or choose the reading whose senses fit the text.",
            {label: {"direction": name} for name, label in labels.items()},
        )
        return ""
    check_choice("direction", stated, labels)
    collector.unchecked.update(re.findall(r"[a-z]{3}\.[a-z]+\.[a-z0-9]+(?=_)", file.path.name))
    if len(collector.unchecked) > 1:
        raise DisqError(
            f"{' and '.join(sorted(collector.unchecked))} may differ in direction. "
            "Import each on its own."
        )
    return stated


def _checked_header(text: TextFile) -> list[str]:
    header = _names(next(filter(str.strip, text.lines()), ""))
    if missing := [column for column in _COLUMNS if column not in header]:
        raise DisqError(
            f"{text.name} is not a DISRPT .rels file: its header lacks {', '.join(missing)}."
        )
    for number, _ in enumerate(text.lines()):
        limits.check_row_count(number, text.name)
    return header


def _is_quoted(text: TextFile, columns: int) -> bool:
    """Whether the cells are quoted as in CSV. In most corpora, a quotation mark is only text."""
    quoted = False
    rows = (_cells(line) for line in text.lines() if '"' in line)
    for cell in (cell for row in rows if len(row) >= columns for cell in row):
        if cell.lower() == '"unit1_toks"':
            return True
        if '"' in cell and not QUOTED_CELL.fullmatch(cell):
            return False
        quoted = quoted or '""' in cell
    return quoted


def _unquoted(cell: str) -> str:
    if cell.startswith('"') and not QUOTED_CELL.fullmatch(cell):
        raise DisqError(f"The quotation marks of the cell {cell[:40]!r} do not pair up.")
    return cell[1:-1].replace('""', '"') if cell.startswith('"') else cell


def _cells(line: str) -> list[str]:
    return [cell.strip() for cell in line.split("\t")]


def _names(line: str) -> list[str]:
    """Return a line's cells as names: in lower case, with no quotation marks around them."""
    return [cell.strip('\ufeff"') for cell in _cells(line.lower())]
