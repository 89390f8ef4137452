"""Imports uploaded files. The pages and the REST routes send the same fields."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from django.core.files.uploadedfile import UploadedFile

from annotation.banks.outdating import outdated_warnings
from annotation.banks.selectors import StoredBank
from annotation.models import Bank, Job, User
from annotation.platform.jobs.records import loaded
from annotation.platform.jobs.reporting import require_active
from annotation.platform.jobs.sent_files import FIRST_ROWS, Findings, Sent, file_job
from annotation.platform.protocols.selectors import protocol_to_ask
from disq.backends import Conditions
from disq.banks.questionnaire import Questionnaire
from disq.banks.selection import Selection
from disq.questioning.generator import Variant
from disq.runs.record import FinishedRun, outside_run
from disq.scoring.answer_files import AnswerOptions, OutsideAnswers, read_answers
from disq.scoring.outside.entries import counted, shown
from evaluation.runs.importing.services import Source, Stored, import_runs, store_run


def import_uploaded_runs(user: User, sent: dict[str, Any]) -> list[Stored]:
    with _on_disk(sent["files"]) as files:
        return import_runs(user, files, sent.get("bank"))


def import_uploaded_answers(user: User, sent: dict[str, Any]) -> Stored:
    with _on_disk([sent["file"]]) as (file,):
        run, _ = run_of_answers(file, sent)
    return store_run(user, run, sent["bank"], file.name)


@file_job
def handle(job: Job, sent: Sent, path: Path) -> Findings:
    """Previews an uploaded file of answers, or stores it as a run."""
    bank, name = loaded(Bank, sent.fields["bank"]), sent.upload.title
    column = sent.fields["answer_column"]
    typed = sent.fields | {"bank": bank, "columns": {"answer": column} if column else {}}
    run, file = run_of_answers(Source(path, name), typed | sent.chosen)
    if sent.is_confirmed:
        require_active(job)
        done = store_run(job.created_by, run, bank, name)
        warnings = [] if done.is_new else outdated_warnings(bank)  # a new run's page has them
        return Findings(str(done), warnings, made=done.run.pk)
    outcomes = counted(answer for _, answer in file.answered)
    counts = [("Answers", len(file.answered)), *((k.capitalize(), n) for k, n in outcomes.items())]
    table = shown((question.id, answer) for question, answer in file.answered[:FIRST_ROWS])
    remark = f"Read from {file.source}, as the answers of {run.model} on {bank}."
    return Findings(remark, file.warnings, counts, *table)


def run_of_answers(file: Source, sent: dict[str, Any]) -> tuple[FinishedRun, OutsideAnswers]:
    """Read a file of answers as the run that `sent` describes, and store nothing."""
    bank, protocol = sent["bank"], protocol_to_ask(sent["protocol"], sent["bank"].language)
    variant = Variant(sent["template"], sent["paraphrase"], sent["feature"])
    selection = Selection(sent["limit"], sent["sample"], sent["seed"] or 0)
    conditions = Conditions(sent["reasoning"], sent["max_tokens"])
    options = AnswerOptions(sent.get("columns") or {}, sent.get("filter", ""), sent.get("epoch"))
    asked = Questionnaire.of(StoredBank(bank), protocol, variant, selection)
    asked.check()
    answers = read_answers(file.path, asked.questions(), protocol.reading(), file.name, options)
    run = outside_run(answers, asked, bank.hash, selection, conditions)
    return run.named(sent["model"]), answers


@contextmanager
def _on_disk(uploads: Sequence[UploadedFile]) -> Iterator[list[Source]]:
    with TemporaryDirectory(prefix="disq-") as scratch:
        sources = []
        for number, upload in enumerate(uploads):
            name = upload.name or "The file"
            path = Path(scratch, f"{number}{Path(name).suffix[:10]}")  # readers go by the suffix
            with path.open("wb") as copy:
                copy.writelines(upload.chunks())
            sources.append(Source(path, name))
        yield sources
