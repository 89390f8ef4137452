"""Queries on a corpus's candidate pairs, judges and verdicts."""

from contextlib import suppress
from itertools import chain

from django.db.models import Avg, Count, Exists, OuterRef, Prefetch, Q, QuerySet

from annotation.judges.kinds import KINDS, Judging, Tally
from annotation.models import Corpus, Discourse, Job, Judge, Pair, State, Verdict
from annotation.models.verdicts import SAID
from annotation.platform.jobs.records import loaded
from disq.errors import DisqError
from disq.judging import claim_of
from disq.records import LINKED
from disq.senses import SENSES
from disq.stats.sampling import shuffled
from disq.support.plurals import how_many

YES, NO, UNREADABLE = Verdict.Value.YES, Verdict.Value.NO, Verdict.Value.UNREADABLE


def judge_named(corpus: Corpus, name: str) -> Judge:
    judges = corpus.judges.order_by("pk")
    if judge := judges.filter(name=name).last() or judges.filter(model_name=name).last():
        return judge
    known = "; ".join(judge.name for judge in judges) or "none yet"
    raise DisqError(f"{corpus} has no judge {name!r}. Its judges: {known}.")


def chosen_judge(corpus: Corpus, judge: Judge | None) -> Judge | None:
    """The given judge, checked to belong to the corpus, or else the latest that has not failed.

    One that was only tried on some discourses does not displace one that judged them all,
    nor the verdicts of a file.
    """
    if judge and judge.corpus_id != corpus.pk:
        raise DisqError(f"{judge} judged another corpus. Choose one of the judges of {corpus}.")
    if judge:
        return judge
    sound = [one for one in corpus.judges.order_by("-pk") if not _has_failed(one)]
    whole = (one for one in sound if one.mode != Judge.Mode.IMPORTED and not is_trial(one))
    imported = (one for one in sound if one.mode == Judge.Mode.IMPORTED)
    return next(chain(whole, imported, sound), None)


def shown_judge(corpus: Corpus) -> Judge | None:
    """The latest judge that has said Yes or No to any pair. A trial comes last."""
    judges = (one for one in corpus.judges.order_by("-pk") if readable(one).exists())
    return min(judges, key=is_trial, default=None)


def is_trial(judge: Judge) -> bool:
    """Whether a judge was last asked about only some discourses, and has not seen the rest."""
    asked = (loaded(Judging, job.params) for job in judge.jobs.order_by("-pk"))
    last = next((one for one in asked if not one.only_edited), None)
    is_partial = bool(last and (last.sample or last.limit))
    return is_partial and _unjudged(judge).exists()


def finished_judge(corpus: Corpus, judge: Judge | None) -> Judge:
    """Like `chosen_judge`, but refuses one that is unfinished or whose replies are all unreadable.

    It need not have judged the pairs that edits made.
    """
    judge = chosen_judge(corpus, judge) or latest_judge(corpus)
    if judge is None:
        raise DisqError(f"{corpus} has no verdicts yet. Extract its events and judge them first.")
    if not KINDS[judge.mode].has_model:
        if _is_half_imported(judge):
            raise DisqError(f"The import of {judge} has not finished. Import its file again.")
        return judge
    if count := _unjudged(judge).count():
        raise DisqError(
            f"{judge} has not judged {how_many(count, 'pair')} of {corpus}. "
            "Let it finish, or choose another judge."
        )
    if not readable(judge).exists():
        raise DisqError(
            f"No reply of {judge} could be read, so it has no verdicts. Read its replies on the "
            "judges page, then retry them there, or choose direct mode or a larger model."
        )
    return judge


def finished_judges(corpus: Corpus) -> list[Judge]:
    """The judges that `finished_judge` accepts: the default one first, and then the latest."""
    finished = []
    for judge in corpus.judges.order_by("-pk"):
        with suppress(DisqError):
            finished.append(finished_judge(corpus, judge))
    default = chosen_judge(corpus, None)
    return sorted(finished, key=lambda judge: judge != default)


def _unjudged(judge: Judge) -> QuerySet[Pair]:
    pairs = pairs_to_judge(judge.corpus).filter(accepted=False, edited=False)
    return pairs.exclude(verdicts__judge=judge)


def _is_half_imported(judge: Judge) -> bool:
    return judge.settings.get("unfinished", False)


def _has_failed(judge: Judge) -> bool:
    """Whether a judge has stopped with no readable verdict, or its job ended before it was done."""
    job = judge.jobs.order_by("pk").last()
    if not KINDS[judge.mode].has_model or (job and job.active):
        return _is_half_imported(judge)
    cut_short = job is not None and job.state != Job.State.DONE
    return not readable(judge).exists() or (cut_short and _unjudged(judge).exists())


def with_relation(corpus: Corpus) -> QuerySet[Discourse]:
    return corpus.discourses.live().filter(sense__in=[sense for sense in SENSES if claim_of(sense)])


