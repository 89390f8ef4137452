"""What a user is shown before an import, and can still learn after it."""

import pytest
from django.urls import reverse

from annotation.corpora.importing.reversals import doubtful_corpora, reversed_corpora
from annotation.corpora.importing.services import import_corpus
from annotation.models import Corpus, ImportReport
from disq.readers import ReadOptions, read_corpus
from tests.support.corpus_files import HEADER, ROWS, write_table, write_units
from tests.web.corpora.test_corpus_pages import submit, text_of, upload


@pytest.fixture
def client(as_user, admin):
    return as_user(admin)


def test_the_preview_says_what_each_sense_claims(client, tmp_path):
    rows = [HEADER[1:4], ["it rained", "we stayed", "result"], ["we left", "it hailed", "reason"]]
    text = upload(client, write_table(tmp_path / "a.csv", rows)).text
    plain = text.replace("\u2068", "").replace("\u2069", "")
    assert "“it rained” is the reason for “we stayed”." in plain
    assert "“it hailed” is the reason for “we left”." in plain


def test_the_header_row_can_be_chosen(client, tmp_path):
    page = upload(client, write_table(tmp_path / "a.csv", [row[1:4] for row in ROWS]))
    assert "seems to have no header" in page.text
    page = submit(client, page, header_row="0")
    assert submit(client, page, header_row="0", confirm="").context["corpus"].discourse_count == 3


def test_skipped_rows_and_warnings_outlast_the_upload(client, as_user, annotator, tmp_path):
    path = write_table(tmp_path / "a.csv", [["Our data"], HEADER, *ROWS, [9, "a", "b", "x", ""]])
    page = submit(client, upload(client, path), confirm="")
    address = reverse("corpus-skipped", args=[page.context["corpus"].pk])
    assert address in page.text
    assert "line 2 is taken as the header" in page.text
    assert "a.csv,line 7,unknown sense" in text_of(client.get(address))
    assert "line 2 is taken" in client.get("/api/v1/corpora/").json()["results"][0]["warnings"][0]
    assert "unknown sense" in text_of(client.get(f"/api/v1{address.removesuffix('.csv')}/"))
    assert as_user(annotator).get(address).status_code == 403

    ImportReport.objects.all().delete()  # as in a corpus of the first release
    assert "import its files again" in client.get(address, follow=True).text
    submit(client, upload(client, path), confirm="")
    assert "unknown sense" in text_of(client.get(address))


def test_a_repeated_upload_takes_a_new_licence_and_keeps_the_credit(client, tmp_path):
    path = write_table(tmp_path / "a.csv")
    submit(client, upload(client, path), confirm="", licence="CC0", credit="Us")
    submit(client, upload(client, path), confirm="", licence="CC BY 4.0")
    assert list(Corpus.objects.values_list("licence", "credit")) == [("CC BY 4.0", "Us")]


def test_an_unreadable_upload_is_not_listed_as_waiting(client, tmp_path):
    (tmp_path / "broken.json").write_text('[{"arg1": ')
    upload(client, tmp_path / "broken.json")
    text = client.get(reverse("corpora")).text
    assert "cannot be imported as it is" in text
    assert "waiting for you" not in text


def test_corpora_that_were_stored_reversed_are_found(db, tmp_path):
    rows = [("1:The wind rose 2:The boats stayed", "1>2", "implicit", "contingency.cause.result")]
    # Under the name d, the rows are read as the first release read PDTB's.
    for name in ("d", "wsj_2301", "GUM_news_bay"):
        path = write_units(tmp_path / "a.rels", rows, name)
        import_corpus(None, name, read_corpus(path, ReadOptions(direction="usual")))
    assert [(corpus.name, count) for corpus, count in reversed_corpora()] == [("d", 1)]
    assert doubtful_corpora() == []
    ImportReport.objects.all().delete()
    assert [corpus.name for corpus in doubtful_corpora()] == ["GUM_news_bay"]
