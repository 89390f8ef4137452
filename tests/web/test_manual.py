import re
from urllib.parse import urljoin

from django.urls import reverse
from typer.main import get_command

from disqsite.cli import app
from tests.support.installation import ROOT


def test_every_page_is_served_and_every_link_into_the_manual_works(researcher, as_user):
    client = as_user(researcher)
    addresses = ["/manual/", *(f"/manual/{path.stem}/" for path in ROOT.glob("docs/*.md"))]
    pages = {address: client.get(address).text for address in addresses}
    links = {
        urljoin(address, link)
        for address, text in pages.items()
        for link in re.findall('(?:href|src)="([^"]+)"', text[text.index("<article>") :])
        if "://" not in link
    }
    for template in ROOT.glob("templates/**/*.html"):
        found = re.findall(r"url 'manual' '([\w-]+)' %}([^\"]*)", template.read_text())
        links |= {reverse("manual", args=[name]) + anchor for name, anchor in found}
    assert {"/manual/method/#scores", "/manual/images/run.png"} <= links
    broken = []
    for link in links:
        address, _, anchor = link.partition("#")
        if address.endswith(".png"):
            assert client.get(address).getvalue().startswith(b"\x89PNG")
        elif address not in pages or (anchor and f'id="{anchor}"' not in pages[address]):
            broken.append(link)
    assert broken == []
    assert not any(re.search('<[^>]* style=|src="http', text) for text in pages.values())


def test_what_the_manual_lacks_is_not_found(researcher, as_user):
    client = as_user(researcher)
    for address in ("/manual/missing/", "/manual/images/missing.png"):
        assert client.get(address).status_code == 404


def test_every_command_that_a_page_names_exists():
    commands = get_command(app).commands
    paths = ROOT.glob("templates/**/*.html")
    text = "\n".join(path.read_text() for path in paths)
    named = set(re.findall(r"(?:^|`|<code>)disq ([a-z][a-z-]*) ?([a-z-]*)", text, re.MULTILINE))
    for name, word in named:
        assert name in commands
        assert not word or word in getattr(commands[name], "commands", [word]), name
