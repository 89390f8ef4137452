import csv
import io
import json

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

pytestmark = pytest.mark.slow

BANK = """arg1,arg2,sense,event1,event2
The bus was late,Snow blocked the road,Contingency.Cause.Reason,The bus was late,Snow fell
It rained,We stayed in,Contingency.Cause.Result,It rained,We stayed in
"""


def send(page, address, path, rows, label="File"):
    path.write_text("\n".join(",".join(map(str, row)) for row in rows))
    page.goto(address)
    page.get_by_label(label, exact=True).set_input_files(path)


def choose(page, reading):
    page.get_by_role("button", name="Preview").click()
    assert not Axe().run(page).violations_count
    page.get_by_role("radio", name=reading).check()
    page.get_by_role("button", name="Use this reading").click()
    expect(page.get_by_role("group", name="The first rows", exact=True)).to_be_visible()
    assert not Axe().run(page).violations_count


def test_labels_and_answers_are_asked_about_and_previewed(disq, sign_in, tmp_path):
    disq.shell(
        "from tests.support.studies import *\nmake_study(size=4, counterfactuals=0, overlap=3)"
    )
    disq.serve()
    page = sign_in("admin")

    sheet = csv.reader(io.StringIO(disq.run("labels", "sheet", "check").stdout))
    items = [row[0] for row in sheet][1:]
    rows = [[item, "Yes", ("No", "Yes")[n % 2], "Yes"] for n, item in enumerate(items)]
    send(page, "/studies/1/import/", tmp_path / "wide.csv", [["id", "Kim", "Lee", "final"], *rows])
    choose(page, "Leave out final")
    expect(page.get_by_text("Raters: Kim, Lee.")).to_be_visible()
    page.reload()
    page.get_by_role("button", name="Import the labels").dblclick()
    expect(page.get_by_text("New labels imported: 8.")).to_be_visible()

    (tmp_path / "bank.csv").write_text(BANK)
    disq.run("import", tmp_path / "bank.csv", "--name", "tram")
    asked = map(json.loads, disq.run("questions", "tram").stdout.splitlines())
    rows = [["id", "answer", "prediction"], *([q["id"], q["expected"], True] for q in asked)]
    send(page, "/runs/score/", tmp_path / "answers.csv", rows, "Answers")
    page.get_by_label("Model", exact=True).fill("mine")
    page.get_by_label("Bank").select_option(label="tram@1")
    choose(page, "The column prediction")
    page.get_by_role("button", name="Score and store").click()
    expect(page.get_by_text("These answers were made elsewhere")).to_be_visible()
