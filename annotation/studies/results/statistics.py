"""Computes a study's statistics from its labels, ignoring skips and practice."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from functools import cached_property
from itertools import chain
from statistics import median
from typing import NamedTuple

from django.db.models import Count, Q

from annotation.models import Assignment, Item, Member, State, Study, Verdict
from annotation.studies.design.browsing import progress
from annotation.studies.results.adjudication import standing_rulings
from annotation.studies.slots import KINDS_WITH_SLOTS, YES_OR_NO
from disq import agreement
from disq.agreement import JudgeQuality, Ratings, Statistic
from disq.agreement.coefficients import NO_OVERLAP
from disq.agreement.files import JUDGE
from disq.stats.sampling import Drawn
from disq.support.grouping import grouped

_NOT_RANDOM: dict[str, str] = {
    Study.Sampling.UNCERTAIN: "the pairs on which the judge was least sure",
    Study.Sampling.MENDED: "the pairs that were mended in review",
}


class ItemFacts(NamedTuple):
    kind: str
    relation: str
    verdict: str
    probability: float | None
    cluster: int
    form: str
    targeted: bool
    right_answer: bool | None


class GivenLabel(NamedTuple):
    item: int
    member: int
    yes: bool
    milliseconds: int | None


class Person(NamedTuple):
    member: Member
    labels: int
    skips: int
    flags: int
    seconds: float | None  # the median for an item
    gold_items: int
    gold_accuracy: Statistic


class Results:
    """A study's labels, read once, and the statistics computed from them on demand."""

    def __init__(self, study: Study) -> None:
        self.study = study
        # Read labels first, so that their items and members exist in the queries that follow.
        answered = Assignment.objects.filter(item__study=study, answer__in=YES_OR_NO)
        columns = ("item", "member", "answer", "milliseconds", "status")
        rows = list(answered.with_status().order_by("pk").values_list(*columns))
        self.members = list(study.members.select_related("user").order_by("pk"))
        items = study.items.filter(excluded=False).values_list("pk", *ItemFacts._fields)
        self.items = {row[0]: ItemFacts._make(row[1:]) for row in items}
        self.labels: dict[str, list[GivenLabel]] = {kind: [] for kind in Item.Kind.values}
        self.thirds: list[GivenLabel] = []  # only tied items get one, so they would bias a figure
        self.uncounted: Counter[str] = Counter()  # by the reason
        self._authors: dict[str, set[int]] = defaultdict(set)  # of those labels
        for item, member, answer, milliseconds, status in rows:
            label = GivenLabel(item, member, answer == "yes", milliseconds)
            if status == "counts":
                self.labels[self.items[item].kind].append(label)
            elif status == "tie-break":
                self.thirds.append(label)
            elif status:
                self.uncounted[status] += 1
                self._authors[status].add(member)

    @property
    def past_the_overlap(self) -> int:
        return self.uncounted["late"]

    @property
    def set_aside(self) -> list[Member]:
        return [member for member in self.members if member.set_aside]

    @cached_property
    def failed(self) -> list[Member]:
        """Those who gave labels, which do not count because they failed the practice."""
        authors = self._authors["failed practice"]
        return [member for member in self.members if member.pk in authors]

    @cached_property
    def withdrawn_imports(self) -> int:
        return self.study.imports.filter(withdrawn=True).count()

    @cached_property
    def mended(self) -> set[int]:
        """The items whose pair was edited or excluded in review. Their labels stay in the study."""
        changed = self.study.items.filter(excluded=False).exclude(pair__state=State.LIVE)
        return set(changed.filter(kind__in=KINDS_WITH_SLOTS).values_list("pk", flat=True))

    @cached_property
    def item_counts(self) -> Counter[str]:
        return Counter(facts.kind for facts in self.items.values())

    @property
    def labels_given(self) -> int:
        return len(self.labels["sample"]) + len(self.labels["counterfactual"])

    @cached_property
    def labels_wanted(self) -> int:
        [(_, _, wanted)] = progress([self.study])
        return wanted

    @cached_property
    def sample(self) -> dict[Hashable, ItemFacts]:
        return {pk: facts for pk, facts in self.items.items() if facts.kind == "sample"}

    @cached_property
    def unreadable_verdicts(self) -> int:
        return sum(facts.verdict == "unreadable" for facts in self.sample.values())

    @cached_property
    def unjudged(self) -> int:
        """The number of mended pairs in the sample that the judge was not asked about."""
        return (
            0 if self.study.is_audit else sum(not facts.verdict for facts in self.sample.values())
        )

    @cached_property
    def runners_up(self) -> set[int]:
        return runners_up_of(self.study)

    @cached_property
    def ratings(self) -> Ratings:
        """The people's and the judge's Yes and No on the sample."""
        names = {member.pk: member.pseudonym for member in self.members}
        labels = ((item, names[member], yes) for item, member, yes, _ in self.labels["sample"])
        verdicts = (
            (pk, JUDGE, facts.verdict == "yes")
            for pk, facts in self.sample.items()
            if facts.verdict in YES_OR_NO and pk not in self.runners_up
        )
        return agreement.make_ratings(
            chain(labels, verdicts),
            judge=None if self.study.is_audit else JUDGE,
            discourses={pk: facts.cluster for pk, facts in self.sample.items()},
            relations={pk: facts.relation for pk, facts in self.sample.items()},
            runners_up=self.runners_up,
        )

    def ratings_of(self, relation: str = "") -> Ratings:
        return self.ratings.by_relation[relation] if relation else self.ratings

    @cached_property
    def kappa(self) -> Statistic:
        """Cohen's kappa of each sampled item's first two labels, the earlier member's first."""
        by_item = grouped(self.labels["sample"], lambda label: label.item)
        labels = [
            (item, side, label.yes)
            for item, own in by_item.items()
            if len(own) > 1
            for side, label in zip("12", sorted(own[:2]), strict=True)
        ]
        if not labels:
            return Statistic(why_not=NO_OVERLAP)
        clusters = {pk: facts.cluster for pk, facts in self.sample.items()}
        ratings = agreement.make_ratings(labels, discourses=clusters)
        return agreement.rater_pair(ratings, "1", "2").kappa

    def in_sample(self, relation: str = "") -> JudgeQuality:
        return agreement.judge_quality(self.ratings_of(relation))

    def in_corpus(self, relation: str = "") -> JudgeQuality:
        """The judge's success rate and recall, weighted back to the corpus where possible."""
        if self.study.is_audit:
            return _undefined("An audit favours doubtful pairs, so it gives no figure for a judge.")
        if which := _NOT_RANDOM.get(self.study.sampling):
            return _undefined(
                f"These are {which}, not a random sample, so no estimate for the corpus follows."
            )
        weights, unlabelled, drawn = self._weighting
        if drawn < self.study.strata:
            return _undefined(
                f"The sample reaches only {drawn} of the corpus's {self.study.strata} strata "
                "(relation and verdict), so no estimate for the corpus follows."
            )
        quality = agreement.judge_quality(self.ratings_of(relation), weights)
        missing = {verdict for name, verdict in unlabelled if relation in ("", name)}
        missing &= set(YES_OR_NO)
        waiting = Statistic(why_not="A corpus estimate needs a label in each of its strata.")
        return JudgeQuality(
            quality.items,
            waiting if "yes" in missing else quality.success_rate,
            waiting if missing and quality.recall.estimate else quality.recall,
        )

    @cached_property
    def _weighting(self) -> tuple[dict[Hashable, float], set[tuple[str, str]], int]:
        sample: Iterator[Drawn[Hashable]] = (
            Drawn(pk, (facts.relation, facts.verdict), facts.probability or 1)
            for pk, facts in self.sample.items()
        )
        labelled: set[Hashable] = {label.item for label in self.labels["sample"]}
        weights, unlabelled = agreement.corpus_weights(sample, labelled)
        strata = {(facts.relation, facts.verdict) for facts in self.sample.values()}
        return weights, {stratum for stratum in strata if stratum in unlabelled}, len(strata)

    def expects_yes(self, item: int) -> bool:
        """What the item's right answer, or else the judge or the bank, says of it."""
        facts = self.items[item]
        return bool(self._gold.get(item, facts.targeted and facts.verdict != "no"))

    def share_of_yes(self, labels: Sequence[GivenLabel]) -> Statistic:
        hits = [label.yes for label in labels]
        return agreement.share(hits, self._clusters(labels), if_empty="There is no label yet.")

    def gold_accuracy(self, labels: Sequence[GivenLabel]) -> Statistic:
        hits = [label.yes == self._gold[label.item] for label in labels]
        return agreement.share(hits, self._clusters(labels), if_empty="No gold item is labelled.")

    @cached_property
    def _gold(self) -> dict[int, bool | None]:
        """The right answer of each gold item. A ruling overrides the admin's answer."""
        gold = {pk: facts.right_answer for pk, facts in self.items.items() if facts.kind == "gold"}
        rulings = standing_rulings(self.study) if gold else {}
        return {pk: rulings[pk].holds if pk in rulings else right for pk, right in gold.items()}

    def _clusters(self, labels: Sequence[GivenLabel]) -> list[int]:
        return [self.items[label.item].cluster for label in labels]

    @cached_property
    def non_practice_labels(self) -> list[GivenLabel]:
        return [*chain(*self.labels.values()), *self.thirds]

    @cached_property
    def seconds(self) -> float | None:
        return _median_seconds(self.non_practice_labels)

    @cached_property
    def people(self) -> list[Person]:
        given, gold = (
            defaultdict(list, grouped(labels, lambda label: label.member))
            for labels in (self.non_practice_labels, self.labels["gold"])
        )
        skipped, flagged = Q(answer="skip"), Q(flagged_at__isnull=False)
        rows = Assignment.objects.filter(skipped | flagged, member__study=self.study)
        counted = rows.values("member").annotate(
            skips=Count("pk", filter=skipped), flags=Count("pk", filter=flagged)
        )
        other = {row["member"]: (row["skips"], row["flags"]) for row in counted}
        return [
            Person(
                member,
                len(given[member.pk]),
                *other.get(member.pk, (0, 0)),
                _median_seconds(given[member.pk]),
                len(gold[member.pk]),
                self.gold_accuracy(gold[member.pk]),
            )
            for member in self.members
        ]


def runners_up_of(study: Study) -> set[int]:
    """The sample's items that the judge believed, but passed over for a likelier pair."""
    passed_over = Verdict.objects.filter(judge=study.judge_id, runner_up=True).values("pair")
    sample = study.items.filter(kind=Item.Kind.SAMPLE, excluded=False, verdict=Verdict.Value.NO)
    return set(sample.filter(pair__in=passed_over).values_list("pk", flat=True))


def _undefined(why: str) -> JudgeQuality:
    return JudgeQuality(0, Statistic(why_not=why), Statistic(why_not=why))


def _median_seconds(labels: Sequence[GivenLabel]) -> float | None:
    times = [label.milliseconds for label in labels if label.milliseconds is not None]
    return median(times) / 1000 if times else None
