"""Removes what an interrupted import, freeze or deletion has left behind."""

import sys

from django.db import Error
from django.db.models import F

from annotation.models import Job
from annotation.platform.storage.database import explain
from annotation.platform.storage.hidden import DELETE_JOB, describe, leftovers, sweep
from disq.errors import DisqError
from disqsite.upkeep.deleting import forget_empty_launches


def sweep_leftovers() -> None:
    """Erases them. If that fails it only warns, so that reading still works on a full disk."""
    try:
        found = leftovers()
        for row in found:
            if not isinstance(row, Job):
                print(f"Removing the hidden remains of {describe(row)}", file=sys.stderr)
            sweep(row)
        if found:
            forget_empty_launches()
            stopped = (Job.State.CANCELLED, Job.State.FAILED)
            finished = Job.objects.filter(kind=DELETE_JOB, state__in=stopped)
            finished.update(state=Job.State.DONE, done=F("total"), error="")
    except (DisqError, Error) as error:
        reason = explain(error) if isinstance(error, Error) else error
        print(f"Warning: hidden remains stay until the next start. {reason}", file=sys.stderr)
