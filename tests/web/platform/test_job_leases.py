from datetime import timedelta

import pytest
from django.db import OperationalError
from django.urls import reverse
from django.utils import timezone

from annotation.models import AuditEntry, Chunk, Job, Worker
from annotation.platform.jobs import presence, working
from annotation.platform.jobs.foreground import work_here
from annotation.platform.jobs.leases import LeaseLost, claim_chunk, hand_back
from annotation.platform.jobs.selectors import progress_of
from annotation.platform.jobs.services import cancel_job, resume_job, start_job
from annotation.platform.jobs.working import work_until_idle
from disq.errors import DisqError

FAULTS = {}  # by a chunk's word


def note_word(claim):
    if fault := FAULTS.get(claim.payload["word"]):
        raise fault
    with claim.commit():
        AuditEntry.objects.create(action=claim.payload["word"])


@pytest.fixture(autouse=True)
def _handler(settings):
    settings.DISQ_JOB_HANDLERS = {"words": f"{__name__}.note_word"}
    FAULTS.clear()


def job_of(*stages, queue="judge", **options):
    chunks = [
        Chunk(stage=stage, payload={"word": word}, size=1)
        for stage, words in enumerate(stages)
        for word in words
    ]
    facts = {"kind": "words", "title": "Note <words>", "unit": "words"}
    return start_job(None, queue=queue, chunks=chunks, **facts, **options)


def noted():
    return "".join(AuditEntry.objects.order_by("pk").values_list("action", flat=True))


def claim():
    return claim_chunk(Job.objects.all())


def expire_leases():
    Chunk.objects.exclude(lease="").update(lease_until=timezone.now() - timedelta(minutes=1))


@pytest.fixture
def broken_gpu(monkeypatch):
    monkeypatch.setattr(working, "sticky_error", lambda: "CUDA error: unspecified launch failure")
    FAULTS["a"] = RuntimeError("CUDA error")
    yield
    working.gpu_lost.clear()


def test_a_broken_gpu_leaves_its_chunk_to_new_workers_until_the_third(broken_gpu):
    job, other = job_of("ab"), job_of("c")
    for state in ("running", "running", "failed"):
        working.gpu_lost.clear()  # a new process
        work_until_idle()
        job.refresh_from_db()
        assert (job.state, noted(), working.gpu_lost.is_set()) == (state, "", True)
    assert "unspecified launch failure" in job.error
    assert Job.objects.get(pk=other.pk).state == "queued"


def test_a_broken_gpu_ends_a_command_at_once(broken_gpu):
    with pytest.raises(DisqError, match="The GPU failed"):
        list(work_here(job_of("ab", foreground=True)))
    assert Chunk.objects.order_by("pk")[0].attempts == 1


def test_a_stage_waits_for_all_of_the_one_before():
    job = job_of("ab", "c")
    first, second = claim(), claim()
    note_word(second)
    assert claim() is None
    note_word(first)
    work_until_idle()
    job.refresh_from_db()
    assert (noted(), job.state, job.done) == ("bac", "done", 3)


def test_only_the_holder_of_the_lease_commits_and_only_once():
    job_of("a")
    stale = claim()
    expire_leases()
    fresh = claim()
    with pytest.raises(LeaseLost):
        note_word(stale)
    note_word(fresh)
    with pytest.raises(LeaseLost):
        note_word(fresh)
    assert noted() == "a"


def test_light_work_goes_first_and_a_worker_keeps_to_its_queues():
    job_of("a"), job_of("b", queue="srl"), job_of("c", queue="light"), job_of("d", foreground=True)
    work_until_idle(["judge", "light"])
    assert noted() == "ca"


