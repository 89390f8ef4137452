"""What people said of a corpus's pairs, to score judges by: a treebank's links, or labels."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from django.db.models import F

from annotation.judges.kinds import KINDS
from annotation.judges.selectors import linked_pairs, readable
from annotation.models import Corpus, Extraction, Item, Judge, Pair, State, Study
from annotation.studies.results.decisions import Evidence
from disq.agreement import corpus_weights
from disq.agreement.yardstick import STRICT_PROXY, Judged
from disq.judging.links import is_linked
from disq.stats.sampling import Drawn
from disq.support.grouping import grouped


class ScoredVerdict(NamedTuple):
    """A verdict as its judge's export has it."""

    discourse: int
    pair: int
    verdict: str


@dataclass(frozen=True)
class Yardstick:
    """The pairs of which people said whether they hold, by their keys."""

    name: str
    note: str
    pairs: dict[int, Judged]
    study: Study | None = None  # None for a treebank's links
    representative: bool = True  # whether it says anything about the corpus as a whole

    def judged_by(self, judge: Judge) -> dict[ScoredVerdict, Judged]:
        """The pairs on which a judge has a readable verdict, with whether it accepts each."""
        if judge.only_yes:  # it lists the pairs that it accepts, and no others
            return {}
        verdicts = readable(judge).only("pair", "value", "runner_up", "probability", "judge")
        verdicts = verdicts.annotate(
            discourse=F("pair__discourse__number"), number=F("pair__number")
        )
        if self.study:
            verdicts = verdicts.filter(pair__in=self.study.items.values("pair"))
        own = [verdict for verdict in verdicts.order_by("pair") if verdict.pair_id in self.pairs]
        judged = {}
        for group in grouped(own, lambda verdict: verdict.discourse).values():
            # The linked units were judged as a pair too, but must not compete with the tagger's.
            holds = [verdict.value == "yes" for verdict in group]
            holds = holds if self.study else KINDS[judge.mode].accepted(judge, group)
            for one, yes in zip(group, holds, strict=True):
                pair = replace(self.pairs[one.pair_id], accepted=yes, probability=one.probability)
                judged[ScoredVerdict(one.discourse, one.number, one.said)] = pair
        return judged


def yardsticks_of(corpus: Corpus) -> list[Yardstick]:
    return [one for one in (_links(corpus), *_studies(corpus)) if one.pairs]


def _links(corpus: Corpus) -> Yardstick:
    """The tagger's pairs in the discourses that have a link, each matched with the linked units."""
    units = defaultdict(list)
    for key, *texts in linked_pairs(corpus).values_list(
        "discourse", "event1__text", "event2__text"
    ):
        units[key].append(texts)
    linked = linked_pairs(corpus).values("discourse")
    done = Extraction.objects.filter(discourse__in=linked).order_by("discourse__number")
    proposed, clusters = {}, dict[tuple[str, str], int]()
    for key, numbers, arg1, arg2 in done.values_list(
        "discourse", "pairs", "discourse__arg1", "discourse__arg2"
    ):
        proposed[key] = numbers, clusters.setdefault((arg1, arg2), len(clusters))
    pairs = {}
    rows = Pair.objects.live().filter(discourse__in=linked)
    for pk, key, number, event1, event2 in rows.values_list(
        "pk", "discourse", "number", "event1__text", "event2__text"
    ):
        numbers, cluster = proposed.get(key, ((), 0))
        if number in numbers:
            true = any(is_linked(event1, event2, *both) for both in units[key])
            pairs[pk] = Judged(key, cluster, true, first=number == numbers[0])
    note = f"On the tagger's pairs, where people linked two sentences. {STRICT_PROXY}"
    return Yardstick("people's links", note, pairs)


def _studies(corpus: Corpus) -> Iterator[Yardstick]:
    studies = list(corpus.studies.verifying().exclude(state=Study.State.DRAFT).order_by("pk"))
    studies = [study for study in studies if not study.is_audit]  # it has no pair that was refused
    decisions = Evidence(corpus).decisions() if studies else {}
    firsts = _first_pairs(corpus) if decisions else set()
    for study in studies:
        # Pairs that only an audit decided are the doubtful ones, and would lower every score.
        own = {pair: one.holds for pair, one in decisions.items() if study.name in one.studies}
        holds = {pair: said for pair, said in own.items() if said is not None}
        items = study.items.filter(kind=Item.Kind.SAMPLE, excluded=False, pair__state=State.LIVE)
        columns = ("pair", "relation", "verdict", "probability", "cluster", "pair__discourse")
        rows = list(items.values_list(*columns, named=True))
        drawn: list[Drawn[Hashable]] = [
            Drawn(row.pair, (row.relation, row.verdict), row.probability or 1) for row in rows
        ]
        weights, unlabelled = corpus_weights(drawn, set(holds))
        decided = [row for row in rows if row.pair in holds]
        pairs = {
            row.pair: Judged(
                row.pair__discourse,
                row.cluster,
                holds[row.pair],
                first=row.pair in firsts,
                weight=weights[row.pair],
            )
            for row in decided
        }
        note = "On the sampled pairs that people decided, by a ruling or else by majority. "
        random = study.sampling not in (Study.Sampling.UNCERTAIN, Study.Sampling.MENDED)
        if not random:
            note += "They are no random sample, so the figures say nothing about the corpus."
        elif unlabelled or len({one.stratum for one in drawn}) < study.strata:
            note += "Some strata (relation and verdict) have no such pair, and are left out."
        else:
            note += "The figures are weighted back to the corpus."
        # Labels on a judge's Yes pairs alone would make it look the same as every candidate.
        unseen = {row.verdict for row in rows} - {row.verdict for row in decided}
        both_ways = unseen.isdisjoint({"yes", "no"})
        yield Yardstick(f"the labels of {study}", note, pairs, study, random and both_ways)


def _first_pairs(corpus: Corpus) -> set[int]:
    """Each discourse's pair of first events. Where the tagger gave none, its first pair."""
    done = Extraction.objects.filter(discourse__corpus=corpus).values_list("discourse", "pairs")
    first = {key: numbers[0] for key, numbers in done if numbers}
    pairs = Pair.objects.live().filter(discourse__corpus=corpus).order_by("number")
    rows = pairs.values_list("pk", "discourse", "number")
    return {pk for pk, key, number in rows if first.setdefault(key, number) == number}
