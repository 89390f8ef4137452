"""axe finds nothing serious on any page that links lead to, in the light or in the dark."""

import re
from urllib.parse import urlsplit

import pytest
from axe_playwright_python.sync_playwright import Axe

pytestmark = pytest.mark.slow

SET_UP = """
from annotation.models import Invite, Study, User
from annotation.studies.design import members
from tests.support.lab import fill_lab
from tests.support.studies import add_known
fill_lab()
study = Study.objects.get()
add_known(study, "gold", True)
add_known(study, "practice", True)
from annotation.studies.design.services import change_study
change_study(None, study, overlap=3)
members.add_members(None, study, User.objects.filter(username="annotator1"))
from evaluation.ceilings.services import create_ceiling
bank = study.corpus.banks.get(version=2)
create_ceiling(None, name="ceiling", bank=bank, sample=1)
print(Invite.objects.get().get_absolute_url())
"""
LINKS = "links => links.map(link => link.href.split('#')[0])"


def violations(page):
    found = []
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        for violation in Axe().run(page).response["violations"]:
            if violation["impact"] in ("serious", "critical"):
                where = violation["nodes"][0]["html"][:120]
                found.append(f"{urlsplit(page.url).path}, {scheme}: {violation['id']} at {where}")
    return found


def kind_of(address):
    """All the manual's pages are of one kind, since one template and renderer make them."""
    return re.sub(r"\d+|(?<=^/manual/).+", "N", urlsplit(address).path)


def test_every_page_passes_axe(disq, sign_in):
    invite = disq.shell(SET_UP).strip()
    disq.serve("--queues", "none")
    page, found = sign_in("admin"), []
    waiting, seen = [disq.url + "/"], {"/", "/admin/"}  # Django's admin is not ours to mend
    while waiting:
        address = waiting.pop()
        if "text/html" not in page.request.get(address).headers.get("content-type", ""):
            continue
        page.goto("about:blank")  # a page's own script may have changed its address
        assert page.goto(address).ok, address
        found += violations(page)
        for link in page.eval_on_selector_all("a[href]", LINKS):
            if link.startswith(disq.url) and kind_of(link) not in seen:
                seen.add(kind_of(link))
                waiting.append(link)
    assert {
        "/studies/N/",
        "/studies/N/adjudicate/N/",
        "/studies/N/items/add/N/",
        "/banks/N/",
        "/ceilings/N/",
        "/banks/N/changes/",
        "/corpora/N/freeze/",
    } <= seen

    page = sign_in("annotator1")
    steps = [("button", "Start labelling"), ("button", "Yes")]
    steps += [("link", "Go on"), ("link", "Go on"), ("button", "No"), ("button", "Flag")]
    steps += [("button", "Cancel"), ("button", "Help"), ("button", "Close"), ("link", "History")]
    steps += [("button", "Sign out")]
    for role, name in steps:
        page.wait_for_timeout(400)
        found += violations(page)
        page.get_by_role(role, name=name, exact=True).click()
        page.wait_for_load_state()
    found += violations(page)
    page.goto(invite)
    assert found + violations(page) == []
