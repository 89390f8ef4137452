"""Reading PDTB-2, as pipe files or as `pdtb2.csv`, and the CoNLL shared tasks' `relations.json`.

All three hold their text, so they need no raw files.
"""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from disq.readers.collector import MALFORMED, Collector, Relation
from disq.readers.content import SkipRow
from disq.readers.filters import relation_type_named, wsj_section
from disq.readers.passages import text_at, text_without
from disq.readers.pipes import pipe_fields
from disq.readers.sources import SourceFile
from disq.readers.table import note_table
from disq.records import Span
from disq.tables import Row
from disq.tables.grid import column_key
from disq.tables.reading import tables_with
from disq.tables.text import text_file

_PIPE_FIELDS = 48
# The columns of `pdtb2.csv` that are read, and the field of a pipe file that holds the same.
_FIELDS = {
    "Relation": 0,
    "Section": 1,
    "FileNumber": 2,
    "Connective_SpanList": 3,
    "Connective_RawText": 5,
    "Conn1": 9,
    "Conn2": 10,
    "ConnHeadSemClass1": 11,
    "ConnHeadSemClass2": 12,
    "Conn2SemClass1": 13,
    "Conn2SemClass2": 14,
    "Arg1_SpanList": 22,
    "Arg1_RawText": 24,
    "Arg2_SpanList": 32,
    "Arg2_RawText": 34,
}
_REQUIRED = (
    *("Relation", "Section", "FileNumber"),
    *("ConnHeadSemClass1", "Arg1_RawText", "Arg2_RawText"),
)
_SENSES_OF_CONNECTIVE = {
    "Conn1": ("ConnHeadSemClass1", "ConnHeadSemClass2"),
    "Conn2": ("Conn2SemClass1", "Conn2SemClass2"),
}
_PARTS = ("Arg1", "Arg2", "Connective")

Part = tuple[str, list[Span]]  # an argument or a connective: its text, and where that stands


def is_pdtb2(file: SourceFile) -> bool:
    names = ("connheadsemclass1", "filenumber", "arg1rawtext")
    top = map(column_key, file.opening[:10])
    return _is_pipe_file(file) or any(all(name in line for name in names) for line in top)


def is_conll(file: SourceFile) -> bool:
    return bool(re.search(r'"Arg[12]"\s*:\s*\{[^{}]*"RawText"', "".join(file.opening)))


def read_pdtb2(file: SourceFile, collector: Collector) -> None:
    collector.formats["pdtb2"] = None
    is_pipes = _is_pipe_file(file)
    for row in _pipe_rows(file, collector) if is_pipes else _rows(file, collector, _REQUIRED):
        # A spreadsheet saves section 02 as 2 or 2.0.
        numbers = re.fullmatch(
            r"(\d\d?)(?:\.0)? (\d{1,4})(?:\.0)?", f"{row['Section']} {row['FileNumber']}"
        )
        if not numbers:
            detail = "Its Section and FileNumber must be whole numbers, such as 23 and 01."
            collector.skip(file.name, row.place, MALFORMED, detail)
            continue
        document = f"wsj_{int(numbers[1]):02}{int(numbers[2]) % 100:02}"
        parts = [(row[f"{name}_RawText"], _spans(row[f"{name}_SpanList"])) for name in _PARTS]
        senses = [
            (row[column], row[connective] or row["Connective_RawText"])
            for connective, columns in _SENSES_OF_CONNECTIVE.items()
            for column in columns
            if row[column]
        ]
        id = f"{document}:{row['Arg1_SpanList']}:{row['Arg2_SpanList']}"
        _add(file, row, collector, (id, document, row["Relation"]), parts, senses)


def read_conll(file: SourceFile, collector: Collector) -> None:
    collector.formats["conll"] = None
    for row in _rows(file, collector, ("Arg1", "Arg2", "Sense")):
        listed = row.values.get("sense") or []
        names = listed if isinstance(listed, list) else [listed]
        with collector.skipping(file.name, row.place):
            parts = [_conll_part(row.values, name) for name in _PARTS]
            senses = [(str(name), parts[2][0]) for name in names]
            _add(file, row, collector, (row["ID"], row["DocID"], row["Type"]), parts, senses)


