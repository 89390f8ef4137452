from dataclasses import dataclass
from datetime import timedelta

from django.db.models import QuerySet
from django.db.models.functions import Now

from annotation.corpora.access import corpora_for
from annotation.models import Job, User, Worker

SILENT_SECONDS = 20  # after which a worker counts as gone


@dataclass(frozen=True)
class Progress:
    job: Job
    status: str
    resumable: bool


def jobs_for(user: User) -> QuerySet[Job]:
    return Job.objects.all() if user.sees_all else Job.objects.filter(corpus__in=corpora_for(user))


def live_workers() -> QuerySet[Worker]:
    return Worker.objects.filter(seen_at__gt=Now() - timedelta(seconds=SILENT_SECONDS))


def progress_of(job: Job) -> Progress:
    count = f"{job.done:,} of {job.total:,} {job.unit}"
    if not job.active:
        return Progress(job, f"{job.get_state_display()}: {count}", job.state != Job.State.DONE)
    working = job.chunks.filter(done=False, lease_until__gt=Now()).count()
    if job.done:
        seconds = job.work_seconds / job.done * (job.total - job.done) / max(working, 1)
        status = f"{count}, about {duration(seconds)} left"
    else:
        status = "Starting. A model's first use includes its download."
    if working:
        return Progress(job, status, resumable=False)
    if job.foreground:
        return Progress(job, f"{count}. The command that was doing this has stopped.", True)
    if not any(job.queue in worker.queues for worker in live_workers()):
        status = (
            f"No worker serves the {job.queue} queue. Start one: disq worker --queues {job.queue}"
        )
    elif job.state == Job.State.QUEUED:
        status = "Waiting for a worker to come free."
    return Progress(job, status, resumable=False)


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"
