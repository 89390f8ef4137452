"""The job that compares two versions of a bank."""

from dataclasses import dataclass

from annotation.banks.accepting import outcomes_of
from annotation.banks.policies import RETIRED, Rules
from annotation.banks.selectors import load_bank
from annotation.models import Bank, Job, Pair, User
from annotation.platform.jobs.leases import Claim
from annotation.platform.jobs.page_jobs import page_job, start_page_job
from annotation.platform.jobs.records import loaded
from annotation.platform.jobs.reporting import Report
from disq.banks.changes import Changes, changes_between


@dataclass(frozen=True)
class Versions:
    old: Bank
    new: Bank


def start_comparing(user: User, old: Bank, new: Bank) -> Job:
    title, records = f"Comparing {old} with {new}", old.pair_count + new.pair_count
    return start_page_job(
        user, "compare", Versions(old, new), title=title, records=records, corpus=new.corpus
    )


@page_job
def handle(claim: Claim, _: Report) -> Changes:
    versions = loaded(Versions, claim.job.params)
    return compare(versions.old, versions.new)


def compare(old: Bank, new: Bank) -> Changes:
    """Lists the changes. A bank does not record why it left a pair out, so that is as of today."""
    found, corpus = changes_between(load_bank(old), load_bank(new)), new.corpus
    numbers = {one.discourse for one in found.pairs if one.kind == "removed"}
    if not (corpus and numbers and old.corpus == corpus and old.version < new.version):
        return found
    rules = Rules(corpus.judges.filter(name=new.judge_name).last(), new.policy)
    pairs = Pair.objects.filter(discourse__corpus=corpus, discourse__number__in=numbers)
    why = {
        (pair.discourse.number, pair.number): "would enter now" if one.enters else one.why
        for pair, one in outcomes_of(corpus, pairs, rules).items()
    }
    return found.with_reasons(why, RETIRED)
