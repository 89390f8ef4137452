"""Shows the progress of a chunk that is long and cannot be cut, and stops it with its job."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from django.db import Error, connection
from django.db.models import Sum

from annotation.jobs.leases import Claim
from annotation.models import Job
from disq.backends.stopping import Stopped

REPORT_SECONDS = 1.0
_CANCELLED = "The job was cancelled."
logger = logging.getLogger(__name__)


@contextmanager
def reporting(claim: Claim) -> Iterator[Callable[[float], None]]:
    """Yields a function to call with the share of the chunk that is done, from 0 to 1.

    A thread saves the progress, because the handler may be in a read-only transaction. The
    function raises Stopped once the job is cancelled. Give each such chunk a stage of its own.
    """
    finished, stopped, share = threading.Event(), threading.Event(), 0.0
    mine = Job.objects.filter(pk__in=claim.held().values("job"))
    others = claim.job.chunks.filter(done=True).aggregate(size=Sum("size", default=0))["size"]
    earlier = {"done": others, "work_seconds": claim.job.work_seconds if others else 0}

    def report(done: float) -> None:
        nonlocal share
        share = done
        if stopped.is_set():
            raise Stopped(_CANCELLED)

    def save() -> None:
        while not finished.wait(REPORT_SECONDS):
            try:
                if not mine.filter(state__in=Job.ACTIVE).update(
                    done=earlier["done"] + int(share * claim.chunk.size),
                    work_seconds=earlier["work_seconds"] + time.monotonic() - claim.started,
                ):
                    stopped.set()
            except Error as error:
                logger.warning("Cannot save the progress of %s: %s", claim.job, error)
        connection.close()

    (thread := threading.Thread(target=save, daemon=True)).start()
    try:
        yield report
    finally:
        finished.set()
        thread.join()
        # The commit counts the whole chunk, and another attempt starts from the beginning.
        mine.update(**earlier)


def require_active(claim: Claim) -> None:
    """Call this inside a commit that must not happen after Cancel."""
    if not Job.objects.filter(pk=claim.job.pk, state__in=Job.ACTIVE).exists():
        raise Stopped(_CANCELLED)