def _is_pipe_file(file: SourceFile) -> bool:
    # In PDTB-3, the second field is a span or empty. Here it is a section, and then a file.
    numbered = any(re.match(r"\w+\|\d+\|\d+\|", line) for line in file.opening[:5])
    width = pipe_fields(file)
    return width == _PIPE_FIELDS or (width > 0 and numbered)


def _pipe_rows(file: SourceFile, collector: Collector) -> Iterator[Row]:
    text = text_file(file.path, file.name, collector.options.encoding)
    collector.note_encoding(file.name, text)
    for number, line in enumerate(text.lines(), 1):
        place, fields = f"line {number}", line.lstrip("\ufeff").split("|")
        if len(fields) == _PIPE_FIELDS:
            yield Row(place, {column_key(name): fields[n] for name, n in _FIELDS.items()})
        elif line.strip():
            detail = f"It has {len(fields)} fields, and PDTB-2 has {_PIPE_FIELDS}."
            collector.skip(file.name, place, MALFORMED, detail)


def _rows(file: SourceFile, collector: Collector, required: tuple[str, ...]) -> Iterator[Row]:
    encoding = collector.options.encoding
    for table in tables_with(file.path, required, (), name=file.name, encoding=encoding):
        note_table(table, collector)
        for row in table.rows:
            if row.problem:
                collector.skip(file.name, row.place, MALFORMED, row.problem_sentence)
            else:
                yield row


def _spans(text: str) -> list[Span]:
    return [(int(start), int(end)) for start, end in re.findall(r"(\d{1,9})\.\.(\d{1,9})", text)]


def _conll_part(record: Mapping[str, Any], name: str) -> Part:
    match record.get(name.lower()):
        case {"RawText": str(text), **rest}:
            listed = rest.get("CharacterSpanList")
            pairs = [span for span in listed if _is_span(span)] if isinstance(listed, list) else []
            return text, [(start, end) for start, end in pairs]
        case _ if name == "Connective":
            return "", []
    raise SkipRow(MALFORMED, f"Its {name} has no RawText.")


def _is_span(value: Any) -> bool:
    return isinstance(value, list) and [type(number) for number in value] == [int, int]


def _add(
    file: SourceFile,
    row: Row,
    collector: Collector,
    names: tuple[str, str, str],
    parts: list[Part],
    senses: list[tuple[str, str]],
) -> None:
    """Add a relation. `names` are its id, document and type; `parts` end with its connective."""
    id, document, type = names
    cut = relation_type_named(type) == "Explicit" and not collector.options.keep_explicit
    arg1, arg2 = (_argument(part, parts[2] if cut else ("", [])) for part in parts[:2])
    relation = Relation(
        file=file.name,
        place=row.place,
        arg1=arg1,
        arg2=arg2,
        senses=senses,
        identity=(id, document),
        id=id,
        context=" ".join(row["FullRawText"].split()),
        document=document,
        section=wsj_section(document),
        type=type,
    )
    collector.add(relation)


def _argument(argument: Part, connective: Part) -> str:
    """Return an argument's text, without the connective if that was annotated inside it."""
    (text, spans), (words, cuts) = argument, connective
    inside = [cut for cut in cuts for start, end in spans if start <= cut[0] and cut[1] <= end]
    found = re.finditer(rf"\b{re.escape(words)}\b", text) if inside and words.strip() else ()
    # The word may stand there twice: take the one nearest to where the offsets put it.
    if places := [match.span() for match in found]:
        at = sum(max(0, min(end, inside[0][0]) - start) for start, end in spans)
        nearest = min(places, key=lambda place: abs(place[0] - at))
        return text_without(text, [(0, len(text))], [nearest])
    return text_at(text, [(0, len(text))])
