"""Reading a table from any supported kind of file."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from disq.errors import DisqError, warn_user
from disq.tables import limits
from disq.tables.delimited import open_delimited
from disq.tables.grid import Row, Table, column_key
from disq.tables.json_records import is_json, open_json
from disq.tables.text import text_file
from disq.tables.workbooks import is_zip, open_sheets, unread


def read_rows(
    path: str | Path,
    required: Sequence[str],
    optional: Sequence[str] = (),
    *,
    name: str = "",
    warn: Callable[[str], None] = warn_user,
) -> Iterator[Row]:
    """The rows of a CSV, TSV, XLSX, JSON or JSON Lines file. Messages call the file `name`.

    `warn` is told what was guessed, and which parts of the file are not read.
    """
    for table in tables_with(Path(path), required, optional, name=name or str(path)):
        check_encoding(table)
        for message in table.warnings:
            warn(message)
        for row in table.rows:
            if row.problem:
                raise DisqError(f"{table.name}, {row.place}: {row.problem}.")
            yield row


def tables_with(
    path: Path, required: Sequence[str], optional: Sequence[str], *, name: str, encoding: str = ""
) -> Iterator[Table]:
    """Open a file that must have these columns. A sheet about something else is left unread."""
    known, problem, any_read = [*required, *optional], "", False
    for table in open_tables(path, known, name=name, encoding=encoding):
        keys = set(map(column_key, table.columns))
        if not (missing := " or ".join(c for c in required if column_key(c) not in keys)):
            check_unique(table, known)
            any_read = True
        elif table.columns or not table.sheet:  # a hidden sheet is unread already
            problem = (
                f"{title_of(table)} has no column {missing}. {describe_columns(table)} "
                f"It needs a header with {', '.join(required)}."
            )
            if not table.sheet or len(keys.intersection(map(column_key, known))) > 2:
                raise DisqError(problem)
            table = unread(table, f"has no column {missing}")
        yield table
    if not any_read:
        raise DisqError(problem)


def open_tables(
    path: Path,
    known: Iterable[str],
    *,
    name: str,
    encoding: str = "",
    header_row: int | None = None,
) -> Iterator[Table]:
    """Yield a file's table, or one for each sheet. Read a table's rows before taking the next.

    The header is the row with most `known` names, unless `header_row` gives it (0 for none).
    The caller shows each table's `warnings`. A hidden sheet has no columns.
    """
    keys = set(map(column_key, known))
    limits.check_file(path, name)
    if is_zip(path):
        yield from open_sheets(path, name, keys, header_row)
    else:
        file = text_file(path, name, encoding)
        table = open_json(file, keys) if is_json(file) else open_delimited(file, keys, header_row)
        yield replace(table, encoding=file.encoding, rivals=file.rivals)


def title_of(table: Table) -> str:
    return f"The sheet {table.sheet!r} of {table.name}" if table.sheet else table.name


def describe_columns(table: Table) -> str:
    names = ", ".join(column[:40] for column in table.columns[:30])
    found = f"Its columns are: {names}." if names else "It has no rows."
    return " ".join([found, *table.warnings[:3]])  # a wrong guess may be why a column is missing


def check_encoding(table: Table) -> None:
    """Refuse a table that may be in several code pages, where the user cannot name one."""
    if table.rivals:
        raise DisqError(
            f"{table.name} has too few letters to tell whether it is in {table.encoding} or "
            f"{table.rivals[0]}. Save it as UTF-8 or XLSX."
        )


def check_unique(table: Table, columns: Iterable[str]) -> None:
    keys = [column_key(column) for column in table.columns]
    for column in columns:
        if keys.count(column_key(column)) > 1:
            raise DisqError(f"{table.name} has two columns named {column}. Rename or delete one.")