@pytest.mark.parametrize(
    ("fault", "told"),
    [
        (DisqError("No such\0 model \ud800"), "No such model ?"),
        (KeyError("x"), "Unexpected KeyError"),
        (OperationalError("database or disk is full"), "make room"),
    ],
)
def test_a_failed_job_says_why_and_resumes(fault, told, monkeypatch):
    monkeypatch.setattr(working, "reconnect", lambda: None)  # it would end the test's transaction
    job, FAULTS["b"] = job_of("abc"), fault
    work_until_idle()
    job.refresh_from_db()
    assert (job.state, noted()) == ("failed", "a")
    assert told in job.error
    FAULTS.clear()
    resume_job(job)
    work_until_idle()
    assert noted() == "abc"


def test_a_cancelled_job_keeps_the_chunk_under_way_even_if_resumed_meanwhile():
    job = job_of("ab")
    under_way = claim()
    cancel_job(job)
    assert claim() is None
    resume_job(job)
    note_word(under_way)
    work_until_idle()
    assert noted() == "ab"


def test_a_chunk_that_is_handed_back_is_free_and_not_blamed():
    job = job_of("a")
    for _ in range(working.MAX_ATTEMPTS + 1):
        assert claim().chunk.attempts == 1
        hand_back()
    claim()
    resume_job(job)
    hand_back()
    assert Chunk.objects.get().attempts == 0


def test_an_interrupted_command_leaves_a_job_to_resume():
    job, FAULTS["b"] = job_of("ab", foreground=True), KeyboardInterrupt()
    with pytest.raises(DisqError, match="repeat the command"):
        list(work_here(job))
    assert progress_of(job).resumable


def test_a_command_between_chunks_is_not_taken_for_dead():
    job = job_of("ab", foreground=True)
    note_word(claim())
    job.refresh_from_db()
    Chunk.objects.filter(done=True).update(lease_until=timezone.now() + timedelta(minutes=1))
    assert not progress_of(job).resumable
    Chunk.objects.filter(done=True).update(lease_until=timezone.now() - timedelta(minutes=1))
    assert "has stopped" in progress_of(job).status


def test_the_jobs_page_shows_workers_and_unserved_queues(admin, as_user):
    client, job = as_user(admin), job_of("ab")
    assert "No worker serves the judge queue, where 1 job waits" in client.get("/jobs/").text
    presence.report(["judge"])
    claim()
    page = client.get("/jobs/").text
    assert "No worker serves" not in page
    assert "<td>judge</td><td>auto</td><td>Note &lt;words&gt;</td>" in page
    Worker.objects.update(seen_at=timezone.now() - timedelta(minutes=1))
    assert "No worker is running" in client.get("/jobs/").text
    client.post(reverse("job-cancel", args=[job.pk]))
    assert "No active jobs" in client.get("/jobs/?show=active").text
    client.post(reverse("job-resume", args=[job.pk]))
    assert client.get(reverse("jobs-progress"), {"jobs": job.pk}).json()[str(job.pk)]["active"]


def test_a_small_job_gets_its_turn_and_the_large_one_says_what_is_ahead():
    large = job_of("l" * 1001)
    presence.report(["judge"])
    note_word(claim())
    job_of("ab")
    job_of("c")
    large.refresh_from_db()
    assert progress_of(large).status == "1 of 1,001 words. Waiting behind 2 other jobs."
    large.unit, large.done = "records", 999  # whose number is an estimate
    assert progress_of(large).status == "99%. Waiting behind 2 other jobs."
    for _ in range(4):
        note_word(claim())
    assert noted() == "labcl"


def test_one_request_gives_many_jobs_progress(admin, as_user, django_assert_max_num_queries):
    client, jobs = as_user(admin), [job_of("ab").pk for _ in range(30)]
    presence.report(["judge"])
    with django_assert_max_num_queries(7):
        states = client.get(reverse("jobs-progress"), {"jobs": ",".join(map(str, jobs))}).json()
    assert set(states) == set(map(str, jobs))
    assert states[str(jobs[-1])]["status"] == "0 of 2 words. Waiting behind 29 other jobs."
