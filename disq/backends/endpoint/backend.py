"""The back end for an OpenAI-compatible server."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from disq.backends.answer_words import (
    CHAT_TOKENS,
    COMPLETION_TOKENS,
    READING_VERSION,
    end_prompt,
    read_continuation,
    reading_key,
    unspent,
)
from disq.backends.base import (
    CUT_OFF,
    REFUSED,
    Answer,
    Conditions,
    Endpoint,
    ModelInfo,
    ModelSpec,
    Reading,
    extra_fields_of,
)
from disq.backends.endpoint.connection import Connection
from disq.backends.endpoint.pool import each
from disq.backends.endpoint.probe import LOOKS, probe
from disq.backends.endpoint.replies import Reply
from disq.backends.endpoint.route import Route


class EndpointBackend:
    """Asks every prompt by one route: the spec's stored one, or else the one that a probe finds."""

    def __init__(self, spec: ModelSpec, endpoint: Endpoint) -> None:
        self.connection, self.conditions = Connection(endpoint, spec.name), spec.conditions
        self.concurrency = endpoint.concurrency
        if spec.probe:
            self.route = Route.from_json(spec.probe)
        else:
            self.route = probe(self.connection, spec.conditions, spec.reading)
        self.info = ModelInfo(
            name=spec.name,
            revision="",
            dtype="",
            device="endpoint",
            reads="probabilities" if self.route.logprobs else "text",
            has_chat_template=self.route.chat,
            notes=tuple(self._notes(spec.reading)),
            probe=self.route.as_json(),
            unmet=self.route.unmet,
        )

    def _notes(self, reading: Reading) -> Iterator[str]:
        route = self.route
        if route.served_model not in ("", self.connection.model):
            yield f"The server calls this model {route.served_model}."
        if route.logprobs:
            count = max(route.logprobs.values())
            yield f"The endpoint lists at most {count} first tokens; the others count as zero."
        elif route.thinking_tokens:
            yield f"The model gets {route.limit:,} tokens to think in."
        if "temperature" in route.overridden:
            temperature = route.overridden["temperature"]
            yield f"The endpoint's extra fields set the temperature to {temperature}, and not 0."
        if route.chat and reading.rule == "paper":
            yield "The endpoint is read through chat alone, so every prompt gets its chat template."
        if route.unmet:
            yield route.unmet

    def answer(self, prompts: Sequence[str], reading: Reading) -> Iterator[tuple[int, Answer]]:
        done = each(prompts, partial(self._answer, reading), self.concurrency)
        for (first, *repeats), answer in done:
            yield first, answer
            # A repeated prompt is sent once, so its tokens count once.
            yield from ((index, replace(answer, usage=unspent(answer.usage))) for index in repeats)

    def answer_keys(self, prompts: Sequence[str], reading: Reading) -> list[str]:
        url, model = self.connection.endpoint.url, self.connection.model
        common: tuple[object, ...] = (READING_VERSION, url, model, reading_key(reading))
        extra = extra_fields_of(self.connection.endpoint)
        if extra or self.conditions != Conditions():  # the defaults go unsaid, as in stored keys
            common += (extra, self.conditions)
        common += ("without spaces",) if self.route.strips_spaces else ()
        common += (self.route.provider,) if self.route.provider else ()
        requests = ((self.route, self._ended(prompt, reading)) for prompt in prompts)
        return [hashlib.sha256(repr((common, one)).encode()).hexdigest() for one in requests]

    def generate(self, prompts: Sequence[str], max_new_tokens: int, chat: bool) -> list[str]:
        done = each(prompts, partial(self._text, max_new_tokens), self.concurrency)
        replies = {index: reply for indexes, reply in done for index in indexes}
        return [replies[index] for index in range(len(prompts))]

    def _ended(self, prompt: str, reading: Reading) -> str:
        return end_prompt(prompt, reading, self.route.chat)[0]

    def _text(self, tokens: int, prompt: str) -> str:
        route = self.route
        reply = self._write(prompt, route.limit if self._needs_room else min(tokens, route.limit))
        if reply.thought and reply.finish == CUT_OFF and not self._needs_room:
            reply = self._write(prompt, route.limit)
        return "" if reply.finish == REFUSED else reply.text

    @property
    def _needs_room(self) -> bool:
        route = self.route
        return not route.logprobs and bool(route.thinking_tokens or self.conditions.max_tokens)

    def _answer(self, reading: Reading, prompt: str) -> Answer:
        """Ask for as few tokens as may hold the answer, and once more if they do not."""
        route, prompt = self.route, self._ended(prompt, reading)
        few = CHAT_TOKENS if route.chat else COMPLETION_TOKENS
        if self._needs_room:
            return self._read(self._write(prompt, route.limit), reading)
        reply = self._first_token(prompt) if route.logprobs else self._write(prompt, few)
        answer = self._read(reply, reading)
        if answer.outcome != "cut_off" and (
            not route.logprobs or answer.p_true is not None or reply.finish in (REFUSED, "stop")
        ):
            return answer
        whole = self._write(prompt, route.limit)
        usage = reply.usage.plus(whole.usage) if reply.usage and whole.usage else whole.usage
        return replace(self._read(whole, reading), top=answer.top, usage=usage)

    def _first_token(self, prompt: str) -> Reply:
        for _ in range(LOOKS):
            reply = self.route.ask(self.connection, prompt, 1 + self.route.thinking_tokens)
            if reply.top or reply.thought or reply.finish == REFUSED:
                return reply
        if not reply.text and reply.finish == "stop":
            return reply  # no failure: the model chose to say nothing
        raise self.connection.problem(
            "gave probabilities when it was probed, but now keeps leaving them out",
            "Resume when the server is well, or set the endpoint to text and launch anew.",
        )

    def _write(self, prompt: str, tokens: int) -> Reply:
        return replace(self.route, logprobs={}).ask(self.connection, prompt, tokens)

    def _read(self, reply: Reply, reading: Reading) -> Answer:
        answer = reply.answer(reading)
        return answer if self.route.chat else read_continuation(answer, reading)
