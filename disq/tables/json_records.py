"""Reading JSON and JSON Lines as a table."""

import json
import re
from collections.abc import Collection, Iterable, Iterator
from typing import Any

from disq.errors import DisqError
from disq.support.parsing import MAX_DEPTH, too_deep
from disq.tables import limits
from disq.tables.grid import Row, Table, column_key
from disq.tables.text import TextFile

KEY_COLUMN = "record key"  # where records are the values of one object, this holds their keys

Record = tuple[str, Any]  # its place, and its fields
Members = list[tuple[str, Any]]  # of a JSON object, in which a key may be repeated


class _InvalidJsonError(DisqError):
    def __init__(self, where: str, cause: str) -> None:
        super().__init__(
            f"{where}: this is not valid JSON ({cause}). Mend it there, or export the file again "
            "if it was cut short."
        )
        self.cause = cause


def is_json(file: TextFile) -> bool:
    by_name = file.path.suffix.lower() in (".json", ".jsonl", ".ndjson")
    return by_name or bool(re.match(r'\s*(\{\s*["}]|\[\s*[{\]])', file.read(10_000)))


def open_json(file: TextFile, known: Collection[str]) -> Table:
    # A first pass finds every column, and refuses a bad file before any slow work.
    columns: dict[str, str] = {}
    for count, (place, record) in enumerate(_records(file, known)[1], 1):
        limits.check_row_count(count, file.name)
        if not isinstance(record, dict):
            continue
        _check_size(record, f"{file.name}, {place}")
        for name in record:
            columns.setdefault(column_key(name), name)
        limits.check_column_count(len(columns), f"{file.name}, {place}")
    format, records = _records(file, known)
    rows = (_row(place, record) for place, record in records if not _is_empty(record))
    if not columns and (first := next(rows, None)):
        raise DisqError(f"{file.name}, {first.place}: {first.problem}.")
    return Table(file.name, format, tuple(columns.values()), rows)


def _row(place: str, record: Any) -> Row:
    if isinstance(record, dict):
        return Row(place, {column_key(key): value for key, value in record.items()})
    if isinstance(record, _InvalidJsonError):
        return Row(place, {}, f"this is not valid JSON ({record.cause})")
    return Row(place, {}, 'this is not an object. Write each row as {"column": "value", …}')


def _is_empty(record: Any) -> bool:
    return isinstance(record, dict) and all(value in (None, "") for value in record.values())


def _records(file: TextFile, known: Collection[str]) -> tuple[str, Iterable[Record]]:
    """Return the file's format, json or jsonl, and its records."""
    if _is_json_lines(file):
        return "jsonl", _from_lines(file)
    text = file.read()
    if sum(map(text.count, ",[{")) > limits.MAX_JSON_VALUES:
        raise DisqError(
            f"{file.name} is over the limit of {limits.MAX_JSON_VALUES:,} values in one JSON "
            "document. Split the data, or save it as JSON Lines."
        )
    members: Members = []

    def remember(pairs: Members) -> dict[str, Any]:
        members[:] = pairs  # the outermost object is parsed last
        return dict(pairs)

    text, joined = re.subn(r"(?m)^\}(?=\s*\{)", "},", text)  # indented objects, as jq writes them
    text = f"[{text}]" if joined and text.lstrip().startswith("{") else text
    value = _parsed(text, file.name, object_pairs_hook=remember) if text.strip() else []
    if isinstance(value, list):
        return "json", _numbered(value)
    if isinstance(value, dict):
        named = sum(column_key(key) in known for key in value)
        if named > 1 and all(isinstance(cells, dict | list) for cells in value.values()):
            return "json", _numbered(_from_columns(value))
        wraps_records = named < 2 and any(map(_holds_records, value.values()))
        if wraps_records or len(text) > limits.MAX_RECORD_CHARACTERS:
            return "json", _from_members(members)
    return "jsonl", [("line 1", value)]


def _is_json_lines(file: TextFile) -> bool:
    """Whether the file has several lines, most of them whole objects, and is not one document."""
    top = [line.strip() for line in file.read(limits.MAX_RECORD_CHARACTERS).split("\n", 20)[:20]]
    top = list(filter(None, top))
    whole = [line.startswith("{") and line.endswith("}") for line in top]
    return (
        len(top) > 1 and sum(whole) * 2 >= len(top) and not (top[0][0] == "[" or top[0][-1] in "[{")
    )


def _from_lines(file: TextFile) -> Iterator[Record]:
    for number, line in enumerate(file.lines(), 1):
        if text := line.lstrip("\ufeff").strip():
            try:
                yield f"line {number}", _parsed(text, file.name, number)
            except _InvalidJsonError as error:
                yield f"line {number}", error


def _parsed(text: str, name: str, line: int = 1, **options: Any) -> Any:
    try:
        return json.loads(text, **options)
    except RecursionError:
        raise too_deep(f"{name}, line {line}") from None
    except ValueError as error:
        cause = getattr(error, "msg", "a number has thousands of digits").lower()
        if cause == "extra data":
            cause = "a second value follows the first; JSON Lines has one whole object on each line"
        where = f"{name}, line {getattr(error, 'lineno', line)}"
        raise _InvalidJsonError(where, cause.removesuffix(" at")) from None


def _numbered(records: Iterable[Any]) -> Iterator[Record]:
    return ((f"record {number}", record) for number, record in enumerate(records, 1))


def _holds_records(value: Any) -> bool:
    return any(isinstance(item, dict) for item in (value if isinstance(value, list) else [value]))


def _from_members(members: Members) -> Iterator[Record]:
    """Yield records that are keyed by id, or listed under a key such as `data`."""
    # Beside a list of records, other members describe the file. Among keyed records, they are rows.
    listed = any(isinstance(value, list) and _holds_records(value) for _, value in members)
    for key, value in members:
        if isinstance(value, dict):
            yield f'record "{key[:40]}"', {**value, KEY_COLUMN: key}
        elif _holds_records(value):
            yield from ((f"{place} of {key[:40]}", record) for place, record in _numbered(value))
        elif not listed:
            yield f'record "{key[:40]}"', value


def _from_columns(columns: dict[str, Any]) -> Iterable[dict[str, Any]]:
    """Turn an object of columns, which pandas writes by default, into records."""
    records: dict[str, dict[str, Any]] = {}
    for column, cells in columns.items():
        for key, cell in cells.items() if isinstance(cells, dict) else enumerate(cells):
            records.setdefault(str(key), {})[column] = cell
    return records.values()


def _check_size(record: dict[str, Any], where: str) -> None:
    if _checked_size(record, where, depth=1) > limits.MAX_RECORD_CHARACTERS:
        raise DisqError(
            f"{where}: a record is over the limit of {limits.MAX_RECORD_CHARACTERS:,} characters. "
            "Save the data as JSON Lines, with one small object for each row."
        )


def _checked_size(value: dict[str, Any] | list[Any], where: str, depth: int) -> int:
    """Count a value's items and characters. Refuse a long field or deep nesting."""
    if depth > MAX_DEPTH:
        raise too_deep(where)
    size = len(value)
    for item in value.values() if isinstance(value, dict) else value:
        if isinstance(item, str):
            if len(item) > limits.MAX_FIELD_CHARACTERS:
                raise limits.field_too_long(where)
            size += len(item)
        elif isinstance(item, dict | list):
            size += _checked_size(item, where, depth + 1)
    return size
