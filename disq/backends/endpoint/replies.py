"""Parse the reply formats of OpenAI-compatible servers."""

import math
import re
from dataclasses import dataclass, replace
from typing import Any

from disq.backends.answer_words import TOP_KEPT, opens_with_answer, read_text, read_tokens
from disq.backends.base import CUT_OFF, REFUSED, Answer, Reading, Usage
from disq.backends.reading.thoughts import opens_thoughts, own_turn, split_thoughts

PLACEHOLDER = -9999  # what OpenAI sends when a token's log-probability is unknown
CONTROL_TOKENS = 32  # a server may count this many tokens that it never shows
_BLANKS = str.maketrans("Ġ▁Ċ", "  \n")  # vLLM may give tokens as the vocabulary writes them
_FILTERED_FINISH = re.compile(
    "filter|refusal|safety|prohibited|blocklist|recitation", re.IGNORECASE
)


@dataclass(frozen=True)
class Reply:
    text: str  # with any reasoning that the server leaves in it
    top: tuple[tuple[str, float], ...] = ()  # first tokens and their probabilities, if it has them
    finish: str = ""
    reasoning: str = ""
    usage: Usage | None = None
    model: str = ""
    provider: str = ""  # who ran the model, if the server is a router such as OpenRouter
    is_ollamas: bool = False

    @property
    def thought(self) -> bool:
        """Tell whether the model reasoned. One that is cut off before any text was doing so."""
        turn = own_turn(self.text)
        shown = self.reasoning.strip() or split_thoughts(turn)[0] or opens_thoughts(turn)
        silent = self.finish == CUT_OFF and not self.text and not self.top
        return bool(shown or silent or (self.usage and self.usage.reasoning))

    @property
    def is_blank(self) -> bool:
        return self.finish == "stop" and not (self.text or self.reasoning or self.top)

    @property
    def is_misfiled(self) -> bool:
        """Tell whether a whole reply is in the field for reasoning, as with some vLLM releases."""
        reasoning = self.reasoning.strip()
        return self.finish == "stop" and bool(reasoning) and self.text.strip() in ("", reasoning)

    def refiled(self) -> "Reply":
        """Take the reasoning for the reply's text, unless it has a text of its own."""
        usage = self.usage and self.usage._replace(reasoning=0)
        is_apart = self.text.strip() not in ("", self.reasoning.strip())
        text = self.text or self.reasoning
        return self if is_apart else replace(self, text=text, reasoning="", usage=usage)

    def answer(self, reading: Reading) -> Answer:
        """Read the first token's probabilities if that token is the answer, or else the text."""
        said = read_text(self.text, reading.words, self.finish, self.reasoning, self.usage)
        if self.thought or self.finish == REFUSED or not opens_with_answer(self.top, reading):
            top = sorted(self.top, key=lambda token: -token[1])
            return replace(said, top=tuple(top[:TOP_KEPT]))
        first = read_tokens(self.top, reading.rule, reading.words)
        if len(self.text.split()) <= 1:
            return replace(first, usage=self.usage)
        if reading.rule != "paper" and said.value is (not first.value):  # it changed its mind
            return replace(said, top=first.top)
        finish = "" if first.value is None else self.finish
        return replace(first, text=said.text, finish=finish, usage=self.usage)


def parse_reply(body: Any) -> Reply | None:
    """Parse the body of a request that succeeded. Return None if it is no model's reply."""
    try:
        choice = body["choices"][0]
        finish = str(choice.get("finish_reason") or "")
        message = choice.get("message") or {"content": choice.get("text")}
        text, reasoning = _text_and_reasoning(message)
        top = _first_tokens(choice.get("logprobs") or {})
        if not (finish or text or reasoning or top):  # OpenRouter, while a provider warms up
            return None
        # Gemini leaves out the message of a prompt that it blocks, and of thoughts that it cuts.
        blocked = "text" not in choice and not choice.get("message") and finish != CUT_OFF
        if blocked or message.get("refusal") or _FILTERED_FINISH.search(finish):
            finish = REFUSED
        return Reply(
            text=text,
            top=top,
            finish=CUT_OFF if finish.lower() in ("max_tokens", "model_length") else finish,
            reasoning=reasoning,
            usage=_usage(body.get("usage") or {}, text, reasoning),
            model=str(body.get("model") or ""),
            provider=str(body.get("provider") or ""),
            is_ollamas=body.get("system_fingerprint") == "fp_ollama",
        )
    except (AttributeError, LookupError, TypeError, ValueError, OverflowError):
        return None


def _text_and_reasoning(message: Any) -> tuple[str, str]:
    text = message.get("content") or message.get("refusal") or ""
    reasoning = message.get("reasoning_content") or message.get("reasoning") or ""
    if isinstance(text, list):  # Mistral sends typed parts, and its thoughts as parts within one
        thoughts = [part["thinking"] for part in text if part["type"] == "thinking"]
        reasoning += "".join(each if isinstance(each, str) else _joined(each) for each in thoughts)
        text = _joined(text)
    return text, reasoning


def _joined(parts: Any) -> str:
    return "".join(part["text"] for part in parts if part["type"] == "text")


def _usage(counts: Any, text: str, reasoning: str) -> Usage | None:
    if counts.get("prompt_tokens") is None:
        return None
    sent, written, total = (
        max(0, int(counts.get(f"{name}_tokens") or 0)) for name in ("prompt", "completion", "total")
    )
    output = max(written, total - sent)  # Gemini counts its thoughts in the total alone
    details = counts.get("completion_tokens_details") or {}
    stated = int(details.get("reasoning_tokens") or counts.get("reasoning_tokens") or 0)
    # Anthropic neither shows nor counts its thoughts, but a token of the text has a byte or more.
    shown = text + reasoning
    hidden = output - len(shown.encode(errors="replace"))
    # Older vLLM shows its thoughts and does not count them, so they get their share of the text.
    thoughts = reasoning.strip() + split_thoughts(text)[0]
    share = math.ceil(output * len(thoughts) / len(shown)) if thoughts else 0
    estimate = output - written or share or hidden * (hidden > CONTROL_TOKENS)
    return Usage(sent, output, stated or estimate)


def _first_tokens(logprobs: Any) -> tuple[tuple[str, float], ...]:
    if logprobs.get("content"):  # the chat shape, which llama.cpp also uses for completions
        listed = logprobs["content"][0].get("top_logprobs") or []
        pairs = [(entry["token"], entry["logprob"]) for entry in listed]
    else:
        pairs = list(((logprobs.get("top_logprobs") or [None])[0] or {}).items())
    # JSON has no minus infinity, so some servers write null for it.
    pairs = [(token, logprob) for token, logprob in pairs if logprob is not None]
    if not all(logprob < 1e-3 for _, logprob in pairs):
        raise ValueError("not logarithms of probabilities")
    return tuple(
        (token.translate(_BLANKS), math.exp(min(logprob, 0)))
        for token, logprob in pairs
        if logprob > PLACEHOLDER
    )
