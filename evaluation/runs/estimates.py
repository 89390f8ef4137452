"""Estimates the tokens and money that a launch will take, ignoring reused answers."""

from dataclasses import dataclass
from typing import Any

from annotation.endpoints.model_choice import model_spec
from annotation.models import Job
from disq.backends import count_tokens
from disq.backends.spending import dollars
from evaluation.runs.pilots import latest_pilot, recent_pilots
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
        return bool(self.pilot and "measured" in self.pilot.params)

    @property
    def money(self) -> str:
        if not self.endpoint:
            return "local"
        return "no prices" if self.cost is None else dollars(self.cost)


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
        input_tokens = sum(row.input_tokens for row in self.models)
        return {
            "runs": self.plan.run_count,
            "questions": self.plan.question_count,
            "tokens": input_tokens,
            "input_tokens": input_tokens,
            "output_tokens": sum(row.output_tokens for row in self.models),
            "cost": self.cost,
            "models": [{key: getattr(row, key) for key in keys} for row in self.models],
        }


def estimate(plan: Plan) -> Estimate:
    pilots = recent_pilots()
    return Estimate(plan, [_of_model(plan, *each, pilots) for each in plan.described_models])


def _of_model(
    plan: Plan, model: dict[str, Any], endpoint: str, pilots: dict[str, Job]
) -> ModelEstimate:
    spec = model_spec(model)
    pilot = latest_pilot(plan, model, pilots) if endpoint else None
    measured = pilot and pilot.params.get("measured")
    guessed = GUESSED_OUTPUT[spec.conditions.reasoning]
    if spec.endpoint and spec.endpoint.as_text:
        guessed += GUESSED_TEXT
    sent = written = 0.0
    for part in plan.parts:
        questions = part.question_count * len(plan.variants)
        if measured:
            sampled = measured["input_per_character"] * sum(map(len, part.prompts))
            written += questions * measured["output_per_question"]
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
