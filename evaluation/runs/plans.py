"""Plans and checks a launch before any model is loaded."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from itertools import product
from typing import Any

from annotation.banks.outdating import outdated_warnings
from annotation.banks.selectors import StoredBank, bank_discourses
from annotation.models import Bank, Endpoint, Price
from annotation.platform.endpoints.model_choice import describe_model, split_model
from annotation.platform.jobs.endpoints import MENDABLE, no_prices
from annotation.platform.jobs.services import checked_limit
from annotation.platform.protocols.selectors import protocol_for
from disq import backends
from disq.backends import Conditions
from disq.backends.spending import Prices, dollars
from disq.banks.questionnaire import Questionnaire
from disq.banks.selection import Selection
from disq.errors import DisqError
from disq.questioning.checks import check_variant
from disq.questioning.generator import Variant
from disq.questioning.protocol import Protocol
from evaluation.models import Run
from evaluation.runs.boards import leaderboard_key
from evaluation.runs.scans import Findings, Scan

MAX_RUNS = 2000
USUAL_DIFFERENCE = 0.05
# For speed, tokens are counted on at most these pairs of a discourse, and prompts in all.
_COUNTED_PAIRS, _COUNTED_PROMPTS = 100, 2000


@dataclass(frozen=True)
class Part(Findings):
    """What one bank contributes to a launch."""

    bank: Bank
    protocol: Protocol
    prompts: list[str]  # a sample, to estimate tokens by
    outdated: list[str]  # a warning, if people's later work has outdated the bank

    @cached_property
    def leaderboard(self) -> str:
        return leaderboard_key(self.protocol, self.bank, self.numbers, self.kinds)


@dataclass(frozen=True)
class Plan:
    models: Sequence[str]
    banks: Sequence[Bank]
    protocol: Protocol | None = None  # by default, that of each bank's language
    layouts: Sequence[str] = ()  # these three default to the usual variant, or to that of `like`
    paraphrases: Sequence[str] = ()
    features: Sequence[str] = ()
    selection: Selection = field(default_factory=Selection)
    endpoint: Endpoint | None = None  # where the models are, unless a name says `MODEL at NAME`
    dtype: str = "auto"
    chat: bool = True
    reuse: bool | None = None
    reasonings: Sequence[str] = ("off",)
    max_tokens: int | None = None
    max_cost: float | None = None  # in US dollars, for all its runs together
    revision: str = ""  # a branch, tag or commit of each hub model
    anyway: bool = False  # go on although a condition does not hold
    difference: float = USUAL_DIFFERENCE  # in DiSQ, that the user wants to be able to detect
    findings: Sequence[Findings] = ()  # of each bank, if a job has read them already
    like: Run | None = None  # a run whose bank, protocol and discourses to take

    def __post_init__(self) -> None:
        like, size = self.like, self.selection.limit or self.selection.sample
        if like and (self.protocol or size or {*self.banks} - {like.bank}):
            raise DisqError(
                f"A launch like run {like.pk} takes its bank ({like.bank}), protocol and "
                "discourses from that run. Leave out your own."
            )
        usual = like.variant if like else Variant()
        vars(self).update(  # a frozen dataclass allows no assignment
            banks=[like.bank] if like else self.banks,
            layouts=self.layouts or [usual.layout],
            paraphrases=self.paraphrases or [usual.paraphrase],
            features=self.features or [usual.feature],
        )

    @property
    def scope(self) -> str:
        return self.like.scope if self.like else str(self.selection)

    @cached_property
    def variants(self) -> list[Variant]:
        choices = product(self.layouts, self.paraphrases, self.features)
        return [Variant(*choice) for choice in dict.fromkeys(choices)]

    @cached_property
    def protocols(self) -> dict[Bank, Protocol]:
        given = self.like.protocol if self.like else self.protocol
        return {bank: given or protocol_for(bank.language) for bank in self.banks}

    @property
    def protocol_names(self) -> str:
        return ", ".join(dict.fromkeys(protocol.title for protocol in self.protocols.values()))

    @property
    def protocol_hash(self) -> str:
        return "".join(dict.fromkeys(protocol.hash for protocol in self.protocols.values()))

    @cached_property
    def described_models(self) -> list[tuple[dict[str, Any], str]]:
        """(`describe_model`'s result, endpoint name) for each model and level of reasoning."""
        described = []
        for name, endpoint in dict.fromkeys(
            split_model(line, self.endpoint) for line in self.models
        ):
            model = describe_model(name, self.dtype, endpoint, self.revision)
            for reasoning in dict.fromkeys(self.reasonings):
                conditions = {"conditions": asdict(Conditions(reasoning, self.max_tokens))}
                described.append((model | conditions, endpoint.name if endpoint else ""))
        return described

    @cached_property
    def scans(self) -> list[Scan]:
        """What must be read of each bank. This checks all that needs no reading."""
        runs = len(self.described_models) * len(self.protocols) * len(self.variants)
        if not 0 < runs <= MAX_RUNS:
            raise DisqError(
                f"A launch takes from 1 to {MAX_RUNS:,} runs, and this one has {runs:,}. Choose at "
                "least one model, bank, layout, paraphrase set and feature, or split the launch."
            )
        for protocol, variant in product(self.protocols.values(), self.variants):
            check_variant(protocol, variant)
        if not 0.001 <= self.difference <= 1:
            raise DisqError("A difference to detect is from 0.001 to 1, such as 0.05.")
        if self.max_cost is not None:
            checked_limit(self.max_cost)
            for model, endpoint in self.described_models:
                if endpoint and not self.prices_of(model):
                    raise DisqError(no_prices(model["name"], endpoint))
        numbers = self.like.numbers if self.like else None
        return [
            Scan(*one, self.selection, self.features, numbers) for one in self.protocols.items()
        ]

    @cached_property
    def parts(self) -> list[Part]:
        found = self.findings or [scan.read() for scan in self.scans]
        return [self._part(*both) for both in zip(self.scans, found, strict=True)]

    def check(self) -> None:
        """Refuse a launch that cannot work. Afterwards, the plan reads no bank's rows again."""
        _ = self.parts

    @cached_property
    def apart_from(self) -> Run | None:
        """If a launch on one bank starts a leaderboard: another model's latest run on that bank."""
        part, *others = self.parts
        if others or Run.objects.filter(leaderboard=part.leaderboard).exists():
            return None
        earlier = Run.objects.filter(bank__name=part.bank.name, report__isnull=False)
        names = [model["name"] for model, _ in self.described_models]
        return earlier.exclude(model_name__in=names).order_by("pk").last()

    @property
    def run_count(self) -> int:
        return len(self.described_models) * len(self.parts) * len(self.variants)

    @property
    def question_count(self) -> int:
        each_model = sum(part.question_count for part in self.parts) * len(self.variants)
        return each_model * len(self.described_models)

    @property
    def has_local_model(self) -> bool:
        return not all(endpoint for _, endpoint in self.described_models)

    @property
    def uses_chat(self) -> bool:
        return self.chat and any(each.reading().rule != "paper" for each in self.protocols.values())

    @property
    def limit_in_words(self) -> str:
        return "None" if self.max_cost is None else dollars(self.max_cost)

    def prices_of(self, model: dict[str, Any]) -> Prices | None:
        return self._prices.get((model.get("endpoint_name", ""), model["name"]))

    @cached_property
    def _prices(self) -> dict[tuple[str, str], Prices]:
        rows = Price.objects.values_list("endpoint__name", "model", *Prices._fields)
        return {(endpoint, model): Prices(*prices) for endpoint, model, *prices in rows}

    def warnings(self, model_name: str, part: Part, feature: str) -> list[str]:
        return [*part.outdated, *judge_warnings(model_name, part.bank), *part.warnings[feature]]

    def all_warnings(self) -> list[str]:
        cases = product(self.described_models, self.parts, self.features)
        found = (self.warnings(model["name"], part, feature) for (model, _), part, feature in cases)
        return list(dict.fromkeys(warning for warnings in found for warning in warnings))

    def _sample_prompts(self, bank: Bank, counted: list[int]) -> list[str]:
        discourses = [
            replace(d, pairs=d.pairs[:_COUNTED_PAIRS]) for d in bank_discourses(bank, counted)
        ]
        stored, protocol = StoredBank(bank), self.protocols[bank]
        asked = (Questionnaire(stored, protocol, v).questions(discourses) for v in self.variants)
        # Take every fifth prompt: 5 is coprime to a pair's 12 questions, so all kinds appear.
        prompts = [question.prompt for each in asked for question in each][::5]
        return prompts[:: 1 + len(prompts) // _COUNTED_PROMPTS]

    def _part(self, scan: Scan, found: Findings) -> Part:
        prompts = self._sample_prompts(scan.bank, found.counted)
        return Part(
            **vars(found),
            bank=scan.bank,
            protocol=scan.protocol,
            prompts=prompts,
            outdated=outdated_warnings(scan.bank),
        )


def model_title(model: dict[str, Any]) -> str:
    """Name a described model with its endpoint and conditions."""
    name = f"{model['name']} at {model['endpoint_name']}" if model["endpoint"] else model["name"]
    marks = (model.get("revision"), str(Conditions(**model["conditions"])))
    conditions = ", ".join(filter(None, marks))
    return f"{name} ({conditions})" if conditions else name


def judge_warnings(model_name: str, bank: Bank) -> list[str]:
    """Warn if the model that is asked also chose the bank's pairs."""
    # An endpoint may serve a hub model without its publisher's name.
    judge, asked = (name.rsplit("/")[-1].lower() for name in (bank.judge_model, model_name))
    if not judge or judge != asked:
        return []
    return [
        f"{model_name} is also the judge of {bank}: it chose the pairs that it is asked about, "
        "which may raise its score."
    ]


def identity_of(model: dict[str, Any]) -> dict[str, Any]:
    """Describe a model without its endpoint's settings that can be mended halfway."""
    endpoint = model["endpoint"] and asdict(backends.Endpoint(**model["endpoint"]))
    settled = {key: value for key, value in (endpoint or {}).items() if key not in MENDABLE}
    named = {key: model.get(key) for key in ("name", "dtype", "revision", "endpoint_name")}
    return named | settled | asdict(Conditions(**model.get("conditions", {})))
