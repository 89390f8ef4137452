"""RST corpora and mined text, from the import page to what banks, exports and reports say."""

import json

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from annotation.banks.selectors import load_bank
from annotation.banks.services import freeze_bank
from annotation.corpora.importing.services import import_corpus
from annotation.corpora.importing.uploads import import_at_once
from annotation.models import Bank, Corpus, Event, Job, Pair, Queue
from annotation.platform.jobs.working import work_until_idle
from disq.backends.base import Answer
from disq.banks.dataset_folder import dataset_files
from disq.banks.files import bank_lines, read_bank
from disq.banks.questionnaire import Questionnaire
from disq.errors import DisqError
from disq.exhibits.of_runs import by_source_label
from disq.questioning.generator import Variant
from disq.questioning.protocol import load_protocol
from disq.readers import ReadOptions, read_corpus
from disq.readers.mining import confirming
from disq.scoring.couples import couples_of
from disq.scoring.report import make_report
from tests.support.freezing import command
from tests.support.rst_files import link, write_rels
from tests.support.tagger import real_tagger

TEXT = (
    "We left early because the ice was thin. We came back because the sun came out. "
    "Then the snow covered the road."
)


@pytest.fixture
def client(as_user, admin):
    return as_user(admin)


@pytest.fixture
def linked(db, tmp_path):
    rows = [
        link(
            "{1 The river rose fast .} | At dawn , {2 the town shut its bridge .}", "causal-result"
        ),
        link("{1 A fox came by .} | {2 Its tracks cross the snow .}", "explanation-evidence"),
        link("{1 Ann likes tea .} | {2 Bo likes coffee .}", "adversative-contrast", document="b"),
    ]
    return import_corpus(None, "links", read_corpus(write_rels(tmp_path, *rows)))


def submit(client, page, **changes):
    shown = {field.name: field.value() for field in page.context["form"] if field.value()}
    return client.post(page.request["PATH_INFO"], shown | changes, follow=True)


def test_an_rst_bank_says_that_people_linked_its_pairs(client, linked, tmp_path):
    bank = linked.banks.get()
    page = client.get(bank.get_absolute_url()).text
    card = "".join(dataset_files(load_bank(bank))["README.md"])
    for text in (page, card):
        assert "The pairs that people linked" in text
        assert "accepted by the judge" not in text
    path = tmp_path / "again.csv"
    path.write_text("".join(bank_lines(load_bank(bank), "csv")))
    again = import_corpus(None, "again", read_corpus(path)).banks.get()
    for each in (bank, again):
        origin = load_bank(each).discourses[0].pairs[0].provenance
        assert origin["basis"] == "linked by the treebank's annotators"
        assert (origin["source_label"], origin.get("verdict")) == ("causal-result", None)
    event = Event.objects.filter(discourse__corpus=linked, side=2).order_by("pk").first()
    assert [event.discourse.arg2[a:b] for a, b in event.spans] == ["the town shut its bridge"]


def test_the_treebank_s_labels_filter_the_corpus_and_divide_the_report(client, linked):
    page = client.get(linked.get_absolute_url(), {"label": "explanation-evidence"})
    assert [d.arg1 for d in page.context["discourses"]] == ["A fox came by."]
    asked = Questionnaire(load_bank(linked.banks.get()), load_protocol(), Variant())
    right_only_on_the_first = [
        (q, Answer(q.targeted and q.discourse == 0)) for q in asked.questions()
    ]
    couples = couples_of(right_only_on_the_first)
    report = make_report(couples, asked.protocol, [], asked.discourses())
    targeted = {label: entry["targeted"] for label, entry in report["source_labels"].items()}
    assert targeted == {"adversative-contrast": 0, "causal-result": 1, "explanation-evidence": 0}
    assert [row[0] for row in by_source_label(report).rows] == [f"{name} †" for name in targeted]


def worked(client, waiting):
    """The page that follows a waiting page. Only a worker may load the tagger."""
    real_tagger("cpu")
    assert Job.objects.get(state__in=Job.ACTIVE).queue == Queue.SRL
    work_until_idle()
    return client.get(waiting.request["PATH_INFO"], follow=True)


