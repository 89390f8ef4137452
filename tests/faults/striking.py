"""Settings for a worker that does a real run, and strikes itself at the moment that FAULT names."""

import os
import signal
from contextlib import contextmanager

from disqsite.settings import *  # noqa: F403

DISQ_JOB_HANDLERS = {"run": f"{__name__}.handle"}


def handle(claim):
    from evaluation.runs import work

    fault = os.environ["FAULT"]
    asking = claim.job.chunks.filter(stage=work.ASK, size__gt=0).order_by("pk")
    if fault == "die on one chunk" and claim.chunk in asking[1:2]:
        signal.raise_signal(signal.SIGKILL)
    if fault == "freeze while committing" and claim.chunk in asking[1:2]:
        commit = claim.commit

        @contextmanager
        def frozen_commit():
            with commit():
                yield
                signal.raise_signal(signal.SIGSTOP)

        claim.commit = frozen_commit
    work.handle(claim)
    if fault == "die after the last answers" and claim.chunk == asking.last():
        signal.raise_signal(signal.SIGKILL)
    if fault == "die after the last chunk" and claim.chunk.stage == work.SCORE:
        signal.raise_signal(signal.SIGKILL)
