from collections.abc import Iterable, Iterator
from itertools import islice

from django.db.models import Exists, OuterRef, Q, QuerySet

from annotation.banks.selectors import StoredBank
from annotation.models import User
from disq.backends import base
from disq.backends.base import CUT_OFF, REFUSED
from disq.banks.questionnaire import Questionnaire
from disq.errors import DisqError
from disq.questioning.generator import Question
from disq.records import Discourse
from disq.runs.rows import answer_rows
from disq.scoring.couples import Couples, couples_of
from disq.scoring.report import REPORT_VERSION, Report
from disq.tables import table_lines
from evaluation.access import runs_for
from evaluation.models import Answer, Run

ANSWER_COLUMNS = (
    *("id", "answer", "p_true", "p_false", "expected", "sense", "question", "prompt_hash"),
    *("text", "licence", "credit", "outcome", "reasoning", "finish"),
    *("input_tokens", "output_tokens", "reasoning_tokens"),
)

_OUTCOMES = {
    "answered": Q(value__isnull=False),
    "abstained": Q(value=None) & ~Q(finish__in=[REFUSED, CUT_OFF]),
    "refused": Q(value=None, finish=REFUSED),
    "cut_off": Q(value=None, finish=CUT_OFF),
}


def whole_runs(user: User) -> QuerySet[Run]:
    """List the finished runs whose scores were computed as this release computes them."""
    return runs_for(user).filter(report__version=REPORT_VERSION)


def comparable_runs(user: User, run: Run) -> QuerySet[Run]:
    """The other finished runs that were asked the same questions."""
    return whole_runs(user).filter(leaderboard=run.leaderboard).exclude(pk=run.pk)


def full_report(run: Run) -> Report:
    """A finished run's report, with its model, bank, variant and provenance."""
    if run.report is None:
        raise DisqError(f"{run} is not finished, and part of a run is never scored. Resume it.")
    if run.report.get("version") != REPORT_VERSION:
        raise DisqError(f"Another release scored {run}. Restart DiSQ, which scores it again.")
    return run.report | {
        "run": run.pk,
        "model": run.model_name,
        "endpoint": run.endpoint_name or None,
        "bank": str(run.bank),
        "bank_hash": run.bank.hash,
        "reasoning": run.reasoning,
        "max_tokens": run.max_tokens,
        "template": run.layout,
        "paraphrase": run.paraphrase,
        "feature": run.feature,
        "provenance": run.provenance,
    }


def questionnaire_of(run: Run) -> Questionnaire:
    return Questionnaire(StoredBank(run.bank), run.protocol, run.variant, run.numbers)


def answered_questions(
    run: Run, discourses: Iterable[Discourse] | None = None
) -> Iterator[tuple[Question, Answer]]:
    """The questions that have an answer so far, in bank order."""
    asked = questionnaire_of(run)
    remaining = iter(asked.discourses() if discourses is None else discourses)
    while batch := list(islice(remaining, 50)):
        stored = run.answers.filter(discourse__in=[discourse.number for discourse in batch])
        answers = {answer.question_id: answer for answer in stored}
        for question in asked.questions(batch):
            if answer := answers.get(question.id):
                yield question, answer


def answer_records(
    run: Run, discourses: Iterable[Discourse] | None = None
) -> Iterator[tuple[Question, base.Answer]]:
    """Like `answered_questions`, with the library's record of each answer."""
    return ((question, row.as_record()) for question, row in answered_questions(run, discourses))


def run_couples(run: Run) -> Couples:
    couples = couples_of(answer_records(run))
    if 2 * len(couples) != run.question_count:
        raise DisqError(f"{run} lacks answers, and part of a run is never scored.")
    return couples


def answer_lines(run: Run, file_format: str) -> Iterator[str]:
    source = {"licence": run.bank.licence, "credit": run.bank.credit}
    whole = (row | source for row in answer_rows(answer_records(run)))
    rows = ({column: row[column] for column in ANSWER_COLUMNS} for row in whole)
    return table_lines(ANSWER_COLUMNS, rows, file_format)


def matching_answers(
    run: Run, relation: str = "", kind: str = "", only: str = "", unlike: Run | None = None
) -> QuerySet[Answer]:
    """Filters answers. `only` is "wrong", "inconsistent" or an outcome; `unlike` is another run."""
    answers = run.answers.all()
    if relation:
        answers = answers.filter(relation=relation)
    if kind:
        answers = answers.filter(targeted=kind == "targeted")
    if only in _OUTCOMES:
        answers = answers.filter(_OUTCOMES[only])
    if only == "wrong":
        # A pooled score lets an unanswered counterfactual pass.
        not_false = ~Q(value=False) if run.protocol.draws else Q(value=True)
        answers = answers.filter(Q(targeted=False) & not_false | Q(targeted=True) & ~Q(value=True))
    same = {field: OuterRef(field) for field in ("discourse", "pair", "targeted", "index")}
    if only == "inconsistent":
        others = run.answers.filter(**same).exclude(converse=OuterRef("converse"))
        answers = answers.filter(Exists(others), ~Exists(others.filter(value=OuterRef("value"))))
    if unlike:
        theirs = unlike.answers.filter(**same, converse=OuterRef("converse"))
        both_abstain = Q(value=None) & Exists(theirs.filter(value=None))
        both_agree = Exists(theirs.filter(value=OuterRef("value")))
        answers = answers.exclude(both_agree).exclude(both_abstain)
    return answers
