"""Puts a few of a launch's questions to an endpoint's model, to measure the tokens they take.

A pilot is a job, because only the workers have the endpoint's key. Its answers are not stored.
"""

from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from django.db import transaction
from django.utils import timezone

from annotation.models import Chunk, Job, Queue, User
from annotation.platform.jobs.leases import Claim
from annotation.platform.jobs.records import stored
from annotation.platform.jobs.services import new_budget, start_job
from disq.backends.spending import current_meter
from disq.errors import DisqError
from disq.questioning.protocol import Protocol
from disq.support.hashing import data_hash
from evaluation.runs.loading import check_conditions, load_model, spec_of
from evaluation.runs.plans import Plan, identity_of, model_title

QUESTIONS = 12
VALID_FOR = timedelta(days=1)  # an endpoint's model can change under its name


@dataclass(frozen=True)
class Pilot:
    model: dict[str, Any]
    key: str  # the same for the same model and questions


@dataclass(frozen=True)
class Measured:
    """The tokens that a pilot's questions took."""

    input_per_character: float
    output_per_question: float


def start_pilots(user: User | None, plan: Plan, foreground: bool = False) -> list[Job]:
    """Starts a pilot for each endpoint's model in the plan, unless one is under way."""
    models = [model for model, endpoint in plan.described_models if endpoint]
    if not models:
        raise DisqError("A pilot measures an endpoint's model, and this launch has none.")
    prompts = _prompts(plan)
    asked = {"prompts": prompts, "protocol": plan.parts[0].protocol.data, "chat": plan.chat}
    jobs = []
    with transaction.atomic():
        budget, recent = new_budget(plan.max_cost), recent_pilots()
        for model in models:
            job = latest_pilot(plan, model, recent)
            if foreground or not job or not job.active or job.foreground:
                job = start_job(
                    user,
                    kind="pilot",
                    title=f"Pilot questions to {model_title(model)}",
                    queue=Queue.INTERROGATE,
                    unit="questions",
                    chunks=[Chunk(payload=asked, size=len(prompts))],
                    params=Pilot(model, _key(plan, model)),
                    corpus=plan.banks[0].corpus,
                    foreground=foreground,
                    budget=budget,
                    anyway=plan.anyway,
                )
            jobs.append(job)
    return jobs


def recent_pilots() -> dict[str, Job]:
    """The last recent pilot with each key."""
    recent = Job.objects.filter(kind="pilot", created_at__gt=timezone.now() - VALID_FOR)
    return {job.params["key"]: job for job in recent.order_by("pk")}


def latest_pilot(plan: Plan, model: dict[str, Any], recent: dict[str, Job]) -> Job | None:
    """The last recent pilot of this model on these questions. Its result is `Measured`."""
    return recent.get(_key(plan, model)) if recent else None


def handle(claim: Claim) -> None:
    asked = claim.payload
    spec = spec_of(claim.job, Protocol(asked["protocol"]).reading(asked["chat"]))
    backend = load_model(claim, spec)
    check_conditions(claim.job, backend.info)
    before = current_meter().total  # leave out the probe
    answers = list(backend.answer(asked["prompts"], spec.reading))
    after = current_meter().total
    measured = Measured(
        (after.input_tokens - before.input_tokens) / sum(map(len, asked["prompts"])),
        (after.output_tokens - before.output_tokens) / len(answers),
    )
    with claim.commit():
        Job.objects.filter(pk=claim.job.pk).update(result={"value": stored(measured)})


def _prompts(plan: Plan) -> list[str]:
    """Picks distinct prompts that are spread evenly over the launch."""
    prompts = list(dict.fromkeys(prompt for part in plan.parts for prompt in part.prompts))
    count = min(QUESTIONS, len(prompts))
    return [prompts[(2 * index + 1) * len(prompts) // (2 * count)] for index in range(count)]


def _key(plan: Plan, model: dict[str, Any]) -> str:
    return data_hash([identity_of(model), _prompts(plan), plan.protocol_hash, plan.chat])
