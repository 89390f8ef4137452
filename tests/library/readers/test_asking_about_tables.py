"""A table with two readings is asked about, and each answer gives the rows that it names."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from disq import load_bank
from disq.errors import DisqError
from disq.readers import ReadOptions, read_corpus
from disq.support.asking import AmbiguityError
from disq.tables import read_rows
from tests.support.corpus_files import write_book, write_table

HEADER = ["arg1", "arg2", "sense"]
ROWS = [[f"It rained {n} days", f"The road shut {n} times", "result"] for n in range(4)]
ARGUMENTS = [row[:2] for row in ROWS]


def arguments(path, **options):
    return [[d.arg1, d.arg2] for d in read_corpus(path, ReadOptions(**options)).discourses]


def readings(path, **options):
    with pytest.raises(AmbiguityError) as asked:
        read_corpus(path, ReadOptions(**options))
    return asked.value.readings


@pytest.mark.parametrize("name", ["arg{}_core", "Arg {} (corrected)", "short_argument{}", "sent{}"])
def test_two_candidates_for_the_arguments_are_one_question(tmp_path, name):
    short = ["It rained", "The road shut"]
    rows = [[*HEADER, name.format(2), name.format(1)], [*ROWS[0], *reversed(short)]]
    path = write_table(tmp_path / "a.csv", rows)
    offered = readings(path)
    assert [reading.rows[0][:2] for reading in offered] == [ARGUMENTS[0], short]
    assert [arguments(path, **r.options) for r in offered] == [[ARGUMENTS[0]], [short]]


@pytest.mark.parametrize(
    ("field", "cells"),
    [
        ("sense", {"adjudicated": "reason"}),
        ("context", {"context": "One text", "paragraph": "Another text"}),
        ("id", {"relation_id": "7", "itemid": "8"}),
        ("event1", {"event1": "It rained", "event2": "It shut", "event1_fixed": "Rain fell"}),
    ],
)
def test_two_candidates_for_any_field_are_asked_about(tmp_path, field, cells):
    path = write_table(tmp_path / "a.csv", [[*HEADER, *cells], [*ROWS[0], *cells.values()]])
    first, second = readings(path)
    assert (list(second.options["columns"]), first.rows != second.rows) == ([field], True)


@pytest.mark.parametrize(
    "cells",
    [
        {"arg1_start": "12", "arg2_span": "14..40", "arg1_speaker": "Ann"},
        {"label": "1", "sense_confidence": "0.9", "arg1_notes": ""},
        {"arg1_pos": "PRP VBD", "arg2_lemmas": "the road shut", "predicted": "conjunction"},
        {"id": "7", "relation_id": "8", "type": "news", "relation_type": "Implicit"},
        {"context": "One text", "paragraph": "3"},
        {"arg1_copy": ROWS[0][0], "gold": "Contingency.Cause.Result"},
    ],
)
def test_nothing_is_asked_where_it_would_change_nothing(tmp_path, cells):
    path = write_table(tmp_path / "a.csv", [[*HEADER, *cells], [*ROWS[0], *cells.values()]])
    assert arguments(path) == ARGUMENTS[:1]


def marked(tmp_path, *marks):
    rows = [[*ROWS[0], f"event {n}", "It shut", mark] for n, mark in enumerate(marks)]
    return write_table(tmp_path / "a.csv", [[*HEADER, "event1", "event2", "salient"], *rows])


def salient(path, **options):
    return [pair.salient for pair in read_corpus(path, ReadOptions(**options)).discourses[0].pairs]


def test_where_only_good_pairs_are_marked_the_rest_are_not_salient(tmp_path):
    assert salient(marked(tmp_path, "", "yes", " ", "WAHR")) == [False, True, False, True]


def test_a_mark_under_another_name_is_read_or_asked_about(tmp_path):
    path = marked(tmp_path, "no", "yes")
    text = path.read_text()
    path.write_text(text.replace("salient", "is_salient"))
    assert salient(path) == [False, True]
    path.write_text(text.replace("salient", "Keep?"))
    assert [salient(path, **reading.options)[0] for reading in readings(path)] == [False, True]


def test_a_missing_value_is_no_text(tmp_path):
    header = [*HEADER, "id", "connective", "event1", "event2"]
    rows = [[*ROWS[0], "NA", "NA", "NA", "NA"], [ROWS[1][0], "#N/A", ROWS[1][2], "2", "", "", ""]]
    content = read_corpus(write_table(tmp_path / "a.csv", [header, *rows]))
    assert [(d.id, d.connective, len(d.pairs)) for d in content.discourses] == [("NA", "", 0)]
    assert content.skipped_counts == {"missing argument": 1}
    assert salient(marked(tmp_path, "NA", "yes")) == [False, True]


def test_a_direction_that_is_not_read_is_named(tmp_path):
    path = write_table(tmp_path / "a.csv", [[*HEADER, "dir"], [*ROWS[0], "1>2"]])
    assert "may be reversed" in read_corpus(path).warnings[0]


@pytest.mark.parametrize("marks", [("",), ("", "no"), ("", "no", "yes")])
def test_otherwise_an_empty_mark_is_asked_about(tmp_path, marks):
    path = marked(tmp_path, *marks)
    assert [salient(path, **reading.options)[0] for reading in readings(path)] == [False, True]
    with pytest.raises(DisqError, match="Give one of these to `disq import`"):
        load_bank(path)


def test_a_bare_condition_in_a_table_has_no_direction(tmp_path):
    rows = [HEADER, ROWS[0], ["it rains", "we stay in", "Condition"]]
    content = read_corpus(write_table(tmp_path / "a.csv", rows))
    assert content.skipped_counts == {"sense has no direction": 1}


@pytest.fixture
def batches(tmp_path):
    return write_book(
        tmp_path / "a.xlsx",
        one=[["Pilot"], [], ["Left part", "Arg2", "Sense"], *ROWS[:2]],
        two=[["Before", "Arg2", "Sense"], ROWS[2]],
        three=[HEADER, ROWS[3]],
        notes=[["Ask Ann about the rest"]],
    )


@pytest.mark.parametrize("header_row", [None, 1, 3])
def test_sheets_may_differ_in_their_names_and_header_rows(batches, header_row):
    columns = {"arg1": ["Left part", "Before"]}
    assert arguments(batches, columns=columns, header_row=header_row) == ARGUMENTS


def test_each_sheet_that_lacks_a_column_is_asked_about_and_may_be_left_out(batches):
    use, _ = readings(batches)
    use_both, leave_out = readings(batches, **use.options)
    assert arguments(batches, **use_both.options) == ARGUMENTS
    assert arguments(batches, **use.options, **leave_out.options) == [*ARGUMENTS[:2], ARGUMENTS[3]]


def test_a_misspelt_column_is_refused_though_another_fits(tmp_path):
    path = write_table(tmp_path / "a.csv", [HEADER, *ROWS])
    with pytest.raises(DisqError, match="no column 'arg1_cor'"):
        arguments(path, columns={"arg1": "arg1_cor"})


LAYOUT = st.tuples(
    st.sampled_from(["arg1", "Left", "Before"]), st.integers(0, 2), st.permutations(range(3))
)


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.lists(LAYOUT, min_size=4, max_size=4), st.sampled_from([None, 1, 2, 3]))
def test_any_layout_of_sheets_or_files_gives_the_same_rows(tmp_path_factory, layouts, header_row):
    folder, tables = tmp_path_factory.mktemp("layouts"), {}
    for number, (name, titles, order) in enumerate(layouts):
        rows = [[row[n] for n in order] for row in ([name, *HEADER[1:]], ROWS[number])]
        tables[f"t{number}"] = [["A title"]] * titles + rows
    files = [write_table(folder / f"{name}.csv", rows) for name, rows in tables.items()]
    columns = {"arg1": [name for name, _, _ in layouts]}
    for path in (files, write_book(folder / "a.xlsx", **tables)):
        assert arguments(path, columns=columns, header_row=header_row) == ARGUMENTS


SHORT_TEXTS = [
    ("cp1254", "Yağmur yağdı"),
    ("cp1250", "Esett az eső"),
    ("cp1257", "Visą naktį lijo"),
    ("cp1251", "Шёл дождь"),
    ("cp1253", "Έβρεχε"),
    ("mac-roman", "Martínez llegó"),
]


@pytest.mark.parametrize(("encoding", "text"), SHORT_TEXTS)
def test_a_few_letters_that_fit_several_code_pages_are_asked_about(tmp_path, encoding, text):
    path = write_table(
        tmp_path / "a.csv", [HEADER, [text, "it ended", "result"]], encoding=encoding
    )
    offered = readings(path)
    [right] = [reading for reading in offered if reading.rows[0][0] == text]
    assert arguments(path, language="en", **right.options) == [[text, "it ended"]]
    with pytest.raises(DisqError, match="Save it as UTF-8"):
        list(read_rows(path, HEADER))


@pytest.mark.parametrize(
    "text",
    ["She didn’t – “no”", "The café shut", "It cost £5", "Es stürmte spät", "Não começou", "Zoë"],
)
def test_ordinary_western_text_is_not_asked_about(tmp_path, text):
    path = write_table(
        tmp_path / "a.csv", [HEADER, [text, "it ended", "result"]], encoding="cp1252"
    )
    assert arguments(path) == [[text, "it ended"]]


def test_doubtful_letters_that_are_not_imported_are_not_asked_about(tmp_path):
    rows = [[*HEADER, "note"], [*ROWS[0], "Yağmur yağdı"]]
    assert arguments(write_table(tmp_path / "a.csv", rows, encoding="cp1254")) == ARGUMENTS[:1]


def test_a_named_code_page_leaves_a_utf8_file_beside_it_alone(tmp_path):
    for name, encoding in (("a", "cp1254"), ("b", "utf-8")):
        rows = [HEADER, ["Yağmur yağdı", name, "result"]]
        write_table(tmp_path / f"{name}.csv", rows, encoding=encoding)
    assert arguments(tmp_path, encoding="cp1254") == [["Yağmur yağdı", name] for name in "ab"]
