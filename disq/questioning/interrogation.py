"""Putting questions to a model, in the two stages of the paper's Algorithm 1."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import NamedTuple

from disq.backends.answer_words import reusable
from disq.backends.base import Answer, Backend, Reading
from disq.questioning.generator import Question

Recall = Callable[[Sequence[str]], Mapping[str, Answer]]

# A local model gets at most so many prompts at a time, which is enough to fill a GPU.
SLICE = 256


class Answered(NamedTuple):
    run: int
    question: Question
    answer: Answer
    key: str  # the answer's cache key
    reused: bool


def interrogate(
    backend: Backend,
    reading: Reading,
    runs: Mapping[int, Sequence[Question]],
    known: Mapping[tuple[int, str], bool | None] | None = None,
    recall: Recall | None = None,
) -> Iterator[Answered]:
    """Asks several runs' questions together, since their prompts share prefixes.

    `known` has the answers given so far, by run and question id; they are not asked again.
    `recall` finds answers that other runs computed.
    """
    values = dict(known or {})
    for with_history in (False, True):
        asked = [
            (run, question)
            for run, questions in runs.items()
            for question in questions
            if (question.slot is not None) == with_history and (run, question.id) not in values
        ]
        prompts = [
            question.prompt_after(values[run, question.original_id])
            if with_history
            else question.prompt
            for run, question in asked
        ]
        for indexes, keys in _keyed_slices(backend, reading, prompts):
            part = [prompts[index] for index in indexes]
            for at, answer, reused in _answers(backend, reading, part, keys, recall):
                run, question = asked[indexes[at]]
                values[run, question.id] = answer.value
                yield Answered(run, question, answer, keys[at], reused)


def _keyed_slices(
    backend: Backend, reading: Reading, prompts: list[str]
) -> Iterator[tuple[Sequence[int], list[str]]]:
    """Yield slices of the prompts' indexes, with their keys.

    A local model's keys need the tokenizer, which works on the next slice while the model answers.
    """
    if len(prompts) <= SLICE or backend.info.device == "endpoint":
        if prompts:
            yield range(len(prompts)), backend.answer_keys(prompts, reading)
        return
    order = sorted(range(len(prompts)), key=prompts.__getitem__)  # neighbours share prefixes
    size = math.ceil(len(order) / math.ceil(len(order) / SLICE))
    slices = [order[start : start + size] for start in range(0, len(order), size)]

    def keys_of(indexes: list[int]) -> list[str]:
        return backend.answer_keys([prompts[index] for index in indexes], reading)

    keys = keys_of(slices[0])
    with ThreadPoolExecutor(1) as thread:
        for indexes, following in pairwise(slices):
            coming = thread.submit(keys_of, following)
            yield indexes, keys
            keys = coming.result()
    yield slices[-1], keys


def _answers(
    backend: Backend, reading: Reading, prompts: list[str], keys: list[str], recall: Recall | None
) -> Iterator[tuple[int, Answer, bool]]:
    stored = recall(keys) if recall else {}
    local = bool(stored) and backend.info.device != "endpoint"
    recalled = {key: now for key, old in stored.items() if (now := reusable(old, reading, local))}
    yield from ((index, recalled[key], True) for index, key in enumerate(keys) if key in recalled)
    if fresh := [index for index, key in enumerate(keys) if key not in recalled]:
        for fresh_index, answer in backend.answer([prompts[index] for index in fresh], reading):
            yield fresh[fresh_index], answer, False
