"""Workers' heartbeats, and polling for work whose broker message was lost."""

import threading
from collections.abc import Sequence
from datetime import timedelta

from django.conf import settings
from django.db.models.functions import Now

from annotation.models import Job, Worker
from annotation.platform.jobs.leases import claimable, hand_back, worker_name
from annotation.platform.jobs.tasks import wake, work
from annotation.platform.jobs.working import busy


def report(queues: Sequence[str]) -> None:
    facts = {"queues": list(queues), "device": settings.DISQ_DEVICE, "seen_at": Now()}
    # One statement, so that a worker that is paused here holds no lock.
    if not Worker.objects.filter(name=worker_name()).update(**facts):
        Worker.objects.filter(seen_at__lt=Now() - timedelta(days=1)).delete()
        Worker.objects.create(name=worker_name(), **facts)


def look_for_work(queues: Sequence[str]) -> None:
    if busy.locked():
        return
    for job, free in claimable(Job.objects.filter(queue__in=queues, foreground=False)):
        if free.exists():
            if not wake(job.queue):
                threading.Thread(target=work.run, daemon=True).start()
            return


def leave() -> None:
    hand_back()
    Worker.objects.filter(name=worker_name()).delete()
