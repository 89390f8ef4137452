"""Double clicks, reloads, phones, and studies that change under an open page."""

import re

import pytest
from playwright.sync_api import expect

from tests.browser.test_labelling_faults import expect_saved, press, ready
from tests.support.installation import PASSWORD
from tests.support.mock_endpoint import MODEL, mock_endpoint

pytestmark = pytest.mark.slow

SET_UP = """
from annotation.models import Endpoint, User
from annotation.studies.design.members import create_invite
from tests.support.lab import add_corpus, add_study
corpus, people = add_corpus(), list(User.objects.filter(username__startswith="annotator"))
for name in ("joined", "revised", "deleted", "phone"):
    study = add_study(corpus, people, name=name)
    create_invite(None, study, days=1, uses=1)
Endpoint.objects.create(name="mock", url="URL")
"""


@pytest.fixture(scope="module")
def disq(_migrated, tmp_path_factory):
    installation = _migrated.copy(tmp_path_factory.mktemp("wrong-turns") / "home")
    with mock_endpoint("openai") as endpoint:
        installation.shell(SET_UP.replace("URL", endpoint.url))
        installation.serve("--queues", "none")
        yield installation
    installation.stop()


def click_twice(page, name):
    """Sends the form twice at once, and drops the first reply, as a slow double click does."""
    page.get_by_role("button", name=name, exact=True).evaluate(
        """button => {
            const body = new URLSearchParams(new FormData(button.form, button));
            const address = button.form.getAttribute("action") ?? "";
            fetch(address, {method: "POST", body, keepalive: true, redirect: "manual"});
            button.click();
        }"""
    )


def count(disq, table):
    return disq.query(f"SELECT COUNT(*) FROM {table}")[0][0]


def test_a_double_click_on_join(browser, disq):
    [(token,)] = disq.query("SELECT token FROM annotation_invite WHERE study_id = 1")
    with browser.new_context() as context:
        page = context.new_page()
        page.goto(f"{disq.url}/join/{token}/")
        page.get_by_label("Username").fill("newcomer")
        page.get_by_label("Password").fill(PASSWORD)
        click_twice(page, "Join the study")
        expect(page.get_by_role("button", name="Start labelling")).to_be_visible()


def test_a_double_click_on_make_and_launch_and_a_reloaded_password(sign_in, disq):
    page, studies = sign_in("admin"), count(disq, "annotation_study")
    page.goto("/studies/new/")
    click_twice(page, "Make the study")
    expect(page).to_have_url(re.compile(r"/studies/\d+/$"))
    page.goto("/runs/new/?bank=1")
    page.get_by_label("Models", exact=True).fill(f"{MODEL} at mock")
    page.get_by_role("button", name="Count the questions").click()
    click_twice(page, "Launch")
    expect(page).to_have_url(re.compile(r"/runs/1/$"))
    assert (count(disq, "annotation_study"), count(disq, "evaluation_run")) == (studies + 1, 1)
    page.goto("/people/2/")
    page.get_by_role("button", name="Make a new password").dblclick()
    expect(page.locator("#password")).to_have_text(re.compile(r"[-\w]{16,}"))
    hashes = disq.query("SELECT password FROM annotation_user ORDER BY id")
    page.reload()
    expect(page.get_by_text("shown only once")).to_be_visible()
    assert disq.query("SELECT password FROM annotation_user ORDER BY id") == hashes


def test_undo_after_revise_and_then_removal(sign_in, disq):
    page = sign_in("annotator1")
    page.goto("/studies/2/label/")
    press(page, "y")
    expect_saved(page, 1)
    page.get_by_role("link", name="History").click()
    page.get_by_role("link", name="Revise").click()
    press(page, "nu")
    expect(page.locator("#remarks")).to_contain_text("Your answer so far: yes")
    expect_saved(page, 1)
    disq.query("UPDATE annotation_member SET active = false WHERE study_id = 2")
    press(page, "n")
    expect(page.get_by_text("You are no longer in this study")).to_be_visible()
    expect(page.locator("#saved")).to_have_text("Saved, but not all count")
    assert disq.query("SELECT answer FROM annotation_assignment WHERE answer != ''") == [("yes",)]


def test_the_page_of_a_deleted_study_says_so_and_stops_trying(sign_in):
    page, admin = sign_in("annotator1"), sign_in("admin")
    page.clock.install()
    page.goto("/studies/3/label/")
    ready(page)
    admin.goto("/studies/3/delete/")
    admin.get_by_role("button", name="Delete").click()
    expect(admin).not_to_have_url(re.compile("delete"))
    sent = []
    page.on("request", lambda request: sent.append(request.url))
    press(page, "y")
    expect(page.get_by_text("This study has been deleted")).to_be_visible()
    page.clock.run_for(60_000)
    expect(page.locator("#item")).to_be_hidden()
    assert len(sent) == 1


def test_yes_and_no_stay_in_place_whatever_the_text(sign_in):
    page = sign_in("annotator1", has_touch=True)
    page.goto("/studies/4/label/")
    ready(page)
    for width, height in [(360, 640), (390, 844), (844, 390), (820, 1180), (1280, 800)]:
        page.set_viewport_size({"width": width, "height": height})
        places = set()
        for words in (2, 40, 400):
            for part, n in [(".argument", words), ("#statement", min(words, 12))]:
                page.locator(part).first.evaluate("(p, n) => p.innerText = 'word '.repeat(n)", n)
            for scroll in (0, 10_000):
                page.evaluate(f"scrollTo(0, {scroll})")
                places.add(round(page.get_by_role("button", name="Yes").bounding_box()["y"]))
        assert max(places) - min(places) <= 1, (width, places)
        assert max(places) + 56 <= height
