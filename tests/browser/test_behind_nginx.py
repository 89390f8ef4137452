"""The manual's own nginx configuration, with TLS, under a sub-path."""

import csv
import re

import httpx
import pytest
from playwright.sync_api import expect

from tests.support.installation import PASSWORD, ROOT
from tests.support.servers import Nginx, free_port

pytestmark = pytest.mark.slow


@pytest.fixture
def inner_port():
    return free_port()


@pytest.fixture
def site(disq, inner_port):
    manual = (ROOT / "docs/deployment.md").read_text()
    location = re.search(r"location /disq/ \{.*?\}", manual, re.DOTALL)[0]
    disq.shell("from tests.support.lab import *; add_study(add_corpus(), [], overlap=1)")
    with Nginx(location.replace(":8000", f":{inner_port}")) as nginx:
        disq.variables["DISQ_URL"] = f"https://localhost:{nginx.port}/disq/"
        disq.serve("--port", inner_port, "--queues", "none")
        yield disq.url


def test_invite_sign_in_label_and_download(site, inner_port, browser):
    problems = []

    def visitor():
        page = browser.new_context(ignore_https_errors=True).new_page()
        page.on("pageerror", problems.append)
        page.on("console", lambda said: said.type == "error" and problems.append(said.text))
        page.on("request", lambda sent: sent.url.startswith(site) or problems.append(sent.url))
        return page

    def submit(page, name, button):
        page.get_by_label("Username").fill(name)
        page.get_by_label("Password").fill(PASSWORD)
        page.get_by_role("button", name=button).click()

    admin = visitor()
    headers = admin.goto(site).headers
    assert "max-age=31536000" in headers["strict-transport-security"]
    submit(admin, "admin", "Sign in")
    admin.get_by_role("link", name="Studies", exact=True).click()
    admin.get_by_role("link", name="pilot").click()
    admin.get_by_role("link", name="Annotators", exact=True).click()
    admin.get_by_role("button", name="Make an invite link").click()
    invite = admin.get_by_label("Invite link").input_value()
    assert invite.startswith(f"{site}/join/")

    guest = visitor()
    guest.goto(invite)
    submit(guest, "guest", "Join the study")
    guest.get_by_role("button", name="Sign out").click()
    guest.goto(invite)
    guest.get_by_role("link", name="Sign in").click()
    submit(guest, "guest", "Sign in")
    guest.get_by_role("button", name="Start labelling").click()
    for done, key in enumerate("yny", start=1):
        guest.wait_for_selector("#item[data-ready]")
        guest.keyboard.press(key)
        expect(guest.locator("#progress")).to_have_js_property("value", done)
    expect(guest.locator("#saved")).to_have_text("All labels saved")
    assert {(c["path"], c["secure"]) for c in guest.context.cookies()} == {("/disq/", True)}

    admin.get_by_role("link", name="Export", exact=True).click()
    with admin.expect_download() as download:
        admin.get_by_role("link", name="Labels as CSV").click()
    with download.value.path().open(encoding="utf-8-sig") as file:
        labels = [row["label"].lower() for row in csv.DictReader(file) if row["rater"] == "A1"]
    assert sorted(labels) == ["no", "yes", "yes"]
    admin.goto(f"{site}/admin/annotation/corpus/1/change/")
    expect(admin.get_by_label("Licence")).to_be_visible()
    assert problems == []

    inner = f"http://127.0.0.1:{inner_port}"
    assert httpx.get(f"{inner}/disq/jobs/").headers["location"] == f"{site}/jobs/"
    assert httpx.get(f"{inner}/healthz").status_code == 200
