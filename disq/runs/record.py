"""A finished run in memory: who was asked what, under which conditions, and every answer."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from importlib.metadata import version
from typing import Any

from disq.backends.base import Answer, Conditions, Endpoint, ModelInfo, Reading
from disq.banks.questionnaire import Questionnaire
from disq.banks.selection import Selection
from disq.errors import DisqError
from disq.questioning.generator import Question
from disq.scoring.answer_files import OutsideAnswers
from disq.scoring.couples import Couples, couples_of
from disq.scoring.report import Report, make_report
from disq.scoring.warnings import model_warnings, thinking_warnings
from disq.support.hashing import data_hash

MAX_MODEL_NAME = 1000
PACKAGES = ("disq", "torch", "transformers", "tokenizers", "openai")
# With the model's name and conditions, these tell one leaderboard row from another.
_IDENTIFYING = ("revision", "dtype", "reads", "chat", "extra_fields", "outside")


@dataclass(frozen=True)
class FinishedRun:
    model: str
    asked: Questionnaire
    bank_hash: str
    answered: Sequence[tuple[Question, Answer]]  # in bank order
    provenance: Mapping[str, Any]
    conditions: Conditions = field(default_factory=Conditions)
    endpoint: str = ""  # its name, never its address or key
    scope: str = ""  # how the discourses were chosen, in words
    warnings: Sequence[str] = ()  # other than those of the questionnaire, the model and the answers

    def named(self, model: str) -> "FinishedRun":
        """Name the run's model. Others will see a named run, so outside answers get a warning."""
        model = model.strip()
        if not (model and len(model) <= MAX_MODEL_NAME and model.isprintable()):
            raise DisqError(
                f"Name the model that answered, in 1 to {MAX_MODEL_NAME:,} characters on one line. "
                'In Python, add model="NAME".'
            )
        provenance = dict(self.provenance)
        if source := provenance.get("outside"):
            unknown = "" if provenance.get("prompts_checked") else "which prompts they answer, or "
            provenance["notes"] = [
                f"These answers were made elsewhere, and read from {source}. "
                f"DiSQ cannot tell {unknown}how the model was run."
            ]
        return replace(self, model=model, provenance=provenance)

    @cached_property
    def couples(self) -> Couples:
        return couples_of(self.answered)

    @cached_property
    def launch_warnings(self) -> list[str]:
        return list(dict.fromkeys([*self.warnings, *self.asked.check()]))

    def report(self) -> Report:
        warnings = [*self.launch_warnings, *self.provenance["notes"]]
        warnings += thinking_warnings(self.couples, self.conditions)
        return make_report(self.couples, self.asked.protocol, warnings, self.asked.discourses())

    @cached_property
    def prompts_hash(self) -> str:
        return data_hash([[question.id, question.prompt_hash] for question, _ in self.answered])

    @cached_property
    def fingerprint(self) -> str:
        """Hash what makes this run the same run in every copy, wherever that is stored."""
        facts = [self.provenance.get(name) or "" for name in _IDENTIFYING]
        answers = [[a.value, a.p_true, a.p_false, a.outcome] for _, a in self.answered]
        asked = [self.bank_hash, self.asked.protocol.hash, asdict(self.asked.variant)]
        model = [self.model, self.endpoint, asdict(self.conditions), facts]
        return data_hash([model, asked, self.prompts_hash, answers])


def provenance_of(
    info: ModelInfo, reading: Reading, endpoint: Endpoint | None, revision_name: str = ""
) -> dict[str, Any]:
    """Record the facts about a loaded model that a run keeps."""
    info = info.under(reading)
    return {
        "revision": info.revision,
        **({"revision_name": revision_name} if revision_name not in ("", info.revision) else {}),
        "dtype": info.dtype,
        "devices": [info.device],
        "reads": info.reads,
        "chat": reading.chat and info.has_chat_template and reading.rule != "paper",
        "extra_fields": endpoint.extra_fields if endpoint else "",
        **({"probe": info.probe} if info.probe else {}),
        "notes": model_warnings(info),
        "packages": {name: version(name) for name in PACKAGES},
    }


def outside_run(
    answers: OutsideAnswers,
    asked: Questionnaire,
    bank_hash: str,
    selection: Selection,
    conditions: Conditions,
) -> FinishedRun:
    """Make a run of another tool's answers. It has no model until it is `named`."""
    has_probabilities = any(answer.p_true is not None for _, answer in answers.answered)
    provenance = {
        "outside": answers.source,
        "prompts_checked": answers.prompts_checked,
        "revision": "",
        "dtype": "",
        "devices": [],
        "reads": "probabilities" if has_probabilities else "text",
        "chat": False,
        "notes": [],
        "packages": {"disq": version("disq")},
    }
    scope = str(selection) if asked.numbers else ""
    return FinishedRun("", asked, bank_hash, answers.answered, provenance, conditions, scope=scope)
