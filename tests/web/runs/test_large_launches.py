"""A launch reads and writes little in its request, however large its banks are."""

from dataclasses import replace

import pytest
from django.urls import reverse

from annotation.corpora.importing.services import import_corpus
from annotation.models import Chunk, Job
from annotation.platform.jobs import reporting
from annotation.platform.jobs.services import cancel_job
from annotation.platform.jobs.working import work_until_idle
from disq.banks import bank as frozen
from disq.banks.selection import Selection
from disq.errors import DisqError
from disq.readers import read_corpus
from disqsite.upkeep.deleting import delete
from evaluation.models import Run
from evaluation.runs import chunks
from evaluation.runs.services import launch
from tests.support.banks import DEMO
from tests.support.mock_endpoint import MODEL
from tests.web.running import asked, finished, plan_for, questions_of


@pytest.fixture
def read(monkeypatch):
    """The numbers of the discourses whose text has been read from a stored bank."""
    numbers, restore = [], frozen.discourse_from
    monkeypatch.setattr(
        frozen, "discourse_from", lambda data: numbers.append(data["number"]) or restore(data)
    )
    return numbers


@pytest.fixture
def form(bank, server, monkeypatch):
    monkeypatch.setattr("annotation.models.jobs.SMALL", 0)
    monkeypatch.setattr(reporting, "REPORT_SECONDS", 60)  # no other thread sees a test's rows
    form = {"models": f"{MODEL} at mock", "banks": bank.pk, "protocol": "paper", "seed": 0}
    return form | {"layouts": "v1", "paraphrases": "plain", "features": "none", "dtype": "auto"}


def test_a_sample_reads_only_its_own_text_and_is_the_first_releases(bank, server, read):
    run = launch(None, replace(plan_for(bank, server), selection=Selection(None, 4, 3))).runs.get()
    assert run.numbers == sorted(set(read)) == [5, 13, 15, 22]


def test_a_launch_of_many_runs_takes_few_statements(bank, server, django_assert_max_num_queries):
    plan = plan_for(bank, server, limit=None, models=[f"model-{n}" for n in range(20)])
    plan.check()
    with django_assert_max_num_queries(12):
        launch(None, plan)
    assert (Chunk.objects.count(), {job.total for job in Job.objects.all()}) == (
        40,
        {plan.question_count // 20},
    )


@pytest.mark.parametrize("selection", [Selection(), Selection(limit=4)])
def test_a_huge_discourse_is_split_and_each_question_asked_once(server, monkeypatch, selection):
    content = read_corpus([DEMO])
    *before, huge, after, last = content.discourses[:5]
    pair = huge.pairs[0]
    pairs = (
        replace(pair, number=2 * n, event1=replace(pair.event1, text=f"It rained {n}"))
        for n in range(7)
    )
    discourses = (*before, replace(huge, pairs=tuple(pairs)), after, last)
    bank = import_corpus(None, "huge", replace(content, discourses=discourses)).banks.get()
    for name, small in {
        "CHUNK_QUESTIONS": (24, 24),
        "CHUNKS_AT_ONCE": 2,
        "DISCOURSES_AT_ONCE": 3,
    }.items():
        monkeypatch.setattr(chunks, name, small)
    plan = replace(plan_for(bank, server), selection=selection)
    [run] = finished(plan)
    wanted = questions_of(bank, selection.limit)
    assert sorted(asked(server)) == sorted(question.prompt for question in wanted)
    assert run.report and run.job.done == run.job.total == run.answers.count() == len(wanted)
    assert max(run.job.chunks.values_list("size", flat=True)) < 48


def test_a_job_counts_a_large_launch_for_its_review(form, admin, as_user, read):
    client = as_user(admin)
    waiting = client.post(reverse("launch"), form).url
    assert "Reading demo@1 for a launch" in client.get(waiting).text
    assert not read
    work_until_idle()
    review = client.get(waiting).text
    assert f"<dd>{35 * 12}</dd>" in review and "Reworded" in review
    read.clear()
    launched = client.post(waiting, form | {"launch": ""}).url  # with no second wait
    assert launched == Run.objects.get(question_count=35 * 12).get_absolute_url()


def test_a_job_launches_once_unless_it_is_cancelled(form, admin, as_user):
    client = as_user(admin)
    cancelled = client.post(reverse("launch"), form | {"launch": ""}).url
    cancel_job(Job.objects.get())
    first, second = (client.post(reverse("launch"), form | {"launch": ""}).url for _ in range(2))
    work_until_idle(["light"])
    assert first == second and "Resume" in client.get(cancelled).text
    assert client.get(first).url == Run.objects.get().get_absolute_url()
    again = client.post(reverse("launch"), form | {"launch": ""}).url
    work_until_idle(["light"])
    assert "under way already" in client.get(again, follow=True).text


def test_what_a_large_bank_cannot_support_comes_back_on_the_form(form, bank, admin, as_user):
    for row in bank.discourses.all():
        row.data["context"] = ""
        row.save()
    waiting = as_user(admin).post(reverse("launch"), form | {"features": "context"}).url
    work_until_idle()
    page = as_user(admin).get(waiting).text
    assert "needs a context" in page and f"{MODEL} at mock" in page


def test_a_bank_that_is_deleted_after_the_check_is_not_launched(bank, server):
    (plan := plan_for(bank, server)).check()
    delete(None, bank, agreed=0)
    with pytest.raises(DisqError, match="just been deleted"):
        launch(None, plan)


def test_a_waiting_launch_whose_bank_is_deleted_says_so(form, bank, admin, as_user):
    waiting = as_user(admin).post(reverse("launch"), form | {"launch": ""}).url
    delete(None, bank, agreed=0)
    work_until_idle(["light"])
    assert "has been deleted" in as_user(admin).get(waiting, follow=True).text
    assert not Run.objects.exists()
