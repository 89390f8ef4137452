"""Converts between stored runs and answers, and the library's records of them."""

from collections.abc import Iterator

from annotation.platform.storage.database import storable
from disq.errors import DisqError
from disq.questioning.interrogation import Answered
from disq.questioning.protocol import Protocol
from disq.runs.files import run_lines
from disq.runs.record import FinishedRun
from evaluation.models import Answer, Run
from evaluation.runs.selectors import answer_records, questionnaire_of


def finished_run(run: Run) -> FinishedRun:
    if run.report is None:
        raise DisqError(f"{run} is not finished, and only a whole run can be exported. Resume it.")
    asked = questionnaire_of(run)
    of_the_questions = asked.check()  # whoever reads the run finds these again
    return FinishedRun(
        model=run.model_name,
        asked=asked,
        bank_hash=run.bank.hash,
        answered=list(answer_records(run)),
        provenance=run.provenance,
        conditions=run.conditions,
        endpoint=run.endpoint_name,
        scope=run.scope,
        warnings=[warning for warning in run.warnings if warning not in of_the_questions],
    )


def run_file_lines(run: Run) -> Iterator[str]:
    return run_lines(finished_run(run))


def answer_row(answered: Answered, protocol: Protocol) -> Answer:
    question, answer = answered.question, answered.answer
    sent, written, thought = answer.usage or (None, None, None)
    return Answer(
        run_id=answered.run,
        discourse=question.discourse,
        pair=question.pair,
        converse=question.converse,
        targeted=question.targeted,
        index=question.index,
        relation=protocol.reported_as("relation", question.sense) or "",
        key=answered.key,
        reused=answered.reused,
        value=answer.value,
        p_true=answer.p_true,
        p_false=answer.p_false,
        top=[(storable(token), probability) for token, probability in answer.top],
        text=storable(answer.text),
        reasoning=storable(answer.reasoning),
        finish=storable(answer.finish)[:40],
        input_tokens=sent,
        output_tokens=written,
        reasoning_tokens=thought,
    )
