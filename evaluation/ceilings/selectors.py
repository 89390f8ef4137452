"""Reads a ceiling study's answers, and finds the study that belongs beside a run."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

from annotation.banks.selectors import StoredBank
from annotation.models import Assignment, Item, State, Study, User
from annotation.platform.access import studies_for
from annotation.studies.results import methods
from annotation.studies.results.statistics import Results
from disq.banks.questionnaire import Questionnaire
from disq.errors import DisqError
from disq.questioning.generator import Question, Variant
from disq.questioning.identity import questions_hash
from disq.questioning.protocol import Protocol
from disq.scoring.ceiling import Answers, Beside, Ceiling, Scored, whole_couples
from disq.scoring.report import part_entries
from disq.support.plurals import how_many
from disq.tables import table_lines
from evaluation.models import Run


class StudyAnswers:
    """The answers that count in a ceiling study, on all its discourses or only on `numbers`."""

    def __init__(self, study: Study, numbers: list[int] | None = None) -> None:
        if study.bank is None or study.protocol_data is None:
            raise DisqError(f"{study} verifies a judge's verdicts, and is no ceiling study.")
        items = study.items.filter(kind=Item.Kind.SAMPLE)
        drawn = set(items.values_list("pair__discourse__number", flat=True))
        self.study, self.numbers = study, sorted(drawn if numbers is None else drawn & {*numbers})
        protocol = Protocol(study.protocol_data)
        self.asked = Questionnaire(StoredBank(study.bank), protocol, Variant(), self.numbers)
        questions = list(self.asked.questions())
        ids = {question.id for question in questions}
        said = Assignment.objects.counted().filter(item__study=study).order_by("member")
        by_person: dict[str, dict[str, bool]] = {}
        for who, question, answer in said.values_list("member__pseudonym", "item__name", "answer"):
            if question in ids:
                by_person.setdefault(who, {})[question] = answer == "yes"
        self.ceiling = Ceiling(questions, by_person, protocol)
        # A question whose pair was mended keeps its answers, and wants no more.
        live = ids & set(items.filter(pair__state=State.LIVE).values_list("name", flat=True))
        kept = sum(question not in live for own in by_person.values() for question in own)
        self.given = sum(map(len, by_person.values()))
        self.wanted = len(live) * study.overlap + kept

    @property
    def subject(self) -> str:
        who = how_many(len(self.ceiling.by_person), "person", "people")
        said = f"{who} answered questions of {self.study.bank} in the study {self.study}"
        if self.given < self.wanted:
            said += f", which has only {self.given:,} of the {self.wanted:,} answers wanted"
        return " ".join([f"{said}.", *self.left_out]).removesuffix(".")

    @cached_property
    def left_out(self) -> list[str]:
        """Sentences that disclose whose answers were set aside, withdrawn or replaced."""
        return methods.left_out(Results(self.study))

    def flags(self) -> list[tuple[Question, str, str]]:
        """List each flagged question, with the pseudonym and the comment of whoever flagged it."""
        asked = {question.id: question for question in self.ceiling.questions}
        flagged = Assignment.objects.filter(
            item__study=self.study, flagged_at__isnull=False, set_aside=False
        )
        rows = flagged.order_by("item", "member")
        said = rows.values_list("item__name", "member__pseudonym", "comment")
        return [(asked[name], who, comment) for name, who, comment in said if name in asked]

    def as_json(self) -> dict[str, Any]:
        ceiling = self.ceiling
        return {
            "study": self.study.name,
            "bank": str(self.study.bank),
            "answers": self.given,
            "answers_wanted": self.wanted,
            "left_out": self.left_out,
            "majority": _scores_json(ceiling.score(ceiling.majority)),
            "people": [
                {"rater": rater, "scores": _scores_json(ceiling.score(answers))}
                for rater, answers in ceiling.by_person.items()
            ],
            "missed": [question.id for question in ceiling.missed(self.study.overlap)],
        }

    def answer_lines(self, answers: Answers) -> Iterator[str]:
        """Write one person's answers, or the majority's, as the CSV that `disq score` reads."""
        rows = (
            {"id": each.id, "answer": answers[each.id], "prompt_hash": each.prompt_hash}
            for each in self.ceiling.questions
            if each.id in answers
        )
        return table_lines(("id", "answer", "prompt_hash"), rows, "csv")


def beside_people(user: User, runs: Mapping[str, Run]) -> Beside | None:
    """Compare named runs of one leaderboard with the study that answered most of its questions."""
    first = next(iter(runs.values()))
    if (first.paraphrase, first.feature) != ("plain", "none"):
        return None
    studies = studies_for(user).ceilings().filter(bank__hash=first.bank.hash).order_by("-pk")
    found = [StudyAnswers(study, first.numbers) for study in studies]
    alike = [each for each in found if each.given and _asks_alike(each.asked, first)]
    if not alike:
        return None
    best = max(alike, key=lambda e: len(whole_couples(e.ceiling.questions, e.ceiling.majority)))
    models = {}
    for name, run in runs.items():
        stored = run.answers.filter(discourse__in=best.numbers).defer("text", "reasoning", "top")
        models[name, run.layout] = {answer.question_id: answer.value for answer in stored}
    return best.ceiling.beside(best.subject, models)


def _asks_alike(asked: Questionnaire, run: Run) -> bool:
    kinds = asked.kinds
    return questions_hash(asked.protocol, kinds) == questions_hash(run.protocol, kinds)


def _scores_json(scored: Scored | None) -> dict[str, Any] | None:
    if scored is None:
        return None
    sizes = {"questions": scored.questions, "discourses": scored.discourses}
    balanced = scored.balanced and scored.balanced.value
    return sizes | part_entries(scored.resampled) | {"balanced": balanced}
