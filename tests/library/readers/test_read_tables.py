"""Corpora and banks in tables and JSON."""

import json

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from disq.errors import DisqError
from disq.readers import ReadOptions, parse_sense, preview_corpus, read_corpus
from disq.senses import SENSES
from tests.support.corpus_files import BANK, HEADER, ROWS, write_json, write_table

RECORDS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]


def write_workbook(path, rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save(path)
    return path


def write_lines(path, records, encoding="utf-8-sig", end="\r\n"):
    lines = (json.dumps(record, ensure_ascii=False) for record in records)
    path.write_bytes(end.join(lines).encode(encoding))
    return path


def as_rows(content):
    return [[d.id, d.arg1, d.arg2, d.sense, d.connective] for d in content.discourses]


UNTIDY = [
    ["Our relations, second round"],
    [],
    [" ID", "Arg 1", "ARG_2 ", "Sense", "Connective", ""],
    *([*row[:3], f" {row[3].upper().replace('.', ' . ')}", row[4], ""] for row in ROWS),
    [""] * 6,
]
WAYS = {
    "csv": write_table,
    "semicolons": lambda path: write_table(path, delimiter=";"),
    "pipes": lambda path: write_table(path, delimiter="|"),
    "tabs in UTF-16": lambda path: write_table(path, encoding="utf-16", delimiter="\t"),
    "UTF-16 unmarked": lambda path: write_table(path, encoding="utf-16-be"),
    "UTF-32": lambda path: write_table(path, encoding="utf-32"),
    "byte-order mark": lambda path: write_table(path, encoding="utf-8-sig"),
    "cp1252": lambda path: write_table(path, encoding="cp1252"),
    "carriage returns": lambda path: write_table(path, lineterminator="\r", quoting=1),
    "untidy": lambda path: write_table(path, UNTIDY, delimiter=";"),
    "untidy workbook": lambda path: write_workbook(path, UNTIDY),
    "workbook": lambda path: write_workbook(path, [HEADER, *ROWS]),
    "workbook with a margin": lambda path: write_workbook(
        path, [[], *([None, *row] for row in [HEADER, *ROWS])]
    ),
    "workbook in another order": lambda path: write_workbook(
        path, [row[::-1] for row in [HEADER, *ROWS]]
    ),
    "json list": lambda path: write_json(path, RECORDS),
    "json under a key": lambda path: write_json(path, {"version": 2, "data": RECORDS}),
    "json by id": lambda path: write_json(
        path, {r["id"]: {k: v for k, v in r.items() if k != "id"} for r in RECORDS}
    ),
    "json by column": lambda path: write_json(
        path, {name: {n: r[name] for n, r in enumerate(RECORDS)} for name in HEADER}
    ),
    "json lines": lambda path: write_lines(path, RECORDS),
    "json lines with gaps": lambda path: write_lines(path, RECORDS, "utf-8", end=" \n\n"),
    "json lines in UTF-16": lambda path: write_lines(path, RECORDS, "utf-16"),
    "json lines in unmarked UTF-16": lambda path: write_lines(path, RECORDS, "utf-16-le"),
    "json lines in cp1252": lambda path: write_lines(path, RECORDS, "cp1252"),
}


@pytest.mark.parametrize("way", WAYS)
def test_a_table_gives_the_same_corpus_however_it_was_saved(tmp_path, way):
    content = read_corpus(WAYS[way](tmp_path / "table"))
    assert as_rows(content) == ROWS
    assert not content.skipped
    assert content.checksum() == read_corpus(write_table(tmp_path / "clean.csv")).checksum()


def test_a_code_page_is_reported_unless_it_was_named(tmp_path):
    rows = [HEADER[1:4], ["Padał deszcz", "więc wróciłam", "result"]]
    path = write_table(tmp_path / "a.csv", rows, encoding="cp1250")
    found = read_corpus(path)
    assert (found.discourses[0].arg1, "as cp1250" in found.warnings[0]) == ("Padał deszcz", True)
    content = read_corpus(path, ReadOptions(encoding="cp1250"))
    assert (content.discourses[0].arg1, content.warnings) == ("Padał deszcz", ())


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-32"])
def test_a_byte_order_mark_overrides_the_named_encoding(tmp_path, encoding):
    path = write_table(tmp_path / "a.csv", encoding=encoding)
    assert as_rows(read_corpus(path, ReadOptions(encoding="cp1250"))) == ROWS


@pytest.mark.parametrize("text", ["→ ≠ ∑", "£5 ± 2°", "下雨了", "Шёл дождь", "ฝนตก", "\x1b[1mé"])
def test_utf8_is_never_taken_for_another_encoding(tmp_path, text):
    path = write_table(tmp_path / "a.csv", [HEADER[1:4], [text, text, "result"]])
    content = read_corpus(path, ReadOptions(language="en"))
    assert (content.discourses[0].arg1, content.warnings) == (text, ())


def test_a_file_that_mixes_encodings_is_not_read_in_silence(tmp_path):
    path = write_table(tmp_path / "a.csv")
    path.write_bytes(path.read_bytes() + "d,Zoë left,she came back,contrast,\n".encode("cp1252"))
    with pytest.raises(DisqError, match=r"line \d+: this is not utf-8 text.*mixes"):
        read_corpus(path)


def test_discogem_columns_and_emoji(tmp_path):
    rows = [
        ["Itemid", "SemClass", "Arg1_RawText", "Arg2_RawText"],
        ["x", "result", "🌧️", "👩‍🌾 ran"],
    ]
    assert as_rows(read_corpus(write_table(tmp_path / "a.csv", rows))) == [
        ["x", "🌧️", "👩‍🌾 ran", "Contingency.Cause.Result", ""]
    ]


def test_unknown_columns_are_shown_and_can_be_mapped(tmp_path):
    rows = [["Round two"], ["left", "right", "tag"], ["a", "b", "contrast"], ["c", "d", "reason"]]
    path = write_table(tmp_path / "a.csv", rows)
    preview = preview_corpus(path)
    assert "no column for arg1 or arg2 or sense" in preview.problem
    assert preview.sample.columns == ("left", "right", "tag")
    assert preview.sample.rows[0] == ("a", "b", "contrast")
    options = ReadOptions(columns={"arg1": "Right", "arg2": "left", "sense": "tag"})
    assert as_rows(read_corpus(path, options))[0] == ["0", "b", "a", "Comparison.Contrast", ""]


def test_every_row_is_imported_or_skipped_with_its_place(tmp_path):
    rows = [
        ["arg1", "arg2", "sense"],
        ["a", "b", "contrast; result"],
        ["a", "b", "Contrast"],
        ["a", "", "contrast"],
        ["a", "c", ""],
        ["a", "c", "Comparison.Contrats"],
        ["a", "c", "Contingency.Cause"],
        ["a", "c", "NoRel"],
        ["___ _", "__", "contrast"],
        ["a", "c", "d", "contrast"],
    ]
    content = read_corpus(write_table(tmp_path / "a.csv", rows))
    assert [(d.number, d.id) for d in content.discourses] == [(0, "0"), (1, "0")]
    assert content.imported_rows == 1
    assert [(row.place, row.reason) for row in content.skipped] == [
        ("line 3", "duplicate"),
        ("line 4", "missing argument"),
        ("line 5", "missing sense"),
        ("line 6", "unknown sense"),
        ("line 7", "sense has no direction"),
        ("line 8", "no event relation"),
        ("line 9", "licensed text withheld"),
        ("line 10", "malformed row"),
    ]
    assert "nearest is Comparison.Contrast" in content.skipped[3].detail


def test_text_that_no_database_stores_is_skipped(tmp_path):
    records = [RECORDS[0], {**RECORDS[1], "arg1": "a\0"}, {**RECORDS[2], "arg2": "\ud83d"}]
    content = read_corpus(write_json(tmp_path / "a.json", records))
    assert content.skipped_counts == {"malformed row": 2}


def test_rows_with_events_are_the_pairs_of_one_discourse(tmp_path):
    rows = [["arg1", "arg2", "sense", "event1", "event2", "salient"]]
    rows += [["a b", "c", "result", *cells] for cells in (["a", "c", "yes"], ["b", "c", "no"])] * 2
    content = read_corpus(write_table(tmp_path / "a.csv", rows))
    [discourse] = content.discourses
    pairs = [(pair.number, pair.event1.text, pair.salient) for pair in discourse.pairs]
    assert pairs == [(0, "a", True), (1, "b", False)]
    assert content.skipped_counts == {"duplicate": 2}


def test_the_authors_bank_keeps_its_numbers_and_exact_text(tmp_path):
    content = read_corpus(write_json(tmp_path / "bank.json", BANK))
    assert (content.format, content.pair_count) == ("authors", 3)
    first, second = content.discourses
    assert (first.number, first.id, second.number) == (4, "4", 9)
    assert [first.arg1, first.arg2, first.context] == [
        BANK["4"][key] for key in ("arg1", "arg2", "context")
    ]
    assert [[pair.event1.text, pair.event2.text] for pair in first.pairs] == BANK["4"]["events"]


def test_our_two_bank_shapes_keep_gaps_forms_and_licence(tmp_path):
    shared = {"id": "x:1", "arg1": "a ", "arg2": "b", "licence": "CC0", "credit": "Us"}
    nested = shared | {
        "Didx": 5,
        "DR": "Comparison.Contrast",
        "other_senses": ["Temporal.Synchronous"],
        "events": [["a", "b"], ["c", "d"]],
        "pair_numbers": [1, 3],
        "true_forms": [[], ["p", "q"]],
    }
    flat = shared | {"discourse": 5, "sense": nested["DR"], "other_senses": "Temporal.Synchronous"}
    lines = [
        flat | {"pair": 1, "event1": "a", "event2": "b", "true_forms": ""},
        flat | {"pair": 3, "event1": "c", "event2": "d", "true_forms": "p;q"},
    ]
    content = read_corpus(write_json(tmp_path / "a.json", {"5": nested}))
    assert content.discourses == read_corpus(write_lines(tmp_path / "a.jsonl", lines)).discourses
    [found] = content.discourses
    assert (found.number, found.id, found.other_senses) == (5, "x:1", ("Temporal.Synchronous",))
    assert [(pair.number, pair.true_forms) for pair in found.pairs] == [(1, ()), (3, ("p", "q"))]
    assert (content.licence, content.credit) == ("CC0", "Us")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"events": [["only one"]]}, "not a list of pairs"),
        ({"events": "text"}, "not a list of pairs"),
        ({"events": [["a", " "]]}, "an event from each argument"),
        ({"Didx": -1}, "whole number"),
        ({"pair_numbers": [0, 1]}, "one entry for each pair"),
        ({"arg1": ["a"]}, "Make it one text"),
        ({"Didx": 4}, "discourse 4 was read before"),
    ],
)
def test_a_bad_record_of_a_bank_is_named(tmp_path, change, message):
    path = write_json(tmp_path / "bank.json", {**BANK, "9": BANK["9"] | change})
    [skipped] = read_corpus(path).skipped
    assert skipped.place == 'record "9"'
    assert message in skipped.detail


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ({"4": BANK["4"] | {"pair_numbers": [2, 2]}}, "two pairs numbered 2"),
        ([{"arg1": "a", "arg2": "b", "sense": "resutl"}], "nearest is Contingency.Cause.Result"),
        ([{"arg1": "a", "arg2": "b", "sense": "result", "event1": "a"}], "no column for event2"),
        ([], "has no rows"),
        ({}, "has no rows"),
    ],
)
def test_what_cannot_be_imported_is_refused(tmp_path, value, message):
    with pytest.raises(DisqError, match=message):
        read_corpus(write_json(tmp_path / "a.json", value))


