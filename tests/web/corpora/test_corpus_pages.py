import csv
import io
import json
import shutil
from datetime import timedelta

import pytest
from django.urls import reverse
from django.utils import timezone

from annotation.corpora.importing import services
from annotation.corpora.importing.services import import_corpus
from annotation.models import Corpus, Discourse, Job, Upload, UploadPart
from annotation.platform.jobs.services import cancel_job, resume_job
from annotation.platform.jobs.working import work_until_idle
from disq.readers import read_corpus
from tests.support.corpus_files import BANK, HEADER, ROWS, write_json, write_pipes, write_table


@pytest.fixture
def client(as_user, admin):
    return as_user(admin)


@pytest.fixture
def corpus(tmp_path):
    bank = BANK | {"12": BANK["9"] | {"Didx": 12, "arg1": "<b>Été</b> came", "events": []}}
    return import_corpus(None, "harbour", read_corpus(write_json(tmp_path / "bank.json", bank)))


def upload(client, path):
    with path.open("rb") as file:
        return client.post(reverse("corpus-upload"), {"chosen": file}, follow=True)


def submit(client, page, **changes):
    """Sends the preview's form as the page showed it, but for the changes."""
    shown = {field.name: field.value() for field in page.context["form"] if field.value()}
    return client.post(page.request["PATH_INFO"], shown | changes, follow=True)


def text_of(response):
    return b"".join(response.streaming_content).decode("utf-8-sig")


def test_nothing_is_imported_until_the_preview_is_confirmed(client, tmp_path):
    page = upload(client, write_json(tmp_path / "harbour.json", BANK))
    assert (page.context["preview"]["pairs"], Corpus.objects.count()) == (3, 0)
    done = submit(client, page, confirm="", licence="CC0")
    corpus = Corpus.objects.get(name="harbour", licence="CC0", ready=True)
    assert done.redirect_chain[-1][0] == corpus.get_absolute_url()
    assert not UploadPart.objects.exists()
    assert submit(client, page, confirm="").context["corpus"] == corpus


def test_a_repeated_upload_is_recognised(client, tmp_path):
    path = write_table(tmp_path / "a.csv")
    submit(client, upload(client, path), confirm="")
    page = upload(client, path)
    assert "imported already" in page.text
    submit(client, page, confirm="")
    assert Discourse.objects.count() == 3


def test_every_skipped_row_can_be_downloaded(client, tmp_path):
    rows = [HEADER, *ROWS, *([n, "a", "b", "=resutl", ""] for n in range(150))]
    page = upload(client, write_table(tmp_path / "a.csv", rows))
    response = client.get(reverse("upload-skipped", args=[page.context["upload"].pk]))
    skipped = list(csv.DictReader(io.StringIO(text_of(response))))
    assert len(skipped) == 150
    assert list(skipped[0].values())[:3] == ["a.csv", "line 6", "unknown sense"]


def test_a_changed_filter_is_previewed_before_it_is_imported(client, tmp_path):
    shutil.make_archive(tmp_path / "pdtb", "zip", write_pipes(tmp_path / "files"))
    page = upload(client, tmp_path / "pdtb.zip")
    page = submit(client, page, confirm="", relation_types=["Implicit"])
    assert "confirm again" in page.text
    assert not Corpus.objects.exists()
    submit(client, page, confirm="")
    assert Discourse.objects.get().relation_type == "Implicit"


def test_a_bad_file_is_explained_by_its_own_name_and_cannot_be_confirmed(client, tmp_path):
    (tmp_path / "broken.json").write_text('[{"arg1": ')
    page = upload(client, tmp_path / "broken.json")
    assert page.context["preview"]["problem"].startswith("broken.json, line 1")
    assert "Nothing can be imported" in submit(client, page, confirm="").text
    assert not Corpus.objects.exists()


def test_a_taken_name_is_refused_on_the_form(client, corpus, tmp_path):
    page = submit(client, upload(client, write_table(tmp_path / "harbour.csv")), confirm="")
    assert "Choose another name" in page.text
    assert submit(client, page, confirm="", name="other").context["corpus"].name == "other"


