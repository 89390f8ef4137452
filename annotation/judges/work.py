"""Plans and runs the chunks of a job that asks a judge of any kind for verdicts."""

from annotation.judges import selectors
from annotation.judges.kinds import KINDS, Judging
from annotation.judges.services import corpus_of, same_judge, same_or_new_judge
from annotation.models import Chunk, Corpus, Job, Judge, Pair, Verdict
from annotation.platform.jobs.leases import Claim
from annotation.platform.jobs.records import loaded
from annotation.platform.jobs.services import add_chunks
from annotation.platform.storage.locks import locked
from disq.errors import DisqError


def handle(claim: Claim) -> None:
    job, judging = claim.job, loaded(Judging, claim.job.params)
    if claim.payload["step"] == "plan":
        _plan(claim, corpus_of(job), judging)
    elif job.judge:
        _ask(claim, job.judge, judging)
    else:
        raise DisqError("This job's judge has been deleted. Start the judging anew.")


def _plan(claim: Claim, corpus: Corpus, judging: Judging) -> None:
    kind, named = KINDS[judging.mode], claim.job.judge
    if named and named.settings.get("probe"):  # its endpoint is not probed again
        found = named
    else:
        found = kind.identify(corpus, judging, named.revision if named else "")
    pairs = selectors.pairs_to_judge(corpus, judging.limit, judging.sample)
    if earlier := named or same_judge(found):
        pairs = selectors.without_verdict(pairs, earlier)
    if judging.only_edited:
        pairs = pairs.filter(edited=True)
    batches = list(kind.batches(found, pairs))  # slow, so before the transaction
    with claim.commit():
        locked(corpus)
        judge = named or same_or_new_judge(claim.job.created_by, found)
        Job.objects.filter(pk=claim.job.pk).update(judge=judge, probe=judge.settings.get("probe"))
        chunks = [
            Chunk(stage=1, payload={"step": "ask", "pairs": own}, size=len(own)) for own in batches
        ]
        add_chunks(claim.job, chunks)


def _ask(claim: Claim, judge: Judge, judging: Judging) -> None:
    live = Pair.objects.live().filter(pk__in=claim.payload["pairs"])
    waiting = selectors.without_verdict(live, judge)
    waiting = waiting.select_related("discourse", "event1", "event2")
    pairs = list(waiting.order_by("discourse__number", "number"))
    verdicts: list[Verdict] = []
    try:
        verdicts.extend(KINDS[judge.mode].ask(judge, judging, pairs))
    except (DisqError, KeyboardInterrupt):
        with claim.keep(len(verdicts)):  # keep the verdicts so far: they may have cost money
            _save(judge, verdicts)
        raise
    with claim.commit():
        _save(judge, verdicts)


def _save(judge: Judge, verdicts: list[Verdict]) -> None:
    """Saves verdicts, replacing only unreadable ones."""
    locked(judge.corpus)
    pairs = [verdict.pair for verdict in verdicts]
    judge.verdicts.filter(pair__in=pairs, value=Verdict.Value.UNREADABLE).delete()
    Verdict.objects.bulk_create(verdicts, ignore_conflicts=True)
