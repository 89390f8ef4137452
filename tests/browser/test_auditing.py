"""From a leaderboard to an audited bank and its new leaderboard. Scripts read and label."""

import json

import pytest
from playwright.sync_api import expect

from tests.support.banks import DEMO

pytestmark = pytest.mark.slow

READERS = """
from annotation.models import Bank
from tests.support.auditing import add_reader, planted
bank = Bank.objects.get()
for name, skill in {"careful": 0.95, "hasty": 0.85, "naysayer": 0}.items():
    add_reader(bank, name, skill, planted(bank))
"""
TRUTHS = """
import json
from annotation.models import Bank, Item
from tests.support.auditing import planted, truth_about
faults = planted(Bank.objects.get())
rows = [
    [i.pair.event1.text, i.pair.event2.text, i.study.statement(i.form), truth_about(i, faults)]
    for i in Item.objects.order_by("position")
]
open({!r}, "w").write(json.dumps(rows))
"""


def label_all(page, truths):
    page.get_by_role("button", name="Start labelling").click()
    for _ in truths:
        page.wait_for_selector("#item[data-ready]")
        shown = page.locator("#item").text_content()
        [answer] = [row[3] for row in truths if all(text in shown for text in row[:3])]
        page.keyboard.press(answer[0])
    expect(page.get_by_text("Nothing more to label")).to_be_visible()


def test_from_a_leaderboard_to_the_audited_banks(disq, sign_in, tmp_path):
    disq.run("import", DEMO, "--name", "demo")
    disq.shell(READERS)
    disq.serve("--queues", "none")
    admin = sign_in("admin")
    admin.goto("/leaderboards/")
    admin.get_by_role("link", name="demo@1").first.click()
    admin.get_by_role("link", name="Audit this bank").click()
    expect(admin.get_by_text("and so ignored: naysayer")).to_be_visible()
    admin.wait_for_selector("body[data-ready]")
    admin.keyboard.press("1")
    expect(admin.get_by_role("heading", name="Review", exact=True)).to_be_visible()
    admin.go_back()
    admin.get_by_role("link", name="Have people check them").click()
    admin.get_by_label("Labels, before tie-breaks").fill("80")
    for name in ("annotator1", "annotator2"):
        admin.get_by_label(name, exact=True).check()
    admin.get_by_role("button", name="Make the study").dblclick()
    expect(admin.get_by_text("People have decided 0 of 40 questions")).to_be_visible()

    disq.shell(TRUTHS.format(str(tmp_path / "truths.json")))
    for name in ("annotator1", "annotator2"):
        label_all(sign_in(name), json.loads((tmp_path / "truths.json").read_text()))
    admin.reload()
    expect(admin.get_by_text("Further labels have stopped paying")).to_be_visible()
    admin.get_by_role("button", name="Freeze the next version").dblclick()

    expect(admin.get_by_text("demo@2, with 3 runs carried over")).to_be_visible()
    expect(admin.get_by_text("suspects that were chosen by careful, hasty.")).to_be_visible()
    old, new = (disq.json("leaderboard", f"demo@{n}")[0]["rows"][0] for n in (1, 2))
    assert new["disq"] > old["disq"]
    admin.locator("summary", has_text="Scores before and after the audit").click()
    row = admin.locator("#audit").get_by_role("row", name="careful")
    for scored in (old, new):
        expect(row).to_contain_text(f"{scored['disq']:.3f}")
