"""Reading a corpus from a table: a user's own, the authors' bank, or a DiSQ export."""

import re
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from typing import Any

from disq.errors import DisqError, check_choice
from disq.languages import language_code
from disq.readers.collector import MALFORMED, NOT_READ, UNNUMBERED, Collector, Relation
from disq.readers.columns import (
    FIELDS,
    REQUIRED_FIELDS,
    candidates,
    column_doubts,
    completions,
    mapping_problem,
)
from disq.readers.content import ReadOptions, TableSample
from disq.readers.filters import wsj_section
from disq.readers.provenance import provenance_of_entry, provenance_of_row
from disq.readers.sense_names import INCOMPLETE_SENSE, direction_is_guessed, is_sense
from disq.readers.sources import SourceFile
from disq.records import Event, Pair
from disq.tables import Row, Table, open_tables, parse_yes_no
from disq.tables.cells import given, whole_number
from disq.tables.grid import column_key
from disq.tables.json_records import KEY_COLUMN
from disq.tables.reading import check_unique, title_of
from disq.tables.workbooks import unread

EXPORT_COLUMNS = (
    *("id", "arg1", "arg2", "sense", "connective", "context"),
    *("document", "relation_type", "licence", "credit"),
)
_SAMPLE_ROWS = 5
_TELLING_ROWS = 100  # which show what a column holds
_AS_WRITTEN = ("id", "document", "sense")  # in these, NA or None may be a name
_KNOWN = " ".join(FIELDS.values()).split()


def is_table(file: SourceFile) -> bool:
    return file.suffix in (".csv", ".tsv", ".xlsx", ".json", ".jsonl", ".ndjson")


def read_table(file: SourceFile, collector: Collector) -> None:
    options = collector.options
    check_choice("meaning of an empty cell", options.empty_salient or "no", ("yes", "no"))
    known = [*_KNOWN, *(name for field in options.columns for name in options.names_of(field))]
    any_read, unmapped = False, []
    for table in open_tables(
        file.path, known, name=file.name, encoding=options.encoding, header_row=options.header_row
    ):
        collector.columns |= dict.fromkeys(table.columns)
        top = list(islice(table.rows, _TELLING_ROWS))
        table = replace(table, rows=chain(top, table.rows))
        if table.sheet and not table.columns:
            note_table(table, collector)
        elif why := _why_unread(table, top, collector):
            note_table(unread(table, why), collector)
            unmapped += [] if table.sheet in options.skip_sheets else [(table, top)]
        else:
            _read(table, top, collector)
            any_read = True
    if unmapped and not any_read:  # report what the likeliest sheet lacks
        table, top = max(unmapped, key=lambda t: (len(candidates(t[0], t[1], options)), len(t[1])))
        _read(table, top, collector)


def _why_unread(table: Table, top: list[Row], collector: Collector) -> str:
    """Why a workbook's sheet is left out, or "". If it may hold relations, that is asked."""
    options = collector.options
    if not table.sheet:
        return ""
    if table.sheet in options.skip_sheets:
        return "is left out"
    mapping = {field: columns[0] for field, columns in candidates(table, top, options).items()}
    if not (missing := " or ".join(field for field in REQUIRED_FIELDS if field not in mapping)):
        return ""
    if choices := completions(table, top, mapping, options):
        if table.header_row and options.header_row is None and any(map(is_sense, table.columns)):
            return ""  # it has no header, which is reported when it is read
        leave_out = {"Leave this sheet out": {"skip_sheets": [*options.skip_sheets, table.sheet]}}
        question = f"{title_of(table)} has no column named for {missing}. Which is meant?"
        collector.doubt(question, {**choices, **leave_out})
    return f"has no column for {missing}"


