"""Editing in a spreadsheet: export, change cells, import, confirm."""

import pytest

from annotation.models import Edit, Pair
from annotation.review.services import edit, undo
from annotation.review.working_copies import Change
from tests.support.review import ARG1, ARG2, Sheet, event_id, pairs_of, small_corpus, state_of


@pytest.fixture
def sheet(researcher, as_user):
    return Sheet(as_user(researcher), small_corpus())


SAVED_AS = {
    "csv": lambda sheet: sheet.as_csv(),
    "semicolons": lambda sheet: sheet.as_csv("utf-8-sig", delimiter=";"),
    "unicode text": lambda sheet: sheet.as_csv("utf-16", delimiter="\t"),
    "xlsx": lambda sheet: sheet.as_xlsx(),
}


@pytest.mark.parametrize("kind", SAVED_AS)
def test_only_changed_cells_are_edits_and_a_second_import_changes_nothing(sheet, kind):
    assert "Nothing to change" in sheet.look(SAVED_AS[kind](sheet)).text
    sheet.rows[0]["event1"] = sheet.rows[1]["event1"] = "It poured "
    sheet.rows[2]["exclude"], sheet.rows[3]["exclude"] = "Garbled", "no"
    sheet.rows[5] |= {"sense": "cause.reason", "arg2": "Wages rose fast"}
    sheet.rows.append({"discourse": "1", "event1": "Al stayed", "event2": "=Bo", "accepted": "Y"})
    sheet.rows[-1] = dict.fromkeys(sheet.rows[0], "") | sheet.rows[-1] | {"event2": "'=Bo came"}
    before = state_of(sheet.corpus)
    page = sheet.look(SAVED_AS[kind](sheet), keep_accepted="on")
    assert list(page.context["totals"].values()) == [4, 4, 4, 0]
    assert state_of(sheet.corpus) == before

    sheet.confirm(page)
    sheet.confirm(page)
    assert pairs_of(sheet.corpus) == {
        3: ("the wind rose", "we read"),
        4: ("It poured", "we stayed in"),
        5: ("It poured", "we read"),
    }
    assert pairs_of(sheet.corpus, number=1)[1] == ("Al stayed", "=Bo came")
    accepted = Pair.objects.filter(accepted=True).values_list("discourse__number", "number")
    assert set(accepted) == {(0, 4), (1, 1)}
    last = sheet.corpus.discourses.live().get(number=2)
    assert (last.sense, last.arg2) == ("Contingency.Cause.Reason", "Wages rose fast")
    assert Edit.objects.count() == 3

    again = sheet.look().context["reading"]
    assert (again.plans, again.imported_before, again.stale) == ([], [0, 1, 2], {})
    assert Sheet(sheet.client, sheet.corpus).look().context["reading"].plans == []

    sheet.client.post(sheet.url("review-undo-sheet", Edit.objects.first().pk))
    assert state_of(sheet.corpus) == before
    assert len(sheet.look().context["reading"].plans) == 3


def test_all_edits_shows_what_is_undone_now(sheet):
    sheet.rows[0]["event1"], sheet.rows[5]["event2"] = "It poured", "Wages rose fast"
    sheet.confirm(sheet.look())

    def shown():
        page = sheet.client.get(sheet.url("review-edits"))
        return page.context["undone"], page.text.count("Undo all")

    first, last = Edit.objects.order_by("pk")
    [undone] = undo(None, [last])
    assert shown() == ({last.pk}, 1)
    [redone] = undo(None, [undone])
    assert shown() == ({undone.pk}, 1)
    undo(None, [first])
    undo(None, [redone])
    assert shown() == ({first.pk, last.pk, redone.pk}, 0)


def test_a_stale_sheet_never_takes_back_a_colleagues_edit(sheet, admin):
    sheet.rows[0]["event1"], sheet.rows[5]["event2"] = "It poured", "Wages rose"
    edit(admin, sheet.corpus, 0, Change("remove", event=event_id("we read")))
    edit(admin, sheet.corpus, 1, Change("swap"))
    page = sheet.look()
    assert list(page.context["reading"].stale) == [0]
    assert "by admin (Removed “we read”)" in page.text
    sheet.confirm(page)
    assert set(pairs_of(sheet.corpus)) == {0, 2}
    assert pairs_of(sheet.corpus, number=1) == {1: ("=Bo came", "Zoë left Łódź")}
    assert pairs_of(sheet.corpus, number=2) == {1: ("Prices fell", "Wages rose")}


def test_an_edit_between_preview_and_confirmation_stops_the_whole_sheet(sheet, admin):
    sheet.rows[0]["event1"], sheet.rows[5]["event2"] = "It poured", "Wages rose"
    page = sheet.look()
    edit(admin, sheet.corpus, 2, Change("swap"))
    assert "Nothing was saved" in sheet.confirm(page).text
    assert Edit.objects.count() == 1


