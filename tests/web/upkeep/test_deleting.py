import re

import pytest
from django.apps import apps
from django.db import connection
from django.db.models import ProtectedError
from django.urls import reverse

from annotation.banks.services import freeze_bank
from annotation.models import AuditEntry, Bank, Corpus, Item, Job, Label, Pair, Study
from annotation.platform.jobs.leases import LeaseLost, claim_chunk
from annotation.platform.jobs.working import work_on, work_until_idle
from annotation.platform.storage import batches
from annotation.platform.storage.hidden import hidden_until_ready, leftovers
from annotation.review.evidence import said_about
from annotation.review.services import edit
from annotation.review.working_copies import Change
from disq.errors import DisqError
from disqsite.upkeep import deleting
from disqsite.upkeep.deleting import delete
from disqsite.upkeep.schema import APPS
from disqsite.upkeep.sweeping import sweep_leftovers
from evaluation.models import Experiment, Run
from tests.support.lab import add_corpus, add_labels, add_study, fill_lab, launch_run
from tests.support.studies import Annotator, add_known, label


@pytest.fixture
def large(monkeypatch):
    """Makes a worker do the erasing, one batch in each chunk."""
    monkeypatch.setattr("annotation.models.jobs.SMALL", 0)
    monkeypatch.setattr(deleting, "CHUNK_SECONDS", 0)


def counts():
    Job.objects.filter(kind="delete", state="done").delete()  # as happens after a day
    models = [model for model in apps.get_models() if model._meta.app_label in APPS]
    return {model: model._base_manager.count() for model in models if model is not AuditEntry}


def shrunk(before):
    return {model.__name__ for model, count in counts().items() if count < before[model]}


def test_deleting_a_corpus_says_what_goes_and_spares_the_rest(admin, annotator, as_user):
    other = add_corpus("other")
    add_labels(add_study(other, [annotator], "kept").members.get(), ["yes"])
    before = counts()
    corpus, client = fill_lab(), as_user(admin)
    address = reverse("corpus-delete", args=[corpus.pk])
    page = client.get(address).text
    for told in ("1 study</strong>: pilot", "demo@1, demo@2", "1 run", "13 labels", "68 pairs"):
        assert told in page
    assert 'name="people_work" value="17"' in page
    assert "To delete it, type demo" in client.post(address, {"people_work": 17, "name": "x"}).text
    assert Label.objects.count() == 14
    assert client.post(address, {"people_work": 17, "name": "demo"}).status_code == 302
    left_over = {model.__name__ for model, count in counts().items() if count != before[model]}
    of_accounts = {"User", "ApiToken", "Submission"}
    of_settings = {"Endpoint", "Price", "ProtocolFile"}
    assert left_over == of_accounts | of_settings | {"Upload", "UploadPart", "DeletedBank"}
    entry = AuditEntry.objects.latest("pk")
    assert entry.created_by == admin
    assert entry.action.startswith(
        "Deleted the corpus demo, with 1 study, 2 banks, 1 run, 13 labels"
    )


def test_each_kind_takes_only_its_own(admin):
    fill_lab()
    before = counts()
    delete(admin, Study.objects.get(), agreed=15)
    assert shrunk(before) == {
        "Study",
        "Item",
        "Member",
        "Invite",
        "Assignment",
        "Label",
        "LabelImport",
        "Withdrawal",
        "Correction",
        "Adjudication",
    }
    before = counts()
    delete(admin, Bank.objects.get(version=2), agreed=0)
    assert shrunk(before) == {
        "Bank",
        "BankDiscourse",
        "Run",
        "Answer",
        "Budget",
        "Experiment",
        "Job",
        "Chunk",
    }
    assert Bank.objects.get().discourses.exists()


@pytest.mark.parametrize("seen", [0, 1])
def test_labels_that_arrive_after_the_question_stop_the_delete(admin, annotator, as_user, seen):
    study = add_study(add_corpus(), [annotator])
    add_labels(study.members.get(), ["yes", "no"])
    before = counts()
    form = {"people_work": seen, "name": "pilot"}
    page = as_user(admin).post(reverse("study-delete", args=[study.pk]), form).text
    assert "since you were asked" in page
    assert 'name="people_work" value="2"' in page
    assert counts() == before


def test_edits_are_peoples_work_and_the_rows_that_they_replaced_are_not_counted(admin, as_user):
    corpus, client = add_corpus(), as_user(admin)
    address = reverse("corpus-delete", args=[corpus.pk])
    before = set(re.findall("<strong>(.*?)</strong>", client.get(address).text))
    edit(admin, corpus, 0, Change("swap"))
    page = client.post(address, {"people_work": 0}).text
    assert "since you were asked" in page and "Type its name" in page
    after = set(re.findall("<strong>(.*?)</strong>", page))
    assert "68 pairs" in before
    assert {told for told in after - before if "verdicts" not in told} == {"1 edit by a reviewer"}
    assert "To delete it, type demo" in client.post(address, {"people_work": 1}).text
    client.post(address, {"people_work": 1, "name": "demo"})
    assert not Corpus.objects.exists()