def _read(table: Table, top: list[Row], collector: Collector) -> None:
    options = collector.options
    keys = {column_key(column) for column in table.columns}
    authors = {"dr", "events"} <= keys and table.format in ("json", "jsonl")
    if options.format == "authors" and not authors:
        raise DisqError(
            f"{table.name} is not in the authors' bank format, which is JSON with DR and events. "
            "Leave the format out, and it will be found."
        )
    fitting = candidates(table, top, options)
    mapping = {field: columns[0] for field, columns in fitting.items()}
    collector.formats["authors" if authors else table.format] = None
    collector.note_encoding(table.name, table)
    problem = mapping_problem(table, mapping, options.header_row is not None)
    # The page shows the first table, or the first that needs mending.
    if not authors and (not collector.sample or (problem and not collector.problem)):
        collector.sample = _sample(table, top, mapping)
    if problem:
        collector.problem = collector.problem or problem
        return
    check_unique(table, mapping.values())
    # A bank's numbers and text go into question ids and prompts, so both are kept as they are.
    number_column = "Didx" if authors else "discourse" if _is_bank(keys, top) else ""
    is_export = keys - {"othersenses", "language"} == set(map(column_key, EXPORT_COLUMNS))
    exact = bool(number_column) or is_export
    note_table(table, collector)
    for question, choices in () if exact else column_doubts(table, top, fitting, options):
        collector.doubt(question, choices)
    if any(row["dir"] == "1>2" for row in top):
        collector.warn(
            f"{title_of(table)} has DISRPT's column dir, which is not read in a table. Its "
            "arguments may be reversed: import the .rels file instead."
        )
    marks = set()
    for row in table.rows:
        try:
            _check_whole(table, row, mapping, collector)
            relation = _relation(table.name, row, mapping, number_column, exact, options)
            if exact and row["language"] and not collector.language:
                collector.language = language_code(row["language"])
        except DisqError as error:
            collector.skip(table.name, row.place, MALFORMED, str(error))
            continue
        if not exact and any(direction_is_guessed(sense) for sense, _ in relation.senses):
            detail = "A bare Condition or Exception has none. Write Arg2-as-cond, for instance."
            collector.skip(table.name, row.place, INCOMPLETE_SENSE, detail)
            continue
        if relation.pairs and "event1" in mapping and "salient" in mapping:
            marks.add(relation.pairs[0].salient if given(row, mapping["salient"]) else None)
        collector.licences[row["licence"] or row["license"]] = None
        collector.credits[row["credit"]] = None
        collector.add(relation)
    if None in marks and not options.empty_salient:
        _doubt_empty_marks(table, marks, collector)


def _doubt_empty_marks(table: Table, marks: set[bool | None], collector: Collector) -> None:
    title = title_of(table)
    if marks == {True, None}:
        collector.warn(f"{title} marks some pairs as salient, so its unmarked pairs are not.")
        return
    choices = {
        "An unmarked pair is not salient": {"empty_salient": "no"},
        "An unmarked pair is salient, and enters the bank": {"empty_salient": "yes"},
    }
    collector.doubt(f"{title} has pairs whose salient cell is empty. What does that mean?", choices)


def note_table(table: Table, collector: Collector) -> None:
    """Record what was guessed in opening a table, and its rows that are not read."""
    collector.note_encoding(table.name, table)
    for message in table.warnings:
        collector.warn(message)
    for place, why in table.left_out:
        collector.skip(table.name, place, NOT_READ, why)


def _sample(table: Table, top: list[Row], mapping: Mapping[str, str]) -> TableSample:
    cells = tuple(tuple(row[c][:300] for c in table.columns) for row in top[:_SAMPLE_ROWS])
    first = tuple((number, " | ".join(filter(None, row))[:80]) for number, row in table.top)
    return TableSample(table.columns, mapping, cells, table.header_row, first)


def _check_whole(table: Table, row: Row, mapping: Mapping[str, str], collector: Collector) -> None:
    """Raise if the row is malformed, and warn if some of it is guessed."""
    if row.problem:
        raise DisqError(row.problem_sentence)
    salient = mapping.get("salient", "") if "event1" in mapping else ""
    if table.format in ("csv", "tsv"):
        lacking = [column for column in mapping.values() if column_key(column) not in row.values]
        if salient in lacking and row[mapping["event1"]]:
            raise DisqError(f"It is cut off before its column {salient}.")
        if lacking and row[mapping["sense"]]:
            message = "A row has fewer cells than the header, so it may have been cut off."
            collector.warn_of_row(message, table.name, row.place)


