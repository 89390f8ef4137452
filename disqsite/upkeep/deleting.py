"""Deleting a corpus, study, bank or run, with all that was made from it.

One short transaction hides it all. A job then erases its rows in batches.
"""

import time
from collections.abc import Iterator
from dataclasses import dataclass

from django.apps import apps
from django.db import models, transaction
from django.db.models import F, Q, QuerySet
from django.db.models.functions import Greatest, Least, Now

from annotation.models import (
    Adjudication,
    Bank,
    BankDiscourse,
    Budget,
    Chunk,
    Corpus,
    DeletedBank,
    Discourse,
    Edit,
    Invite,
    Item,
    Job,
    Label,
    Member,
    Pair,
    Queue,
    State,
    Study,
    User,
    Verdict,
)
from annotation.platform.accounts.services import audit
from annotation.platform.jobs.leases import Claim
from annotation.platform.jobs.page_jobs import do_if_small
from annotation.platform.jobs.records import loaded
from annotation.platform.jobs.services import add_chunks, start_job
from annotation.platform.storage.batches import erase
from annotation.platform.storage.hidden import DELETE_JOB, erasable, hidden_name
from annotation.platform.storage.locks import lock
from disq.errors import DisqError
from evaluation.models import Answer, Experiment, Run
from evaluation.runs.shares import take_out_of_job

Rows = dict[type[models.Model], QuerySet]
Keys = dict[str, list[int]]  # primary keys, by a model's label
KINDS: dict[str, type[models.Model]] = {"corpus": Corpus, "study": Study, "bank": Bank, "run": Run}
CHUNK_SECONDS = 2.0  # between chunks, smaller jobs get their turn
# What the confirmation page lists, most valuable first: by name, or only as a count.
_NAMED = (Study, Bank, Run)
_PEOPLES_WORK = (Label, Adjudication, Edit, Item)
_COUNTED = (*_PEOPLES_WORK, Answer, Verdict, Pair, Discourse)
_NOUNS: dict[type[models.Model], tuple[str, str]] = {
    Edit: ("edit by a reviewer", "edits by reviewers"),
    Item: ("gold or practice item", "gold or practice items"),
}
_IN_PROGRESS = {*_COUNTED, BankDiscourse} - {Item}  # most items are not counted


@dataclass(frozen=True)
class Deletion:
    rows: Keys
    name: str
    kind: str  # a key of KINDS


@dataclass(frozen=True)
class Loss:
    noun: str
    count: int
    names: tuple[str, ...] = ()

    def __str__(self) -> str:
        return f"{self.count:,} {self.noun}"


def losses_of(thing: models.Model) -> list[Loss]:
    """Lists what would be deleted along with the thing."""
    rows, losses = _rows_under(thing), []
    for model in (*_NAMED, *_COUNTED):
        if model is not type(thing) and (count := rows[model].count()):
            one, many = _NOUNS.get(
                model, (model._meta.verbose_name, model._meta.verbose_name_plural)
            )
            named = rows[model].order_by("pk")[:10] if model in _NAMED else ()
            losses.append(Loss(str(one if count == 1 else many), count, tuple(map(str, named))))
    return losses


def count_peoples_work(thing: models.Model) -> int:
    """Counts the labels, rulings, edits and gold answers that would go with the thing."""
    rows = _rows_under(thing)
    return sum(rows[model].count() for model in _PEOPLES_WORK)


def delete(user: User | None, thing: models.Model, *, agreed: int) -> Job:
    """Deletes the thing, unless more of people's work would go than the user `agreed`.

    It is hidden at once. The result is the job that erases its rows: done, if it is small.
    """
    if user and not user.is_admin:
        raise DisqError("Only an admin can delete this.")
    named, losses = f"the {thing._meta.verbose_name} {thing}", losses_of(thing)
    along = f", with {', '.join(map(str, losses))}" if losses else ""
    copied = _rows_under(thing)[BankDiscourse].count()
    with transaction.atomic():
        keys = _hide(thing, agreed)
        audit(user, f"Deleted {named}{along}")
        job = start_job(
            user,
            kind=DELETE_JOB,
            title=f"Deleting {named}",
            queue=Queue.LIGHT,
            unit="records",
            chunks=[Chunk()],
            total=1 + copied + sum(loss.count for loss in losses if not loss.names),
            params=Deletion(keys, str(thing), str(thing._meta.model_name)),
        )
    do_if_small(job)
    return job


def deletion_of(model: type[models.Model], pk: int) -> Job | None:
    """The unfinished job that is erasing this row, if there is one."""
    jobs = Job.objects.filter(kind=DELETE_JOB).exclude(state=Job.State.DONE)
    return next((job for job in jobs if pk in job.params["rows"][model._meta.label]), None)


def handle(claim: Claim) -> None:
    """Erases rows for a while, and adds another chunk if some are left."""
    erased, finished = _erase_for(loaded(Deletion, claim.job.params).rows, CHUNK_SECONDS)
    with claim.commit():
        Job.objects.filter(pk=claim.job.pk).update(
            done=F("total") if finished else Least(F("done") + erased, F("total") - 1),
            result={} if finished else None,
            work_seconds=F("work_seconds") + (time.monotonic() - claim.started),
        )
        if not finished:
            add_chunks(claim.job, [Chunk()])


