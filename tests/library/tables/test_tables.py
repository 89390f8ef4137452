import csv
import json
import zipfile

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from disq.errors import DisqError, DisqWarning
from disq.tables import csv_lines, jsonl_lines, limits, parse_yes_no, read_rows


def read(tmp_path, content, name="table.csv", columns=("id", "answer")):
    path = tmp_path / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return [(row.place, *(row[column] for column in columns)) for row in read_rows(path, columns)]


def test_places_count_titles_empty_lines_and_lines_inside_cells(tmp_path):
    text = 'Answers, by us\n\n ID ;Answer\n"a\r\nb"; yes \n;\nc\n'
    with pytest.warns(DisqWarning, match="line 3 is taken as the header.*Answers, by us"):
        assert read(tmp_path, text) == [("line 4", "a\nb", "yes"), ("line 7", "c", "")]


def test_json_values_are_text(tmp_path):
    text = '{"id": 7, "answer": true}\n\n{"ID": "007", "answer": null}\n{"id": "x"}\n'
    expected = [("line 1", "7", "true"), ("line 3", "007", ""), ("line 4", "x", "")]
    assert read(tmp_path, text, "a.txt") == expected


def test_one_json_line_is_one_row(tmp_path):
    assert read(tmp_path, '{"id": 1, "answer": false, "more": {"a": 1}}') == [
        ("line 1", "1", "false")
    ]


def test_bare_quotes_in_a_tsv_neither_merge_rows_nor_vanish(tmp_path):
    text = 'id\tanswer\n1\t"Go on\n2\tand stop"\n3\t"Yes"\n'
    assert [row[2] for row in read(tmp_path, text)] == ['"Go on', 'and stop"', '"Yes"']


def test_joined_files_may_repeat_their_header(tmp_path):
    assert len(read(tmp_path, "\ufeffid,answer\n1,y\n" * 2)) == 2


def test_a_workbook_is_read_from_every_sheet_with_the_columns(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me"])
    for title, rows in (("A", [["id", "answer"], [1.0, True]]), ("B", [["Answer", "ID"], [0, 2]])):
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(tmp_path / "book")
    with pytest.warns(DisqWarning, match="the sheet 'Sheet' has no column id or answer"):
        found = read(tmp_path, (tmp_path / "book").read_bytes())
    assert found == [("sheet A, row 2", "1", "true"), ("sheet B, row 2", "2", "0")]


def test_a_sheet_that_lacks_only_one_of_its_columns_is_not_passed_over(tmp_path):
    book = openpyxl.Workbook()
    for title, first in (("A", "id"), ("B", "number")):
        sheet = book.create_sheet(title)
        sheet.append([first, "answer", "text", "note"])
        sheet.append([1, "yes", "It rained", ""])
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(DisqError, match=r"The sheet 'B' of .* has no column id"):
        list(read_rows(tmp_path / "a.xlsx", ["id", "answer"], ["text", "note"]))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("id,reply\n1,y\n", "no column answer. Its columns are: id, reply"),
        ("id,answer,Answer\n1,y,n\n", "two columns named answer"),
        ("id,answer\n1,yes,really\n", "line 2: it has 3 cells"),
        ('id,answer\n1,y\n2,"n\n3,y\n', "line 3: a quotation mark is not closed"),
        ('{"id": 1, "answer": 1}\n{"id": 2,\n', "line 2: this is not valid JSON"),
        ('[{"id": 1, "answer": 1}', "not valid JSON"),
        ('[{"id": 1, "answer": 1}, 2]', "record 2: this is not an object"),
        ("id,answer\né,y\né".encode()[:-1], "line 3: this is not utf-8"),
        ('[{"id": 1, "answer": 1}]\n[]', "line 2: .*a second value follows"),
        (b"\xd0\xcf\x11\xe0 and so on", "Save it as XLSX"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "not a text file"),
        (b"PK\x03\x04 cut short", "damaged"),
        pytest.param("id,answer\n1," + "y" * 100_001, "limit of 100,000", id="long cell"),
        pytest.param("id,answer\n1," + "y" * 200_000, "limit of 100,000", id="longer cell"),
        pytest.param("id,answer\n" + "y," * 2_000_001, "limit of 4,000,000", id="long line"),
        pytest.param("id,answer\n" + f'"{"y" * 999}\n",' * 4001, "over the limit", id="long row"),
        pytest.param("id,answer" + ",c" * 1000 + "\n", "limit of 1,000 columns", id="wide"),
        pytest.param('{"id": 1, "answer": ' + "[" * 40 + "]" * 40 + "}", "nested", id="deep"),
        pytest.param('{"id": 1, "answer": ' + "[" * 100_000, "nested", id="deeper"),
        pytest.param('[{"id": 1, "answer": ' + "9" * 5000 + "}]", "digits", id="long number"),
    ],
)
def test_a_bad_file_is_named_with_the_place_and_cause(tmp_path, content, message):
    with pytest.raises(DisqError, match=rf"table\.csv.*{message}"):
        read(tmp_path, content)


