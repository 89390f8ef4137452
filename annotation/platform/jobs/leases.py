"""Claiming a chunk, keeping its lease, and committing only while the lease is held."""

import logging
import os
import secrets
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.db import Error, connection, transaction
from django.db.models import Expression, F, Min, Q, QuerySet
from django.db.models.functions import Greatest, Now

from annotation.models import Chunk, Job, Queue
from annotation.platform.storage.database import storable
from annotation.platform.storage.locks import lock

SMALL_JOB = 1000  # units, such as questions
logger = logging.getLogger(__name__)


class LeaseLost(Exception):
    """Another worker has taken the chunk over, and its result is the one that counts."""


@dataclass
class Claim:
    """A leased chunk. A handler computes outside any transaction and then writes in `commit`."""

    chunk: Chunk
    started: float = field(default_factory=time.monotonic)

    @property
    def job(self) -> Job:
        return self.chunk.job

    @property
    def payload(self) -> dict[str, Any]:
        return self.chunk.payload

    @contextmanager
    def keep(self, units: int = 0) -> Iterator[None]:
        """A transaction that saves partial results while the lease is held.

        They count as `units` of the job's progress, which the rest of the chunk then lacks.
        """
        units = min(units, self.chunk.size)
        with transaction.atomic():
            _limit_pauses()
            lock(Job.objects.filter(pk=self.job.pk).only("pk"))  # a job's commits take turns
            if not self.held().update(lease_until=_lease_end()):
                raise LeaseLost
            yield
            if units:
                self.held().update(size=F("size") - units)
                Job.objects.filter(pk=self.job.pk).update(
                    done=F("done") + units,
                    work_seconds=F("work_seconds") + (time.monotonic() - self.started),
                )
        if units:
            self.chunk.size, self.started = self.chunk.size - units, time.monotonic()

    @contextmanager
    def commit(self, problem: str = "") -> Iterator[None]:
        """A transaction that also marks the chunk done, so its writes happen exactly once."""
        with self.keep():
            yield
            self.held().update(done=True, lease="", lease_until=Now())
            stage = self.job.chunks.filter(done=False).aggregate(stage=Min("stage"))["stage"]
            changes: dict[str, Any] = {"stage": stage}
            if stage is None:
                changes = {"state": Job.State.DONE, "error": problem, "finished_at": Now()}
            seconds = time.monotonic() - self.started if self.chunk.size else 0
            Job.objects.filter(pk=self.job.pk).update(
                done=F("done") + self.chunk.size,
                work_seconds=F("work_seconds") + seconds,
                **changes,
            )

    def fail(self, reason: str, state: str = Job.State.FAILED) -> None:
        with self.keep():
            self.held().update(lease="", lease_until=None)
            active = Job.objects.filter(pk=self.job.pk, state__in=Job.ACTIVE)
            active.update(state=state, error=storable(reason), finished_at=Now())

    def release(self) -> None:
        """Gives the chunk back unfinished, without counting the attempt."""
        self.held().update(lease="", lease_until=None, attempts=Greatest(F("attempts") - 1, 0))

    def held(self) -> QuerySet[Chunk]:
        return Chunk.objects.filter(pk=self.chunk.pk, lease=self.chunk.lease)

    @contextmanager
    def renewing(self) -> Iterator[None]:
        finished = threading.Event()

        def renew() -> None:
            while not finished.wait(settings.DISQ_LEASE_SECONDS / 3):
                try:
                    self.held().update(lease_until=_lease_end())
                except Error as error:
                    logger.warning("Cannot renew a lease: %s", error)
                finally:
                    connection.close()

        threading.Thread(target=renew, daemon=True).start()
        try:
            yield
        finally:
            finished.set()


def worker_name() -> str:
    return f"{socket.gethostname()}:{os.getpid()}"


def in_turn(jobs: QuerySet[Job]) -> list[Job]:
    """Orders the active jobs: light ones, small ones, and then the oldest, to limit reloads."""
    active = jobs.filter(state__in=Job.ACTIVE).only("queue", "stage", "total")
    return sorted(active, key=lambda job: (job.queue != Queue.LIGHT, job.total > SMALL_JOB, job.pk))


def claimable(jobs: QuerySet[Job]) -> Iterator[tuple[Job, QuerySet[Chunk]]]:
    """Yields each active job's free chunks, in turn."""
    free = Q(lease_until=None) | Q(lease_until__lt=Now())
    for job in in_turn(jobs):
        yield job, Chunk.objects.filter(free, job=job, stage=job.stage, done=False).order_by("pk")


def claim_chunk(jobs: QuerySet[Job]) -> Claim | None:
    for _, free in claimable(jobs):
        while (candidate := free.values_list("pk", flat=True).first()) is not None:
            lease = secrets.token_hex(16)
            won = free.filter(pk=candidate).update(
                lease=lease,
                lease_until=_lease_end(),
                attempts=F("attempts") + 1,
                worker=worker_name(),
            )
            mine = Chunk.objects.select_related("job").filter(pk=candidate, lease=lease)
            if won and (chunk := mine.first()):
                queued = Job.objects.filter(pk=chunk.job_id, state=Job.State.QUEUED)
                queued.update(state=Job.State.RUNNING)
                return Claim(chunk)
    return None


def hand_back() -> None:
    """Releases this process's chunks, without counting the attempt."""
    mine = Chunk.objects.filter(done=False, worker=worker_name()).exclude(lease="")
    mine.update(lease="", lease_until=None, attempts=Greatest(F("attempts") - 1, 0))


def _limit_pauses() -> None:
    """Has PostgreSQL end a stalled transaction, so that a frozen worker cannot block the job."""
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            milliseconds = int(settings.DISQ_LEASE_SECONDS * 2000)
            cursor.execute("SET LOCAL idle_in_transaction_session_timeout = %s", [milliseconds])


def _lease_end() -> Expression:
    """When a new lease expires, by the database's clock: workers' clocks may differ."""
    return Now() + timedelta(seconds=settings.DISQ_LEASE_SECONDS)
