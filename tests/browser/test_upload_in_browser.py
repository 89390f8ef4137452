import pytest
from django.urls import reverse
from playwright.sync_api import expect

from tests.support.corpus_files import ROWS, write_table

pytestmark = pytest.mark.slow


def test_upload_correct_the_mapping_and_confirm(disq, sign_in, tmp_path):
    rows = [
        ["Second round"],
        ["ID", "First clause", "Second clause", "Sense", "Connective"],
        *ROWS,
        ["d4", "It snowed", "school closed", "Resutl", "so"],
    ]
    path = write_table(tmp_path / "round two.csv", rows, encoding="cp1252", delimiter=";")
    disq.serve()
    page = sign_in("admin")
    page.get_by_role("navigation", name="Main").get_by_role("link", name="Corpora").click()
    page.get_by_role("link", name="Import a corpus").click()
    page.get_by_label("Files").set_input_files(path)
    page.get_by_role("button", name="Preview").click()

    expect(page.get_by_role("alert")).to_contain_text("no column for arg1 or arg2")
    expect(page.get_by_text("Encoding: cp1252")).to_be_visible()
    expect(page.get_by_role("button", name="Confirm and import")).to_have_count(0)
    page.get_by_label("Arg1").select_option("First clause")
    page.get_by_label("Arg2").select_option("Second clause")
    page.get_by_role("button", name="Use these columns").click()

    skipped = page.get_by_role("group", name="Skipped rows")
    expect(skipped).to_contain_text("line 7")
    expect(skipped).to_contain_text("The nearest is Contingency.Cause.Result")
    page.get_by_label("Licence").fill("CC0")
    page.get_by_role("button", name="Confirm and import").click()

    expect(page.get_by_role("heading", level=1)).to_have_text("round two")
    expect(page.get_by_text("CC0")).to_be_visible()
    expect(page.get_by_role("img", name="Discourses by sense")).to_be_visible()
    expect(page.get_by_role("article")).to_have_count(3)
    page.get_by_label("Search").fill("CAFÉ")
    page.get_by_role("button", name="Search").click()
    expect(page.get_by_role("article")).to_have_count(1)
    expect(page.get_by_role("article")).to_contain_text("its rent had doubled")


def test_the_preview_asks_which_columns_are_meant(disq, sign_in, tmp_path):
    long = ["It was May. The wind rose.", "The boats stayed in. A gull cried."]
    rows = [
        ["sense", "arg1", "arg2", "arg1_core", "arg2_core"],
        ["result", *long, "The wind rose.", "The boats stayed in."],
    ]
    disq.serve()
    page = sign_in("admin")
    page.goto(reverse("corpus-upload"))
    page.get_by_label("Files").set_input_files(write_table(tmp_path / "boats.csv", rows))
    page.get_by_role("button", name="Preview").click()

    expect(page.get_by_role("group", name="with: 'arg1' as arg1")).to_contain_text("It was May.")
    expect(page.get_by_role("button", name="Confirm and import")).to_have_count(0)
    page.get_by_role("radio", name="'arg1_core' as arg1").check()
    page.get_by_role("button", name="Use this reading").click()
    page.get_by_role("button", name="Confirm and import").click()

    expect(page.get_by_role("article")).to_contain_text("The wind rose.")
    expect(page.get_by_role("article")).not_to_contain_text("It was May.")
