"""A large corpus is previewed and frozen by jobs."""

import pytest
from django.urls import reverse

from annotation.banks import services
from annotation.banks.proposals import propose_bank
from annotation.banks.selectors import load_bank
from annotation.models import Bank, BankDiscourse, Job
from annotation.platform.jobs import reporting
from annotation.platform.jobs.services import cancel_job, resume_job
from annotation.platform.jobs.working import work_until_idle
from annotation.platform.storage import batches, hidden
from annotation.review.services import edit
from annotation.review.working_copies import Change
from disq.errors import DisqError
from disqsite.upkeep.deleting import delete
from tests.support.lab import add_corpus


@pytest.fixture
def corpus(monkeypatch):
    monkeypatch.setattr("annotation.models.jobs.SMALL", 0)
    monkeypatch.setattr(reporting, "REPORT_SECONDS", 60)  # no other thread sees a test's rows
    return add_corpus()


@pytest.fixture
def address(corpus):
    return reverse("bank-freeze", args=[corpus.pk])


def while_writing(monkeypatch, happen):
    def insert(rows):
        for row in rows:
            batches.insert([row])
            if row.position == 3:
                happen()

    monkeypatch.setattr(services, "insert", insert)


def test_jobs_show_and_freeze_what_a_request_would(corpus, address, admin, as_user, monkeypatch):
    client, choices = as_user(admin), {"policy": "all"}
    monkeypatch.setattr("annotation.banks.previews.MOST_LISTED", 30)
    replaced, waiting = client.get(address).url, client.get(address, choices).url
    assert client.get(address, choices).url == waiting and "Resume" in client.get(replaced).text
    assert "Previewing a bank from demo" in client.get(waiting).text
    work_until_idle()
    proposal, page = propose_bank(corpus, **choices), client.get(waiting + "&page=2")
    for told in (
        "demo@2: 68 pairs",
        "Pairs that change (33)",
        "first 30 are",
        proposal.fingerprint,
    ):
        assert told in page.text
    assert [row["pair"] for row in page.context["page"]] == [
        change.pair for change in proposal.changes.pairs[25:30]
    ]
    frozen = client.post(address, choices | {"fingerprint": proposal.fingerprint}).url
    assert client.post(address, choices | {"fingerprint": proposal.fingerprint}).url == frozen
    assert client.get(address).url == frozen
    assert "Freezing a bank from demo" in client.get(frozen).text
    work_until_idle()
    job = Job.objects.latest("pk")
    page = client.get(reverse("job", args=[job.pk]), follow=True)
    assert "Froze demo@2." in page.text
    assert load_bank(page.context["bank"]).discourses == proposal.bank.discourses
    assert job.done == job.total > 0


def test_a_job_freezes_only_what_was_previewed(corpus, address, admin, as_user):
    client, seen = as_user(admin), propose_bank(corpus, policy="all").fingerprint
    edit(admin, corpus, 0, Change("exclude", pair=0, reason="Garbled"))
    progress = client.post(address, {"policy": "all", "fingerprint": seen}).url
    work_until_idle()
    page = client.get(progress, follow=True).text
    assert "Nothing was frozen" in page and "Freeze without a preview" in page
    assert Bank._base_manager.count() == 1


def test_a_preview_explains_a_policy_that_takes_nothing(address, admin, as_user):
    waiting = as_user(admin).get(address, {"policy": "confirmed"}).url
    work_until_idle()
    assert "Have people label some" in as_user(admin).get(waiting).text


def test_a_half_written_bank_is_unseen_and_cancel_removes_it(address, admin, as_user, monkeypatch):
    client, rows, seen = as_user(admin), BankDiscourse.objects.count(), []
    client.post(address, {"policy": "all"})

    def look_and_cancel():
        proposal = Bank._base_manager.get(ready=False)
        seen.append(client.get(f"/api/v1/banks/{proposal.pk}/export/").status_code)
        seen.append(len(client.get("/api/v1/banks/").json()["results"]))
        seen.append(hidden.leftovers())
        cancel_job(Job.objects.get())

    with monkeypatch.context() as patch:
        while_writing(patch, look_and_cancel)
        work_until_idle()
    assert seen == [404, 1, []]
    assert (Bank._base_manager.count(), BankDiscourse.objects.count()) == (1, rows)
    resume_job(Job.objects.get())
    work_until_idle()
    assert [bank.version for bank in Bank._base_manager.order_by("pk")] == [1, 2]


def test_two_freezes_at_once_take_different_versions(corpus, monkeypatch):
    def overtake():
        monkeypatch.undo()
        services.freeze_bank(None, corpus, policy="all", leave_out_unfinished=True)
        edit(None, corpus, 0, Change("exclude", pair=0, reason="Garbled"))
        services.freeze_bank(None, corpus, policy="all")

    edit(None, corpus, 1, Change("exclude", pair=0, reason="Garbled"))
    while_writing(monkeypatch, overtake)
    assert services.freeze_bank(None, corpus).version == 4
    assert [bank.pair_count for bank in Bank.objects.order_by("version")] == [35, 67, 66, 34]


def test_a_corpus_that_is_deleted_meanwhile_gets_no_bank(corpus, monkeypatch):
    monkeypatch.setattr("annotation.models.jobs.SMALL", 0)
    while_writing(monkeypatch, lambda: delete(None, corpus, agreed=0))
    with pytest.raises(DisqError, match="has deleted demo"):
        services.freeze_bank(None, corpus, policy="all")
    assert not Bank.objects.exists()
