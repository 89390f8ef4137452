"""What judges and people have said about pairs, and what a copy would do to that."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from django.db.models import Count, Exists, OuterRef, Q, QuerySet
from django.utils.text import get_text_list

from annotation.banks.accepting import outcomes_of
from annotation.banks.policies import objection
from annotation.judges.selectors import YES, chosen_judge
from annotation.models import Adjudication, Assignment, Corpus, Item, Pair, State, Verdict
from annotation.review.working_copies import WorkingCopy
from annotation.studies.results.adjudication import standing_rulings
from annotation.studies.results.decisions import Evidence
from disq.support.plurals import how_many


@dataclass
class Said:
    """All that was said about one pair, in every study."""

    verdicts: list[Verdict] = field(default_factory=list)
    labels: list[Assignment] = field(default_factory=list)  # answers and flags
    rulings: list[Adjudication] = field(default_factory=list)  # those that stand
    uncounted: set[int] = field(default_factory=set)  # labels that are set aside or have no slot


@dataclass(frozen=True)
class Fate:
    """What an edit does to one pair, and how much has been said about that pair."""

    pair: Pair
    fate: str  # retired, excluded, restored or new
    verdicts: int = 0
    labels: int = 0
    rulings: int = 0
    objection: str = ""  # why a new pair stays out of banks, whoever accepts it

    @property
    def at_stake(self) -> str:
        counts = {"verdict": self.verdicts, "label": self.labels, "ruling": self.rulings}
        named = [how_many(count, noun) for noun, count in counts.items() if count]
        return get_text_list(named, "and")


@dataclass(frozen=True)
class Effect:
    """What an edit does to one discourse."""

    discourse: int
    summaries: list[str]
    warnings: list[str]
    pairs: list[Fate]

    @property
    def summary(self) -> str:
        return ". ".join(self.summaries)


def accepted_pairs(corpus: Corpus) -> QuerySet[Pair]:
    """The corpus's accepted pairs. The database decides those of which people said nothing."""
    pairs = Pair.objects.live().filter(discourse__corpus=corpus)
    from_people = (
        Q(pk__in=Item.objects.filter(study__corpus=corpus).values("pair"))
        | Q(provenance__has_any_keys=["basis", "yes_labels", "no_labels"])
        | Q(discourse__number__in=corpus.edits.values("discourse_number"))
    )
    decided = outcomes_of(corpus, pairs.filter(from_people))
    entering = Q(pk__in=[pair.pk for pair, outcome in decided.items() if outcome.enters])
    yes = Verdict.objects.filter(pair=OuterRef("pk"), judge=chosen_judge(corpus, None), value=YES)
    return pairs.filter(entering | (~from_people & (Q(accepted=True) | Exists(yes))))


def said_about(corpus: Corpus, pairs: Sequence[Pair]) -> dict[int, Said]:
    """The verdicts, labels, flags and standing rulings on each pair, by its primary key."""
    said = {pair.pk: Said() for pair in pairs}
    for verdict in Verdict.objects.filter(pair__in=said).select_related("judge").order_by("judge"):
        said[verdict.pair_id].verdicts.append(verdict)
    verified = ~Q(answer="") & Q(item__study__bank=None)
    labels = _not_practice(list(said)).filter(verified | Q(flagged_at__isnull=False))
    counted = set(Assignment.objects.counted().filter(item__pair__in=said).values_list("pk"))
    for label in labels.select_related("member", "item__study").order_by("item", "member"):
        said[label.item.pair_id].labels.append(label)
        if label.answer in ("yes", "no") and (label.pk,) not in counted:
            said[label.item.pair_id].uncounted.add(label.pk)
    items = Item.objects.filter(pair__in=said).in_bulk()
    for item, ruling in standing_rulings(*corpus.studies.filter(items__in=items)).items():
        if item in items:
            ruling.item = items[item]
            said[items[item].pair_id].rulings.append(ruling)
    return said


def effects_of(corpus: Corpus, copies: Sequence[WorkingCopy]) -> list[Effect]:
    """Lists the pairs whose state each copy changes, with their verdicts, labels and rulings."""
    touched = [
        [row for row, name, _, _ in copy.changes() if isinstance(row, Pair) and name == "state"]
        for copy in copies
    ]
    keys = [pair.pk for pairs in touched for pair in pairs if pair.pk]
    judged = Verdict.objects.filter(pair__in=keys).values_list("pair").annotate(Count("pk"))
    answers = _not_practice(keys).filter(answer__in=("yes", "no"), item__study__bank=None)
    verdicts, labels = dict(judged), dict(answers.values_list("item__pair").annotate(Count("pk")))
    pair_of = dict(Item.objects.filter(pair__in=keys).values_list("pk", "pair"))
    rulings = Counter(pair_of.get(item) for item in standing_rulings(*corpus.studies.all()))
    evidence = Evidence(corpus, editing=[copy.discourse.number for copy in copies])

    def fate(pair: Pair) -> Fate:
        if pair.pk is None:
            said = evidence.on(pair)
            return Fate(pair, "new", objection=objection(said) if said.against else "")
        name = "restored" if pair.state == State.LIVE else str(pair.state)
        in_file = sum(pair.provenance.get(key) or 0 for key in ("yes_labels", "no_labels"))
        given = labels.get(pair.pk, 0) + in_file
        return Fate(pair, name, verdicts.get(pair.pk, 0), given, rulings[pair.pk])

    return [
        Effect(
            copy.discourse.number,
            copy.summaries,
            copy.warnings,
            sorted(map(fate, pairs), key=lambda one: one.fate == "new"),
        )
        for copy, pairs in zip(copies, touched, strict=True)
    ]


def totals_of(effects: Sequence[Effect]) -> dict[str, int]:
    """Adds up several effects, under the headings that a preview shows."""
    fates = [fate for effect in effects for fate in effect.pairs]
    gone = [one for one in fates if one.fate in (State.RETIRED, State.EXCLUDED)]
    return {
        "Pairs new or restored": len(fates) - len(gone),
        "Pairs retired or excluded": len(gone),
        "Verdicts lost": sum(one.verdicts for one in gone),
        "Labels and rulings lost": sum(one.labels + one.rulings for one in gone),
    }


def _not_practice(pairs: list[int]) -> QuerySet[Assignment]:
    said = Assignment.objects.filter(item__pair__in=pairs, item__study__ready=True)
    return said.exclude(item__kind=Item.Kind.PRACTICE)