def _is_bank(keys: set[str], top: list[Row]) -> bool:
    numbered = any(row["discourse"].isdigit() and row["pair"].isdigit() for row in top)
    return numbered and {"event1", "event2"} <= keys


def _relation(
    file: str,
    row: Row,
    mapping: Mapping[str, str],
    number_column: str,
    exact: bool,
    options: ReadOptions,
) -> Relation:
    read = row.exact if exact else partial(given, row)  # R saves an empty cell as NA
    cells = dict.fromkeys(FIELDS, "") | {field: read(column) for field, column in mapping.items()}
    if not exact:
        cells |= {field: row[mapping[field]] for field in _AS_WRITTEN if field in mapping}
    for field in ("arg1", "arg2"):
        if isinstance(row.values.get(column_key(mapping[field])), dict | list):
            raise DisqError(f"Its {field} is a list or an object. Make it one text.")
    if "salient" in mapping and not cells["salient"].strip():
        cells["salient"] = options.empty_salient or "no"
    senses = _parts(cells["sense"]) + _parts(cells["second_sense"])
    number = None
    if number_column:
        number = whole_number(row[number_column] or row[KEY_COLUMN], number_column)
        if len(senses) > 1:
            raise DisqError("In a bank, each sense is a discourse with a number of its own.")
    return Relation(
        file=file,
        place=row.place,
        arg1=cells["arg1"],
        arg2=cells["arg2"],
        senses=[(sense, cells["connective"]) for sense in senses],
        identity=(cells["id"], cells["document"]) if number is None else number,
        id=cells["id"],
        number=number,
        context=cells["context"],
        document=cells["document"],
        section=cells["section"] or wsj_section(cells["document"]),
        type=cells["relation_type"],
        pairs=_pair_of_row(row, cells, numbered=bool(number_column))
        if "event1" in mapping
        else _listed_pairs(row),
        other_senses=_parts(re.sub("[,|\n]", ";", cells["other_senses"])),
    )


def _pair_of_row(row: Row, cells: Mapping[str, str], numbered: bool) -> list[Pair]:
    if not (cells["event1"] or cells["event2"]):
        return []
    return [
        Pair(
            number=whole_number(row["pair"], "pair") if numbered else UNNUMBERED,
            event1=Event(cells["event1"]),
            event2=Event(cells["event2"]),
            salient=parse_yes_no(cells["salient"] or "yes"),
            true_forms=tuple(_parts(row["true_forms"])),
            # In a user's own table, a column named `basis` may mean something else.
            provenance=provenance_of_row(row) if numbered or "verdict" in row.values else {},
        )
    ]


def _listed_pairs(row: Row) -> list[Pair]:
    """Read pairs from the authors' `events` list, with the lists that DiSQ adds beside it."""
    events = row.values.get("events")
    if events is None or (isinstance(events, str) and not row["DR"]):
        return []
    if not isinstance(events, list) or not all(_is_texts(two) and len(two) == 2 for two in events):
        raise DisqError('Its events are not a list of pairs, such as [["event 1", "event 2"]].')
    numbers = _per_pair(row, "pair_numbers", len(events)) or range(len(events))
    forms = _per_pair(row, "true_forms", len(events)) or [[]] * len(events)
    if not all(map(_is_texts, forms)):
        raise DisqError("Its true_forms are not lists of names.")
    origins = _per_pair(row, "provenance", len(events)) if "pairnumbers" in row.values else []
    return [
        Pair(
            whole_number(str(n), "pair"),
            Event(first),
            Event(second),
            true_forms=tuple(true),
            provenance=provenance_of_entry(origin),
        )
        for (first, second), n, true, origin in zip(
            events, numbers, forms, origins or [{}] * len(events), strict=True
        )
    ]


def _per_pair(row: Row, column: str, count: int) -> list[Any]:
    values = row.values.get(column_key(column)) or []
    if not isinstance(values, list) or len(values) not in (0, count):
        raise DisqError(f"Its {column} must be a list with one entry for each pair of events.")
    return values


def _is_texts(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, str) for item in value)


def _parts(text: str) -> list[str]:
    return [part.strip() for part in text.split(";") if part.strip()]
