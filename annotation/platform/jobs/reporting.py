"""Shows the progress of a chunk that is long and cannot be cut, and stops it with its job."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from django.db import Error, connection

from annotation.models import Job
from annotation.platform.jobs.leases import Claim
from disq.backends.stopping import Stopped

Report = Callable[[float], None]
REPORT_SECONDS = 1.0
_CANCELLED = "The job was cancelled."
logger = logging.getLogger(__name__)


@contextmanager
def reporting(claim: Claim) -> Iterator[Report]:
    """Yields a function to call with the share of the chunk that is done, from 0 to 1.

    A thread saves the progress, because the handler may be in a read-only transaction. The
    function raises Stopped once the job is cancelled.
    """
    finished, stopped, share = threading.Event(), threading.Event(), 0.0
    mine = Job.objects.filter(pk__in=claim.held().values("job"))

    def report(done: float) -> None:
        nonlocal share
        share = done
        if stopped.is_set():
            raise Stopped(_CANCELLED)
        if done >= 1:  # the last chance to stop, which the thread may not have seen yet
            require_active(claim.job)

    def save() -> None:
        while not finished.wait(REPORT_SECONDS):
            try:
                if not mine.filter(state__in=Job.ACTIVE).update(
                    done=int(share * claim.chunk.size),
                    work_seconds=time.monotonic() - claim.started,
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
        mine.update(done=0, work_seconds=0)


def require_active(job: Job) -> None:
    """Call this before a write that must not happen after Cancel."""
    if not Job.objects.filter(pk=job.pk, state__in=Job.ACTIVE).exists():
        raise Stopped(_CANCELLED)