def test_swapped_cells_swap_the_arguments_and_a_cleared_reason_includes_again(sheet):
    edit(None, sheet.corpus, 2, Change("exclude", reason="A headline"))
    sheet = Sheet(sheet.client, sheet.corpus)
    assert (sheet.rows[5]["exclude_discourse"], sheet.rows[5]["exclude"]) == ("A headline", "")
    sheet.rows[0] |= {"arg1": ARG2, "arg2": ARG1, "event1": "we stayed in", "event2": "it rained"}
    sheet.rows[5]["exclude_discourse"] = ""
    sheet.confirm()
    assert pairs_of(sheet.corpus)[7] == ("we read", "the wind rose")
    assert pairs_of(sheet.corpus, number=2) == {0: ("Prices fell", "rose")}


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ({"event1": ""}, "line 3: a pair needs both events"),
        ({"pair": "0"}, "line 3: pair 0 of Discourse 0 is also on line 2"),
        ({"pair": "9"}, "line 3: Discourse 0 has no pair 9"),
        ({"discourse": "7"}, "line 3: small has no discourse 7"),
        ({"discourse": "2"}, "is no version of discourse 2"),
        ({"discourse": "one"}, "Write a whole number"),
        ({"sense": "Cause"}, "line 3: 'Cause' stops early"),
        ({"arg1": "It snowed"}, "line 2 gives this discourse another arg1"),
        ({"accepted": "perhaps"}, "neither yes nor no"),
        ({"event2": "we stayed in"}, "Discourse 0: There is a pair of"),
    ],
    ids=str,
)
def test_a_bad_row_is_named_and_refuses_the_file(sheet, cells, message):
    sheet.rows[0]["arg1"] = "It rained"
    sheet.rows[1] |= cells
    [error] = sheet.look().context["form"].non_field_errors()
    assert message in error


def test_letters_that_an_old_encoding_lost_are_not_taken_for_an_edit(sheet):
    [error] = sheet.look(sheet.as_csv("cp1252")).context["form"].non_field_errors()
    assert "has lost letters" in error


def test_autocorrected_punctuation_is_no_edit(sheet):
    edit(None, sheet.corpus, 2, Change("add", side=2, text="""it's "up" -- a lot..."""))
    sheet = Sheet(sheet.client, sheet.corpus)
    sheet.rows[-1]["event2"] = "it’s\xa0“up” — a lot…"
    assert "Nothing to change" in sheet.look().text


def test_a_sheet_that_changes_too_much_is_refused(sheet, monkeypatch):
    monkeypatch.setattr("annotation.review.sheet_import.MAX_CHANGED", 3)
    sheet.rows[0]["event1"] = "It poured"
    [error] = sheet.look().context["form"].non_field_errors()
    assert "with 4 pairs in all, and the limit is 3" in error


def test_another_corpuss_sheet_is_refused(sheet):
    sheet.corpus = small_corpus("other")
    [error] = sheet.look().context["form"].non_field_errors()
    assert "The sheet is of another corpus" in error


@pytest.mark.parametrize(
    ("text", "saved", "read"),
    [
        ("Zoë left Łódź", "cp1250", "cp1252"),
        ("Cézanne left", "mac-roman", "cp1252"),
        ("Niño left", "cp1252", "cp1250"),
        ("Иван ушёл", "cp1251", "cp1252"),
        ("Cézanne left", "utf-8", "cp1252"),  # opened in the wrong encoding, and saved as UTF-8
    ],
)
def test_garbled_accents_are_no_edit(sheet, text, saved, read):
    edit(None, sheet.corpus, 2, Change("reword", event=event_id("rose"), text=text))
    sheet = Sheet(sheet.client, sheet.corpus)
    sheet.rows = sheet.rows[5:]
    content = sheet.as_csv(saved)
    assert "has lost letters" in sheet.look(content.decode(read).encode() if read else content).text


@pytest.mark.parametrize(
    ("text", "cell", "edits"), [("1.50", "1.5", 0), ("Cézanne", "Cèzanne", 1), ("下雨", "下雪", 1)]
)
def test_a_changed_letter_is_an_edit_and_a_numbers_format_is_not(sheet, text, cell, edits):
    edit(None, sheet.corpus, 2, Change("reword", event=event_id("rose"), text=text))
    sheet = Sheet(sheet.client, sheet.corpus)
    sheet.rows[5]["event2"] = cell
    assert len(sheet.look().context["reading"].plans) == edits


@pytest.mark.parametrize(("yes", "no"), [("TRUE", "FALSE"), ("WAHR", "FALSCH"), ("true", "false")])
def test_a_spreadsheets_own_true_and_false_are_understood(sheet, yes, no):
    sheet.rows[0] |= {"event1": "It poured", "accepted": yes}
    sheet.rows[5] |= {"accepted": no, "exclude": no, "exclude_discourse": no}
    [plan] = sheet.look(sheet.as_csv(delimiter=";")).context["reading"].plans
    assert (plan.number, [change.action for change in plan.changes]) == (0, ["pair", "accept"])


# As LibreOffice 7.4 saves them, in an English or a German locale.
@pytest.mark.parametrize(
    ("text", "saved"),
    [
        *(("1,50", "1,5"), ("1.000", "1000"), ("1e3", "1,00E+03"), ("50%", "50,00 %")),
        *(("3/4", "03/04/26"), ("Jan 5", "01.01.05"), ("12:30", "12:30:00 PM"), ("wahr", "true")),
    ],
)
def test_a_cell_that_a_spreadsheet_reformats_is_no_edit(sheet, text, saved):
    edit(None, sheet.corpus, 2, Change("reword", event=event_id("rose"), text=text))
    sheet = Sheet(sheet.client, sheet.corpus)
    sheet.rows[5]["event2"] = saved
    assert sheet.look().context["reading"].plans == []
    sheet.rows[5]["event2"] = "Wages rose 5%"
    assert len(sheet.look().context["reading"].plans) == 1
