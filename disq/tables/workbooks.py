"""Reading XLSX workbooks."""

import re
import warnings
import zipfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime, time
from itertools import chain, islice
from pathlib import Path
from typing import Any

from disq.errors import DisqError
from disq.tables import grid, limits
from disq.tables.headers import HEADER_WITHIN, Header, check_header, find_header, table_under
from disq.tables.writing import cell_text


def is_zip(path: Path) -> bool:
    with path.open("rb") as stream:
        return stream.read(4) in (b"PK\x03\x04", b"PK\x05\x06")


def open_sheets(
    path: Path, name: str, known: Collection[str], header_row: int | None
) -> Iterator[grid.Table]:
    """Yield a table for each sheet that is not empty. Read its rows before taking the next."""
    with _workbook(path, name) as book:
        tops = {}
        for sheet in book.worksheets:
            rows = (row for row in _cells(sheet, name) if grid.filled(row[1]))
            if top := list(islice(rows, HEADER_WITHIN)):
                tops[sheet] = top
        if not any(sheet.sheet_state == "visible" for sheet in tops):
            raise DisqError(f"{name} is empty. It needs a header and at least one row.")
        for sheet, top in tops.items():
            header = _header(top, known, header_row)
            if len(tops) == 1:
                check_header(header, name)
            title = sheet.title if len(tops) > 1 else ""
            lines = islice(_cells(sheet, name), header.number, None)
            unit = f"sheet {title}, row" if title else "row"
            table = replace(table_under(header, top, lines, name, "xlsx", unit), sheet=title)
            if sheet.sheet_state != "visible":
                table = unread(table, "is hidden")
            elif not table.columns:
                table = unread(table, f"has no header in row {header_row}")
            yield table


def unread(sheet: grid.Table, why: str) -> grid.Table:
    """Turn a sheet into one with no columns, whose rows are all left out."""
    first = (n for n, cells in sheet.top if n <= (sheet.header_row or 0) and grid.is_record(cells))
    places = chain(
        (f"sheet {sheet.sheet}, row {number}" for number in first),
        (row.place for row in sheet.rows if grid.is_record(list(row.values.values()))),
    )
    return replace(
        sheet,
        columns=(),
        rows=iter(()),
        warnings=[f"{sheet.name}: the sheet {sheet.sheet!r} {why}, and is not read."],
        left_out=((place, f"Its sheet {why}.") for place in places),
    )


def _header(top: list[grid.Line], known: Collection[str], stated: int | None) -> Header:
    width = max(len(grid.column_names(cells)) for _, cells in top)
    return find_header([(n, (cells + [""] * width)[:width]) for n, cells in top], known, stated)


@contextmanager
def _workbook(path: Path, name: str) -> Iterator[Any]:
    import openpyxl  # slow to import, and most commands never need it

    with _refusing_damage(name), path.open("rb") as stream:
        with zipfile.ZipFile(path) as archive:
            limits.check_archive(archive, name)
            for part in archive.namelist():
                if re.search(r"worksheets/[^/]*\.xml$|sharedStrings", part):
                    _check_part(archive, part, name)
        with warnings.catch_warnings(action="ignore"):  # about styles, which we don't read
            # Given a path, openpyxl would insist on its extension.
            book = openpyxl.load_workbook(stream, read_only=True, data_only=True)
        yield book


@contextmanager
def _refusing_damage(name: str) -> Iterator[None]:
    try:
        yield
    except DisqError:
        raise
    except Exception as error:  # openpyxl lets through whatever a damaged part makes it raise
        raise DisqError(
            f"{name} is not an XLSX workbook, or is damaged. Save it again as XLSX or CSV."
        ) from error


def _check_part(archive: zipfile.ZipFile, part: str, name: str) -> None:
    """Check the limits on the raw XML, since openpyxl is slow and loads a whole row at once."""
    rows = 0
    with archive.open(part) as stream:
        while block := stream.read(limits.MAX_RECORD_CHARACTERS):
            rows += block.count(b"row>")
            limits.check_row_count(rows - 1, name)
            if len(block) == limits.MAX_RECORD_CHARACTERS and not re.search(
                rb"row |row>|si>", block
            ):
                raise DisqError(
                    f"{name}: a row is over the limit of {len(block):,} characters. Shorten it."
                )


def _cells(sheet: Any, name: str) -> Iterator[grid.Line]:
    sheet.reset_dimensions()  # some programs state the wrong ones
    with _refusing_damage(name):
        for number, values in enumerate(sheet.iter_rows(values_only=True), 1):
            cells = [_text(value) for value in values[: limits.MAX_COLUMNS + 1]]
            # Empty rows count half: a formatted column has 1,048,576 of them, just over our limit.
            limits.check_row_count(number - 1 if any(cells) else number // 2, name)
            yield number, cells


def _text(value: Any) -> str:
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    return cell_text(value).replace("_x000D_", "\r")
