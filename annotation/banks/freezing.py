"""The jobs that preview and freeze the bank of a corpus that is too large for one request."""

from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

from django.db import transaction
from django.db.models import Q, QuerySet

from annotation.banks.drafts import Draft, draft_bank
from annotation.banks.previews import preview_of
from annotation.banks.services import check_unchanged, written
from annotation.jobs.leases import Claim
from annotation.jobs.reporting import reporting, require_active
from annotation.jobs.services import start_job
from annotation.locks import lock
from annotation.models import Chunk, Corpus, Job, Pair, Queue, User
from disq.backends.stopping import Stopped
from disq.errors import DisqError

KIND = "freeze"
LARGE = 2000  # discourses, or pairs: more take over half a second to draft
MOST_LISTED = 500  # pairs in each list of a stored preview
_READING_SHARE = 0.7  # of a job's time, roughly


def is_large(corpus: Corpus) -> bool:
    pairs = Pair.objects.filter(discourse__corpus=corpus)
    return corpus.discourses.all()[LARGE:].exists() or pairs[LARGE:].exists()


def jobs_of(corpus: Corpus) -> QuerySet[Job]:
    return corpus.jobs.filter(kind=KIND).order_by("pk")


def freezes_under_way(corpus: Corpus) -> QuerySet[Job]:
    return jobs_of(corpus).filter(params__freezes=True, state__in=Job.ACTIVE)


def latest_of(user: User, corpus: Corpus) -> Job | None:
    """The user's preview, or their freeze that is under way."""
    current = Q(params__freezes=False) | Q(state__in=Job.ACTIVE)
    return jobs_of(corpus).filter(current, created_by=user).last()


@transaction.atomic
def start_freezing(
    user: User, corpus: Corpus, choices: dict[str, Any], *, freezes: bool, expected: str = ""
) -> Job:
    """Starts a preview or a freeze, unless that is under way. It replaces the user's last preview.

    `choices` are the values of a FreezeForm, and `expected` is a preview's fingerprint.
    """
    judge = choices.get("judge")
    choices = choices | {"judge": judge and judge.pk}
    params = {"choices": choices, "freezes": freezes, "expected": expected}
    previews = jobs_of(corpus).filter(created_by=user, params__freezes=False)
    lock(previews.only("pk"))  # jobs are always locked before their corpus
    lock(Corpus.objects.filter(pk=corpus.pk).only("pk"))  # two requests take turns
    running = freezes_under_way(corpus) if freezes else previews.filter(state__in=Job.ACTIVE)
    if twin := next((job for job in running if job.params == params), None):
        return twin
    previews.delete()
    return start_job(
        user,
        kind=KIND,
        title=f"{'Freezing' if freezes else 'Previewing'} a bank from {corpus}",
        queue=Queue.LIGHT,
        unit="discourses",
        chunks=[Chunk(size=corpus.discourses.count())],  # one, since it reads one snapshot
        params=params,
        corpus=corpus,
    )


def result_of(job: Job) -> dict[str, Any]:
    """A finished job's `preview`, or its `problem`, or its `bank` and whether that `is_new`."""
    return job.chunks.get().payload


def handle(claim: Claim) -> None:
    (_freeze if claim.job.params["freezes"] else _preview)(claim)


def _preview(claim: Claim) -> None:
    result: dict[str, Any]
    with reporting(claim) as report:
        try:
            result = {"preview": preview_of(_draft(claim.job, report), MOST_LISTED)}
        except Stopped:
            raise
        except DisqError as error:
            result = {"problem": str(error)}
    with claim.commit():
        claim.held().update(payload=result)


def _freeze(claim: Claim) -> None:
    job = claim.job
    with ExitStack() as stack:
        with reporting(claim) as report:

            def report_writing(share: float) -> None:
                report(_READING_SHARE + (1 - _READING_SHARE) * share)

            draft = _draft(job, report)
            check_unchanged(draft, job.params["expected"])
            is_new = draft.same_as is None
            bank = stack.enter_context(
                written(job.created_by, draft.bank, draft.corpus, draft.facts, report_writing)
            )
        with claim.commit():
            require_active(claim)
            claim.held().update(payload={"bank": bank.publish().pk, "is_new": is_new})


def _draft(job: Job, report: Callable[[float], None]) -> Draft:
    corpus, choices = job.corpus, job.params["choices"]
    assert corpus is not None  # deleting it takes this job along
    return draft_bank(
        corpus,
        **choices | {"judge": corpus.judges.filter(pk=choices["judge"]).first()},
        on_discourse=lambda read: report(_READING_SHARE * min(read / job.total, 1)),
    )
