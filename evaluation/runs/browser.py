"""The question browser: whole pairs, chosen by a filter on their answers."""

from dataclasses import dataclass
from typing import Any

from django.db.models import QuerySet

from annotation.banks.selectors import bank_discourses
from disq.questioning.generator import Question
from disq.records import Discourse, Pair
from disq.support.grouping import grouped
from evaluation.models import Answer, Run
from evaluation.runs.selectors import answered_questions, matching_answers


@dataclass(frozen=True)
class Line:
    question: Question
    answer: Answer
    prompt: str
    inconsistent: bool
    wrong: bool
    matches: bool
    other: Answer | None  # in the run that this one is compared with


def matching_pairs(answers: QuerySet[Answer]) -> Any:
    return answers.order_by("discourse", "pair").values_list("discourse", "pair").distinct()


def pair_lines(
    run: Run, pairs: list[tuple[int, int]], matching: QuerySet[Answer], other: Run | None
) -> list[tuple[Discourse, Pair, list[Line]]]:
    """Each pair with all its answers, a question directly above its converse."""
    discourses = {d.number: d for d in bank_discourses(run.bank, {number for number, _ in pairs})}
    matches = set(matching.filter(discourse__in=discourses).values_list("pk", flat=True))
    wrong = matching_answers(run, only="wrong").filter(discourse__in=discourses)
    wrong_keys = set(wrong.values_list("pk", flat=True))
    others = other.answers.filter(discourse__in=discourses) if other else []
    theirs = {answer.question_id: answer for answer in others}
    answered = answered_questions(run, discourses.values())
    lines = []
    for couple in grouped(answered, lambda each: each[0].original_id).values():
        values = [answer.value for _, answer in couple]
        inconsistent = len(values) == 2 and (None in values or values[0] != values[1])
        for question, answer in couple:
            prompt = question.prompt_after(values[0])
            lines.append(
                Line(
                    question,
                    answer,
                    prompt,
                    inconsistent,
                    answer.pk in wrong_keys,
                    answer.pk in matches,
                    theirs.get(question.id),
                )
            )
    by_pair = grouped(lines, lambda line: (line.question.discourse, line.question.pair))
    return [(discourses[n], discourses[n].pair_numbered(p), by_pair[n, p]) for n, p in pairs]
