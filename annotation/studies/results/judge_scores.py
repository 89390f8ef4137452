"""Scores a corpus's judges against people: a treebank's links, or a study's labels."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from annotation.judges.selectors import linked_pairs
from annotation.judges.services import corpus_of
from annotation.models import Corpus, Item, Job, Judge, User
from annotation.platform.jobs.leases import Claim
from annotation.platform.jobs.page_jobs import page_job, start_page_job
from annotation.platform.jobs.reporting import Report
from annotation.studies.results.yardsticks import ScoredVerdict, Yardstick, yardsticks_of
from disq.agreement.files import RUNNER_UP
from disq.agreement.yardstick import EVERY_CANDIDATE, STRICT_PROXY, Judged, Quality
from disq.errors import DisqError
from disq.stats.bootstrap import Estimate
from disq.support.grouping import grouped
from disq.tables import table_lines

FEWEST_TO_FLAG = 20  # discourses
FIGURES = ("precision", "recall", "auc")
_SCORED = ("probability", "accepted", "true", "first", "weight", "cluster")


class Row(NamedTuple):
    judge: str
    discourses: int
    pairs: int
    kept: float
    precision: Estimate | None
    recall: Estimate | None
    auc: Estimate | None


@dataclass(frozen=True)
class Table:
    """What is shown of the scores against one yardstick."""

    slug: str
    against: str
    note: str
    rows: list[Row]
    flags: list[str]


@dataclass(frozen=True)
class Scores:
    """The judges that have verdicts on one yardstick's pairs."""

    yardstick: Yardstick
    judged: dict[Judge, dict[ScoredVerdict, Judged]]

    @cached_property
    def judges(self) -> dict[Judge, Quality]:
        return {judge: Quality(list(own.values())) for judge, own in self.judged.items()}

    @property
    def note(self) -> str:
        note = self.yardstick.note
        for judge, own in self.judged.items():
            if count := sum(
                pair.accepted and one.verdict == RUNNER_UP for one, pair in own.items()
            ):
                note += (
                    f" {count:,} of the pairs that {judge} accepts here are runners-up in its "
                    "verdicts, where the linked units compete too."
                )
        return note

    def rows(self) -> Iterator[tuple[str, bool, Quality]]:
        """Yields (name, whether it is a rule, quality). Rules follow the judges of their pairs."""
        same_pairs = grouped(
            self.judges.items(),
            lambda one: tuple((p.discourse, p.true, p.first) for p in one[1].pairs),
        )
        for group in same_pairs.values():
            yield from ((judge.name, False, quality) for judge, quality in group)
            yield from ((name, True, quality) for name, quality in group[0][1].rules.items())

    def table(self) -> Table:
        rows = [
            Row(name, own.discourses, len(own.pairs), own.kept, own.precision, own.recall, own.auc)
            for name, _, own in self.rows()
        ]
        slug = f"study-{self.yardstick.study.pk}" if self.yardstick.study else "links"
        return Table(slug, self.yardstick.name, self.note, rows, flags_in([self]))

    def as_json(self) -> dict[str, Any]:
        study = self.yardstick.study
        rows = [
            {"judge": name, "is_rule": is_rule, "discourses": quality.discourses}
            | {"pairs": len(quality.pairs), "kept": quality.kept}
            | {key: _as_json(getattr(quality, key)) for key in FIGURES}
            for name, is_rule, quality in self.rows()
        ]
        about = {"against": "labels" if study else "links", "study": study and study.name}
        return about | {"note": self.note, "rows": rows}

    def flags(self) -> dict[Judge, str]:
        """A warning for each judge not shown to beat every candidate, and "" for the rest.

        A judge with hardly any evidence is left out.
        """
        return {
            judge: "" if quality.beats_every_candidate else self._flag(judge, quality)
            for judge, quality in self.judges.items()
            if self.yardstick.representative and quality.discourses >= FEWEST_TO_FLAG
        }

    def _flag(self, judge: Judge, quality: Quality) -> str:
        own, every = quality.precision, quality.rules[EVERY_CANDIDATE].precision
        figures = "it accepts no pair"
        if own and every:
            figures = f"its precision is {own.value:.2f}, and theirs {every.value:.2f}"
        if quality.is_unsettled:
            return (
                f"It is too early to tell whether {judge} beats taking every candidate: by "
                f"{self.yardstick.name} on only {quality.discourses:,} discourses, {figures}. "
                "Test it on more."
            )
        return (
            f"{judge} is no better than taking every candidate, as far as {self.yardstick.name} "
            f"on {quality.discourses:,} discourses of {judge.corpus} can show: {figures}. "
            "Choose another judge." + ("" if self.yardstick.study else f" {STRICT_PROXY}")
        )


