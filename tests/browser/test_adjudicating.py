"""A researcher sees people's answers before the buttons, on a laptop and on a phone."""

import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.slow

SET_UP = """
from django.conf import settings; settings.ALLOWED_HOSTS = ['testserver']
from annotation.models import Discourse, Verdict
from tests.support.studies import Annotator, make_study
study = make_study(size=2, overlap=3)
for name, answer in (("ann", "yes"), ("bob", "no"), ("cy", "no")):
    Annotator(study, name).work(lambda item: answer)
long = Discourse.objects.filter(pairs__items=study.items.order_by("pk").last())
long.update(arg1="It went on and on." * 40)
Verdict.objects.update(reasoning="The one follows from the other. " * 12)
"""


def test_peoples_answers_are_seen_before_the_buttons(disq, sign_in):
    disq.shell(SET_UP)
    disq.serve("--queues", "none")
    page = sign_in("admin", viewport={"width": 1280, "height": 800})
    page.goto("/studies/1/adjudicate/")
    answers, yes = page.locator("#people"), page.get_by_role("button", name="Yes", exact=True)
    for waiting in (2, 1):
        expect(page.get_by_text(f"{waiting} waiting for a ruling")).to_be_visible()
        page.wait_for_selector("body[data-ready]")
        expect(answers).to_be_in_viewport(ratio=1)
        if waiting == 2:  # the other item has a very long text
            expect(yes).to_be_in_viewport(ratio=1)
        page.keyboard.press("y")
    expect(page.get_by_text("Nothing waits")).to_be_visible()
    page.wait_for_timeout(300)  # a page ignores what comes as fast as a double click
    page.get_by_role("button", name="Undo my last ruling").click()
    expect(page.get_by_text("1 waiting for a ruling")).to_be_visible()
    page.set_viewport_size({"width": 375, "height": 667})
    assert answers.bounding_box()["y"] < yes.bounding_box()["y"]
