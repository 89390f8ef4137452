"""Finding the header among the first rows of a CSV file or a worksheet, and the rows under it."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass

from disq.errors import DisqError
from disq.tables import limits
from disq.tables.grid import Line, Row, Table, column_key, column_names, filled, is_record

HEADER_WITHIN = 50  # rows
_LONGEST_NAME = 200  # characters; a longer cell is data

Lines = Iterable[tuple[int, list[str] | str]]  # each row's number, and its cells or what is wrong


@dataclass(frozen=True, slots=True)
class Header:
    number: int  # of its row, from 1, or 0 if the table has no header
    cells: list[str]
    known: int = 0  # how many of its names are known ones


def find_header(top: Sequence[Line], known: Collection[str], stated: int | None) -> Header:
    """Choose the header among the first rows that are not empty, unless its row is `stated`.

    It is the row with the most `known` names, or else the first that is wide enough. A stated row
    with no such name gives way to one that has several, since sheets and files can differ.
    """
    if stated == 0:
        width = Counter(len(cells) for _, cells in top).most_common(1)[0][0]
        return Header(0, [f"column {n}" for n in range(1, width + 1)])
    # A known name in several rows of one column is a value there, and no heading.
    names = {number: _known_cells(cells, known) for number, cells in top}
    uses = Counter(index for number, _ in top for index in names[number])
    headings = {n: sum(uses[index] == 1 for index in names[n]) for n in names}
    # Three known names make a header in any case: joined files repeat theirs.
    scores = {n: len(names[n]) if len(names[n]) > 2 else headings[n] for n in names}
    number, cells = max(top, key=lambda row: scores[row[0]])
    if stated and (names.get(stated) or scores[number] < 2):
        return Header(stated, dict(top).get(stated, []), len(names.get(stated, ())))
    if scores[number] < 2:
        widths = Counter(filled(cells) for _, cells in top if filled(cells) > 1)
        enough = min(3, max(widths, key=lambda width: (widths[width], width), default=1))
        number, cells = next((row for row in top if filled(row[1]) >= enough), top[0])
    return Header(number, cells, len(names[number]))


def check_header(header: Header, name: str) -> None:
    if not filled(header.cells):
        raise DisqError(
            f"{name}: row {header.number} cannot be the header. "
            f"Choose one of the first {HEADER_WITHIN} rows that is not empty, or 0 for none."
        )


def table_under(
    header: Header, top: Sequence[Line], lines: Lines, name: str, format: str, unit: str
) -> Table:
    """Make a table of the lines under a header. Their places begin with `unit`, such as "row"."""
    columns = column_names(header.cells)
    limits.check_column_count(len(columns), f"{name}, {unit} {header.number}")
    above = [(number, cells) for number, cells in top if number < header.number]
    warnings = [
        f"{name}: {unit} {header.number} is taken as the header, so what stands above it is not "
        f"read, such as {', '.join(filter(None, cells))[:60]!r}."
        for _, cells in above[:1]
    ]
    return Table(
        name=name,
        format=format,
        columns=columns,
        rows=_rows(header.cells, lines, name, unit, aligned=format == "xlsx"),
        warnings=warnings,
        left_out=[(f"{unit} {n}", "It is above the header.") for n, row in above if is_record(row)],
        header_row=header.number,
        top=top,
    )


def _rows(
    header: Sequence[str], lines: Lines, name: str, unit: str, aligned: bool
) -> Iterator[Row]:
    """Yield the rows that are not empty.

    Cells beyond the header make a row malformed, since a separator was left unquoted. That
    cannot happen in a worksheet, for which `aligned` is true.
    """
    keys = [column_key(column) for column in column_names(header)]
    for number, cells in lines:
        place = f"{unit} {number}"
        if isinstance(cells, str):
            yield Row(place, {}, cells)
            continue
        if not any(map(str.strip, cells)):
            continue
        if repeated := _repeated_header(keys, cells):
            keys = repeated
            continue
        if max(map(len, cells)) > limits.MAX_FIELD_CHARACTERS:
            raise limits.field_too_long(f"{name}, {place}")
        problem = ""
        if not aligned and any(map(str.strip, cells[len(header) :])):
            problem = (
                f"it has {len(cells)} cells, and the header has {len(header)}. "
                "Put quotation marks around text that holds the separator"
            )
        yield Row(place, dict(zip(keys, cells, strict=False)), problem)


def _repeated_header(keys: list[str], cells: list[str]) -> list[str]:
    """Return a row's column keys if it repeats the header in any order, as joined tables do."""
    if len(cells[0]) > _LONGEST_NAME or column_key(cells[0] or "column 1") not in keys:
        return []
    named = [column_key(column) for column in column_names(cells)]
    return named if sorted(named) == sorted(keys) else []


def _known_cells(cells: Sequence[str], known: Collection[str]) -> list[int]:
    short = enumerate(cell[:100] for cell in cells[: limits.MAX_COLUMNS])
    keys = {column_key(cell): index for index, cell in short}
    return [index for key, index in keys.items() if key in known]
