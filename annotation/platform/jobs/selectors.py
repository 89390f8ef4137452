from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property

from django.db.models import Count, QuerySet
from django.db.models.functions import Now

from annotation.models import Chunk, Job, Queue, Worker
from annotation.platform.jobs.leases import in_turn
from disq.backends.endpoint.route import probe_in_words
from disq.backends.spending import dollars
from disq.support.grouping import grouped
from disq.support.plurals import how_many

SILENT_SECONDS = 30  # a worker with no heartbeat for this long counts as gone


@dataclass(frozen=True)
class Progress:
    job: Job
    status: str
    resumable: bool

    @property
    def spend(self) -> str:
        return spend_of(self.job)

    @property
    def probed(self) -> str:
        return probe_in_words(self.job.probe)

    def as_json(self) -> dict[str, object]:
        counts = {"active": self.job.active, "done": self.job.done, "total": self.job.total}
        return counts | {"status": self.status, "spend": self.spend, "probed": self.probed}


@dataclass(frozen=True)
class QueueState:
    name: str
    workers: int
    jobs: int


def live_workers() -> QuerySet[Worker]:
    return Worker.objects.filter(seen_at__gt=Now() - timedelta(seconds=SILENT_SECONDS))


def workers_at_work() -> list[tuple[Worker, str]]:
    """Each live worker, with the title of the job that it is on, if any."""
    leased = Chunk.objects.filter(done=False, lease_until__gt=Now())
    titles = dict(leased.values_list("worker", "job__title"))
    return [(worker, titles.get(worker.name, "")) for worker in live_workers().order_by("name")]


def queue_states() -> list[QueueState]:
    served = [queue for worker in live_workers() for queue in worker.queues]
    active = Job.objects.filter(state__in=Job.ACTIVE, foreground=False).values("queue")
    jobs = dict(active.annotate(jobs=Count("pk")).values_list("queue", "jobs"))
    return [QueueState(name, served.count(name), jobs.get(name, 0)) for name in Queue.values]


class Activity:
    """What the workers are doing. It is read once, however many jobs' progress is asked for."""

    def progress_of(self, job: Job) -> Progress:
        count = f"{job.done:,} of {job.total:,} {job.unit}"
        if job.unit == "records":  # their number is only an estimate of the work
            count = f"{100 * job.done // max(job.total, 1)}%"
        if not job.active:
            return Progress(job, f"{job.state_in_words}: {count}", job.state != Job.State.DONE)
        working = self._working.get(job.pk, 0)
        if job.done:
            seconds = job.work_seconds / job.done * (job.total - job.done) / max(working, 1)
            status = f"{count}, about {duration(seconds)} left"
        elif job.input_tokens:  # an endpoint has answered, so no model is being fetched
            status = count
        elif job.queue == Queue.LIGHT:
            status = "Starting."
        else:
            status = "Starting. A local model's first use includes its download."
        if working:
            status = f"{count}. {job.waiting_for}" if job.waiting_for else status
            return Progress(job, status, resumable=False)
        if job.foreground:
            if job.state == Job.State.QUEUED:
                return Progress(job, "Waiting for its turn in the command that launched it.", True)
            if job.chunks.filter(lease_until__gt=Now() - timedelta(seconds=3)).exists():
                return Progress(job, status, resumable=False)  # it is between two chunks
            return Progress(job, f"{count}. The command that was doing this has stopped.", True)
        return Progress(job, self._why_waiting(job, count) or status, resumable=False)

    def _why_waiting(self, job: Job, count: str) -> str:
        if job.queue not in self._served:
            remedy = f"disq worker --queues {job.queue}"
            return f"No worker serves the {job.queue} queue. Start one: {remedy}"
        turns = self._turns.get(job.queue, [])
        if ahead := turns.index(job.pk) if job.pk in turns else 0:
            return f"{count}. Waiting behind {how_many(ahead, 'other job')}."
        return "Waiting for a worker to come free." if job.state == Job.State.QUEUED else ""

    @cached_property
    def _working(self) -> dict[int, int]:
        leased = Chunk.objects.filter(done=False, lease_until__gt=Now())
        return dict(leased.values_list("job").annotate(Count("pk")))

    @cached_property
    def _served(self) -> set[str]:
        return {queue for worker in live_workers() for queue in worker.queues}

    @cached_property
    def _turns(self) -> dict[str, list[int]]:
        by_queue = grouped(in_turn(Job.objects.filter(foreground=False)), lambda job: job.queue)
        return {queue: [job.pk for job in jobs] for queue, jobs in by_queue.items()}


def progress_of(job: Job) -> Progress:
    return Activity().progress_of(job)


def spend_of(job: Job) -> str:
    """Says what a job's requests have taken so far. It is empty for a job that sent none."""
    if not job.input_tokens:
        return ""
    tokens = f"{job.input_tokens:,} input and {job.output_tokens:,} output tokens"
    if job.cost is None:
        return f"{tokens}."
    spend = f"{dollars(job.cost)} for {tokens}."
    if job.budget and job.kind != "pilot":
        spend += (
            f" The launch has spent {dollars(job.budget.spent())} of {dollars(job.budget.limit)}."
        )
    return spend


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"
