import re
from importlib.resources import files

import pytest
from playwright.sync_api import expect

from tests.support.installation import ROOT
from tests.support.tagger import real_tagger
from tests.support.tiny_models import write_tiny_model

pytestmark = pytest.mark.slow


def test_the_demo_corpus_goes_through_both_stages(disq, sign_in, tmp_path):
    real_tagger()
    imported = disq.json("import", files("disqsite.demo") / "corpus.jsonl", "--name", "demo")
    model = write_tiny_model(tmp_path / "tiny")
    disq.serve()
    page = sign_in("admin")
    page.goto("/corpora/1/build/")
    page.get_by_label("Judge", exact=True).fill(str(model))
    page.get_by_label("Also find events").check()
    page.get_by_role("button", name="Build the bank").click()
    page.wait_for_selector("[data-progress]")
    page.get_by_label("Judge", exact=True).fill("typed meanwhile")

    expect(page.get_by_role("heading", name="Ready for review")).to_be_visible(timeout=400_000)
    expect(page.get_by_label("Judge", exact=True)).to_have_value("typed meanwhile")
    pairs = int(re.search(r"(\d+) candidate pairs", page.locator("#counts").inner_text())[1])
    assert pairs > imported["pairs"]
    expect(page.get_by_text(f"Done: {pairs} of {pairs} pairs")).to_be_visible()

    page.get_by_role("link", name="Preview and freeze").click()
    page.get_by_label("Every candidate pair").check()
    expect(page.get_by_role("heading", name=f"demo@2: {pairs} pairs")).to_be_visible()
    page.get_by_role("button", name="Freeze").click()
    expect(page.get_by_text("Froze demo@2.")).to_be_visible()

    page.goto("/corpora/1/build/")
    page.get_by_role("link", name="Judges", exact=True).click()
    expect(page.locator("#agreement")).to_contain_text("tiny-direct")
    page.get_by_role("link", name="Read its verdicts").last.click()
    expect(page.get_by_text(re.compile(r"P\(Yes\) [01]\.\d\d")).first).to_be_visible()


def test_choosing_the_built_in_judge_at_freeze_leaves_out_unsure_discourses(
    disq, sign_in, tmp_path
):
    real_tagger()
    disq.run("import", ROOT / "examples/corpus.csv", "--name", "tutorial")
    disq.run("extract", "tutorial")
    accepted = disq.json("judge", "tutorial")["yes"]
    (tmp_path / "lab.csv").write_text("discourse,pair,verdict\n0,0,yes\n1,0,no\n")
    disq.run("import-verdicts", "tutorial", tmp_path / "lab.csv")
    disq.serve()
    page = sign_in("admin")
    page.goto("/corpora/1/freeze/")
    page.get_by_label("Judge", exact=True).select_option(label="built-in")
    expect(page.get_by_role("heading", name=f"tutorial@1: {accepted} pairs")).to_be_visible()
    expect(page.get_by_label("keep them all")).not_to_be_checked()


def test_whole_arguments_are_frozen_once_a_policy_is_chosen(disq, sign_in):
    disq.run("import", ROOT / "examples/corpus.csv", "--name", "whole")
    disq.run("extract", "whole", "--events", "whole")
    disq.serve()
    page = sign_in("admin")
    page.goto("/corpora/1/freeze/")
    expect(page.get_by_role("heading", name="Choose which pairs")).to_be_visible()
    page.get_by_label("Every candidate pair").check()
    page.get_by_role("button", name="Freeze").click()
    expect(page.get_by_text("Froze whole@1.")).to_be_visible()
