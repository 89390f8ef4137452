"""Three scripts answer a ceiling study in the browser. Their answers are no people's."""

import csv
import zlib

import pytest
from playwright.sync_api import expect

from tests.support.banks import DEMO, rows_of

pytestmark = pytest.mark.slow

SCRIPTS = ("annotator1", "annotator2", "researcher")
SAMPLE = ("--sample", 3, "--seed", 5)


def answer_all(page, name, questions):
    """Answer by the prompt on the screen, wrongly about one time in four."""
    if name == "researcher":  # an annotator is there already
        page.get_by_role("link", name="Label", exact=True).click()
    page.get_by_role("button", name="Start labelling").click()
    given = {}
    for _ in questions:
        page.wait_for_selector("#item[data-ready]")
        question = questions[page.locator("#prompt").text_content()]
        errs = zlib.crc32(f"{name}{question['prompt']}{name}".encode()) % 101 < 25
        given[question["id"]] = question["expected"] != errs
        page.keyboard.press("y" if given[question["id"]] else "n")
    expect(page.get_by_text("Nothing more to label")).to_be_visible()
    return given


def test_the_majoritys_row_equals_disq_score(disq, sign_in, tmp_path):
    disq.run("import", DEMO, "--name", "demo")
    questions = {
        row["prompt"]: row for row in rows_of(disq.run("questions", "demo", *SAMPLE).stdout)
    }
    disq.serve("--queues", "none")
    admin = sign_in("admin")
    admin.goto("/banks/1/")
    admin.get_by_role("link", name="Ask people").click()
    admin.get_by_label("Name").fill("Scripted")
    admin.get_by_label("Discourses").fill("3")
    admin.get_by_text("More options").click()
    admin.get_by_label("Seed").fill("5")
    for name in SCRIPTS:
        admin.get_by_label(name, exact=True).check()
    admin.get_by_role("button", name="Make the study").dblclick()
    expect(admin.get_by_text("Scores appear here")).to_be_visible()

    given = [answer_all(sign_in(name), name, questions) for name in SCRIPTS]
    with (path := tmp_path / "majority.csv").open("w", newline="") as file:
        rows = ((key, sum(own[key] for own in given) > 1) for key in given[0])
        csv.writer(file).writerows([("id", "answer"), *rows])
    overall = disq.json("score", path, "--bank", "demo", *SAMPLE, "--model", "same")["overall"]
    assert 0 < overall["disq"] < 1
    expected = "{:.3f} [{:.3f}, {:.3f}]".format(overall["disq"], *overall["ci"])

    admin.reload()
    expect(admin.locator("#people").get_by_role("row", name="Their majority")).to_contain_text(
        expected
    )
    admin.goto("/leaderboards/")
    admin.get_by_role("link", name="demo@1").click()
    expect(admin.locator("#ranking").get_by_role("row", name="People")).to_contain_text(expected)
    admin.locator("summary", has_text="Models and people").click()
    same = admin.locator("#ceiling").get_by_role("row", name="same (outside answers)")
    expect(same).to_contain_text("0.000 [0.000, 0.000]")
    majority = disq.json("ceiling", "Scripted")["majority"]
    assert (majority["disq"], majority["ci"]) == (overall["disq"], overall["ci"])
