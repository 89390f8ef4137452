"""Starting, cancelling and resuming jobs."""

import math
from collections.abc import Iterable
from functools import partial
from typing import Any

from django.db import transaction
from django.db.models import F, Q
from django.db.models.functions import Now

from annotation.models import Budget, Chunk, Job, User
from annotation.platform.jobs.endpoints import (
    endpoint_of,
    no_prices,
    prices_of,
    take_mended_endpoint,
)
from annotation.platform.jobs.records import stored
from annotation.platform.jobs.tasks import wake
from disq.errors import DisqError


def start_job(
    user: User | None,
    *,
    chunks: Iterable[Chunk],
    params: Any = None,
    anyway: bool = False,
    **fields: Any,
) -> Job:
    """Creates a job with these fields and unsaved chunks, and wakes a worker if it needs one.

    The field `total` is any work that the chunks' sizes leave out, and that the handler counts.
    """
    job = Job(created_by=user, params=stored(params or {}), anyway=anyway or None, **fields)
    start_jobs([(job, list(chunks))])
    return job


@transaction.atomic
def start_jobs(planned: list[tuple[Job, list[Chunk]]]) -> None:
    """Saves new jobs with their chunks, in a few statements, and wakes the workers."""
    for job, chunks in planned:
        job.stage = min(chunk.stage for chunk in chunks)
        job.total += sum(chunk.size for chunk in chunks)
    Job.objects.bulk_create(job for job, _ in planned)
    for job, chunks in planned:
        for chunk in chunks:
            chunk.job_id = job.pk
    Chunk.objects.bulk_create((one for _, chunks in planned for one in chunks), batch_size=500)
    for queue in {job.queue for job, _ in planned if not (job.foreground or job.is_small)}:
        transaction.on_commit(partial(wake, queue))


def add_chunks(job: Job, chunks: list[Chunk], in_total: bool = False) -> None:
    """Adds chunks to a job. Handlers use it for work that could not be planned at the start.

    With `in_total`, the job's total has included their sizes all along.
    """
    for chunk in chunks:
        chunk.job = job
    Chunk.objects.bulk_create(chunks, batch_size=500)
    if in_total:
        return
    Job.objects.filter(pk=job.pk).update(total=F("total") + sum(chunk.size for chunk in chunks))
    job.refresh_from_db(fields=["total"])


def cancel_job(job: Job) -> None:
    """Cancels a job. A running chunk stops its requests within seconds, and saves its work."""
    active = Job.objects.filter(pk=job.pk, state__in=Job.ACTIVE)
    active.update(state=Job.State.CANCELLED, finished_at=Now())
    job.refresh_from_db()


@transaction.atomic
def resume_job(job: Job, foreground: bool = False, anyway: bool = False) -> None:
    """Resumes an unfinished job, on the workers or, with `foreground`, in this process.

    It takes its endpoint's present address, key and concurrency. With `anyway`, it goes on even
    if a condition of its run does not hold.
    """
    unfinished = Job.objects.filter(pk=job.pk).exclude(state=Job.State.DONE)
    if unfinished.update(state=Job.State.QUEUED, foreground=foreground, error="", finished_at=None):
        if anyway:
            unfinished.update(anyway=True)
        else:
            unfinished.filter(anyway=False).update(anyway=None)
        take_mended_endpoint(job)
        job.chunks.filter(done=False).update(attempts=0)
        if foreground:  # a killed command could not release its lease
            job.chunks.filter(done=False).update(lease="", lease_until=None)
        else:
            transaction.on_commit(lambda: wake(job.queue))
    job.refresh_from_db()


def new_budget(limit: float | None) -> Budget | None:
    return None if limit is None else Budget.objects.create(limit=checked_limit(limit))


def checked_limit(limit: float) -> float:
    if not 0 < limit < math.inf:
        raise DisqError("A cost limit is an amount of US dollars above zero, such as 2.50.")
    return limit


@transaction.atomic
def set_cost_limit(job: Job, limit: float) -> None:
    """Sets the most that a job may cost in all, together with the others of its launch."""
    if (endpoint := endpoint_of(job)) and not prices_of(job):
        raise DisqError(no_prices(job.params["model"]["name"], endpoint.name))
    job.refresh_from_db(fields=["budget"])  # another job of its launch may just have been given one
    if job.budget_id:
        Budget.objects.filter(pk=job.budget_id).update(limit=checked_limit(limit))
    else:
        launch = Job.objects.filter(Q(pk=job.pk) | Q(runs__experiment__runs__job=job))
        Job.objects.filter(pk__in=list(launch.values_list("pk", flat=True))).update(
            budget=new_budget(limit)
        )
    job.refresh_from_db()
