"""JSON and JSON Lines, read a record at a time so that a huge file needs little memory."""

import json
import re
from collections.abc import Collection, Iterator
from typing import Any, TextIO

from disq.errors import DisqError
from disq.tables import limits
from disq.tables.grid import Row, Table, column_key
from disq.tables.text import TextFile

KEY_COLUMN = "record key"  # where records are the values of one object, this holds their keys
_SPACE = re.compile(r"\s*")
_DECODER = json.JSONDecoder()

Record = tuple[str, dict[str, Any]]  # its place, and its fields


def is_json(file: TextFile) -> bool:
    by_name = file.path.suffix.lower() in (".json", ".jsonl", ".ndjson")
    return by_name or bool(re.match(r'\s*(\{\s*["}]|\[\s*[{\]])', file.start()))


def open_json(file: TextFile, known: Collection[str]) -> Table:
    layout = _layout(file, known)
    # A first pass finds every column, and refuses a bad file before any slow work.
    columns: dict[str, str] = {}
    for count, (place, record) in enumerate(_records(file, layout), 1):
        limits.check_row_count(count, file.name)
        for name in record:
            columns.setdefault(column_key(name), name)
        limits.check_column_count(len(columns), f"{file.name}, {place}")
    rows = (_row(file.name, place, record) for place, record in _records(file, layout))
    filled = (row for row in rows if any(value not in (None, "") for value in row.values.values()))
    format = "jsonl" if layout == "lines" else "json"
    return Table(file.name, format, file.encoding, tuple(columns.values()), filled)


def _row(name: str, place: str, record: dict[str, Any]) -> Row:
    _check_value(record, f"{name}, {place}", depth=1)
    return Row(place, {column_key(key): value for key, value in record.items()})


def _check_value(value: dict[str, Any] | list[Any], where: str, depth: int) -> None:
    if depth > limits.MAX_NESTING:
        raise _too_deep(where)
    for item in value.values() if isinstance(value, dict) else value:
        if isinstance(item, str):
            if len(item) > limits.MAX_FIELD_CHARACTERS:
                raise limits.field_too_long(where)
        elif isinstance(item, dict | list):
            _check_value(item, where, depth + 1)


def _too_deep(where: str) -> DisqError:
    return DisqError(f"{where}: nested past the limit of {limits.MAX_NESTING} levels. Flatten it.")


class _Scanner:
    """A window on the text that always holds the whole of the next record."""

    def __init__(self, stream: TextIO, name: str) -> None:
        self.stream, self.name = stream, name
        self.text, self.at, self.line, self.ended = "", 0, 1, False

    def peek(self) -> str:
        """The next character after any white space, or "" at the end."""
        while True:
            if not self.ended and len(self.text) - self.at <= limits.MAX_RECORD_CHARACTERS:
                more = self.stream.read(2 * limits.MAX_RECORD_CHARACTERS)
                self.ended = len(more) < 2 * limits.MAX_RECORD_CHARACTERS
                self.text, self.at = self.text[self.at :] + more, 0
            space = _SPACE.match(self.text, self.at)
            if not space or space.end() == self.at:
                return self.text[self.at : self.at + 1]
            self._move_to(space.end())

    def take(self, allowed: str) -> str:
        found = self.peek()
        if not found or found not in allowed:
            raise self.invalid(self.line, f"expecting {' or '.join(allowed)}")
        self.at += 1
        return found

    def value(self) -> Any:
        self.peek()
        try:
            value, end = _DECODER.raw_decode(self.text, self.at)
        except json.JSONDecodeError as error:
            cut_off = error.pos > len(self.text) - 10 or error.msg.startswith("Unterminated")
            if cut_off and not self.ended:
                raise self._too_long() from None
            line = self.line + self.text.count("\n", self.at, error.pos)
            raise self.invalid(line, error.msg.lower().removesuffix(" at")) from None
        except RecursionError:
            raise _too_deep(f"{self.name}, line {self.line}") from None
        except ValueError:
            raise self.invalid(self.line, "a number has thousands of digits") from None
        if end - self.at > limits.MAX_RECORD_CHARACTERS:
            raise self._too_long()
        self._move_to(end)
        return value

    def items(self, opening: str, closing: str) -> Iterator[int]:
        """Stops before each item of a list or an object, for the caller to read it."""
        self.take(opening)
        if self.peek() == closing:
            self.take(closing)
            return
        number = 1
        yield number
        while self.take("," + closing) == ",":
            number += 1
            limits.check_row_count(number, self.name)
            yield number

    def invalid(self, line: int, cause: str) -> DisqError:
        return DisqError(
            f"{self.name}, line {line}: this is not valid JSON ({cause}). "
            "Mend it there, or export the file again if it was cut short."
        )

    def _too_long(self) -> DisqError:
        return DisqError(
            f"{self.name}, line {self.line}: a record is over the limit of "
            f"{limits.MAX_RECORD_CHARACTERS:,} characters. Save the data as JSON Lines, "
            "with one small object for each row."
        )

    def _move_to(self, end: int) -> None:
        self.line += self.text.count("\n", self.at, end)
        self.at = end


