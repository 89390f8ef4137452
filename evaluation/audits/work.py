"""The jobs that an audit's pages wait for."""

from dataclasses import dataclass

from django.db.models import Sum

from annotation.models import Bank, Job, Queue, User
from annotation.platform.access import operator
from annotation.platform.jobs.leases import Claim
from annotation.platform.jobs.page_jobs import page_job, start_page_job
from annotation.platform.jobs.records import loaded
from annotation.platform.jobs.reporting import Report
from evaluation.audits.mends import Mend, find_mends
from evaluation.audits.services import Design, NextVersion, create_audit, freeze_next
from evaluation.audits.suspects import Findings, Hearing
from evaluation.models import Audit, Run

_ANSWERS_A_RECORD = 4  # about as costly to read as one pair
_TITLES = {
    "suspects": "Finding the suspects of {}",
    "mends": "Finding whole events for {}",
    "audit": "Making a study to audit {}",
    "next-version": "Freezing the version after {}, and carrying its runs over",
}


@dataclass(frozen=True)
class OfBank:
    bank: Bank


@dataclass(frozen=True)
class OfAudit:
    audit: Audit


def start(user: User, kind: str, bank: Bank, params: OfBank | OfAudit | Design) -> Job:
    answers = Run.objects.filter(bank__hash=bank.hash).aggregate(all=Sum("question_count"))["all"]
    return start_page_job(
        user,
        kind,
        params,
        title=_TITLES[kind].format(bank),
        records=bank.pair_count + (answers or 0) // _ANSWERS_A_RECORD,
        corpus=bank.corpus,
        queue=Queue.SRL if kind == "mends" else Queue.LIGHT,
    )


@page_job
def handle(claim: Claim, report: Report) -> Findings | list[Mend] | Audit | NextVersion:
    user, kind, params = claim.job.created_by, claim.job.kind, claim.job.params
    if kind == "audit":
        return create_audit(user, loaded(Design, params), report)
    if kind == "next-version":
        return freeze_next(user, loaded(OfAudit, params).audit, report)
    bank = loaded(OfBank, params).bank
    if kind == "mends":
        return find_mends(bank)
    return Hearing(user or operator(), bank, report).findings()
