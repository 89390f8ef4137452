"""The back end for a transformers model in this process."""

import copy
import hashlib
import sys
import threading
import uuid
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any, Self, TypeVar

import torch
from torch import Tensor

from disq.backends.answer_words import (
    READING_VERSION,
    end_prompt,
    opens_otherwise,
    reading_key,
    words_of,
)
from disq.backends.base import Answer, Conditions, ModelInfo, Reading, Usage
from disq.backends.local.devices import (
    describe_devices,
    is_out_of_memory,
    out_of_memory,
    replies_per_batch,
    without_cudnn_attention,
)
from disq.backends.local.distributions import read_paper, read_standard
from disq.backends.local.engines import choose_engine
from disq.backends.local.guessing import write_greedily
from disq.backends.local.packed import PackedEngine
from disq.backends.local.plain import Query
from disq.backends.local.quiet import quietly
from disq.backends.local.replies import ReplyReader
from disq.backends.local.vocabulary import Tokens, Vocabulary
from disq.backends.local.writing import Writer
from disq.errors import DisqError
from disq.support.grouping import grouped

Result = TypeVar("Result")

# Each prompt counts as at least this many tokens of a batch, since its output takes memory too.
ANSWER_TOKENS = 16
GENERATION_TOKENS = 256
ROOM_STEP = 256
FIRST_STAGE, STAGE_FACTOR = 512, 3  # a reply's tokens at the end of each stage of writing
# Reading the weights takes most of a small pass, so this fraction of a batch is nearly free.
BUDGET_PER_GUESS = 64


