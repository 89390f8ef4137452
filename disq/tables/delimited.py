"""Reading CSV and TSV files, with any of four separators."""

import csv
import re
from collections import deque
from collections.abc import Collection, Iterator
from itertools import islice

from disq.errors import DisqError
from disq.tables import limits
from disq.tables.grid import Line, Table, filled
from disq.tables.headers import HEADER_WITHIN, Header, check_header, find_header, table_under
from disq.tables.text import TextFile
from disq.tables.writing import unguarded

_SEPARATORS = ",\t;|"
QUOTED_CELL = re.compile(r'"[^"]*(?:""[^"]*)*"')
_OPEN_QUOTE = (
    "a quotation mark is not closed at the end of its cell. Put the whole cell in quotation "
    'marks, and double each one inside it ("")'
)


def open_delimited(file: TextFile, known: Collection[str], header_row: int | None) -> Table:
    separator, top, header = _find_separator(file, known, header_row)
    check_header(header, file.name)
    above = header.number
    quoted = separator != "\t" or not _has_bare_quotes(file, above, len(header.cells))
    # A quick first pass, so that an oversized file is refused before any slow work.
    for count, _ in enumerate(_records(file, separator, above, quoted), 1):
        limits.check_row_count(count, file.name)
    lines = (
        (number, _OPEN_QUOTE if cells is None else [unguarded(cell) for cell in cells])
        for number, cells in _records(file, separator, above, quoted)
    )
    return table_under(header, top, lines, file.name, "tsv" if separator == "\t" else "csv", "line")


def _find_separator(
    file: TextFile, known: Collection[str], header_row: int | None
) -> tuple[str, list[Line], Header]:
    """Return the separator, the first rows as it splits them, and the header among them."""
    lines = list(enumerate(islice(file.lines(), HEADER_WITHIN), 1))
    candidates = []
    for separator in _SEPARATORS:
        rows = [(number, _split(line, separator)) for number, line in lines if line.strip()]
        if top := [(number, cells) for number, cells in rows if filled(cells)]:
            candidates.append((separator, top, find_header(top, known, header_row)))
    if not candidates:
        raise DisqError(f"{file.name} is empty. It needs a header and at least one row.")

    def fit(candidate: tuple[str, list[Line], Header]) -> tuple[int, int, int]:
        _, top, header = candidate
        as_wide = sum(len(cells) == len(header.cells) > 1 for _, cells in top)
        return header.known if len(header.cells) > 1 else 0, as_wide, len(header.cells)

    return max(candidates, key=fit)


def _split(line: str, separator: str) -> list[str]:
    start = line[: limits.MAX_FIELD_CHARACTERS]
    return next(csv.reader([start], delimiter=separator, skipinitialspace=True))


def _has_bare_quotes(file: TextFile, above: int, width: int) -> bool:
    """Whether a TSV file is one row a line, with quotation marks that are only text.

    A quoting reader would drop those marks, or merge the rows between two of them.
    """
    found = False
    for count, line in enumerate(islice(file.lines(), above, None), 1):
        limits.check_row_count(count, file.name)
        if '"' in line:
            cells = line.rstrip("\r\n").split("\t")
            if len(cells) != width:
                return False
            found = found or any('"' in c and not QUOTED_CELL.fullmatch(c) for c in cells)
    return found


def _records(
    file: TextFile, separator: str, above: int, quoted: bool
) -> Iterator[tuple[int, list[str] | None]]:
    """Yield each row under the header, with the number of its first line.

    A row that cannot be parsed is None, and reading goes on at its second line.
    """
    source = islice(file.lines(), above, None)
    again: deque[str] = deque()
    taken: list[str] = []  # the lines of the row that is being read
    number = above + 1

    def lines() -> Iterator[str]:
        length = 0
        while line := again.popleft() if again else next(source, ""):
            length = len(line) + (length if taken else 0)
            if length > limits.MAX_RECORD_CHARACTERS:
                raise limits.field_too_long(f"{file.name}, line {number}")
            taken.append(line)
            yield line

    reread = 0
    while True:
        reader = csv.reader(
            lines(),
            delimiter=separator,
            quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
            skipinitialspace=quoted,
            strict=True,
        )
        try:
            for cells in reader:
                yield number, cells
                number += len(taken)
                taken.clear()
            return
        except csv.Error as error:
            if "field limit" in str(error) and len(taken) == 1:
                raise limits.field_too_long(f"{file.name}, line {number}") from None
        reread += len(taken) - 1
        if reread > limits.MAX_ROWS:
            raise DisqError(f"{file.name}, line {number}: {_OPEN_QUOTE}.")
        yield number, None
        number += 1
        again.extendleft(reversed(taken[1:]))
        taken.clear()
