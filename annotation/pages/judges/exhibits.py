"""Tables and plots that compare a corpus's judges."""

from collections import Counter
from collections.abc import Sequence
from itertools import combinations

from django.db.models import Count, QuerySet

from annotation.judges.kinds import Tally
from annotation.judges.selectors import UNREADABLE, YES
from annotation.models import Judge, State, Verdict
from annotation.studies.results.judge_scores import Table
from disq.agreement import make_ratings, rater_pair
from disq.exhibits import Cell, Exhibit, charts
from disq.senses import relation_of
from disq.stats.bootstrap import Estimate


def tallies_exhibit(tallies: Sequence[Tally]) -> Exhibit:
    columns: dict[str, list[Cell]] = {
        "Judge": [t.judge.name for t in tallies],
        "Mode": [t.judge.mode for t in tallies],
        "Yes": [t.yes for t in tallies],
        "Runner-up": [t.runners_up for t in tallies],
        "No": [t.no - t.runners_up for t in tallies],
        "Unreadable": [t.unreadable for t in tallies],
        "No verdict": [t.unjudged for t in tallies],
        "Share of Yes": [t.yes_share for t in tallies],
    }
    note = "The share of Yes leaves out unreadable replies."
    if any(columns["Runner-up"]):
        note += (
            " A runner-up reached the threshold, but a likelier pair of its discourse has the Yes."
        )
    else:
        del columns["Runner-up"]
    return Exhibit(
        "judges", "Judges", list(columns), list(zip(*columns.values(), strict=True)), note
    )


def scores_exhibit(scores: Table) -> Exhibit:
    rows = scores.rows
    series = {"Precision": [row.precision for row in rows], "Recall": [row.recall for row in rows]}
    return Exhibit(
        scores.slug,
        f"Against {scores.against}",
        ("Judge", "Discourses", "Pairs", "Discourses kept", "Precision", "Recall", "AUC"),
        rows,
        f"{scores.note} Precision is the share of the accepted pairs that are true by "
        "people's account, and recall the share of the true pairs that are accepted. AUC is how "
        "often a true pair outscores a false one, and 0.5 is chance. The two rules are scored on "
        "the same pairs as the judges above them. Intervals are 95%.",
        charts.intervals([row.judge for row in rows], series, "Share of pairs"),
    )


def _readable(judges: Sequence[Judge]) -> QuerySet[Verdict]:
    live = Verdict.objects.filter(judge__in=judges, pair__state=State.LIVE)
    return live.exclude(value=UNREADABLE)


def relations_exhibit(judges: Sequence[Judge]) -> Exhibit:
    read: Counter[tuple[str, int]] = Counter()
    accepted: Counter[tuple[str, int]] = Counter()
    verdicts = _readable(judges)
    counts = verdicts.values_list("pair__discourse__sense", "judge", "value").annotate(Count("pk"))
    for sense, judge, value, count in counts:
        read[relation_of(sense), judge] += count
        accepted[relation_of(sense), judge] += count if value == YES else 0
    relations, names = sorted({relation for relation, _ in read}), [j.name for j in judges]
    shares = [
        [accepted[r, j.pk] / read[r, j.pk] if read[r, j.pk] else None for j in judges]
        for r in relations
    ]
    series = {
        name: [None if row[index] is None else Estimate(row[index] or 0) for row in shares]
        for index, name in enumerate(names)
    }
    return Exhibit(
        "relations",
        "Share of Yes by relation",
        ("Relation", *names),
        [(relation, *row) for relation, row in zip(relations, shares, strict=True)],
        draw=charts.intervals(relations, series, "Share of Yes") if relations else None,
    )


def agreement_exhibit(judges: Sequence[Judge]) -> Exhibit:
    verdicts = _readable(judges).exclude(runner_up=True)
    found = list(verdicts.values_list("pair", "judge", "value", "pair__discourse__source_id"))
    ratings = make_ratings(
        ((pair, str(judge), value == YES) for pair, judge, value, _ in found),
        discourses={pair: discourse for pair, _, _, discourse in found},
    )
    rows: list[tuple[Cell, ...]] = []
    for one, other in combinations([j for j in judges if str(j.pk) in ratings.raters], 2):
        both = rater_pair(ratings, str(one.pk), str(other.pk))
        kappa = None if one.only_yes or other.only_yes else both.kappa.estimate
        rows.append((one.name, other.name, both.n, both.agreement.estimate, kappa))
    return Exhibit(
        "agreement",
        "Agreement between judges",
        ("Judge", "Other judge", "Pairs", "Agreement", "Cohen's kappa"),
        rows,
        "On the pairs where both said Yes or No, with 95% intervals. There is no kappa "
        "for an imported bank that lists only its Yes verdicts.",
    )
