"""Watches a chunk's requests: records what they cost, and stops them when the job stops."""

import logging
import math
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.db import Error
from django.db.models import F
from django.db.models.functions import Coalesce, Greatest

from annotation.models import Budget, Job
from annotation.platform.jobs.endpoints import no_prices, prices_of, require_endpoint
from annotation.platform.jobs.leases import Claim
from disq.backends.spending import Meter, Spend, dollars, metered
from disq.backends.stopping import Stop, obeying
from disq.errors import DisqError

LOOK_SECONDS = 0.5
GRACE_SECONDS = 2.0  # after Cancel, for replies that are on their way and paid for
logger = logging.getLogger(__name__)


@contextmanager
def watching(claim: Claim) -> Iterator[None]:
    watch = _Watch(claim)
    try:
        with obeying(watch), metered(watch.meter):
            yield
    finally:
        watch.waiting_for = ""
        try:
            watch.save_spend()
        except Error as error:  # it must not hide the handler's own error
            logger.warning("Cannot record what %s spent: %s", claim.job, error)


def limit_reached(job: Job) -> str:
    budget = Budget.objects.filter(jobs=job).first()
    spent = f": {dollars(budget.spent())} of {dollars(budget.limit)} is spent" if budget else ""
    remedy = (
        "repeat the command with a higher --max-cost"
        if job.foreground
        else "resume with a higher limit"
    )
    return f"The cost limit is reached{spent}. The answers so far are kept. To go on, {remedy}."


class _Watch(Stop):
    def __init__(self, claim: Claim) -> None:
        super().__init__()
        self.claim, self.prices = claim, prices_of(claim.job)
        self.meter = Meter(self.prices, claim.job.dearest_request)
        self._saved = (Spend(), "")
        self._thread, self._looked_at = threading.current_thread(), time.monotonic()
        model = claim.job.params.get("model") or {}
        require_endpoint(model)
        if claim.job.budget_id and model.get("endpoint") and not self.prices:
            raise DisqError(no_prices(model["name"], model["endpoint_name"]))
        self._read_limit()

    def look(self) -> None:
        # Only the handler's thread looks, so that the requests' threads need no database.
        is_due = time.monotonic() - self._looked_at >= LOOK_SECONDS
        if not is_due or threading.current_thread() is not self._thread:
            return
        try:
            self._read_state()
            self.save_spend()
            self._read_limit()
        except Error as error:
            logger.warning("Cannot look at %s: %s", self.claim.job, error)
        self._looked_at = time.monotonic()

    def save_spend(self) -> None:
        (saved, _), (total, waiting_for) = self._saved, (self.meter.total, self.waiting_for)
        if self._saved == (total, waiting_for):
            return
        changes: dict[str, Any] = {
            "waiting_for": waiting_for,
            "input_tokens": F("input_tokens") + (total.input_tokens - saved.input_tokens),
            "output_tokens": F("output_tokens") + (total.output_tokens - saved.output_tokens),
            "dearest_request": Greatest(F("dearest_request"), float(self.meter.dearest)),
        }
        if self.prices:
            # Tokens from before the model had prices are priced now.
            earlier = (
                F("input_tokens") * self.prices.input + F("output_tokens") * self.prices.output
            ) / 1e6
            changes["cost"] = Coalesce(F("cost"), earlier) + (total.cost - saved.cost)
        Job.objects.filter(pk=self.claim.job.pk).update(**changes)
        self._saved = (total, waiting_for)

    def _read_state(self) -> None:
        job = self.claim.held().values("job__state", "job__error").first()
        if job is None:  # it has been deleted, or another worker has the chunk
            self.request(grace=0)
        elif job["job__state"] not in Job.ACTIVE:
            # After an error or the cost limit, nobody waits, so open requests may finish.
            self.request(grace=math.inf if job["job__error"] else GRACE_SECONDS)

    def _read_limit(self) -> None:
        if budget := Budget.objects.filter(jobs=self.claim.job).first():
            room = budget.limit - budget.spent()
            # Until a job knows what its own requests cost, it goes by the others of its launch.
            if not self.meter.dearest and budget.jobs.filter(dearest_request__gte=room).exists():
                room = 0
            self.meter.limit = room + self._saved[0].cost