def has_pairs() -> Exists:
    return Exists(Pair.objects.filter(discourse=OuterRef("pk")))


def linked_pairs(corpus: Corpus) -> QuerySet[Pair]:
    """The units that a treebank's annotators linked across two sentences.

    Within one sentence, an argument is little more than its unit, which leaves a judge no choice.
    """
    linked = Pair.objects.live().filter(discourse__corpus=corpus, provenance__basis=LINKED)
    return linked.exclude(Exists(linked.filter(pk=OuterRef("pk"), provenance__same_sentence=True)))


def pairs_to_judge(
    corpus: Corpus, limit: int | None = None, sample: int | None = None
) -> QuerySet[Pair]:
    """The live pairs: all, or those of the first `limit` discourses, or of a random `sample`.

    A sample is drawn from the discourses with people's links, if there are any, so that it can be
    scored. It is the same for every judge, and a larger one includes it.
    """
    discourses = with_relation(corpus)
    if sample:
        linked = discourses.filter(pk__in=linked_pairs(corpus).values("discourse"))
        pool = linked if linked.exists() else discourses.filter(has_pairs())
        keys = list(pool.order_by("number").values_list("pk", flat=True))
        discourses = discourses.filter(pk__in=shuffled(keys, seed=0)[:sample])
    if limit:
        discourses = discourses.order_by("number")[: min(limit, corpus.discourses.count())]
    return Pair.objects.live().filter(discourse__in=discourses)


def readable(judge: Judge) -> QuerySet[Verdict]:
    return judge.verdicts.exclude(value=UNREADABLE)


def without_verdict(pairs: QuerySet[Pair], judge: Judge) -> QuerySet[Pair]:
    """Keeps the pairs with no readable verdict. NOT IN would be quadratic on PostgreSQL."""
    return pairs.exclude(Exists(readable(judge).filter(pair=OuterRef("pk"))))


def tallies(corpus: Corpus) -> list[Tally]:
    pairs = pairs_to_judge(corpus).count()
    live = Q(verdicts__pair__state=State.LIVE)
    judges = corpus.judges.order_by("pk").annotate(
        yes=Count("verdicts", filter=live & Q(verdicts__value=YES)),
        no=Count("verdicts", filter=live & Q(verdicts__value=NO)),
        unreadable=Count("verdicts", filter=live & Q(verdicts__value=UNREADABLE)),
        runners_up=Count("verdicts", filter=live & Q(verdicts__runner_up=True)),
        mass=Avg("verdicts__answer_mass", filter=live),
        seen=Count("verdicts__pair__discourse", filter=live, distinct=True),
        kept=Count(
            "verdicts__pair__discourse", filter=live & Q(verdicts__value=YES), distinct=True
        ),
    )
    return [
        Tally(
            judge,
            judge.yes,
            judge.no,
            judge.unreadable,
            unjudged=max(0, pairs - judge.yes - judge.no - judge.unreadable),
            answer_mass=judge.mass,
            discourses=judge.seen,
            unaccepted=judge.seen - judge.kept,
            runners_up=judge.runners_up,
        )
        for judge in judges
    ]


def warnings_of(tally: Tally) -> list[str]:
    return KINDS[tally.judge.mode].warnings(tally)


def recent_jobs(corpus: Corpus) -> list[Job]:
    return list(corpus.jobs.filter(kind__in=("extract", "judge")).order_by("-pk")[:4])


def asked_by(job: Job, own: list[Tally]) -> Tally | None:
    """The tally of the judge that this job asked, if the job is done and gave usable verdicts."""
    if job.kind != "judge" or job.state != Job.State.DONE:
        return None
    return next((t for t in own if t.judge.pk == job.judge_id and t.yes + t.no), None)


def pairs_with_verdicts(
    corpus: Corpus, judge: Judge | None = None, show: str = "", sense: str = ""
) -> QuerySet[Pair]:
    """Filters pairs. `show` is a verdict's value, or "split" where the judges disagree."""
    pairs = Pair.objects.live().filter(discourse__corpus=corpus)
    on_pair = Verdict.objects.alias(word=SAID).filter(pair=OuterRef("pk"))
    own = on_pair.filter(judge=judge) if judge else on_pair
    if show == "split":
        pairs = pairs.filter(Exists(on_pair.filter(value=YES)), Exists(on_pair.filter(word=NO)))
    elif show:
        own = own.filter(word=show)
    if judge or show:
        pairs = pairs.filter(Exists(own))
    if sense:
        pairs = pairs.filter(discourse__sense=sense)
    verdicts = Verdict.objects.order_by("judge").prefetch_related("judge")
    return (
        pairs.select_related("discourse", "event1", "event2")
        .prefetch_related(Prefetch("verdicts", verdicts))
        .order_by("discourse__number", "number")
    )


def latest_judge(corpus: Corpus) -> Judge | None:
    return corpus.judges.order_by("pk").last()