def test_gold_answers_are_peoples_work(admin, annotator, as_user):
    study = add_study(add_corpus(), [annotator])
    add_known(study, "gold", True, False)
    page = as_user(admin).post(reverse("study-delete", args=[study.pk]), {"people_work": 0}).text
    assert "2 gold or practice items" in page and "Type its name" in page


def test_a_worker_on_a_deleted_run_saves_nothing_and_its_sibling_stays(admin):
    launch_run(add_corpus().banks.get(), "http://127.0.0.1/never-asked", layouts=["v1", "v2"])
    under_way = claim_chunk(Job.objects.all())
    delete(admin, Run.objects.get(layout="v1"), agreed=0)
    with pytest.raises(LeaseLost), under_way.commit():
        pass
    assert Run.objects.get().job.active
    delete(admin, Run.objects.get(), agreed=0)
    assert not Job.objects.filter(kind="run").exists() and not Experiment.objects.exists()


def test_no_other_delete_reaches_a_label(annotator):
    study = add_study(add_corpus(), [annotator])
    add_labels(study.members.get(), ["yes"])
    for rows in (study.corpus, study.judge, study, annotator, Item.objects.all()):
        with pytest.raises(ProtectedError):
            rows.delete()


def test_a_large_corpus_is_gone_at_once_and_a_job_erases_it(admin, as_user, large, monkeypatch):
    corpus, client = fill_lab(), as_user(admin)
    things = [corpus, Study.objects.get(), *Bank.objects.all(), Run.objects.get()]
    ann = Annotator(things[1], "ann")
    in_hand, address = ann.hand(), reverse("corpus-delete", args=[corpus.pk])
    progress = client.post(address, {"people_work": 17, "name": "demo"}).url
    assert "Deleting the corpus demo" in client.get(progress).text
    assert client.post(address, {"people_work": 17, "name": "demo"}).url == progress
    assert {client.get(thing.get_absolute_url()).status_code for thing in things} == {404}
    for records in ("corpora", "studies", "banks", "runs", "answers", "labels", "verdicts"):
        assert client.get(f"/api/v1/{records}/").json()["results"] == [], records
    assert ann.post([label(in_hand[0], "yes")]).json()["gone"]
    assert not leftovers()
    again = add_study(add_corpus(), [admin]).corpus  # the names are free, but not the versions
    assert str(again.banks.get()) == "demo@3"
    job = Job.objects.get()
    work_on(claim_chunk(Job.objects.all()))
    job.refresh_from_db()
    assert job.active and job.done < job.total
    monkeypatch.setattr(deleting, "CHUNK_SECONDS", 60)
    work_until_idle()
    assert "Deleted demo." in client.get(progress, follow=True).text
    assert [type(thing)._base_manager.filter(pk=thing.pk).count() for thing in things] == [0] * 5
    assert (Pair.objects.count(), Job._base_manager.get().done) == (68, job.total)


def test_a_half_deleted_study_decides_nothing(admin, annotator, as_user, large):
    study = add_study(add_corpus(), [annotator], sampling="all")
    add_labels(study.members.get(), ["no"] * 9)
    pair = study.items.filter(assignments__answer="no")[0].pair
    assert said_about(study.corpus, [pair])[pair.pk].labels
    delete(admin, study, agreed=9)
    assert not said_about(study.corpus, [pair])[pair.pk].labels
    assert freeze_bank(None, study.corpus, policy="corrected").hash == Bank.objects.first().hash
    with pytest.raises(DisqError, match="just deleted"):
        delete(admin, study, agreed=9)


def test_a_cancelled_deletion_is_finished_at_the_next_start(admin, as_user, large):
    before = counts()
    launch_run(add_corpus().banks.get(), "http://127.0.0.1/never-asked")
    job = delete(admin, Corpus.objects.get(), agreed=0)
    sweep_leftovers()
    assert Pair.objects.exists()  # they are the job's
    as_user(admin).post(reverse("job-cancel", args=[job.pk]))
    sweep_leftovers()
    assert Job._base_manager.get().state == "done"
    grown = {model.__name__ for model, count in counts().items() if count > before[model]}
    assert grown == {"Endpoint", "DeletedBank"}


def test_a_deletion_spares_a_draft_that_has_the_id_of_what_it_erased(admin, large):
    corpus = add_corpus()
    job = delete(admin, corpus, agreed=0)
    list(batches.erase(Corpus.objects.all()))
    with hidden_until_ready(Corpus(pk=corpus.pk, name="new")):
        work_until_idle()
        assert Corpus.objects.count() == 1
    assert Job.objects.get(pk=job.pk).state == "done"


def test_no_batch_deletes_more_than_its_share(annotator, monkeypatch):
    add_labels(add_study(add_corpus(), [annotator]).members.get(), ["yes"])
    monkeypatch.setattr(batches, "ROWS", 30)
    changed = []

    def note(execute, *statement):
        result = execute(*statement)
        if statement[0].startswith("DELETE"):
            changed.append(statement[3]["cursor"].rowcount)
        return result

    with connection.execute_wrapper(note):
        reported = sum(count for _, count in batches.erase(Corpus.objects.all()))
    assert (max(changed), sum(changed), Corpus.objects.count()) == (30, reported, 0)
