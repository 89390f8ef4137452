"""PDTB-2 and CoNLL, on model-written relations in the shape of their files."""

import json

import pytest

from disq.readers import ReadOptions, parse_sense, read_corpus
from disq.readers.content import SkipRow
from tests.support.corpus_files import write_table

HEADER = [
    *("Relation", "Section", "FileNumber", "Connective_SpanList", "Connective_GornList"),
    *("Connective_Trees", "Connective_RawText", "Connective_StringPosition", "SentenceNumber"),
    *("ConnHead", "Conn1", "Conn2", "ConnHeadSemClass1", "ConnHeadSemClass2", "Conn2SemClass1"),
    *("Conn2SemClass2", "Arg1_SpanList", "Arg1_RawText", "Arg2_SpanList", "Arg2_RawText"),
]
# The same cells stand at these places in a pipe file, which has no trees.
PLACES = [0, 1, 2, 3, 4, None, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 22, 24, 32, 34]
LINES = [
    "Implicit,2,3,,,,,15,1,,in fact,because,Expansion.Restatement.Specification,,"
    "Contingency.Cause.Reason,,0..13,The port shut,15..33,Ice filled the bay",
    "Explicit,23,01,28..32,,,then,,,then,,,Temporal.Asynchronous.Precedence,,,,"
    "0..13,The port shut,15..42,Since then it then reopened",
    "EntRel,23,01,,,,,,,,,,,,,,0..13,The port shut,15..24,It is old",
    "Implicit,23,01,,,,,,,,but,,Comparison.Concession,,,,0..13,The port shut,15..24,It is new",
]
ROWS = [line.split(",") for line in LINES]
EXPECTED = [
    ("wsj_0203", "Ice filled the bay", "Expansion.Level-of-detail.Arg2-as-detail", "in fact"),
    ("wsj_0203", "Ice filled the bay", "Contingency.Cause.Reason", "because"),
    ("wsj_2301", "Since then it reopened", "Temporal.Asynchronous.Precedence", "then"),
]


def summary(content):
    assert {d.arg1 for d in content.discourses} == {"The port shut"}
    return [(d.document, d.arg2, d.sense, d.connective) for d in content.discourses]


def write_pipe_file(path):
    fields = [dict(zip(PLACES, row, strict=True)) for row in ROWS]
    path.write_text("".join("|".join(f.get(n, "") for n in range(48)) + "\n" for f in fields))
    return path


@pytest.fixture(params=["pdtb2.csv", "wsj_0203.pipe"])
def pdtb2(request, tmp_path):
    path = tmp_path / request.param
    return write_table(path, [HEADER, *ROWS]) if path.suffix == ".csv" else write_pipe_file(path)


def test_both_forms_of_pdtb2_give_the_same_discourses(pdtb2):
    content = read_corpus(pdtb2.parent)
    assert (content.format, summary(content)) == ("pdtb2", EXPECTED)
    assert content.skipped_counts == {"no event relation": 1, "sense has no direction": 1}
    assert summary(read_corpus(pdtb2, ReadOptions(sections=["2-21"]))) == EXPECTED[:2]
    assert summary(read_corpus(pdtb2, ReadOptions(relation_types=["explicit"]))) == EXPECTED[2:]


def test_a_row_with_a_bar_in_its_text_is_skipped(tmp_path):
    path = write_pipe_file(tmp_path / "wsj_0203.pipe")
    path.write_text(path.read_text().replace("The port", "The | port", 1))
    content = read_corpus(path)
    assert (summary(content), content.skipped[0].reason) == (EXPECTED[2:], "malformed row")


def test_conll_relations(tmp_path):
    def relation(number, type, senses, connective):
        texts = {"Arg1": "The port shut", "Arg2": "Ice came", "Connective": connective}
        parts = {k: {"CharacterSpanList": [], "RawText": v} for k, v in texts.items()}
        return parts | {"DocID": "wsj_2301", "ID": number, "Sense": senses, "Type": type}

    records = [
        relation(1, "Explicit", ["Contingency.Condition", "Temporal.Synchrony"], "when"),
        relation(2, "Implicit", ["Expansion.Restatement"], "in short"),
        relation(3, "EntRel", ["EntRel"], ""),
        relation(4, "Implicit", ["Comparison.Contrast"], "but") | {"Arg2": None},
    ]
    (tmp_path / "relations.json").write_text("\n".join([*map(json.dumps, records), '{"Arg1": {']))
    (tmp_path / "parses.json").write_text('{"wsj_2301": {"sentences": []}}')
    content = read_corpus(tmp_path)
    assert summary(content) == [
        ("wsj_2301", "Ice came", "Contingency.Condition.Arg2-as-cond", "when"),
        ("wsj_2301", "Ice came", "Temporal.Synchronous", "when"),
    ]
    counts = {"malformed row": 2, "no event relation": 1, "sense has no direction": 1}
    assert (content.format, content.skipped_counts) == ("conll", counts)


@pytest.mark.parametrize(
    ("name", "ending"),
    [
        ("Specification", "Arg2-as-detail"),
        ("restatement.generalization", "Arg1-as-detail"),
        ("Expansion.List", "Conjunction"),
        ("Juxtaposition", "Contrast"),
        ("Comparison.Contrast.Opposition", "Contrast"),
        ("contra-expectation", "Arg2-as-denier"),
        ("Comparison.Concession.Expectation", "Arg1-as-denier"),
        ("Chosen alternative", "Arg2-as-subst"),
        ("Contingency.Condition.Unreal past", "Arg2-as-cond"),
        ("Contingency.Pragmatic cause.Justification", "Reason+Belief"),
        ("Expansion.Restatement.Equivalence", "Equivalence"),
    ],
)
def test_pdtb2s_names_work_anywhere(name, ending):
    assert parse_sense(name).endswith(f".{ending}")


@pytest.mark.parametrize("name", ["Restatement", "Comparison.Concession", "Pragmatic concession"])
def test_names_with_no_direction_are_not_guessed(name):
    with pytest.raises(SkipRow, match="stops early"):
        parse_sense(name)


def test_numbers_as_a_spreadsheet_saves_them(tmp_path):
    rows = [HEADER, ["Implicit", "2.0", "3.0", *ROWS[0][3:]], ["Explicit", "n/a", *ROWS[1][2:]]]
    content = read_corpus(write_table(tmp_path / "pdtb2.csv", rows))
    assert (summary(content), content.skipped_counts) == (EXPECTED[:2], {"malformed row": 1})
