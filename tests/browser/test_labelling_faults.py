"""No label is lost or doubled, whatever the network and the annotator's fingers do."""

import json

import pytest
from playwright.sync_api import expect

from tests.support.installation import PASSWORD

pytestmark = pytest.mark.slow

STUDIES = 15
SET_UP = f"""
from annotation.models import User
from tests.support.lab import add_corpus, add_study
corpus, people = add_corpus(), list(User.objects.filter(username__startswith="annotator"))
for number in range({STUDIES}):
    add_study(corpus, people, name=f"study {{number}}")
"""


@pytest.fixture(scope="module")
def disq(_migrated, tmp_path_factory):
    """One server for all these tests, with a study of 8 items for each."""
    installation = _migrated.copy(tmp_path_factory.mktemp("labelling") / "home")
    installation.shell(SET_UP)
    installation.unused = iter(range(1, STUDIES + 1))
    installation.serve("--queues", "none")
    yield installation
    installation.stop()


@pytest.fixture
def study(disq):
    return f"/studies/{next(disq.unused)}/"


@pytest.fixture
def page(sign_in, study):
    page = sign_in("annotator1")
    page.goto(study + "label/")
    ready(page)
    return page


@pytest.fixture
def saved(sign_in, study):
    """saved() gives the answers that the server holds, sorted."""
    researcher = sign_in("researcher")

    def answers():
        lines = researcher.request.get(study + "export/?file=jsonl").text().splitlines()
        return sorted(row["label"] for row in map(json.loads, lines) if row["rater"] != "judge")

    return answers


def ready(page):
    """Waits until the item has been on screen long enough to be answered, and gives its token."""
    return page.wait_for_selector("#item[data-ready]").get_attribute("data-token")


def press(page, keys):
    for key in keys:
        ready(page)
        page.keyboard.press(key)


def expect_saved(page, done):
    expect(page.locator("#count")).to_have_text(f"{done} of 8 done")
    expect(page.locator("#saved")).to_have_text("All labels saved")


def test_a_flag_is_undone_or_taken_back_and_a_revision_may_keep_the_answer(page, saved):
    press(page, "y")
    flagged = ready(page)
    for comment in ("slip", "meant"):
        press(page, "f")
        page.keyboard.type(f"{comment}\n")
        expect(page.locator("#remarks")).to_contain_text("Flagged")
        if comment == "slip":
            press(page, "u")
            assert ready(page) == flagged
            expect(page.locator("#remarks")).not_to_contain_text("Flagged")
    press(page, "n")
    expect_saved(page, 2)
    page.get_by_role("link", name="History").click()
    page.get_by_role("row").filter(has_text="meant").get_by_text("Revise").click()
    press(page, "f")
    page.get_by_role("button", name="Take the flag back").click()
    press(page, "k")
    assert ready(page) != flagged
    expect_saved(page, 2)
    assert saved() == ["no", "yes"]
    page.get_by_role("link", name="History").click()
    expect(page.get_by_role("row")).to_have_count(3)
    expect(page.get_by_text("Flagged")).to_have_count(0)


def test_one_key_for_each_thing(page, saved):
    first = ready(page)
    expect(page.locator("#item mark").first).to_be_visible()
    page.set_viewport_size({"width": 360, "height": 480})
    expect(page.locator("#statement")).to_be_in_viewport(ratio=1)
    statement, buttons = (page.locator(name).bounding_box() for name in ("#statement", ".answers"))
    assert statement["y"] + statement["height"] <= buttons["y"]
    press(page, "cyu")
    assert ready(page) == first
    expect(page.locator("#context")).to_be_visible()
    press(page, "f")
    page.keyboard.type("yes, any key is only text here\n")
    expect(page.locator("#remarks")).to_contain_text("Flagged")
    press(page, "h")
    expect(page.get_by_role("heading", name="Your task")).to_be_visible()
    page.keyboard.press("y")
    page.keyboard.press("Escape")
    press(page, "nsy")
    expect_saved(page, 3)
    assert saved() == ["no", "skip", "yes"]

    page.get_by_role("link", name="History").click()
    page.get_by_role("row").filter(has_text="only text here").get_by_text("Revise").click()
    assert ready(page) == first
    press(page, "yyyyyy")
    expect(page.get_by_text("Nothing more to label")).to_be_visible()
    assert saved() == ["skip"] + ["yes"] * 7


def test_items_keep_their_text_though_it_is_sent_once(page):
    replies = []
    page.on("response", lambda reply: reply.url.endswith("/labels/") and replies.append(reply))
    other = page.context.new_page()
    other.goto(page.url)
    first, text = ready(other), other.locator("#item .arguments").inner_text()
    press(page, "y")
    expect_saved(page, 1)
    assert ["arguments" in item for item in replies[-1].json()["items"]] == [False] * 4 + [True]
    press(page, "u")
    expect_saved(page, 0)
    other.evaluate("dispatchEvent(new Event('focus'))")
    shown = {}
    for _ in range(8):
        shown[ready(other)] = other.locator("#item .arguments").inner_text()
        press(other, "n")
    expect_saved(other, 8)
    assert (shown[first], len(set(shown.values()))) == (text, 8)


def test_a_dropped_reply(page, saved):
    sent = []

    def drop_the_reply(route):
        sent.extend(label["key"] for label in route.request.post_data_json["labels"])
        route.fetch()
        route.abort()

    page.route("**/labels/", drop_the_reply)
    press(page, "y")
    expect(page.locator("#saved")).to_have_text("1 label waiting to be sent")
    while len(sent) < 2:
        page.wait_for_timeout(100)
    page.unroute_all(behavior="wait")
    expect_saved(page, 1)
    assert (len(set(sent)), saved()) == (1, ["yes"])
    expect(page.locator("[data-outcome]:visible")).to_have_count(0)