@given(st.sampled_from(SENSES), st.sampled_from([str.lower, str.upper, str.title]), st.booleans())
def test_every_sense_is_known_in_any_case_and_by_its_last_level(sense, case, last_level_only):
    name = sense.split(".")[-1] if last_level_only else sense
    assert parse_sense(case(name).replace("-", " ")) == sense


@pytest.mark.parametrize(
    ("name", "sense"),
    [
        ("Expansion.Exception.Arg2-as-except", "Expansion.Exception.Arg2-as-excpt"),
        ("Expansion.Instantiation", "Expansion.Instantiation.Arg2-as-instance"),
        ("Contingency.Reason", "Contingency.Cause.Reason"),
        ("Contingency.Cause+belief.Reason", "Contingency.Cause+Belief.Reason+Belief"),
        ("Result+Belief (Arg1-gives-evidence)", "Contingency.Cause+Belief.Result+Belief"),
        ("Contingency.Condition.Arg2 as condition", "Contingency.Condition.Arg2-as-cond"),
    ],
)
def test_senses_as_corpora_spell_them(name, sense):
    assert parse_sense(name) == sense


@pytest.mark.parametrize("name", ["Expansion", "Comparison.Concession", "Temporal.Reason", "", "+"])
def test_a_sense_is_never_guessed(name):
    with pytest.raises(DisqError):
        parse_sense(name)