def test_pasted_text_is_mined_and_says_so_everywhere(client, tmp_path):
    page = worked(client, client.post(reverse("corpus-upload"), {"pasted": TEXT}, follow=True))
    assert page.context["preview"]["discourses"] == 3
    page = worked(client, submit(client, page, max_per_sense=1))
    pages = [page, worked(client, submit(client, page, confirm="", credit="Our lab"))]
    corpus = Corpus.objects.get(name="pasted-text")
    assert corpus.discourses.count() == 2
    for d in corpus.discourses.all():
        first, second = (
            Event.objects.create(discourse=d, side=side, text=text, extractor="whole")
            for side, text in ((1, d.arg1), (2, d.arg2))
        )
        Pair.objects.create(discourse=d, number=0, event1=first, event2=second)
    bank = freeze_bank(None, corpus, policy=Bank.Policy.ALL)
    pages.append(client.get(bank.get_absolute_url()))
    files = {name: "".join(lines) for name, lines in dataset_files(load_bank(bank)).items()}
    assert all("not annotated" in text for text in [files["README.md"], *(p.text for p in pages)])
    for name in ("pairs.jsonl", "questions.jsonl"):
        assert all(json.loads(line)["mined"] for line in files[name].splitlines())
    path = tmp_path / "bank.json"
    path.write_text("".join(bank_lines(load_bank(bank), "json")))
    assert "not annotated" in Questionnaire(read_bank(path), load_protocol(), Variant()).check()[0]


def test_text_files_are_mined_and_an_empty_form_is_explained(client):
    url = reverse("corpus-upload")
    assert "Paste some text" in client.post(url, {"pasted": " "}).text
    sent = {"pasted": "", "texts": SimpleUploadedFile("ice.txt", TEXT.encode("utf-16"))}
    assert worked(client, client.post(url, sent, follow=True)).context["preview"]["discourses"] == 3


def test_the_preview_asks_which_column_to_mine_and_stores_no_zero_byte(client):
    table = json.dumps({"body": TEXT, "note": "This note has a zero byte \0 in it."})
    sent = {"pasted": "", "texts": SimpleUploadedFile("ice.jsonl", table.encode())}
    page = worked(client, client.post(reverse("corpus-upload"), sent, follow=True))
    preview = page.context["preview"]
    assert "u0000" not in json.dumps(preview)
    page = worked(client, submit(client, page, reading=preview["question"]["readings"][0]["value"]))
    assert page.context["preview"]["discourses"] == 3


def test_the_api_mines_without_the_tagger_in_its_own_process(db, admin, monkeypatch):
    real_tagger("cpu")
    monkeypatch.setattr(confirming, "load_tagger", None)
    files = [SimpleUploadedFile("ice.txt", TEXT.encode())]
    corpus = import_at_once(admin, "ice", files, ReadOptions(format="text"), "", "")
    assert corpus.discourses.count() == 3


def test_prose_in_the_box_for_corpora_can_be_mined_from_its_preview(client):
    sent = {"chosen": SimpleUploadedFile("ice.txt", TEXT.encode())}
    page = client.post(reverse("corpus-upload"), sent, follow=True)
    mine, _ = page.context["preview"]["question"]["readings"]
    page = worked(client, submit(client, page, reading=mine["value"]))
    assert page.context["preview"]["discourses"] == 3


@pytest.mark.parametrize("given", ["", "ice.txt"])
def test_prose_without_its_format_names_the_flag(tmp_path, given):
    (tmp_path / "ice.txt").write_text(f"{TEXT}\n" * 30 + "It was a loud, general, lasting cry.")
    with pytest.raises(DisqError, match="--format text"):
        read_corpus(tmp_path / given)


def test_a_corpus_with_no_bank_is_not_taken_for_the_folder_it_came_from(db, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "books").mkdir()
    (tmp_path / "books/a.txt").write_text("arg1\targ2\tsense\nIt was cold.\tWe left.\tResult\n")
    assert "disq extract books" in command("import", "books/a.txt", "--name", "books").output
    with pytest.raises(DisqError, match="books has no bank yet"):
        command("audit", "books")