@pytest.mark.parametrize(
    ("limit", "content", "message"),
    [
        ("MAX_ROWS", "id,answer\n" + "1,y\n" * 51, "50 rows"),
        ("MAX_ROWS", '{"id": 1, "answer": 1}\n' * 51, "50 rows"),
        ("MAX_FILE_BYTES", "id,answer\n" + "1,y\n" * 51, "Split the file"),
        ("MAX_RECORD_CHARACTERS", json.dumps([{"id": 1, "answer": "y" * 500}]), "a record is over"),
        ("MAX_JSON_VALUES", json.dumps([{"id": 1, "answer": 1}] * 20), "50 values"),
    ],
    ids=["csv rows", "json rows", "bytes", "record", "values"],
)
def test_a_limit_is_met_before_the_first_row(tmp_path, monkeypatch, limit, content, message):
    monkeypatch.setattr(limits, limit, 50)
    (tmp_path / "table").write_text(content)
    with pytest.raises(DisqError, match=message):
        next(read_rows(tmp_path / "table", ["id"]))


def test_a_json_document_may_be_longer_than_one_record(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_RECORD_CHARACTERS", 60)
    records = [{"id": str(n), "answer": "y" * (n % 7)} for n in range(300)]
    found = read(tmp_path, json.dumps({"data": records}, indent=1))
    assert [row[1:] for row in found] == [tuple(record.values()) for record in records]


def test_json_lines_are_not_limited_as_one_document(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_JSON_VALUES", 10)
    assert len(read(tmp_path, '{"id": 1, "answer": 1}\r\n' * 20)) == 20


def test_json_records_with_a_repeated_key_are_all_read(tmp_path):
    text = '{"a": {"id": 1, "answer": NaN}, "a": {"id": 2, "answer": "y"}}'
    assert read(tmp_path, text) == [('record "a"', "1", ""), ('record "a"', "2", "y")]


def test_indented_json_objects_may_follow_each_other(tmp_path):
    text = "\n".join(json.dumps({"id": n, "answer": "y"}, indent=1) for n in (1, 2))
    assert read(tmp_path, text) == [("record 1", "1", "y"), ("record 2", "2", "y")]


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_one_accent_at_the_end_of_a_long_file_decides_its_encoding(tmp_path, encoding):
    text = "id,answer\n" + f"1,{'yes ' * 250}\n" * 2000 + "2,café"
    assert read(tmp_path, text.encode(encoding))[-1][2] == "café"


def test_a_semicolon_cannot_start_a_formula_in_a_spreadsheet_that_splits_there():
    assert list(csv_lines(["a"], [{"a": "x;=1+1"}]))[1] == '"x;=1+1"\r\n'


def test_a_workbook_that_unpacks_too_far_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_UNPACKED_BYTES", 1000)
    with zipfile.ZipFile(tmp_path / "a.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", " " * 2000)
    with pytest.raises(DisqError, match="unpacks to more"):
        next(read_rows(tmp_path / "a.xlsx", ["id"]))


@pytest.mark.parametrize(
    ("limit", "value", "rows"),
    [("MAX_ROWS", 5, [[n] for n in range(6)]), ("MAX_RECORD_CHARACTERS", 2000, [[*range(500)]])],
)
def test_a_workbook_meets_its_limits_before_the_first_row(
    tmp_path, monkeypatch, limit, value, rows
):
    book = openpyxl.Workbook()
    for row in [["id"], *rows]:
        book.active.append(row)
    book.save(tmp_path / "a.xlsx")
    monkeypatch.setattr(limits, limit, value)
    with pytest.raises(DisqError, match="over the limit"):
        next(read_rows(tmp_path / "a.xlsx", ["id"]))


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(DisqError, match=r"gone\.csv cannot be read"):
        next(read_rows(tmp_path / "gone.csv", ["id"]))


def test_yes_and_no():
    assert all(map(parse_yes_no, ["TRUE", "WAHR", "VRAI", "ИСТИНА", "DOĞRU", "Yes", " y", "1"]))
    assert not any(map(parse_yes_no, ["False", "FALSCH", "FAŁSZ", "YANLIŞ", "NO", "n", "0"]))
    with pytest.raises(DisqError, match="'maybe' is neither"):
        parse_yes_no("maybe")


def test_a_csv_holds_no_formula_and_leaves_numbers_alone():
    values = ["=1+1", " @SUM(A1)", "-1+2", "+x", "\t=1", -0.5, "-3", True, None, float("nan")]
    header, *lines = csv_lines(["a", "b"], [{"a": value} for value in values])
    assert header == "\ufeffa,b\r\n"
    expected = ["'=1+1", "' @SUM(A1)", "'-1+2", "'+x", "'\t=1", "-0.5", "-3", "true", "", ""]
    assert [cells[0] for cells in csv.reader(lines)] == expected


def test_json_lines_are_strict_and_one_line_each():
    [line] = jsonl_lines([{"text": "é\u2028", "p": [float("nan")]}])
    assert line == '{"text": "é\\u2028", "p": [null]}\n'


AWKWARD = st.text("'\"=+-@1,;|\t\r\n é") | st.text(st.characters(codec="utf-8", min_codepoint=1))


@given(st.lists(AWKWARD, min_size=1, max_size=5), st.sampled_from(["csv", "jsonl"]))
def test_what_is_written_is_read_back_unchanged(tmp_path_factory, texts, format):
    rows = [{"id": number, "text": text} for number, text in enumerate(texts)]
    lines = csv_lines(["id", "text"], rows) if format == "csv" else jsonl_lines(rows)
    path = tmp_path_factory.getbasetemp() / "written"
    path.write_bytes("".join(lines).encode())
    assert [row.exact("text") for row in read_rows(path, ["id", "text"])] == texts


@given(st.binary() | st.text('{}[]":,\n\tidanswer1 ').map(str.encode))
@pytest.mark.parametrize("suffix", ["csv", "json"])
def test_any_bytes_give_rows_or_a_message(tmp_path_factory, suffix, content):
    path = tmp_path_factory.getbasetemp() / f"anything.{suffix}"
    path.write_bytes(content)
    try:
        assert all(isinstance(row["id"], str) for row in read_rows(path, [], ["id"]))
    except DisqError as error:
        assert "anything" in str(error)


SAVED = {
    "cp1250": "Padał deszcz przez całą noc, więc mecz się skończył wcześniej.",
    "cp1251": "Всю ночь шёл дождь, и матч закончился раньше.",
    "cp1252": "She said “no” – and didn’t wait.",
    "cp1253": "Έβρεχε όλη τη νύχτα και ο αγώνας τελείωσε νωρίτερα.",
    "cp1254": "Bütün gece yağmur yağdı ve maç erken bitti, çünkü saha ıslaktı.",
    "cp1255": "ירד גשם כל הלילה והמשחק הסתיים מוקדם.",
    "cp1256": "هطل المطر طوال الليل وانتهت المباراة مبكرا.",
    "cp1257": "Visą naktį lijo, todėl rungtynės baigėsi anksčiau.",
    "cp874": "ฝนตกทั้งคืน การแข่งขันจึงจบเร็วกว่ากำหนด",
    "cp932": "一晩中雨が降ったので、試合は早く終わった。",
    "cp949": "밤새 비가 와서 경기가 일찍 끝났다.",
    "gbk": "下了一夜的雨，比赛提前结束了。",
    "cp950": "下了一夜的雨，比賽提前結束了。",
    "mac-roman": "Le café est fermé à cause de la grève.",
}


@pytest.mark.parametrize(("encoding", "text"), SAVED.items())
def test_one_row_is_read_in_the_encodings_that_spreadsheets_save(tmp_path, encoding, text):
    for saved in (encoding, "utf-8", "utf-8-sig", "utf-16"):
        assert read(tmp_path, f'id,answer\r\n1,"{text}"\r\n'.encode(saved))[0][2] == text
