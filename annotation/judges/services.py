"""Chooses a judge, and starts the job that asks it."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from django.db import transaction

from annotation.judges import selectors
from annotation.judges.kinds import KINDS, Judging
from annotation.judges.kinds.built_in import built_in_judging
from annotation.judges.kinds.in_context import is_asked_alike
from annotation.models import Chunk, Corpus, Endpoint, Job, Judge, Queue, User
from annotation.platform.endpoints.model_choice import describe_model
from annotation.platform.jobs.endpoints import at_present_address
from annotation.platform.jobs.records import stored
from annotation.platform.jobs.services import cancel_job, start_jobs
from annotation.platform.storage.locks import locked
from disq.errors import DisqError, check_choice
from disq.judging import MODES
from disq.judging.examples import Examples

LARGEST_SAMPLE = 10_000


def choose_judge(
    model: str,
    dtype: str = "auto",
    endpoint: Endpoint | None = None,
    mode: str = "direct",
    threshold: float | None = None,
    examples: Examples | None = None,
    protocol: Mapping[str, Any] | None = None,
) -> Judging:
    """The model that is named, or else the built-in judge. The other's options are refused."""
    check_choice("mode", mode, MODES)
    if model.strip():
        if threshold is not None:
            raise DisqError("Only the built-in judge has a threshold. Leave it out, or the model.")
        return Judging(
            describe_model(model, dtype, endpoint), mode, examples or {}, protocol=protocol
        )
    given = {
        "an endpoint": endpoint,
        "a dtype": dtype != "auto",
        "reasoned mode": mode != "direct",
        "worked examples": examples,
        "a protocol": protocol,
    }
    if unused := [name for name in given if given[name]]:
        raise DisqError(
            f"No model is named, and the built-in judge has no use for {' or '.join(unused)}. "
            "Name a model, or leave that out."
        )
    return built_in_judging(threshold)


def start_judging(
    user: User | None, corpus: Corpus, judging: Judging, foreground: bool = False
) -> Job:
    """Starts a judging job. It continues any judge with the same model, mode and prompts."""
    check_judging(corpus, judging)
    if not selectors.pairs_to_judge(corpus).exists():
        raise DisqError(
            f"{corpus} has no candidate pairs in a sense that can be judged. "
            "Extract its events first (`disq extract`), or import a file that has event pairs."
        )
    judging = replace(judging, model=at_present_address(judging.model))
    title = f"Verdicts on {corpus} by {judging.model['name']}"
    job = Job(kind="judge", title=title, queue=Queue.JUDGE, unit="pairs")
    return start_once(user, corpus, job, judging, foreground)


def continue_judging(user: User | None, judge: Judge, only_edited: bool = False) -> Job:
    """Asks about the pairs that lack a readable verdict, or only about those that edits made."""
    own = judge.settings
    judging = Judging(
        at_present_address(own.get("model", {})),
        judge.mode,
        own.get("own_examples", {}),
        threshold=own.get("threshold"),
        goes_on=True,
        only_edited=only_edited,
    )
    check_judging(judge.corpus, judging)
    title = f"More verdicts on {judge.corpus} by {judge}"
    job = Job(kind="judge", title=title, queue=Queue.JUDGE, unit="pairs", judge=judge)
    return start_once(user, judge.corpus, job, judging, foreground=False)


def same_judge(found: Judge) -> Judge | None:
    """The stored judge that has the identity of this unsaved one, and is asked in the same way."""
    alike = found.corpus.judges.filter(settings__identity=found.settings["identity"])
    return next((one for one in alike.order_by("pk") if is_asked_alike(one, found)), None)


def same_or_new_judge(user: User | None, found: Judge) -> Judge:
    """The corpus's judge with this one's identity, or else this one, saved under a free name.

    The caller holds the corpus's lock.
    """
    if same := same_judge(found):
        if notes := found.settings.get("notes"):
            same.settings["notes"] = list(dict.fromkeys([*same.settings.get("notes", ()), *notes]))
            same.save(update_fields=["settings"])
        return same
    taken, plain = set(found.corpus.judges.values_list("name", flat=True)), found.name
    for number in range(2, len(taken) + 2):
        found.name = f"{plain}-{number}" if found.name in taken else found.name
    found.created_by = user
    found.save()
    return found


def corpus_of(job: Job) -> Corpus:
    if job.corpus is None:
        raise DisqError("This job's corpus has been deleted. Import it and start anew.")
    return job.corpus


def check_judging(corpus: Corpus, judging: Judging) -> None:
    check_choice("mode", judging.mode, KINDS)
    KINDS[judging.mode].check(corpus, judging)
    if judging.limit is not None and judging.limit < 1:
        raise DisqError(f"The limit is {judging.limit} discourses. Make it 1 or more.")
    if judging.sample is not None and not 1 <= judging.sample <= LARGEST_SAMPLE:
        raise DisqError(
            f"The sample is {judging.sample} discourses. Choose 1 to {LARGEST_SAMPLE:,}."
        )
    if judging.limit and judging.sample:
        raise DisqError("Choose either the first discourses (limit) or random ones (sample).")


@transaction.atomic
def start_once(user: User | None, corpus: Corpus, job: Job, params: Any, foreground: bool) -> Job:
    """Starts a job whose first chunk plans the rest, unless an identical job is active."""
    locked(corpus)
    job.created_by, job.corpus = user, corpus
    job.params, job.foreground = stored(params), foreground
    for twin in corpus.jobs.filter(kind=job.kind, state__in=Job.ACTIVE):
        if twin.params == job.params and job.judge_id in (None, twin.judge_id):
            if not (foreground or twin.foreground):
                return twin  # the button was pressed twice
            cancel_job(twin)
    start_jobs([(job, [Chunk(payload={"step": "plan"})])])
    return job
