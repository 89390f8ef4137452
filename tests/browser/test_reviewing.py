"""Mending a labelled corpus by keyboard, and freezing it."""

import json

import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.slow

SET_UP = """
from annotation.banks.services import freeze_bank
from annotation.platform.jobs.working import work_until_idle
from annotation.models import User
from tests.support.lab import *
from tests.support.mock_endpoint import mock_endpoint
corpus = add_corpus()
people = list(User.objects.filter(role="annotator"))
study = add_study(corpus, people, sampling="all")
from annotation.studies.labelling.saving import Entry, exchange
for member in study.members.all():
    while hand := exchange(member, []).in_hand:
        exchange(member, [Entry(uuid4(), one.token, one.item.verdict) for one in hand])
with mock_endpoint() as server:
    server.tokens = tokens_for
    launch_run(freeze_bank(None, corpus, policy="corrected"), server.url)
    work_until_idle()
"""
OLD = ["/banks/1/export/", "/banks/2/export/", "/runs/1/export/", "/runs/1/report/"]


def save(page, said):
    """Waits for the dialog to say what will happen, and confirms it."""
    expect(page.locator("#effect")).to_contain_text(said)
    press_for_page(page, "Enter")


def press_for_page(page, key):
    with page.expect_event("load"):
        page.keyboard.press(key)


def test_five_mended_events_cost_only_their_own_pairs_labels(disq, sign_in):
    disq.shell(SET_UP)
    disq.serve("--queues", "none")
    token = {"Authorization": "Bearer " + disq.run("user", "token", "admin", "t").stdout.strip()}
    page, colleague = sign_in("admin"), sign_in("researcher")

    def fetched(path):
        reply = page.request.get(f"/api/v1{path}", headers=token)
        assert reply.ok
        return reply.text()

    def pairs_in(bank):
        rows = map(json.loads, fetched(f"/banks/{bank}/export/").splitlines())
        return {(row["discourse"], row["pair"]): row for row in rows}

    def labels_as_shown():
        rows = map(json.loads, fetched("/studies/1/export/").splitlines())
        return [[row[key] for key in ("item", "rater", "label", "event1", "arg1")] for row in rows]

    old, labels = [fetched(path) for path in OLD], labels_as_shown()
    page.goto("/corpora/1/review/")
    colleague.goto("/corpora/1/review/0/")
    for number in range(5):
        expect(page.get_by_role("heading", name=f"Discourse {number}")).to_be_visible()
        page.keyboard.press("1")
        page.keyboard.press("e")
        expect(page.locator("#effect")).to_contain_text("loses 1 verdict and 2 labels")
        page.get_by_label("The event").fill(f"Mended event {number}")
        save(page, f"Mended event {number}")
        expect(page.locator(".events")).to_contain_text([f"Mended event {number}"])
        press_for_page(page, "j")

    box = page.locator(".passage").last.bounding_box()
    page.mouse.move(box["x"] + 1, box["y"] + 15)
    page.mouse.down()
    page.mouse.move(box["x"] + 150, box["y"] + 15, steps=3)
    page.mouse.up()
    selected = page.evaluate("getSelection().toString().trim()")
    page.keyboard.press("n")
    expect(page.get_by_label("The event")).to_have_value(selected)
    expect(page.get_by_role("radio", name="Arg2")).to_be_checked()
    save(page, "New pair")
    page.keyboard.press("w")
    save(page, "loses 1 verdict and 2 labels")
    for said in ("Comes back, with 1 verdict and 2 labels", "Is retired"):
        page.keyboard.press("u")
        save(page, said)

    colleague.keyboard.press("o")
    expect(colleague.locator("#effect")).to_contain_text("edited in the meantime, by admin")

    page.get_by_role("link", name="Freeze a bank").click()
    page.get_by_role("button", name="Freeze").click()
    expect(page.get_by_role("heading", name="demo@3")).to_be_visible()

    before, after = pairs_in(2), pairs_in(3)
    mended = [row for row in after.values() if row["event1"].startswith("Mended")]
    assert [(row["basis"], row["yes_labels"]) for row in mended] == [
        ("accepted in review", 0)
    ] * len(mended)
    gone = before.keys() - after.keys()
    assert sorted(number for number, _ in gone) == [row["discourse"] for row in mended] != []
    assert {number for number, _ in gone} <= set(range(5))
    for key in before.keys() - gone:
        for column in ("event1", "event2", "basis", "yes_labels", "no_labels", "studies"):
            assert after[key][column] == before[key][column]
        assert after[key]["yes_labels"] == 2
    assert [fetched(path) for path in OLD] == old
    assert labels_as_shown() == labels
    assert len(labels) == 3 * 68  # two people and the judge


def test_a_new_sense_empties_the_connective_in_the_dialog(disq, sign_in, tmp_path):
    rows = "arg1,arg2,sense,connective,context,event1,event2\n"
    rows += "It rained,we left,result,so,It rained and we left.,It rained,we left\n"
    (tmp_path / "c.csv").write_text(rows)
    disq.run("import", tmp_path / "c.csv", "--name", "c")
    disq.serve("--queues", "none")
    page = sign_in("researcher")
    page.goto("/corpora/1/review/")
    page.keyboard.press("s")
    expect(page.get_by_label("Connective")).to_have_value("so")
    page.get_by_label("The sense from now on").select_option("Comparison.Contrast")
    expect(page.get_by_label("Connective")).to_have_value("")
    page.get_by_label("Connective").fill("but")
    save(page, "New pair")
    expect(page.locator(".claim")).to_contain_text("Comparison.Contrast · but")
