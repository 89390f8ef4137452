"""No road stores a corpus whose reading is in doubt, and each takes the answer."""

import json
import shlex

import pytest
from django.urls import reverse
from typer.testing import CliRunner

from annotation.models import Corpus, Discourse
from disq.support.asking import AmbiguityError
from disqsite.cli import app
from tests.support.corpus_files import write_book
from tests.support.rst_files import link, write_rels

SENSE = "Expansion.Level-of-detail.Arg2-as-detail"


@pytest.fixture
def client(as_user, admin):
    return as_user(admin)


@pytest.fixture
def links(tmp_path):
    row = link("{1 The hall was repainted .} | {2 Its doors are green now .}", "elaboration", "1>2")
    return write_rels(tmp_path, row, name="eng.rst.new_dev.rels")


@pytest.fixture
def book(tmp_path):
    return write_book(
        tmp_path / "a.xlsx",
        one=[["Left part", "Arg2", "Sense"], ["It rained", "We left", "result"]],
        two=[["Before", "Arg2", "Sense", "Conn"], ["It froze", "We slid", "result", "so"]],
    )


def stored(*fields):
    return list(Discourse.objects.order_by("number").values_list(*fields))


def upload(client, path):
    with path.open("rb") as file:
        return client.post(reverse("corpus-upload"), {"chosen": file}, follow=True)


def submit(client, page, choice=None, **sent):
    shown = {field.name: field.value() for field in page.context["form"] if field.value()}
    if choice is not None:
        sent["reading"] = page.context["preview"]["question"]["readings"][choice]["value"]
    return client.post(page.request["PATH_INFO"], shown | sent, follow=True)


def test_the_page_asks_with_no_flags_and_an_answer_can_be_taken_back(client, links):
    page = upload(client, links)
    assert (SENSE in page.text, "--direction" in page.text) == (True, False)
    submit(client, page, confirm="")
    assert not Corpus.objects.exists()
    page = submit(client, submit(client, page, 0), forget="")
    submit(client, submit(client, page, 1), confirm="")
    assert stored("sense") == [(SENSE,)]


def test_the_page_asks_about_each_sheet_and_keeps_the_answers(client, book):
    page = submit(client, submit(client, upload(client, book), 0), 0)
    submit(client, page, confirm="")
    assert stored("arg1", "connective") == [("It rained", ""), ("It froze", "so")]


def test_the_flags_that_a_command_names_work(db, book, monkeypatch):
    monkeypatch.setattr("disqsite.cli.corpora.start_django", lambda: None)
    command, flags = ["import", str(book), "--name", "a"], []
    for _ in range(2):
        asked = CliRunner().invoke(app, command + flags).exception
        assert (type(asked), stored("arg1")) == (AmbiguityError, [])
        flags = shlex.split(str(asked).splitlines()[1].rpartition(": ")[2])
    CliRunner().invoke(app, command + flags, catch_exceptions=False)
    assert stored("arg1") == [("It rained",), ("It froze",)]


def post(client, path, **sent):
    with path.open("rb") as file:
        return client.post("/api/v1/corpora/", {"name": path.stem, "files": file, **sent})


def test_rest_names_the_choice_and_takes_it(client, links, book):
    assert 'direction="reversed"' in post(client, links).json()["error"]["message"]
    for columns in ('["arg1"]', '{"arg1": {}}', "null", "{"):
        assert post(client, book, columns=columns).status_code == 400
    assert not Corpus.objects.exists()
    post(client, book, columns=json.dumps({"arg1": "Before"}), skip_sheets='["one"]')
    assert stored("arg1") == [("It froze",)]
    assert post(client, links, direction="reversed").status_code == 201
    assert (SENSE,) in stored("sense")


def test_the_page_asks_which_encoding_a_short_file_has(client, tmp_path):
    (tmp_path / "a.csv").write_text("arg1,arg2,sense\nYağmur yağdı,it ended,result\n", "cp1254")
    page = upload(client, tmp_path / "a.csv")
    labels = [reading["label"] for reading in page.context["preview"]["question"]["readings"]]
    submit(client, submit(client, page, labels.index("Turkish (Windows)")), confirm="")
    assert stored("arg1") == [("Yağmur yağdı",)]
