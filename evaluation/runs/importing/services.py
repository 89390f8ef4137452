"""Stores runs that were made elsewhere. Each is scored here, from its answers."""

from collections.abc import Sequence
from dataclasses import asdict
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from django.db import transaction
from django.db.models import F
from django.db.models.functions import Now

from annotation.banks.outdating import outdated_warnings
from annotation.banks.selectors import StoredBank
from annotation.models import Bank, Job, Queue, User
from annotation.platform.access import banks_for, operator
from annotation.platform.accounts.services import audit
from annotation.platform.storage.database import storable
from annotation.platform.storage.locks import lock
from disq.errors import DisqError
from disq.questioning.interrogation import Answered
from disq.runs.files import RunFile, read_run_file
from disq.runs.record import FinishedRun
from evaluation.models import IMPORT_JOB, Answer, Experiment, Run
from evaluation.runs.boards import leaderboard_key
from evaluation.runs.plans import judge_warnings
from evaluation.runs.records import answer_row, finished_run
from evaluation.runs.scoring import SCORED_FIELDS, score_run
from evaluation.runs.selectors import full_report

_ANSWERS_AT_ONCE = 500  # in one transaction, so that no other writer waits long


class Source(NamedTuple):
    path: Path
    name: str  # in messages


class Stored(NamedTuple):
    run: Run
    is_new: bool

    def __str__(self) -> str:
        run = self.run
        state = "was stored" if self.is_new else "is already here, so nothing changed"
        return f"{run} {state}: {run.short_name}, {run.bank}, {run.protocol_name} {run.variant}."

    def as_json(self) -> dict[str, Any]:
        return full_report(self.run) | {"new": self.is_new}


def import_runs(
    user: User | None, files: Sequence[Source], bank: Bank | None = None
) -> list[Stored]:
    """Import run files, each on `bank` or on the bank with its hash. One bad file stops all."""
    for file in files[1:]:  # read twice, so that only one run is in memory at a time
        _matched(file, bank)
    return [store_run(user, *_matched(file, bank), file.name) for file in files]


def store_run(user: User | None, made: FinishedRun, bank: Bank, source: str | Run) -> Stored:
    """Store a run, unless it is here already. It stays hidden until it is whole.

    `source` is the name of its file, or the run that it is carried over from.
    If this is interrupted, storing the same run again completes it.
    """
    board = leaderboard_key(made.asked.protocol, bank, made.asked.numbers, made.asked.kinds)
    if original := _launched_here(made, board):
        return Stored(original, is_new=False)
    run = _begin(user, made, bank, board, source)
    if run.report is not None:
        return Stored(run, is_new=False)
    # Without a key, an answer is never reused as if this machine's model had given it.
    answers = (Answered(run.pk, *each, key="", reused=False) for each in made.answered)
    rows = (answer_row(each, made.asked.protocol) for each in answers)
    while batch := list(islice(rows, _ANSWERS_AT_ONCE)):
        Answer.objects.bulk_create(batch, ignore_conflicts=True)
    score_run(run)
    with transaction.atomic():
        unscored = Run.objects.filter(pk=run.pk, report__isnull=True)
        if is_new := bool(unscored.update(**{name: getattr(run, name) for name in SCORED_FIELDS})):
            Job.objects.filter(pk=run.job_id).update(done=F("total"), finished_at=Now())
            audit(user, f"Imported {run}, of {run.short_name} on {bank}")
    return Stored(run, is_new)


def _matched(file: Source, bank: Bank | None) -> tuple[FinishedRun, Bank]:
    read = read_run_file(*file)
    bank = bank or _bank_of(read)
    return read.on(StoredBank(bank), bank.hash), bank


def _bank_of(file: RunFile) -> Bank:
    """Find the bank with the run's hash. Of several, prefer a corpus's, and then its namesake."""
    wanted, banks = file.header, banks_for(operator())
    if same := list(banks.filter(hash=wanted.bank_hash)):
        return max(same, key=lambda b: (bool(b.corpus_id), str(b) == wanted.bank, b.pk))
    namesake = banks.filter(name=wanted.bank.partition("@")[0]).first()
    other = f" The bank {namesake} here has other pairs or text." if namesake else ""
    raise DisqError(
        f"{file.name} is a run of another bank, which is not here: {wanted.bank} (hash "
        f"{wanted.bank_hash[:12]}).{other} Export that bank where the run was made, and import "
        "its file here (`disq import-run --bank FILE` also takes it)."
    )


def _launched_here(made: FinishedRun, board: str) -> Run | None:
    """Find the run that a file was exported from, if that was done in this installation."""
    alike = Run.objects.filter(
        leaderboard=board,
        model_name=made.model,
        report__isnull=False,
        **asdict(made.asked.variant),
    ).exclude(job__kind=IMPORT_JOB)
    return next((run for run in alike if finished_run(run).fingerprint == made.fingerprint), None)


def _begin(user: User | None, made: FinishedRun, bank: Bank, board: str, source: str | Run) -> Run:
    """Find the run with this fingerprint, or create it without its answers."""
    protocol, fingerprint = made.asked.protocol, made.fingerprint
    warnings = made.launch_warnings
    if not any(" is also the judge of " in warning for warning in warnings):
        warnings = [*judge_warnings(made.model, bank), *warnings]
    if outdated := outdated_warnings(bank):  # later than what the file says of its bank
        warnings = [*outdated, *(one for one in warnings if " is out of date: " not in one)]
    with transaction.atomic():
        lock(Bank.objects.filter(hash=bank.hash).only("pk"))
        if begun := Run.objects.filter(experiment__signature=fingerprint).first():
            return begun
        experiment = Experiment.objects.create(
            created_by=user,
            protocol_data=protocol.data,
            chat=made.provenance["chat"],
            signature=fingerprint,
        )
        job = Job.objects.create(
            created_by=user,
            kind=IMPORT_JOB,
            title=f"Import the answers of {made.model} about {bank}",
            queue=Queue.LIGHT,
            corpus=bank.corpus,
            state=Job.State.DONE,  # no worker has anything to do
            unit="questions",
            total=len(made.answered),
        )
        return Run.objects.create(
            experiment=experiment,
            job=job,
            bank=bank,
            model_name=made.model,
            endpoint_name=made.endpoint,
            **asdict(made.conditions),
            **asdict(made.asked.variant),
            numbers=made.asked.numbers,
            scope=made.scope,
            protocol_name=protocol.shown_name,
            protocol_hash=protocol.hash,
            leaderboard=board,
            question_count=len(made.answered),
            warnings=warnings,
            provenance=_provenance(made, source),
        )


def _provenance(made: FinishedRun, source: str | Run) -> dict[str, Any]:
    facts = dict(made.provenance)
    if isinstance(source, Run):
        name = f"{source}, on version {source.bank.version}"
        return facts | {"imported_from": name, "carried_from": source.pk}
    facts.pop("carried_from", None)  # a file's ids are those of another installation
    return facts | {"imported_from": storable(Path(source).name)}
