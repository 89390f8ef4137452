"""Jobs of one piece whose result a page waits for. The request itself does a small one."""

import time
from collections.abc import Callable
from typing import Any

from django.db.models import Q
from django.db.models.functions import Now

from annotation.models import Chunk, Corpus, Job, Queue, Upload, User
from annotation.platform.jobs.leases import Claim, claim_chunk
from annotation.platform.jobs.records import Record, loaded, stored
from annotation.platform.jobs.reporting import Report, reporting
from annotation.platform.jobs.services import start_job
from annotation.platform.jobs.working import work_on
from annotation.platform.storage.hidden import DELETE_JOB
from annotation.platform.storage.uploads import KEPT_FOR
from disq.backends.stopping import Stopped
from disq.errors import DisqError
from disq.support.asking import AmbiguityError

WAIT_SECONDS = 5  # for a small job that another request or a worker has taken
# Jobs that only served a page. One that sent requests stays, as the record of what they cost.
PASSING = Q(result__isnull=False, input_tokens=0)
# Those that were cancelled or failed. A deletion stays, since it has rows still to erase.
_GIVEN_UP = Q(unit="records", input_tokens=0) & ~Q(state=Job.State.DONE) & ~Q(kind=DELETE_JOB)


def start_page_job(
    user: User | None,
    kind: str,
    params: Any,
    *,
    title: str,
    records: int,
    corpus: Corpus | None = None,
    queue: str = Queue.LIGHT,
) -> Job:
    """Starts a job that reads or writes about so many records, unless the same one is under way."""
    if twin := Job.objects.filter(
        kind=kind, corpus=corpus, params=stored(params), state__in=Job.ACTIVE, created_by=user
    ).first():
        return twin
    return start_job(
        user,
        kind=kind,
        title=title,
        queue=queue,
        unit="records",
        chunks=[Chunk(size=records)],
        params=params,
        corpus=corpus,
    )


def do_if_small(job: Job) -> None:
    """Does a small job in this process. Call it outside any transaction."""
    deadline = time.monotonic() + WAIT_SECONDS
    while job.is_small and job.active:
        if claim := claim_chunk(Job.objects.filter(pk=job.pk)):
            work_on(claim)
        elif time.monotonic() > deadline:
            return
        else:
            time.sleep(0.05)
        job.refresh_from_db()


def page_job(work: Callable[[Claim, Report], Any]) -> Callable[[Claim], None]:
    """Makes a handler of a function that returns the job's result, or raises a DisqError."""

    def handle(claim: Claim) -> None:
        _forget_old_jobs()
        with reporting(claim) as report:
            try:
                result = {"value": stored(work(claim, report))}
            except Stopped:
                raise
            except AmbiguityError as error:
                result = stored({"problem": error.question, "question": error.for_page()})
            except DisqError as error:
                result = stored({"problem": str(error)})
        # The user may have left a large job's page, so the Jobs page shows its problem too.
        with claim.commit("" if claim.job.is_small else result.get("problem", "")):
            Job.objects.filter(pk=claim.job.pk).update(result=result)

    return handle


def result_of(job: Job, kind: type[Record]) -> Record:
    """A finished job's result. Raises the problem that it met, if it met one."""
    result = job.result or {}
    if "problem" in result:
        raise DisqError(result["problem"])
    return loaded(kind, result.get("value"))


def _forget_old_jobs() -> None:
    """Deletes the pages' jobs that ended over a day ago, with the files that they were given."""
    old = Job.objects.filter(PASSING | _GIVEN_UP, finished_at__lt=Now() - KEPT_FOR)
    if old.exists():
        Upload.objects.filter(job__in=old).delete()
        old.delete()