class LocalBackend:
    """Runs a model in this process. One without a revision is the caller's, and may change."""

    def __init__(self, model: Any, tokenizer: Any, name: str = "", revision: str = "") -> None:
        self.model = model
        name = name or model.name_or_path or type(model).__name__
        self.vocabulary = Vocabulary(tokenizer, name)
        self.conditions, self.writer = Conditions(), Writer(model, tokenizer)
        self._borrowed = not revision
        self._lock = threading.Lock()
        # The tokens of the last prompts that got keys, which are about to be answered.
        self._keyed: deque[tuple[tuple[Reading, Conditions], dict[str, Tokens]]]
        self._keyed = deque(maxlen=2)
        with self._computing():
            self.engine, notes = choose_engine(model)
        self.info = ModelInfo(
            name=name,
            revision=revision or f"in-memory-{uuid.uuid4().hex[:12]}",
            dtype=str(model.dtype).removeprefix("torch."),
            device=describe_devices(model),
            reads="probabilities",
            has_chat_template=self.vocabulary.has_chat_template,
            notes=notes,
            always_thinks=self.vocabulary.has_chat_template
            and self.vocabulary.template.always_thinks(),
        )

    def under(self, conditions: Conditions) -> Self:
        """Give a back end that shares this one's model, and asks it under other conditions."""
        if conditions == self.conditions:
            return self
        other, notes = copy.copy(self), list(self.info.notes)
        if conditions.thinks:
            if not self.info.has_chat_template:
                raise DisqError(
                    f"{self.info.name} has no chat template, so its reasoning cannot be set. "
                    "Launch it with reasoning off."
                )
            notes.append("Reasoning is set in the chat template, so every prompt gets that.")
            notes += self.vocabulary.template.notes(conditions.reasoning)
        if conditions.max_tokens and conditions.max_tokens >= self._context:
            notes.append(
                f"The model takes {self._context:,} tokens with its prompt, so no reply can reach "
                f"the limit of {conditions.max_tokens:,}."
            )
        unmet = ""
        if conditions.thinks and not self.vocabulary.template.has_switch(conditions.reasoning):
            unmet = f"Reasoning is {conditions.reasoning}, but the model has no switch for it."
            notes.append(unmet)
        reads = "text" if conditions.thinks else self.info.reads
        other.conditions = conditions
        other.info = replace(self.info, reads=reads, notes=(*notes,), unmet=unmet)
        return other

    def answer(self, prompts: Sequence[str], reading: Reading) -> Iterator[tuple[int, Answer]]:
        known = self._recently_keyed(reading)
        new = [prompt for prompt in prompts if prompt not in known]
        known.update(zip(new, self._encode(new, reading), strict=True))
        encoded = [known[prompt] for prompt in prompts]
        words = words_of(reading)
        reply = 1 if reading.rule == "paper" else self.vocabulary.spelling(words).longest_word
        self._check_lengths(prompts, encoded, reply)
        if self.info.under(reading).reads == "text":
            return self._replies(dict(enumerate(encoded)), reading)
        return self._first_tokens(encoded, reading)

    def answer_keys(self, prompts: Sequence[str], reading: Reading) -> list[str]:
        model: tuple[object, ...]
        model = (READING_VERSION, self.info.revision, self.info.dtype, reading_key(reading))
        # The defaults go unsaid, as in stored keys.
        if self.conditions != Conditions() or self.info.under(reading).reads == "text":
            model += (self.conditions,)
        encoded = self._encode(prompts, reading)
        self._keyed.append(((reading, self.conditions), dict(zip(prompts, encoded, strict=True))))
        return [hashlib.sha256(repr((model, tokens)).encode()).hexdigest() for tokens in encoded]

    def generate(self, prompts: Sequence[str], max_new_tokens: int, chat: bool) -> list[str]:
        """Give each reply without its reasoning. A model that thinks first gets room to do so."""
        reading = Reading(chat=chat)
        encoded = self.vocabulary.encode(prompts, self._in_chat(reading), self.conditions.reasoning)
        self._check_lengths(prompts, encoded, max_new_tokens)
        texts, reader = {}, self._reader(reading)
        if self.info.under(reading).reads != "text":
            work = partial(self._continue, max_new_tokens=max_new_tokens)
            for index, reply in self._in_batches(encoded, work, GENERATION_TOKENS):
                if not reader.has_thoughts(reply):
                    texts[index] = self.vocabulary.decode(reply)
        thinking = {index: tokens for index, tokens in enumerate(encoded) if index not in texts}
        texts |= {index: answer.text for index, answer in self._replies(thinking, reading)}
        return [texts[index] for index in range(len(prompts))]

    def _first_tokens(
        self, encoded: list[Tokens], reading: Reading
    ) -> Iterator[tuple[int, Answer]]:
        """Read each first token. Where that is no answer, let the model write its reply.

        The paper's rule reads the first token whatever it is, as the published numbers did.
        """
        read = read_paper if reading.rule == "paper" else read_standard
        work = partial(read, self._probabilities, self.vocabulary, words=words_of(reading))
        tops = {}
        for index, answer in self._in_batches(encoded, work, ANSWER_TOKENS):
            if reading.rule != "paper" and opens_otherwise(answer.top, reading):
                tops[index] = answer.top
            else:
                yield index, replace(answer, usage=Usage(len(encoded[index]), 1))
        for index, answer in self._replies({index: encoded[index] for index in tops}, reading):
            yield index, replace(answer, top=tops[index])

    def _replies(
        self, prompts: dict[int, Tokens], reading: Reading
    ) -> Iterator[tuple[int, Answer]]:
        """Write whole replies in stages, each with memory for only its own tokens.

        Most replies end long before their limit. The others go on in smaller batches.
        """
        reader, begun = self._reader(reading), 0
        stage = sys.maxsize if self.model.config.is_encoder_decoder else FIRST_STAGE
        waiting = dict(prompts)
        while waiting:
            rooms = {index: self._room(prompts[index]) for index in waiting}
            limits = {index: min(room, stage) for index, room in rooms.items()}
            for limit, indexes in grouped(limits, limits.__getitem__).items():
                encoded = [waiting.pop(index) for index in indexes]
                most = replies_per_batch(self.model, max(map(len, encoded)) + limit - begun)
                work = partial(self.writer.write, limit=limit, enough=reader.is_enough, begun=begun)
                for at, written in self._in_batches(encoded, work, GENERATION_TOKENS, most):
                    index, reply = indexes[at], written.tokens
                    if len(reply) == limit < rooms[index] and not reader.is_enough(reply):
                        waiting[index] = prompts[index] + reply
                    else:
                        yield index, reader.answer(written, len(prompts[index]))
            begun, stage = stage, stage * STAGE_FACTOR

    def _reader(self, reading: Reading) -> ReplyReader:
        return ReplyReader(self.vocabulary, reading, self._in_chat(reading), self.conditions)

    def _room(self, prompt: Tokens) -> int:
        """Return a reply's token limit. A long one is rounded, so that prompts share a batch."""
        free, limit = self._context - len(prompt), self.conditions.token_limit
        return limit if limit <= free else free // ROOM_STEP * ROOM_STEP or free

    @property
    def _context(self) -> int:
        config = self.model.config.get_text_config()
        limit = getattr(config, "max_position_embeddings", getattr(config, "max_seq_len", None))
        return limit or sys.maxsize

    def _in_chat(self, reading: Reading) -> bool:
        return self.conditions.thinks or end_prompt("", reading, self.info.has_chat_template)[1]

    def _encode(self, prompts: Sequence[str], reading: Reading) -> list[Tokens]:
        if not (chat := self._in_chat(reading)):
            prompts = [end_prompt(prompt, reading, False)[0] for prompt in prompts]
        return self.vocabulary.encode(prompts, chat, self.conditions.reasoning)

    def _recently_keyed(self, reading: Reading) -> dict[str, Tokens]:
        alike = [known for how, known in list(self._keyed) if how == (reading, self.conditions)]
        return {prompt: tokens for known in alike for prompt, tokens in known.items()}

    def _check_lengths(self, prompts: Sequence[str], encoded: list[Tokens], reply: int) -> None:
        """Refuse prompts that the model cannot take: truncating one would change the question."""
        limit, known = self._context, len(self.model.get_input_embeddings().weight)
        for prompt, tokens in zip(prompts, encoded, strict=True):
            if not tokens:
                raise DisqError(f"A prompt is empty, so {self.info.name} has nothing to continue.")
            if max(tokens) >= known:
                raise DisqError(
                    f"{self.info.name} has no embedding for its tokenizer's token "
                    f"{self.vocabulary.text(max(tokens))!r}. Save the model with its own tokenizer."
                )
            if len(tokens) + reply > limit:
                raise DisqError(
                    f"A prompt is too long for {self.info.name}: it has {len(tokens):,} tokens and "
                    f"the reply needs {reply:,}, but the model takes {limit:,} in all. Choose a "
                    f"model that takes more, or shorten the text. It ends: {prompt[-160:]!r}"
                )

    def _in_batches(
        self,
        encoded: list[Tokens],
        work: Callable[[list[Tokens]], list[Result]],
        tokens_each: int,
        most: int = sys.maxsize,
    ) -> Iterator[tuple[int, Result]]:
        """Run `work` on batches of distinct prompts, in the order that suits the engine."""
        indexes = grouped(range(len(encoded)), encoded.__getitem__)
        waiting = self.engine.in_order(indexes)
        if self._borrowed:
            self.engine.forget()
        while waiting:
            size = max(1, min(most, self.engine.budget // tokens_each))
            batch = self.engine.first_batch(waiting, size)
            try:
                with self._computing():
                    results = work(batch)
            except (RuntimeError, MemoryError) as error:
                if not is_out_of_memory(error):
                    raise
                if len(batch) == 1:
                    detail = f"one prompt of {len(batch[0]):,} tokens does not fit"
                    raise out_of_memory(self.info.name, detail) from None
                self.engine.budget //= 2
                continue
            del waiting[: len(batch)]
            for tokens, result in zip(batch, results, strict=True):
                yield from ((index, result) for index in indexes[tokens])

    @contextmanager
    def _computing(self) -> Iterator[None]:
        with self._lock, quietly, torch.no_grad(), without_cudnn_attention():
            training = [module for module in self.model.modules() if module.training]
            for module in training:
                module.training = False
            try:
                yield
            finally:
                for module in training:
                    module.training = True

    def _probabilities(self, queries: Sequence[Query]) -> Tensor:
        logits = self.engine.logits(queries).float()
        probabilities = torch.softmax(logits, -1, out=logits)
        if probabilities[:, 0].isnan().any():  # one NaN among the logits spoils its whole row
            raise DisqError(
                f"{self.info.name} gave logits that are not numbers (NaN) in {self.info.dtype}. "
                "Choose the dtype float32; if that does not help, its weights are damaged."
            )
        return probabilities

    def _continue(self, prompts: list[Tokens], max_new_tokens: int) -> list[Tokens]:
        """Write short replies. The prefix tree saves computing a judge's examples each time."""
        if not isinstance(self.engine, PackedEngine):
            return [written.tokens for written in self.writer.write(prompts, max_new_tokens)]
        spare = self.engine.budget // BUDGET_PER_GUESS
        stops = self.writer.stops
        return write_greedily(self._probabilities, prompts, max_new_tokens, stops, spare)
