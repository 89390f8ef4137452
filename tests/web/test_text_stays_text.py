"""Follows the links of a lab whose every text is markup, through pages, figures and downloads."""

import html
import json
import re
from urllib.parse import parse_qsl, urldefrag, urljoin, urlsplit
from xml.etree import ElementTree

from annotation.corpora.importing.services import import_corpus
from annotation.models import Corpus, Judge, Verdict
from annotation.pages.common.middleware import POLICY
from annotation.platform.accounts.tokens import create_token
from annotation.platform.jobs.working import work_until_idle
from annotation.studies.design.services import change_study
from annotation.studies.results.adjudication import adjudicate
from disq.readers import read_corpus
from evaluation.models import Run
from tests.support.lab import DEMO, add_labels, add_study, launch_run
from tests.support.mock_endpoint import mock_endpoint

MARKUP = r"""<zz a='"'>\zz{x} $^$ & %"""


def shape(address):
    """One address of each shape is enough."""
    parts, query = urlsplit(address), dict(parse_qsl(urlsplit(address).query))
    choice = [query.get(name) for name in ("exhibit", "format", "file")]
    return re.sub(r"\d+", "N", parts.path), *choice


def crawl(client):
    waiting, seen = ["/"], set()
    while waiting:
        address = waiting.pop(0)
        if shape(address) in seen or address.startswith(("/static/", "http")) or "=pdf" in address:
            continue
        seen.add(shape(address))
        reply = client.get(address, follow=True)
        content = reply.getvalue().decode(errors="replace")
        yield address, reply, content
        if reply["Content-Type"].startswith("text/html"):
            links = map(html.unescape, re.findall(r'href="([^"]*)"', content))
            waiting += [urldefrag(urljoin(address, link)).url for link in links]


def test_markup_in_any_text_stays_text(admin, annotator, as_user, tmp_path):
    rows = [json.loads(line) for line in DEMO.read_text().splitlines()[:12]]
    texts = ("id", "arg1", "arg2", "connective", "context", "event1", "event2")
    marked = [json.dumps(row | {key: f"{row[key]} {MARKUP}" for key in texts}) for row in rows]
    (tmp_path / "corpus.jsonl").write_text("\n".join(marked))
    corpus = import_corpus(None, "marked", read_corpus(tmp_path / "corpus.jsonl"))
    study = add_study(corpus, [admin, annotator], name=MARKUP)
    change_study(admin, study, guidelines=f"# {MARKUP}\n[a](javascript:zz)", completion_code=MARKUP)
    for member, answer in zip(study.members.all(), ("yes", "no"), strict=True):
        add_labels(member, ["flag", answer, "yes", "no"], comment=MARKUP)
    adjudicate(admin, study.items.first(), True, MARKUP)
    create_token(admin, admin, MARKUP)
    with mock_endpoint() as server:
        server.tokens = lambda prompt: [(MARKUP, 0.5), ("True", 0.3), ("False", len(prompt) / 9999)]
        launch_run(corpus.banks.get(), server.url)
        work_until_idle()
    Corpus.objects.update(name=MARKUP, licence=MARKUP, credit=MARKUP)
    corpus.banks.update(name=MARKUP, licence=MARKUP, credit=MARKUP, judge_name=MARKUP)
    Judge.objects.update(name=MARKUP, model_name=MARKUP)
    Verdict.objects.update(reasoning=MARKUP)
    Run.objects.update(model_name=MARKUP)

    shown_in = set()
    for address, reply, content in crawl(as_user(admin)):
        kind = reply["Content-Type"].partition(";")[0]
        assert reply.status_code == 200, address
        assert reply["Content-Security-Policy"] == POLICY or address.startswith("/api/"), address
        if attachment := reply.get("Content-Disposition"):
            assert re.fullmatch(r'(attachment|inline); filename="[\w .-]+"', attachment), address
        if kind == "text/html":
            assert "<zz" not in content and 'href="javascript' not in content, address
        elif kind == "image/svg+xml":
            assert not ElementTree.fromstring(content).findall(".//{*}zz"), address
        elif kind == "application/x-tex":
            assert "\\zz" not in content and "$^$" not in content, address
        if "zz a=" in content:
            shown_in.add(kind)
    assert {"text/html", "image/svg+xml", "application/x-tex", "text/csv"} <= shown_in
