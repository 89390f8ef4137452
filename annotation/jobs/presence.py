"""Workers say that they are alive, and look for work that no message announced."""

from collections.abc import Sequence

from django.conf import settings
from django.db.models.functions import Now

from annotation.jobs.leases import claimable, hand_back, worker_name
from annotation.jobs.tasks import wake
from annotation.jobs.working import busy
from annotation.models import Job, Worker

REPORT_SECONDS = 2


def report(queues: Sequence[str]) -> None:
    facts = {"queues": list(queues), "device": settings.DISQ_DEVICE, "seen_at": Now()}
    Worker.objects.update_or_create(name=worker_name(), defaults=facts)
    if busy.is_set():
        return
    for queue in queues:
        if any(
            free.exists() for free in claimable(Job.objects.filter(queue=queue, foreground=False))
        ):
            wake(queue)


def leave() -> None:
    hand_back()
    Worker.objects.filter(name=worker_name()).delete()
