from django.db import models

from annotation.models.corpora import Corpus
from annotation.models.hiding import Hideable
from annotation.models.people import Made, User
from annotation.models.verdicts import Judge

SMALL = 5000  # records, which take about half a second


class Queue(models.TextChoices):
    LIGHT = "light"
    SRL = "srl"
    JUDGE = "judge"
    INTERROGATE = "interrogate"


class Budget(models.Model):
    """The most that the jobs of one launch may cost together, in US dollars."""

    limit = models.FloatField()

    def spent(self) -> float:
        return float(self.jobs.aggregate(cost=models.Sum("cost"))["cost"] or 0)


class Job(Made, Hideable):
    class State(models.TextChoices):
        QUEUED = "queued"
        RUNNING = "running"
        DONE = "done"
        FAILED = "failed"
        CANCELLED = "cancelled"

    ACTIVE = (State.QUEUED, State.RUNNING)

    kind = models.CharField(max_length=20)  # a key of settings.DISQ_JOB_HANDLERS
    title = models.TextField()
    queue = models.CharField(max_length=20, choices=Queue)
    foreground = models.BooleanField(default=False)  # run by a command, not by workers
    corpus = models.ForeignKey(Corpus, models.SET_NULL, null=True, blank=True, related_name="jobs")
    judge = models.ForeignKey(Judge, models.SET_NULL, null=True, blank=True, related_name="jobs")
    # Both hold a dataclass: see `platform/jobs/records.py`. Only a page's job has a result.
    params = models.JSONField(default=dict, blank=True)
    result = models.JSONField(null=True, blank=True)
    page = models.TextField(blank=True, db_default="", default="")  # the address that waits for it
    state = models.CharField(max_length=10, choices=State, default=State.QUEUED, db_index=True)
    stage = models.PositiveSmallIntegerField(default=0)
    unit = models.CharField(max_length=20)  # what `total` and `done` count
    total = models.PositiveBigIntegerField(default=0)
    done = models.PositiveBigIntegerField(default=0)
    work_seconds = models.FloatField(default=0)  # spent on the units that are done, by all workers
    error = models.TextField(blank=True)
    finished_at = models.DateTimeField(null=True, blank=True)
    waiting_for = models.TextField(blank=True)  # why its requests are held up right now
    probe = models.JSONField(null=True, blank=True)  # how its endpoint's model is asked
    # Whether to go on under a condition that does not hold. False: it has stopped to ask that.
    anyway = models.BooleanField(null=True, blank=True)
    # What all its requests to an endpoint took. The cost is None if the model has no prices.
    input_tokens = models.PositiveBigIntegerField(default=0)
    output_tokens = models.PositiveBigIntegerField(default=0)
    cost = models.FloatField(null=True, blank=True)
    dearest_request = models.FloatField(default=0)
    budget = models.ForeignKey(Budget, models.SET_NULL, null=True, blank=True, related_name="jobs")

    def __str__(self) -> str:
        return self.title

    @property
    def active(self) -> bool:
        return self.state in self.ACTIVE

    @property
    def is_small(self) -> bool:
        """Whether the request that starts it does it too."""
        return self.queue == Queue.LIGHT and self.total <= SMALL

    def error_for(self, user: User) -> str:
        """The error as this user may read it. A failure can name an address, a host or a path."""
        if self.error and self.state != self.State.CANCELLED and not user.is_admin:
            return "This job failed. An admin can see why, and resume it."
        return self.error

    @property
    def state_in_words(self) -> str:
        """Tell a job that its cost limit or the like stopped from one that a person cancelled."""
        stopped = self.state != self.State.FAILED and self.error
        return "Stopped" if stopped else self.state.title()


class Chunk(models.Model):
    """A short piece of a job. It can be claimed once all chunks of earlier stages are done."""

    job = models.ForeignKey(Job, models.CASCADE, related_name="chunks")
    stage = models.PositiveSmallIntegerField(default=0)
    payload = models.JSONField(default=dict, blank=True)
    size = models.PositiveIntegerField(default=0)  # in the job's unit
    done = models.BooleanField(default=False)
    attempts = models.PositiveSmallIntegerField(default=0)
    lease = models.CharField(max_length=32, blank=True)
    lease_until = models.DateTimeField(null=True, blank=True)
    worker = models.CharField(max_length=300, blank=True)

    class Meta:
        indexes = [
            models.Index(
                fields=["job", "stage", "id"], condition=models.Q(done=False), name="open_chunks"
            )
        ]


class Worker(models.Model):
    name = models.CharField(max_length=300, unique=True)
    queues = models.JSONField()
    device = models.CharField(max_length=40)
    seen_at = models.DateTimeField()

    def __str__(self) -> str:
        return self.name