def scores_of(corpus: Corpus, judges: Sequence[Judge] | None = None) -> list[Scores]:
    """Scores these judges, or all the corpus's, against each yardstick that it has."""
    judges = list(corpus.judges.order_by("pk")) if judges is None else judges
    if all(judge.only_yes for judge in judges):
        return []
    found = []
    for yardstick in yardsticks_of(corpus):
        if scored := {one: own for one in judges if (own := yardstick.judged_by(one))}:
            found.append(Scores(yardstick, scored))
    return found


def report(corpus: Corpus, scores: Sequence[Scores]) -> dict[str, Any]:
    """The scores as JSON. Raises if there are none."""
    if not scores:
        raise DisqError(why_unscored(corpus))
    tables = [one.as_json() for one in scores]
    return {"corpus": corpus.name, "scores": tables, "warnings": flags_in(scores)}


def scored_lines(scores: Sequence[Scores], format: str) -> Iterator[str]:
    """Exports a row for each table, judge and pair, from which every score can be computed."""
    rows = (
        {"study": table.yardstick.study and table.yardstick.study.name, "judge": judge.name}
        | verdict._asdict()
        | {column: getattr(pair, column) for column in _SCORED}
        for table in scores
        for judge, own in table.judged.items()
        for verdict, pair in own.items()
    )
    return table_lines(("study", "judge", *ScoredVerdict._fields, *_SCORED), rows, format)


def flags_in(scores: Sequence[Scores]) -> list[str]:
    return [flag for one in scores for flag in one.flags().values() if flag]


def flags_of(judge: Judge) -> list[str]:
    """Warns if people's evidence shows a judge no better than every candidate.

    If its own corpus has too little, the latest trial of the same model on another one counts.
    """
    same = Judge.objects.filter(
        model_name=judge.model_name, mode=judge.mode, revision=judge.revision, corpus__ready=True
    )
    others = same.exclude(corpus=judge.corpus_id).exclude(model_name="").order_by("-pk")
    for tried in (judge, *others.select_related("corpus")):
        scores = scores_of(tried.corpus, [tried])
        settled = [one for one in scores if not one.judges[tried].is_unsettled]
        if found := [flag for one in settled for flag in one.flags().values()]:
            return list(filter(None, found))
    return []


def lacks_candidates(corpus: Corpus) -> bool:
    """Whether a corpus has people's links, but no pairs from the tagger to score a judge on."""
    linked = linked_pairs(corpus)
    return linked.exists() and not linked.filter(discourse__extraction__isnull=False).exists()


def why_unscored(corpus: Corpus) -> str:
    if lacks_candidates(corpus):
        return (
            f"{corpus} has people's links, but no other pairs for a judge to choose among. Find "
            "events in the discourses that came with pairs (`disq extract --all`), then judge them."
        )
    return (
        f"No judge of {corpus} can be scored yet. That needs its Yes and No verdicts on pairs "
        "that people labelled in a study, or on a corpus with people's links, such as the one "
        "that `disq fetch gum` downloads."
    )


def _as_json(found: Estimate | None) -> dict[str, Any] | None:
    return found and {"value": found.value, "ci": None if found.low is None else list(found[1:])}


def start_scoring(user: User, corpus: Corpus) -> Job:
    """Starts the job that scores a corpus's judges for their page."""
    pairs = Item.objects.filter(study__corpus=corpus).count() + linked_pairs(corpus).count()
    records = pairs * (corpus.judges.count() + 2)  # with the two rules
    title = f"Scoring the judges of {corpus}"
    return start_page_job(user, "judge-scores", {}, title=title, records=records, corpus=corpus)


@page_job
def handle(claim: Claim, _: Report) -> list[Table]:
    return [scores.table() for scores in scores_of(corpus_of(claim.job))]
