"""People's scores on a bank's questions, and models' scores on the very same ones."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from disq.backends.base import Answer
from disq.questioning.generator import Question
from disq.questioning.protocol import Protocol
from disq.scoring.couples import couples_of
from disq.scoring.disq_formula import pooled
from disq.scoring.scores import blind_answers, scores, weighted_scores
from disq.stats.bootstrap import Estimate, Floats, estimate

Answers = Mapping[str, bool | None]  # by question id


@dataclass(frozen=True)
class Scored:
    questions: int
    discourses: int
    resampled: Floats  # as `scores` gives it
    balanced: Estimate | None
    blind_rule: list[float] | None  # its PARTS on the same questions, if the score is pooled

    @property
    def parts(self) -> list[Estimate]:
        return [estimate(column) for column in self.resampled.T]


class ModelBeside(NamedTuple):
    model: str
    layout: str
    disq: Estimate
    difference: Estimate  # the model's DiSQ minus people's, resample by resample


class Beside(NamedTuple):
    """People's majority and some models, all scored on the same questions."""

    subject: str
    people: Scored
    models: list[ModelBeside]


@dataclass(frozen=True)
class Ceiling:
    """What people answered to some questions, which are in bank order."""

    questions: Sequence[Question]
    by_person: Mapping[str, Mapping[str, bool]]
    protocol: Protocol

    @cached_property
    def votes(self) -> dict[str, list[bool]]:
        found: dict[str, list[bool]] = {}
        for answers in self.by_person.values():
            for question, answer in answers.items():
                found.setdefault(question, []).append(answer)
        return found

    @cached_property
    def majority(self) -> Answers:
        """Give the commoner answer to each question. A tie is an abstention."""
        return {
            question: None if 2 * sum(said) == len(said) else 2 * sum(said) > len(said)
            for question, said in self.votes.items()
        }

    @property
    def obstacle(self) -> str:
        """Say why no answers to these questions could give a score, if that is so."""
        true, false = ({q.form for q in self.questions if q.targeted is t} for t in (True, False))
        if true & false or not self.protocol.draws:
            return ""
        return (
            "This sample can give no score, since none of its relations is asked both as true and "
            "as false. Make a study with a larger one."
        )

    def missed(self, wanted: int) -> list[Question]:
        """List the questions on which most of the `wanted` answers differ from the bank's."""
        votes = ((q, self.votes.get(q.id, [])) for q in self.questions)
        return [q for q, said in votes if 2 * said.count(not q.targeted) > max(wanted, len(said))]

    def score(self, answers: Answers) -> Scored | None:
        """Score the questions that were answered along with their converse. None if too few."""
        asked = whole_couples(self.questions, answers)
        if len({question.targeted for question in asked}) < 2:
            return None
        couples = couples_of((question, Answer(answers[question.id])) for question in asked)
        resampled, balanced = scores(couples, self.protocol), weighted_scores(couples)[:, 0]
        if np.isnan(resampled[0, 0]):
            return None
        defined = None if np.isnan(balanced[0]) else estimate(balanced)
        blind = None if self.protocol.draws else pooled(blind_answers(couples).totals()).tolist()
        return Scored(len(asked), couples.discourse_count, resampled, defined, blind)

    def beside(self, subject: str, models: Mapping[tuple[str, str], Answers]) -> Beside | None:
        """Compare the answers of each (model, layout) with the majority's, where that has some."""
        if not (people := self.score(self.majority)):
            return None
        rows = []
        for (model, layout), answers in models.items():
            own = self.score({question: answers[question] for question in self.majority})
            assert own is not None
            difference = estimate(own.resampled[:, 0] - people.resampled[:, 0])
            rows.append(ModelBeside(model, layout, own.parts[0], difference))
        return Beside(subject, people, rows)


def whole_couples(questions: Sequence[Question], answers: Answers) -> list[Question]:
    whole = {q.original_id for q in questions if q.converse and q.id in answers} & answers.keys()
    return [question for question in questions if question.original_id in whole]
