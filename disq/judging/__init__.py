"""Asks a model whether a sense's relation holds for a pair of events."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from disq.backends.base import Answer, Backend
from disq.judging.examples import Examples, load_examples
from disq.judging.prompts import (
    MODES,
    STANDARD,
    Case,
    Mode,
    claim_of,
    prompt_for,
    read_reasoning,
    reading_of,
)
from disq.questioning.protocol import Protocol
from disq.senses import plain_sense
from disq.support.grouping import grouped

REASONING_TOKENS = 400  # about three times a worked example
MAX_REASONING_TOKENS = 3200


@dataclass(frozen=True, slots=True)
class Verdict:
    holds: bool | None  # None means that the reply was unreadable
    probability: float | None = None  # P(Yes) / (P(Yes) + P(No))
    answer_mass: float | None = None  # P(Yes) + P(No), for the first token
    reasoning: str = ""


def judge(
    backend: Backend,
    cases: Sequence[Case],
    mode: Mode,
    examples: Examples,
    retry: int = 0,
    protocol: Protocol = STANDARD,
) -> Iterator[tuple[int, Verdict]]:
    """Ask the model about each case, and yield (index, verdict) in any order.

    Decoding is greedy, so the same prompt would get the same unreadable reply. In reasoned mode, a
    `retry` therefore adds a reminder of the format and doubles the token limit each time.
    """
    if mode == "direct":
        prompts = [prompt_for(case, mode, examples, protocol=protocol) for case in cases]
        for index, answer in backend.answer(prompts, reading_of(protocol)):
            yield index, _direct_verdict(answer, cases[index], protocol)
        return
    by_sense = grouped(range(len(cases)), lambda index: plain_sense(cases[index].sense))
    room = min(REASONING_TOKENS * 2**retry, MAX_REASONING_TOKENS)
    for indices in by_sense.values():
        prompts = [
            prompt_for(cases[index], mode, examples, retry > 0, protocol) for index in indices
        ]
        for index, reply in zip(indices, backend.generate(prompts, room, chat=True), strict=True):
            holds = read_reasoning(reply, cases[index], protocol)
            yield index, Verdict(holds, reasoning=reply.strip())


def _direct_verdict(answer: Answer, case: Case, protocol: Protocol) -> Verdict:
    if answer.p_true is None or answer.p_false is None:
        holds = (
            read_reasoning(answer.text, case, protocol) if answer.value is None else answer.value
        )
        return Verdict(holds, reasoning=answer.text.strip())
    mass = answer.p_true + answer.p_false
    return Verdict(answer.value, answer.p_true / mass if mass else None, mass)
