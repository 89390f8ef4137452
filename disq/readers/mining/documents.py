"""The texts that a file holds: itself, or each cell of a table's `text` column."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain, count, islice

from disq.errors import DisqError, check_choice
from disq.readers.collector import MALFORMED, Collector
from disq.readers.sources import SourceFile
from disq.readers.table import is_table, note_table
from disq.support.asking import FIRST_ROWS, AmbiguityError, Reading
from disq.tables import Row, Table, limits, open_tables
from disq.tables.grid import column_key
from disq.tables.reading import check_unique, describe_columns
from disq.tables.text import text_file
from disq.tables.workbooks import unread

# Bytes and lines of one file. Markdown's parser holds several objects for each mark.
PLAIN_LIMITS, MARKDOWN_LIMITS = (100_000_000, 2_000_000), (2_000_000, 100_000)
_MARKDOWN = (".md", ".markdown")
_OTHER_DOCUMENTS = (".docx", ".doc", ".odt", ".pdf", ".rtf", ".html", ".htm", ".xml", ".epub")
_JSON = re.compile(r'\s*(?:\{\s*(?:"|$)|\[\s*(?:\{|$))')
_CUE_TIMES = re.compile(r"\d:\d\d[.,]\d+(?: *--> *|,)\d+:\d\d")
_ROWS_TO_TELL = 50


@dataclass(frozen=True, slots=True)
class Document:
    name: str
    lines: list[str]
    row: str = ""  # its place in a table
    is_markdown: bool = False


def is_text(file: SourceFile) -> bool:
    """Whether a folder's file is mined. A table is, if it begins by naming a `text` column."""
    if is_table(file):
        return any("text" in _names(line) or '"text":' in line for line in file.opening[:20])
    return file.suffix in ("", ".txt", ".text", *_MARKDOWN)


def documents(file: SourceFile, collector: Collector) -> Iterator[Document]:
    if file.suffix in _OTHER_DOCUMENTS:
        raise DisqError(f"{file.name} is not plain text. Save it as a .txt file, in UTF-8.")
    first = "".join(file.opening[:1])
    is_header = "text" in _names(first) and len(_names(first)) > 1 and ", " not in first
    if is_table(file) or is_header or _JSON.match(first):
        yield from _cells(file, collector)
        return
    if any(map(_CUE_TIMES.search, file.opening)):
        raise DisqError(
            f"{file.name} holds subtitles (SRT, WebVTT or the like), which do not show where "
            "a speaker or paragraph ends. Save its words as paragraphs of plain text."
        )
    is_markdown = file.suffix in _MARKDOWN
    most_bytes, most_lines = MARKDOWN_LIMITS if is_markdown else PLAIN_LIMITS
    too_large = DisqError(
        f"{file.name} is over the limit of {most_bytes // limits.MB} MB or {most_lines:,} "
        f"lines for {'a Markdown file' if is_markdown else 'a text'}. Split the file."
    )
    if file.path.stat().st_size > most_bytes:
        raise too_large
    text = text_file(file.path, file.name, collector.options.encoding)
    collector.note_encoding(file.name, text)
    lines = list(islice(text.lines(), most_lines + 1))
    if len(lines) > most_lines:
        raise too_large
    yield Document(file.path.stem if is_text(file) else file.path.name, lines, "", is_markdown)


def _names(line: str) -> list[str]:
    return [cell.strip('" ').lower() for cell in re.split("[,;\t]", line)]


def _cells(file: SourceFile, collector: Collector) -> Iterator[Document]:
    options = collector.options
    for field in options.columns:
        check_choice("field", field, ["text"])
    names = options.names_of("text") or ["text"]
    numbers, problem, any_read = count(1), None, False
    for table in open_tables(
        file.path, names, name=file.name, encoding=options.encoding, header_row=options.header_row
    ):
        keys = set(map(column_key, table.columns))
        if column := next((name for name in names if column_key(name) in keys), ""):
            check_unique(table, [column])
            any_read = True
        elif table.columns or not table.sheet:  # a hidden sheet is unread already
            top = list(islice(table.rows, _ROWS_TO_TELL))
            problem = _which_column(table, top, names[0])
            if not table.sheet:
                raise problem
            table = unread(replace(table, rows=chain(top, table.rows)), "has no text to mine")
        note_table(table, collector)
        for row, number in zip(table.rows, numbers, strict=False):
            if row.problem:
                collector.skip(file.name, row.place, MALFORMED, row.problem_sentence)
            else:
                yield Document(f"{file.path.stem}-{number}", row[column].split("\n"), row.place)
    if problem and not any_read:
        raise problem


def _which_column(table: Table, top: list[Row], missing: str) -> DisqError:
    readings = [
        Reading(
            f"The column {column!r}",
            {"columns": {"text": column}},
            [column],
            [[row[column]] for row in top[:FIRST_ROWS]],
        )
        for column in table.columns
        if any(row[column].count(" ") > 5 for row in top)
    ]
    lacks = f"{table.name} has no column {missing!r}."
    if readings:
        return AmbiguityError(f"{lacks} Which column is to be mined?", readings)
    return DisqError(f"{lacks} {describe_columns(table)} It needs a header, and sentences below.")