def forget_empty_launches() -> None:
    Budget.objects.filter(jobs=None).delete()
    Experiment.objects.filter(runs=None).delete()


def _rows_under(thing: models.Model) -> Rows:
    """The thing and the visible rows of the main models that depend on it."""
    own = {model: [thing.pk] if isinstance(thing, model) else [] for model in KINDS.values()}
    corpora = own[Corpus]
    banks = Bank.objects.filter(Q(pk__in=own[Bank]) | Q(corpus__in=corpora))
    studies = Study.objects.filter(
        Q(pk__in=own[Study]) | Q(corpus__in=corpora) | Q(bank__in=own[Bank])
    )
    runs = Run.objects.filter(Q(pk__in=own[Run]) | Q(bank__in=banks))
    verdicts = Verdict.objects.filter(judge__corpus__in=corpora)
    return {
        Corpus: Corpus.objects.filter(pk__in=corpora, ready=True),
        Study: studies,
        Bank: banks,
        Run: runs,
        Label: Label.objects.filter(assignment__member__study__in=studies),
        Adjudication: Adjudication.objects.filter(item__study__in=studies),
        Edit: Edit.objects.filter(corpus__in=corpora),
        # A ceiling study's practice items are drawn and marked automatically.
        Item: Item.objects.filter(study__in=studies.verifying(), right_answer__isnull=False),
        Answer: Answer.objects.filter(run__in=runs),
        Verdict: verdicts.exclude(pair__state=State.RETIRED),
        Pair: Pair.objects.current().filter(discourse__corpus__in=corpora),
        Discourse: Discourse.objects.current().filter(corpus__in=corpora),
        BankDiscourse: BankDiscourse.objects.filter(bank__in=banks),
    }


def _hide(thing: models.Model, agreed: int) -> Keys:
    """Hides the thing and its studies, banks, runs and jobs, and returns their keys."""
    rows = _rows_under(thing)
    jobs = Job.objects.filter(Q(pk__in=rows[Run].values("job")) | Q(corpus__in=rows[Corpus]))
    # Workers on these jobs wait for this lock, and then find that they have lost their leases.
    lock(jobs.only("pk"))
    found: dict[type[models.Model], list[models.Model]] = {
        model: lock(rows[model].only("pk")) for model in (Corpus, Bank, Study, Run)
    }
    if not found[type(thing)]:
        raise DisqError(f"Someone has just deleted {thing}.")
    # Without their accounts, members can no longer reach the study.
    Member.objects.filter(study__in=rows[Study]).update(user=None, active=False)
    Invite.objects.filter(study__in=rows[Study]).delete()
    if count_peoples_work(thing) > agreed:
        raise DisqError(
            f"People have worked on {thing} since you were asked, so nothing was "
            "deleted. Look at the new counts. If people are labelling, close their study first."
        )
    DeletedBank.objects.bulk_create(
        (DeletedBank(name=bank.name, version=bank.version) for bank in rows[Bank]),
        ignore_conflicts=True,
    )
    touched = lock(jobs.only("pk"))  # again, for any that began before the thing was locked
    leased = Chunk.objects.filter(job__in=touched, done=False).exclude(lease="")
    leased.update(lease="", lease_until=None, attempts=0)
    for model in (Corpus, Study):
        for row in list(rows[model]):
            rows[model].filter(pk=row.pk).update(name=hidden_name(row.name))
    keys = {model._meta.label: [row.pk for row in found[model]] for model in found}
    for label, hidden in keys.items():
        apps.get_model(label)._base_manager.filter(pk__in=hidden).update(ready=False)
    idle = Job.objects.filter(pk__in=[job.pk for job in touched]).exclude(runs__ready=True)
    keys[Job._meta.label] = list(idle.values_list("pk", flat=True))
    costs = list(idle.filter(cost__gt=0).values_list("budget", "cost"))
    if isinstance(thing, Run):
        costs.append((thing.job.budget_id, take_out_of_job(thing)))
    # A budget's spend is that of its jobs, so its limit must lose what is taken out of them.
    for budget, cost in costs:
        Budget.objects.filter(pk=budget).update(limit=Greatest(F("limit") - cost, 0.0))
    idle.update(ready=False, state=Job.State.CANCELLED, finished_at=Now())
    return keys


def _erase_for(keys: Keys, seconds: float) -> tuple[int, bool]:
    """Erases rows until the time is up. Returns the progress, and whether none is left."""
    deadline, erased = time.monotonic() + seconds, 0
    for model, count in _batches(keys):
        erased += count if model in _IN_PROGRESS else 0
        if time.monotonic() > deadline:
            return erased, False
    forget_empty_launches()
    return erased, True


def _batches(keys: Keys) -> Iterator[tuple[type[models.Model], int]]:
    for model in (Study, Run, Bank, Corpus, Job):
        yield from erase(erasable(model, keys[model._meta.label]))