def _layout(file: TextFile, known: Collection[str]) -> str:
    """A list of records, lines of them, an object that holds them, or an object of columns."""
    with file.open() as stream:
        scanner = _Scanner(stream, file.name)
        if scanner.peek() == "[":
            return "list"
        if scanner.peek() != "{":
            return "lines"
        try:
            first = scanner.value()
        except DisqError:  # too large for one record, or broken in a place that reading will name
            return "object"
        if scanner.peek():
            return "lines"
    named = [value for key, value in first.items() if column_key(key) in known]
    if len(named) > 1 and all(isinstance(value, dict | list) for value in first.values()):
        return "columns"
    return "object" if len(named) < 2 and any(map(_holds_records, first.values())) else "lines"


def _holds_records(value: Any) -> bool:
    first = value[0] if isinstance(value, list) and value else value
    return isinstance(first, dict)


def _records(file: TextFile, layout: str) -> Iterator[Record]:
    with file.open() as stream:
        scanner = _Scanner(stream, file.name)
        yield from _LAYOUTS[layout](scanner)
        if scanner.peek():
            raise scanner.invalid(scanner.line, "more text after its end")


def _record(scanner: _Scanner, place: str) -> Record:
    record = scanner.value()
    if not isinstance(record, dict):
        raise DisqError(
            f"{scanner.name}, {place}: this is not an object. "
            'Write each row as {"column": "value", …}.'
        )
    return place, record


def _from_lines(scanner: _Scanner) -> Iterator[Record]:
    while scanner.peek():
        yield _record(scanner, f"line {scanner.line}")


def _from_list(scanner: _Scanner) -> Iterator[Record]:
    for number in scanner.items("[", "]"):
        yield _record(scanner, f"record {number}")


def _from_object(scanner: _Scanner) -> Iterator[Record]:
    """Records by their keys, or in a list under some key such as `data`."""
    for _ in scanner.items("{", "}"):
        key = str(scanner.value())
        scanner.take(":")
        if scanner.peek() == "[":
            for number in scanner.items("[", "]"):
                if isinstance(value := scanner.value(), dict):
                    yield f"record {number} of {key[:40]}", value
        elif isinstance(value := scanner.value(), dict):
            yield f'record "{key[:40]}"', {**value, KEY_COLUMN: key}


def _from_columns(scanner: _Scanner) -> Iterator[Record]:
    """What pandas writes unless it is told otherwise."""
    records: dict[str, dict[str, Any]] = {}
    for column, cells in scanner.value().items():
        for key, cell in cells.items() if isinstance(cells, dict) else enumerate(cells):
            records.setdefault(str(key), {})[column] = cell
    for number, record in enumerate(records.values(), 1):
        yield f"record {number}", record


_LAYOUTS = {
    "lines": _from_lines,
    "list": _from_list,
    "object": _from_object,
    "columns": _from_columns,
}
