"""Running a chunk's handler, and recording its failure."""

import logging
import threading
from collections.abc import Sequence
from contextlib import suppress

from django.conf import settings
from django.db import Error
from django.utils.module_loading import import_string

from annotation.models import Job, Queue
from annotation.platform.jobs.leases import Claim, LeaseLost, claim_chunk
from annotation.platform.jobs.watching import limit_reached, watching
from annotation.platform.storage.database import explain, is_outage, reconnect
from disq.backends.base import Unmet
from disq.backends.local.gpus import sticky_error
from disq.backends.spending import OverBudget
from disq.backends.stopping import Stopped
from disq.errors import DisqError

MAX_ATTEMPTS = 3
logger = logging.getLogger(__name__)
busy = threading.Lock()
gpu_lost = threading.Event()  # only a new process can use the GPU again, so a worker must end


def work_until_idle(queues: Sequence[str] = tuple(Queue.values)) -> None:
    with busy:
        jobs = Job.objects.filter(queue__in=queues, foreground=False)
        while not gpu_lost.is_set() and (claim := claim_chunk(jobs)):
            work_on(claim)


def work_on(claim: Claim) -> None:
    with suppress(LeaseLost), claim.renewing():
        if claim.chunk.attempts > MAX_ATTEMPTS:
            claim.fail(
                f"A worker stopped {MAX_ATTEMPTS} times on the same piece of this job. Most often "
                "it ran out of memory: choose a smaller model or dtype, or free some, and resume."
            )
            return
        try:
            with watching(claim):
                import_string(settings.DISQ_JOB_HANDLERS[claim.job.kind])(claim)
        except LeaseLost:
            raise
        except OverBudget:
            claim.fail(limit_reached(claim.job), Job.State.CANCELLED)
        except Unmet as unmet:
            with claim.keep():
                Job.objects.filter(pk=claim.job.pk).update(anyway=False)
                claim.fail(str(unmet), Job.State.CANCELLED)
        except Stopped:
            claim.release()
        except Exception as error:
            if fault := sticky_error():
                _after_gpu_fault(claim, fault)
            elif isinstance(error, DisqError):
                claim.fail(str(error))
            elif isinstance(error, Error) and is_outage(error):
                _after_outage(claim, explain(error))
            else:
                claim.fail(f"Unexpected {type(error).__name__}: {error}. The log has more.")
                logger.exception("%s failed", claim.job)


def _after_gpu_fault(claim: Claim, fault: str) -> None:
    """Leave the chunk to a new worker, or fail the job if none comes or it keeps failing."""
    logger.exception("%s: the GPU has failed, so this process ends", claim.job)
    try:
        if claim.chunk.attempts < MAX_ATTEMPTS and not claim.job.foreground:
            claim.held().update(lease="", lease_until=None)
        else:
            claim.fail(
                f"The GPU failed on this job ({fault}). Check it with nvidia-smi, and resume. "
                "If only this model fails, try another dtype."
            )
    finally:
        gpu_lost.set()


def _after_outage(claim: Claim, reason: str) -> None:
    logger.warning("%s: %s", claim.job, reason)
    reconnect()
    if claim.chunk.attempts < MAX_ATTEMPTS:
        claim.held().update(lease="", lease_until=None)
    else:
        claim.fail(reason)
