"""Cuts a run's questions into chunks, a few hundred at a time, as the work reaches them."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from annotation.banks.selectors import bank_discourses
from annotation.models import Chunk
from evaluation.models import Run
from evaluation.runs.selectors import questionnaire_of

LOAD, ASK, SCORE = range(3)
# A chunk's least and most questions: small ones show progress, large ones share prefixes.
CHUNK_QUESTIONS = (48, 480)
DISCOURSES_AT_ONCE, CHUNKS_AT_ONCE = 1000, 500


def first_chunks() -> list[Chunk]:
    """A new job's chunks. The first loads the model, and adds the `next_chunks`."""
    return [Chunk(stage=LOAD), Chunk(stage=SCORE)]


def next_chunks(runs: list[Run], payload: dict[str, Any]) -> list[Chunk]:
    """The next chunks of questions and, if there may be more, a chunk that goes on from there.

    `payload["start"]` is the index of a discourse among those selected, and of one of its pairs.
    """
    run, variants = runs[0], len(runs)
    first, first_pair = payload.get("start", (0, 0))
    stop = first + DISCOURSES_AT_ONCE
    if run.numbers is None:
        window = run.bank.discourses.filter(position__gte=first, position__lt=stop)
        numbers = list(window.order_by("position").values_list("number", flat=True))
    else:
        numbers = run.numbers[first:stop]
    claims = questionnaire_of(run).claims
    sizes = {
        d.number: [2 * variants * claims.count(d, pair) for pair in d.pairs]
        for d in bank_discourses(run.bank, numbers)
        if claims.protocol.rule(d.sense)
    }
    least, most = CHUNK_QUESTIONS
    wanted = min(most, max(least, run.question_count * variants // 20))
    chunks = list(islice(_cut(sizes, wanted, first_pair), CHUNKS_AT_ONCE + 1))
    if len(chunks) > CHUNKS_AT_ONCE:
        left = chunks.pop().payload
        start = [first + numbers.index(left["numbers"][0]), left.get("pairs", [0])[0]]
    elif len(numbers) == DISCOURSES_AT_ONCE:
        start = [stop, 0]
    else:
        return chunks
    return [*chunks, Chunk(stage=ASK, payload=payload | {"start": start})]


def _cut(sizes: dict[int, list[int]], wanted: int, first_pair: int) -> Iterator[Chunk]:
    """Groups whole discourses, given their pairs' sizes. One too large for a chunk is split."""
    numbers: list[int] = []
    size = 0
    for number, pairs in sizes.items():
        is_huge = sum(pairs) > CHUNK_QUESTIONS[1]
        if not is_huge:
            numbers.append(number)
            size += sum(pairs)
        if numbers and (is_huge or size >= wanted):
            yield Chunk(stage=ASK, payload={"numbers": numbers}, size=size)
            numbers, size = [], 0
        if is_huge:
            step = max(1, CHUNK_QUESTIONS[1] // max(pairs))
            for start in range(first_pair, len(pairs), step):
                piece = {"numbers": [number], "pairs": [start, start + step]}
                yield Chunk(stage=ASK, payload=piece, size=sum(pairs[start : start + step]))
        first_pair = 0
    if numbers:
        yield Chunk(stage=ASK, payload={"numbers": numbers}, size=size)
