"""A run's answers, and the differences between two runs, as rows for a data frame."""

from collections.abc import Iterable, Iterator
from typing import Any

from disq.backends.base import Answer
from disq.questioning.generator import Question
from disq.questioning.protocol import Protocol
from disq.scoring.couples import Couples
from disq.scoring.disq_formula import PARTS
from disq.scoring.ranking import differences, paired_scores

_TOKENS = ("input_tokens", "output_tokens", "reasoning_tokens")


def answer_rows(answered: Iterable[tuple[Question, Answer]]) -> Iterator[dict[str, Any]]:
    """Yield each answer with its question, the prompt as it was sent, and the expected answer."""
    originals: dict[str, bool | None] = {}  # the answers whose converse is still to come
    for question, answer in answered:
        first = originals.pop(question.original_id, None)
        if not question.converse:
            originals[question.id] = answer.value
        yield {
            "id": question.id,
            "answer": answer.value,
            "p_true": answer.p_true,
            "p_false": answer.p_false,
            **question.as_row(),
            "prompt": question.prompt_after(first),
            "outcome": answer.outcome,
            "text": answer.text,
            "reasoning": answer.reasoning,
            "finish": answer.finish,
            **dict(zip(_TOKENS, answer.usage or (None, None, None), strict=True)),
        }


def difference_rows(first: Couples, second: Couples, protocol: Protocol) -> list[dict[str, Any]]:
    """List both DiSQ scores, their paired difference with its interval, and that of each part."""
    rows = []
    for name, (ours, other, _) in paired_scores(first, second, protocol).items():
        change, *parts = differences(ours, other)
        if change is None:  # its form is never asked as false
            continue
        row = {"relation": name, "first": float(ours[0, 0]), "second": float(other[0, 0])}
        row |= {"difference": change.value, "low": change.low, "high": change.high}
        for part, found in zip(PARTS[1:], parts, strict=True):
            row[f"{part}_difference"] = found.value if found else None
        rows.append(row)
    return rows