def test_discarded_and_forgotten_uploads_are_deleted(client, tmp_path):
    path = write_table(tmp_path / "a.csv")
    upload(client, path)
    Upload.objects.update(created_at=timezone.now() - timedelta(days=2))
    client.post(reverse("upload-discard", args=[upload(client, path).context["upload"].pk]))
    assert not Upload.objects.exists()
    assert not UploadPart.objects.exists()


@pytest.fixture
def importing(client, tmp_path, monkeypatch):
    """The address of a large upload that is confirmed, and waits for a worker."""
    monkeypatch.setattr("annotation.models.jobs.SMALL", 0)
    monkeypatch.setattr("annotation.platform.storage.uploads.PART_BYTES", 50)
    monkeypatch.setattr(services, "BATCH", 1)
    address = upload(client, write_table(tmp_path / "large.csv")).request["PATH_INFO"]
    assert Upload.objects.get().preview is None
    work_until_idle()
    assert "data-progress" in submit(client, client.get(address), confirm="").text
    assert not Corpus.objects.exists()
    return address


def test_a_large_upload_is_read_and_imported_by_jobs(client, importing):
    work_until_idle()
    job = Job.objects.latest("pk")
    assert (job.state, job.done) == ("done", job.total)
    assert client.get(importing, follow=True).context["corpus"].discourse_count == 3


def test_a_cancelled_import_keeps_nothing_and_can_be_resumed(client, importing, monkeypatch):
    job, write = Job.objects.latest("pk"), services._write
    with monkeypatch.context() as patch:
        patch.setattr(services, "_write", lambda *batch: (write(*batch), cancel_job(job)))
        work_until_idle()
    assert not Corpus.objects.exists()
    assert "Resume" in client.get(importing).text
    resume_job(job)
    work_until_idle()
    assert Corpus.objects.get(ready=True).discourses.count() == 3


@pytest.mark.parametrize(
    ("query", "numbers"),
    [
        ({}, [4, 9, 12]),
        ({"q": "FOG closed"}, [4]),
        ({"q": "été"}, [12]),
        ({"q": "%"}, []),
        ({"q": "\0"}, []),
        ({"q": "ferry", "sense": "Comparison.Concession.Arg2-as-denier"}, [9]),
    ],
)
def test_searching(as_user, researcher, corpus, query, numbers):
    page = as_user(researcher).get(corpus.get_absolute_url(), query)
    assert [discourse.number for discourse in page.context["discourses"]] == numbers
    assert "<b>" not in page.text


def test_the_corpus_page_has_a_figure_and_few_queries(
    client, corpus, django_assert_max_num_queries
):
    with django_assert_max_num_queries(25):
        assert "Fog closed the channel" in client.get(corpus.get_absolute_url()).text
    figure = client.get(corpus.get_absolute_url(), {"exhibit": "senses", "format": "svg"})
    assert "<svg" in text_of(figure)


def test_exports_carry_the_licence_and_credit(client, corpus):
    client.post(reverse("corpus-licence", args=[corpus.pk]), {"licence": "CC0", "credit": "Us"})
    lines = text_of(client.get(reverse("corpus-export", args=[corpus.pk, "jsonl"]))).splitlines()
    assert [(row["licence"], row["credit"]) for row in map(json.loads, lines)] == [
        ("CC0", "Us")
    ] * 3


def test_who_may_read_and_who_may_import(as_user, client, researcher, annotator, corpus, tmp_path):
    pk = upload(client, write_table(tmp_path / "a.csv")).context["upload"].pk
    reading = [corpus.get_absolute_url(), reverse("corpus-export", args=[corpus.pk, "csv"])]
    writing = [reverse("corpus-upload"), reverse("corpus-licence", args=[corpus.pk])]
    writing += [reverse(name, args=[pk]) for name in ("upload", "upload-skipped", "upload-discard")]

    def statuses(user, addresses):
        return {as_user(user).get(address).status_code for address in addresses}

    assert statuses(researcher, [*reading, reverse("corpora")]) == {200}
    assert statuses(researcher, writing) == statuses(annotator, reading + writing) == {403}
    researcher.limited = True
    researcher.save()
    assert statuses(researcher, reading) == {404}
    assert "harbour" not in as_user(researcher).get(reverse("corpora")).text