def test_a_reply_that_is_not_ours_saves_nothing(page, saved):
    page.route("**/labels/", lambda route: route.fulfill(json={"items": [], "outcomes": {}}))
    press(page, "n")
    expect(page.locator("#saved")).to_have_text("1 label waiting to be sent")
    page.unroute_all(behavior="wait")
    expect_saved(page, 1)
    assert saved() == ["no"]


def test_offline_changes_count_in_a_study_that_closed_meanwhile(page, saved, disq, study):
    press(page, "y")
    expect_saved(page, 1)
    page.context.set_offline(True)
    press(page, "unyun")
    disq.shell(
        "from annotation.models import Study\n"
        "from annotation.studies.design.services import close_study\n"
        f"close_study(None, Study.objects.get(pk={study.split('/')[2]}))"
    )
    page.context.set_offline(False)
    expect(page.get_by_text("This study is closed")).to_be_visible()
    assert saved() == ["no", "no"]
    expect(page.locator('[data-action="undo"]')).to_be_disabled()


def test_offline_and_a_reload(page, saved):
    page.context.set_offline(True)
    press(page, "ynyun")
    expect(page.locator("#saved")).to_contain_text("waiting to be sent")
    expect(page.get_by_text("The server cannot be reached")).to_be_visible()
    page.route("**/labels/", lambda route: route.abort())
    page.context.set_offline(False)
    page.reload()
    expect(page.locator("#saved")).to_contain_text("waiting to be sent")
    assert saved() == []
    page.unroute_all(behavior="wait")
    expect_saved(page, 3)
    assert saved() == ["no", "no", "yes"]


def test_an_expired_sign_in_and_someone_else_at_the_same_browser(page, saved, study):
    def sign_in_as(name):
        page.get_by_label("Username").fill(name)
        page.get_by_label("Password").fill(PASSWORD)
        page.get_by_role("button", name="Sign in").click()
        ready(page)

    page.context.clear_cookies(name="disq-session")
    press(page, "yn")
    expect(page.locator("#saved")).to_have_text("2 labels waiting to be sent")
    page.get_by_role("link", name="sign in again").click()
    sign_in_as("annotator2")
    assert saved() == []
    page.get_by_role("button", name="Sign out").click()
    page.goto(study + "label/")
    sign_in_as("annotator1")
    expect_saved(page, 2)
    assert saved() == ["no", "yes"]


def test_a_held_key_and_a_double_click(page, saved):
    def hold(key):
        for _ in range(4):
            ready(page)
            page.keyboard.down(key)
        page.keyboard.up(key)

    hold("y")
    expect_saved(page, 1)
    page.wait_for_timeout(400)
    page.get_by_role("button", name="No", exact=True).dblclick(delay=200)
    expect_saved(page, 2)
    hold("Enter")  # on the button that now has the focus
    expect_saved(page, 3)
    ready(page)
    twice = "for (const _ of '12') document.body.dispatchEvent(new KeyboardEvent('keydown', "
    page.evaluate(twice + "{key: 'y', bubbles: true}))")
    expect_saved(page, 4)
    assert saved() == ["no", "no", "yes", "yes"]


def test_two_tabs(page, saved):
    other = page.context.new_page()
    other.goto(page.url)
    first = ready(other)
    assert first == ready(page)
    press(page, "y")
    expect(other.locator("#item")).not_to_have_attribute("data-token", first)
    press(other, "n")
    for tab in (page, other):
        expect_saved(tab, 2)
    assert saved() == ["no", "yes"]


def test_two_devices(page, saved, sign_in):
    other = sign_in("annotator1")
    other.goto(page.url)
    ready(other)
    press(page, "y")
    expect_saved(page, 1)
    press(other, "n")
    expect(other.get_by_text("that answer stands")).to_be_visible()
    assert saved() == ["yes"]


def test_a_full_storage_is_reported_and_loses_nothing(page, saved):
    page.evaluate("() => { Storage.prototype.setItem = () => { throw new Error('full') } }")
    page.context.set_offline(True)
    press(page, "y")
    expect(page.get_by_text("will not store labels")).to_be_visible()
    page.context.set_offline(False)
    expect_saved(page, 1)
    assert saved() == ["yes"]


def test_a_phone_has_room_for_a_thumb_and_a_small_page(sign_in, study, saved):
    page = sign_in("annotator1", viewport={"width": 360, "height": 640}, has_touch=True)
    sizes = []
    page.route("**", lambda route: route.continue_())  # which switches the cache off
    page.on("response", lambda response: sizes.append(len(response.body())))
    page.goto(study + "label/")
    ready(page)
    assert 10_000 < sum(sizes) < 150_000
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert (
        min(one.bounding_box()["height"] for one in page.locator("[data-action]:visible").all())
        >= 44
    )
    page.wait_for_timeout(400)
    page.get_by_role("button", name="Yes").tap()
    expect_saved(page, 1)
    assert saved() == ["yes"]


def test_adjudicating_by_keyboard(page, sign_in, study):
    press(page, "yyy")
    expect_saved(page, 3)
    other = sign_in("annotator2")
    other.goto(page.url)
    press(other, "nny")
    expect_saved(other, 3)
    researcher = sign_in("researcher")
    researcher.goto(study + "adjudicate/")
    for key, then in [
        ("y", "1 waiting"),
        ("u", "2 waiting"),
        ("n", "1 waiting"),
        ("y", "so far: 2"),
    ]:
        researcher.wait_for_selector("body[data-ready]")
        researcher.keyboard.press(key)
        expect(researcher.get_by_text(then)).to_be_visible()
