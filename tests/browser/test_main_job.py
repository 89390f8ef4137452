"""Import, verify, freeze, export and question a real model, all in the browser."""

import json
import re

import pytest
from playwright.sync_api import expect

from tests.support.banks import DEMO, rows_of
from tests.support.model_servers import SMOL, hub_model


def label_all(page, says_no):
    """By keyboard. The first answer is a slip, which the annotator undoes."""
    page.get_by_role("button", name="Start labelling").click()
    for step in ("slip", "undo", *range(6)):
        page.wait_for_selector("#item[data-ready]")
        no = step == "slip" or says_no(page.locator(".event span").first.inner_text())
        page.keyboard.press("u" if step == "undo" else "n" if no else "y")
    expect(page.get_by_text("Nothing more to label")).to_be_visible()


def test_the_main_job(disq, sign_in, tmp_path):
    model = hub_model(SMOL)
    path = tmp_path / "bank.json"
    six = dict(
        list(json.loads(disq.run("export", "bank", DEMO, "--format", "json").stdout).items())[:6]
    )
    for entry in six.values():
        for key in ("events", "pair_numbers", "true_forms", "provenance"):
            entry[key] = entry[key][:1]
    path.write_text(json.dumps(six))
    events = [entry["events"][0][0] for entry in six.values()]
    disq.serve()

    admin = sign_in("admin")
    admin.get_by_role("link", name="Import a corpus").click()
    admin.get_by_label("Files").set_input_files(path)
    admin.get_by_role("button", name="Preview").click()
    admin.get_by_role("button", name="Confirm and import").click()
    admin.get_by_role("link", name="Make a study").click()
    admin.get_by_label("Pairs", exact=True).fill("6")
    admin.get_by_text("More options").click()
    admin.get_by_label("Counterfactuals").fill("0")
    admin.get_by_label("annotator1").check()
    admin.get_by_label("annotator2").check()
    admin.locator("main button.primary").click()

    label_all(sign_in("annotator1"), lambda event: event in events[:2])
    label_all(sign_in("annotator2"), lambda event: event in events[:1])

    researcher = sign_in("researcher")
    researcher.get_by_role("link", name="Studies").click()
    researcher.get_by_role("link", name="bank study 1").click()
    people = researcher.locator("#agreement").get_by_role("row", name="A1 & A2")
    expect(people.get_by_role("cell").nth(2)).to_contain_text("0.833")
    expect(people.get_by_role("cell").nth(3)).to_contain_text("0.571")  # kappa is 4/7

    admin.goto("/")
    admin.get_by_role("link", name="Freeze a bank").click()
    admin.get_by_label("Only the pairs that people confirmed").check()
    admin.get_by_role("button", name="Freeze").click()
    researcher.get_by_role("link", name="Banks").click()
    researcher.get_by_role("link", name="bank@2").click()
    with researcher.expect_download() as download:
        researcher.get_by_role("link", name="JSON Lines").click()
    verified = rows_of(download.value.path().read_text())
    assert [(row["event1"], row["yes_labels"]) for row in verified] == [(e, 2) for e in events[2:]]

    admin.get_by_role("link", name="Launch a run").click()
    admin.get_by_label("Models", exact=True).fill(model)
    admin.get_by_role("button", name="Count the questions").click()
    count = len(disq.run("questions", "bank@2").stdout.splitlines())
    expect(admin.locator(".stats dd").nth(1)).to_have_text(str(count))
    admin.get_by_role("button", name="Launch").click()
    scores = admin.locator("#relations")
    expect(scores.get_by_role("row")).to_have_count(1 + 4, timeout=400_000)
    expect(scores).to_contain_text(re.compile(r"[01]\.\d{3}"))
    expect(scores.locator("img")).not_to_have_js_property("naturalWidth", 0)


@pytest.mark.slow
def test_offline_the_demo_can_be_labelled_and_its_run_says_why_it_failed(disq, sign_in, tmp_path):
    disq.variables = disq.variables | {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path / "hub")}
    disq.serve("--demo")
    page = sign_in("admin")
    expect(page.get_by_text("Model-written for the demo")).to_be_visible()
    page.get_by_role("link", name="Label", exact=True).click()
    page.wait_for_selector("#item[data-ready]")
    page.keyboard.press("y")
    expect(page.locator("#count")).to_contain_text("1 of 22")
    page.goto("/runs/1/")
    expect(page.locator(".notice.error")).to_contain_text("not been downloaded", timeout=120_000)
    expect(page.get_by_role("button", name="Resume")).to_be_visible()
