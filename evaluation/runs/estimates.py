"""Estimates the tokens and money that a launch will take, ignoring reused answers."""

import math
from dataclasses import asdict, dataclass
from typing import Any

from annotation.models import Job
from annotation.platform.endpoints.model_choice import model_spec
from annotation.platform.jobs.page_jobs import result_of
from disq.backends import count_tokens
from disq.backends.spending import dollars
from disq.scoring.ranking import detectable_difference, discourses_needed
from evaluation.runs.pilots import Measured, latest_pilot, recent_pilots
from evaluation.runs.plans import Plan, model_title

CHAT_OVERHEAD = 8  # the tokens that an endpoint's chat template adds to a prompt
# A guess at one reply's tokens, by level of reasoning. Only a pilot can do better.
GUESSED_OUTPUT = {"off": 1, "low": 200, "medium": 600, "high": 2000}
GUESSED_TEXT = 20


@dataclass(frozen=True)
class ModelEstimate:
    """What one model takes at one level of reasoning."""

    model: str
    endpoint: str
    input_tokens: int
    output_tokens: int
    cost: float | None  # None if an endpoint's model has no prices
    pilot: Job | None

    @property
    def piloted(self) -> bool:
        return bool(self.pilot and self.pilot.result)

    @property
    def money(self) -> str:
        if not self.endpoint:
            return "local"
        return "no prices" if self.cost is None else dollars(self.cost)


@dataclass(frozen=True)
class Sensitivity:
    """How small a difference between two models the sample of one bank can detect."""

    bank: str
    discourses: int
    detectable: float | None  # None if it is too small to detect any
    wanted: float
    needed: int  # discourses, for the wanted difference
    in_bank: int

    def __str__(self) -> str:
        found = f"about {self.detectable:.2g}" if self.detectable else ""
        found = f"a difference in DiSQ of {found} between two models" if found else "no difference"
        needed = float(f"{self.needed:.2g}")
        lacking = f", and the bank has {self.in_bank:,}" if self.needed > self.in_bank else ""
        return (
            f"{self.bank}: {self.discourses:,} discourse{'s' * (self.discourses > 1)} can detect "
            f"{found}. Detecting {self.wanted:g} takes about {needed:,.0f}{lacking}."
        )


@dataclass(frozen=True)
class Estimate:
    plan: Plan
    models: list[ModelEstimate]

    @property
    def cost(self) -> float | None:
        costs = [row.cost for row in self.models]
        return None if None in costs else sum(filter(None, costs), 0.0)

    @property
    def money(self) -> str:
        """The whole cost in words. It is empty if the launch has no endpoint."""
        if not any(row.endpoint for row in self.models):
            return ""
        return "unknown" if self.cost is None else dollars(self.cost)

    @property
    def guessed(self) -> bool:
        return any(row.endpoint and not row.piloted for row in self.models)

    @property
    def sensitivities(self) -> list[Sensitivity]:
        """Allow for comparing every two models on every bank, as a report of the launch would."""
        count, wanted = math.comb(len(self.models), 2) * len(self.plan.parts), self.plan.difference
        needed, found = discourses_needed(wanted, count), []
        for part in self.plan.parts:
            asked, whole = part.discourse_count, part.bank.discourse_count
            least = detectable_difference(asked, count)
            found.append(
                Sensitivity(
                    str(part.bank), asked, least if least < 1 else None, wanted, needed, whole
                )
            )
        return found

    def warnings(self) -> list[str]:
        return [*self.cost_warnings(), *self.plan.all_warnings()]

    def cost_warnings(self) -> list[str]:
        limit = self.plan.max_cost
        if limit is None or self.cost is None or self.cost <= limit:
            return []
        return [
            f"The estimate of {dollars(self.cost)} is above the cost limit of {dollars(limit)}, so "
            "the launch will probably stop early. A run has no score until it is whole."
        ]

    def as_json(self) -> dict[str, Any]:
        keys = ("model", "input_tokens", "output_tokens", "cost", "piloted")
        return {
            "runs": self.plan.run_count,
            "questions": self.plan.question_count,
            "input_tokens": sum(row.input_tokens for row in self.models),
            "output_tokens": sum(row.output_tokens for row in self.models),
            "cost": self.cost,
            "models": [{key: getattr(row, key) for key in keys} for row in self.models],
            "sensitivity": list(map(asdict, self.sensitivities)),
        }


def estimate(plan: Plan) -> Estimate:
    pilots = recent_pilots()
    return Estimate(plan, [_of_model(plan, *each, pilots) for each in plan.described_models])


def _of_model(
    plan: Plan, model: dict[str, Any], endpoint: str, pilots: dict[str, Job]
) -> ModelEstimate:
    spec = model_spec(model)
    pilot = latest_pilot(plan, model, pilots) if endpoint else None
    measured = result_of(pilot, Measured) if pilot and pilot.result else None
    guessed = GUESSED_OUTPUT[spec.conditions.reasoning]
    if spec.endpoint and spec.endpoint.as_text:
        guessed += GUESSED_TEXT
    sent = written = 0.0
    for part in plan.parts:
        questions = part.question_count * len(plan.variants)
        if measured:
            sampled = measured.input_per_character * sum(map(len, part.prompts))
            written += questions * measured.output_per_question
        else:
            sampled = count_tokens(spec, part.prompts)
            sampled += CHAT_OVERHEAD * len(part.prompts) if endpoint else 0
            written += questions * min(guessed, spec.conditions.token_limit)
        sent += questions * sampled / len(part.prompts)
    tokens = _rounded(sent), _rounded(written)
    prices = plan.prices_of(model)
    cost = (prices.of(*tokens) if prices else None) if endpoint else 0.0
    return ModelEstimate(model_title(model), endpoint, *tokens, cost, pilot)


def _rounded(tokens: float) -> int:
    return round(float(f"{tokens:.3g}"))
