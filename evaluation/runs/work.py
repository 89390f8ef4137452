"""The handler of run jobs: load the model, ask the questions in chunks, then score."""

import time
from collections.abc import Sequence
from dataclasses import replace

from django.db.models import F

from annotation.banks.selectors import bank_discourses
from annotation.models import Job
from annotation.platform.jobs.leases import Claim, LeaseLost
from annotation.platform.jobs.services import add_chunks
from disq import backends
from disq.errors import DisqError
from disq.questioning.interrogation import interrogate
from disq.runs.record import provenance_of
from evaluation.models import Answer, Run
from evaluation.runs.chunks import ASK, LOAD, SCORE, next_chunks
from evaluation.runs.loading import check_conditions, load_model, spec_of
from evaluation.runs.records import answer_row
from evaluation.runs.scoring import SCORED_FIELDS, score_run
from evaluation.runs.selectors import questionnaire_of
from evaluation.runs.upgraded import take_over

KEEP_SECONDS = 2.0


def handle(claim: Claim) -> None:
    own = Run.objects.filter(job=claim.job).select_related("experiment", "bank")
    runs = list(own.order_by("pk"))
    if not runs:  # they were deleted just as the chunk was claimed
        raise LeaseLost
    if "start" in claim.payload:
        _cut_more(claim, runs)
    else:
        {LOAD: _load, ASK: _ask, SCORE: _score}[claim.chunk.stage](claim, runs)


def _load(claim: Claim, runs: list[Run]) -> None:
    spec = spec_of(claim.job, runs[0].protocol.reading(runs[0].experiment.chat))
    info = load_model(claim, spec).info
    check_conditions(claim.job, info)
    provenance = provenance_of(info, spec.reading, spec.endpoint, spec.revision)
    chunks = next_chunks(runs, claim.payload)
    with claim.commit():
        Run.objects.filter(job=claim.job).update(provenance=provenance)
        add_chunks(claim.job, chunks, in_total=True)


def _cut_more(claim: Claim, runs: list[Run]) -> None:
    chunks = next_chunks(runs, claim.payload)
    with claim.commit():
        add_chunks(claim.job, chunks, in_total=True)


def _ask(claim: Claim, runs: list[Run]) -> None:
    experiment, numbers = runs[0].experiment, claim.payload["numbers"]
    reading = runs[0].protocol.reading(experiment.chat)
    spec = spec_of(claim.job, reading, runs[0].provenance["revision"])
    if spec.endpoint and runs[0].provenance["reads"] == "text":  # it may have no stored probe
        spec = replace(spec, endpoint=replace(spec.endpoint, as_text=True))
    backend = backends.load(spec)
    _require_same_model(runs[0], backend.info.under(reading))
    if spec.endpoint and not spec.probe:
        take_over(claim, runs[0], spec, backend.info)
    discourses = list(bank_discourses(runs[0].bank, numbers))
    kept = Answer.objects.filter(run__in=runs, discourse__in=numbers)
    if "pairs" in claim.payload:  # a piece of one huge discourse
        pairs = discourses[0].pairs[slice(*claim.payload["pairs"])]
        discourses = [replace(discourses[0], pairs=pairs)]
        kept = kept.filter(pair__in=[pair.number for pair in pairs])
    asked = {run.pk: list(questionnaire_of(run).questions(discourses)) for run in runs}
    known = {(answer.run_id, answer.question_id): answer.value for answer in kept}
    reuse = not spec.endpoint if experiment.reuse is None else experiment.reuse
    answers: list[Answer] = []
    try:
        for answered in interrogate(backend, reading, asked, known, _recall if reuse else None):
            answers.append(answer_row(answered, runs[0].protocol))
            # Paid answers and written replies are costly, so a killed worker must lose only a few.
            is_costly = spec.endpoint or answered.answer.finish
            if is_costly and time.monotonic() - claim.started > KEEP_SECONDS:
                _keep(claim, answers, spec, backend.info)
    except (DisqError, KeyboardInterrupt):
        _keep(claim, answers, spec, backend.info)
        raise
    with claim.commit():
        Answer.objects.bulk_create(answers)
        _note_source(claim, spec, backend.info)


def _keep(
    claim: Claim, answers: list[Answer], spec: backends.ModelSpec, info: backends.ModelInfo
) -> None:
    """Saves a chunk's answers so far, and empties the list."""
    kept, answers[:] = answers[:], []  # first, so that Ctrl-C cannot have them saved twice
    if kept:
        with claim.keep(len(kept)):
            Answer.objects.bulk_create(kept)
            _note_source(claim, spec, info)


def _score(claim: Claim, runs: list[Run]) -> None:
    for run in runs:
        score_run(run)
    with claim.commit():
        Run.objects.bulk_update(runs, SCORED_FIELDS)
        Job.objects.filter(pk=claim.job.pk).update(done=F("total"))  # a run may have been deleted


def _require_same_model(run: Run, info: backends.ModelInfo) -> None:
    if info.probe and info.reads != run.provenance["reads"]:
        raise DisqError(
            "This run began with probabilities, and the server no longer gives them. "
            "Resume when it does, or launch anew."
        )
    for fact, now in (("dtype", info.dtype), ("reads", info.reads)):
        if run.provenance[fact] != now:
            raise DisqError(
                f"This run began with {run.provenance[fact]}, and this worker has {now}; one score "
                "must not mix them. Resume on a worker like the first, or launch with a set dtype."
            )


def _note_source(claim: Claim, spec: backends.ModelSpec, info: backends.ModelInfo) -> None:
    """Records a further device that answers have come from, or that the endpoint has moved."""
    runs = Run.objects.filter(job=claim.job)
    provenance = runs.values_list("provenance", flat=True)[0]
    first, seen = claim.job.params["model"]["endpoint"], {"devices": info.device}
    if spec.endpoint and spec.endpoint.url != first["url"]:
        seen["notes"] = (
            "The endpoint moved to another address during this run. "
            "Its scores hold only if both served the same model."
        )
    for key, value in seen.items():
        if value not in provenance[key]:
            provenance[key].append(value)
            runs.update(provenance=provenance)


def _recall(keys: Sequence[str]) -> dict[str, backends.Answer]:
    computed = Answer.objects.filter(key__in=set(keys), reused=False).order_by("pk")
    return {answer.key: answer.as_record() for answer in computed}
