"""What every model back end takes and gives. Importing this loads no model library."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

DTYPES = ("auto", "float32", "bfloat16", "float16", "int8")


@dataclass(frozen=True)
class Endpoint:
    """An OpenAI-compatible server. Only the name of the variable that holds its key is kept."""

    url: str
    key_variable: str = ""
    azure_version: str = ""  # Azure's api-version; empty for every other server
    concurrency: int = 4


@dataclass(frozen=True)
class ModelSpec:
    """A hub name, a folder, or an endpoint's model, and how to load it."""

    name: str
    dtype: str = "auto"  # float32 on a CPU, the checkpoint's own elsewhere
    device: str = "auto"
    revision: str = ""  # a ModelInfo.revision to insist on, so that one job never mixes weights
    trust_remote_code: bool = False
    endpoint: Endpoint | None = None


@dataclass(frozen=True)
class Reading:
    """How a prompt is ended, and how the first token after it is read."""

    rule: Literal["paper", "standard"] = "standard"
    chat: bool = True  # use the model's chat template, if it has one


@dataclass(frozen=True)
class ModelInfo:
    """What a loaded back end turned out to be."""

    name: str
    revision: str  # the hub commit or a digest of a folder's weights; empty for an endpoint
    dtype: str
    device: str
    reads: Literal["probabilities", "text"]
    has_chat_template: bool
    notes: tuple[str, ...] = ()  # what a reader of the results should know, such as a fallback


@dataclass(frozen=True)
class Answer:
    """A model's answer to one prompt. A value of None is an abstention."""

    value: bool | None
    p_true: float | None = None
    p_false: float | None = None
    top: tuple[tuple[str, float], ...] = ()  # the likeliest few first tokens
    text: str = ""  # the reply, where the back end gives only text


class Backend(Protocol):
    info: ModelInfo

    def answer(self, prompts: Sequence[str], reading: Reading) -> Iterator[tuple[int, Answer]]:
        """Yields (index, answer) in any order, so that those before a failure can be kept."""

    def answer_keys(self, prompts: Sequence[str], reading: Reading) -> list[str]:
        """For each prompt, a SHA-256 in hex of all that its answer depends on."""

    def generate(self, prompts: Sequence[str], max_new_tokens: int, chat: bool) -> list[str]:
        """Greedy continuations, in order."""
