"""Runs a job in the command's own process, without a worker."""

import time
from collections.abc import Iterator

from annotation.models import Job
from annotation.platform.jobs.leases import claim_chunk, hand_back
from annotation.platform.jobs.services import cancel_job
from annotation.platform.jobs.working import work_on
from disq.errors import DisqError


def work_here(job: Job) -> Iterator[Job]:
    """Does a whole job in this process, and yields it after each chunk."""
    try:
        while job.active:
            if claim := claim_chunk(Job.objects.filter(pk=job.pk)):
                work_on(claim)
            else:
                time.sleep(0.5)  # the same command in another terminal holds the remaining chunk
            job.refresh_from_db(from_queryset=Job.objects.all())
            yield job
    except KeyboardInterrupt:
        cancel_job(job)
        hand_back()
        raise DisqError(
            "Interrupted. The work so far is kept: repeat the command to go on."
        ) from None
    except Job.DoesNotExist:
        raise DisqError("An admin has deleted what this command was working on.") from None
    if job.state != Job.State.DONE:
        if job.error and job.done:
            raise DisqError(f"{job.error} Kept: {job.done:,} of {job.total:,} {job.unit}.")
        raise DisqError(job.error or "The job was cancelled. Repeat the command to go on.")
