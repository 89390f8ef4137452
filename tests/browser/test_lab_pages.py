import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

pytestmark = pytest.mark.slow


def assert_usable(page):
    assert Axe().run(page).response["violations"] == []
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_an_admin_looks_after_the_lab_on_a_phone(disq, sign_in):
    disq.shell(
        "from tests.support.lab import *\n"
        "launch_run(fill_lab().banks.first(), 'http://127.0.0.1/never-asked')"
    )
    disq.serve("--queues", "none")
    page = sign_in("admin", viewport={"width": 390, "height": 800}, color_scheme="dark")

    page.locator(".menu summary").click()
    page.get_by_role("link", name="Jobs", exact=True).click()
    expect(page.get_by_text("where 1 job waits")).to_be_visible()
    assert_usable(page)
    page.get_by_role("button", name="Cancel").click()
    expect(page.get_by_role("button", name="Resume")).to_be_visible()

    page.locator(".menu summary").click()
    page.get_by_role("link", name="People").click()
    assert_usable(page)
    page.get_by_role("link", name="researcher").click()
    page.get_by_label("Limit to the corpora").check()
    page.get_by_label("pilot").check()
    assert_usable(page)
    page.get_by_role("button", name="Save").click()

    page.get_by_role("link", name="admin", exact=True).first.click()
    page.get_by_label("Name of a new token").fill("laptop")
    page.get_by_role("button", name="Make a token").click()
    expect(page.locator("#token")).to_contain_text("disq_")
    assert_usable(page)

    page.goto("/corpora/1/")
    page.get_by_role("link", name="Delete").click()
    expect(page.get_by_text("13 labels")).to_be_visible()
    assert_usable(page)
    page.get_by_label("Type its name").fill("demo")
    page.get_by_role("button", name="Delete").click()
    expect(page.get_by_text("Deleted demo.")).to_be_visible()

    page.goto("/people/activity/")
    expect(page.get_by_text("Limited researcher to the study pilot")).to_be_visible()
    expect(page.get_by_text("Deleted the corpus demo")).to_be_visible()
    assert_usable(page)
