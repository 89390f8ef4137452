"""The job that previews a corpus's next bank, or freezes it."""

from dataclasses import dataclass
from typing import Any

from annotation.banks.policies import Rules
from annotation.banks.previews import preview_of
from annotation.banks.proposals import propose_bank
from annotation.banks.services import freeze_proposal
from annotation.judges.services import corpus_of
from annotation.models import Bank, Corpus, Job, Pair, User
from annotation.platform.jobs.leases import Claim
from annotation.platform.jobs.page_jobs import page_job, start_page_job
from annotation.platform.jobs.records import loaded
from annotation.platform.jobs.reporting import Report
from annotation.platform.jobs.services import cancel_job

_READING_SHARE = 0.7  # of a freeze's time, roughly


@dataclass(frozen=True)
class Freezing:
    choices: Rules
    freezes: bool  # or else it only previews
    expected: str = ""  # the fingerprint of the preview that the user saw


@dataclass(frozen=True)
class Outcome:
    preview: dict[str, Any] | None = None
    bank: Bank | None = None
    is_new: bool = False


def records_of(corpus: Corpus) -> int:
    """How many discourses and pairs a freeze reads."""
    return corpus.discourses.count() + Pair.objects.filter(discourse__corpus=corpus).count()


def start_freezing(user: User, corpus: Corpus, asked: Freezing) -> Job:
    """Starts a preview or a freeze, and cancels the user's other previews of the corpus."""
    active = corpus.jobs.filter(kind="freeze", state__in=Job.ACTIVE)
    if not asked.freezes and (under_way := active.filter(params__freezes=True).first()):
        return under_way  # it would outdate a preview
    title = f"{'Freezing' if asked.freezes else 'Previewing'} a bank from {corpus}"
    job = start_page_job(
        user, "freeze", asked, title=title, records=records_of(corpus), corpus=corpus
    )
    for other in active.filter(created_by=user, params__freezes=False).exclude(pk=job.pk):
        cancel_job(other)
    return job


@page_job
def handle(claim: Claim, report: Report) -> Outcome:
    asked, corpus = loaded(Freezing, claim.job.params), corpus_of(claim.job)
    step = (_READING_SHARE if asked.freezes else 1) / max(corpus.discourses.count(), 1)
    proposal = propose_bank(corpus, **vars(asked.choices), on_discourse=lambda n: report(n * step))
    if not asked.freezes:
        return Outcome(preview_of(proposal))
    is_new = proposal.same_as is None
    bank = freeze_proposal(
        claim.job.created_by,
        proposal,
        asked.expected,
        lambda share: report(_READING_SHARE + (1 - _READING_SHARE) * share),
    )
    return Outcome(bank=bank, is_new=is_new)
