"""Draws a study's items. The same design, seed and exclusions always give the same ones."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from django.db.models import FilteredRelation, Min, Q, QuerySet, Window

from annotation.judges.selectors import chosen_judge
from annotation.models import Discourse, Item, Judge, Pair, Study
from disq import records
from disq.errors import DisqError
from disq.questioning.claims import MOST_DRAWN, Claims
from disq.questioning.protocol import load_protocol
from disq.senses import SENSES, relation_of
from disq.stats.sampling import Allocation, shuffled, stratified_sample

_STANDARD = load_protocol("standard")
TARGETED_FORMS = {sense: form.key for sense in SENSES if (form := _STANDARD.targeted_form(sense))}
_PAIRS_AT_ONCE = 500
_RELATIONS = {sense: relation_of(sense) for sense in TARGETED_FORMS}


class Candidate(NamedTuple):
    """A pair that a study can ask about."""

    pair: int
    name: str
    sense: str
    verdict: str  # empty for a mended pair that the judge was not asked about
    probability_of_yes: float | None
    cluster: int
    senses: set[str]  # all that these arguments have
    mended: bool
    accepted: bool  # by a reviewer

    @property
    def form(self) -> str:
        return TARGETED_FORMS[self.sense]

    @property
    def is_salient(self) -> bool:
        return self.verdict == "yes" or self.accepted

    @property
    def stratum(self) -> tuple[str, str]:
        return _RELATIONS[self.sense], self.verdict

    def item(self, study: Study, form: str, kind: str, probability: float | None = None) -> Item:
        name = self.name if form == self.form else f"{self.name}-{form.replace(' ', '-')}"
        rank = hashlib.sha256(f"{study.seed}:{name}".encode()).digest()
        return Item(
            study=study,
            pair_id=self.pair,
            form=form,
            targeted=form == self.form,
            name=name,
            kind=kind,
            position=int.from_bytes(rank[:7]),
            relation=self.stratum[0],
            verdict=self.verdict,
            probability=probability,
            cluster=self.cluster,
        )


def drawable_pairs(judge: Judge | None) -> QuerySet[Pair]:
    """The live pairs whose sense has a question, and that were judged or else mended in review."""
    if judge is None:
        return Pair.objects.none()
    pairs = Pair.objects.live().filter(
        discourse__corpus=judge.corpus_id, discourse__sense__in=TARGETED_FORMS
    )
    pairs = pairs.annotate(own=FilteredRelation("verdicts", condition=Q(verdicts__judge=judge)))
    return pairs.filter(Q(own__isnull=False) | Q(edited=True))


def judge_of(study: Study) -> Judge | None:
    """The judge whose pairs a study draws. An audit has none, but may want gold items."""
    return chosen_judge(study.corpus, None) if study.is_audit else study.judge


def candidates(study: Study) -> list[Candidate]:
    """The drawable pairs, in the corpus's order."""
    senses: dict[int, set[str]] = defaultdict(set)
    discourses = {}
    first_with_its_text = Window(Min("number"), partition_by=["arg1", "arg2"])
    rows = Discourse.objects.live().filter(corpus=study.corpus)
    for pk, number, sense, others, cluster in rows.values_list(
        "pk", "number", "sense", "other_senses", first_with_its_text
    ):
        senses[cluster].update([sense, *others])
        discourses[pk] = number, sense, cluster

    found = []
    pairs = drawable_pairs(judge_of(study)).order_by("discourse__number", "number")
    fields = ["pk", "discourse", "number", "edited", "accepted", "own__value", "own__probability"]
    read = pairs.values_list(*fields)
    for pk, discourse, pair_number, edited, accepted, verdict, probability in read:
        if discourse not in discourses:  # an undo brought it back since the first query
            continue
        number, sense, cluster = discourses[discourse]
        name, own = f"D-{number}-e-{pair_number}", senses[cluster]
        found.append(
            Candidate(pk, name, sense, verdict or "", probability, cluster, own, edited, accepted)
        )
    return found


def counterfactual_forms(pairs: list[Candidate], of: Sequence[Candidate]) -> dict[int, list[str]]:
    """The forms that some pairs would be asked as false, in a bank of all the salient `pairs`."""
    claims, found = Claims(_STANDARD, {one.sense for one in pairs if one.is_salient}), {}
    fields = ["discourse__arg1", "discourse__arg2", "event1__text", "event2__text", "true_forms"]
    for start in range(0, len(of), _PAIRS_AT_ONCE):
        batch = {one.pair: one for one in of[start : start + _PAIRS_AT_ONCE]}
        rows = Pair.objects.filter(pk__in=batch).order_by("pk").values_list("pk", *fields)
        for pk, arg1, arg2, event1, event2, true_forms in rows:
            sense, others = batch[pk].sense, tuple(sorted(batch[pk].senses))
            discourse = records.Discourse(0, "", arg1, arg2, sense, other_senses=others)
            events = records.Event(event1), records.Event(event2)
            asked = claims.about(discourse, records.Pair(0, *events, true_forms=true_forms))
            found[pk] = [claim.form.key for claim in asked if not claim.targeted]
    return found


def salient_counterfactuals(pairs: list[Candidate]) -> dict[int, list[str]]:
    """The counterfactuals of the salient pairs, the only pairs that a run asks about."""
    return counterfactual_forms(pairs, [one for one in pairs if one.is_salient])


def draw(study: Study, pairs: list[Candidate]) -> list[Item]:
    """Draws the sample and counterfactuals, unsaved, and sets the study's population and strata."""
    set_aside = set()
    if study.pk:
        apart = study.items.filter(Q(excluded=True) | Q(right_answer__isnull=False))
        set_aside = set(apart.values_list("pair", "form"))
    eligible = {one.pair: one for one in pairs if (one.pair, one.form) not in set_aside}
    if study.sampling == Study.Sampling.MENDED:
        eligible = {pk: one for pk, one in eligible.items() if one.mended}
    study.population = len(eligible)
    study.strata = len({one.stratum for one in eligible.values()})
    sample = _sample(study, pairs, eligible)
    others = _counterfactuals(study, pairs, sample, set_aside)
    study.suspected = 0
    return sample + list(islice(others, study.counterfactuals))


def _sample(study: Study, pairs: list[Candidate], eligible: dict[int, Candidate]) -> list[Item]:
    size = min(study.size, len(eligible))
    if not size:
        raise DisqError("That would leave the study without any pair.")
    if study.sampling == Study.Sampling.UNCERTAIN:
        # Shuffle first, so that the seed breaks ties, not the corpus's order.
        doubts = [
            (abs(one.probability_of_yes - 0.5), one)
            for one in shuffled(pairs, study.seed)
            if one.pair in eligible and one.probability_of_yes is not None
        ]
        doubts.sort(key=lambda doubt: doubt[0])
        return [one.item(study, one.form, Item.Kind.SAMPLE) for _, one in doubts[:size]]
    allocation: Allocation = "even" if study.sampling == Study.Sampling.EVEN else "proportional"
    drawn = stratified_sample(
        pairs,
        size,
        stratum=lambda one: one.stratum,
        seed=study.seed,
        allocation=allocation,
        eligible=lambda one: one.pair in eligible,
    )
    return [d.unit.item(study, d.unit.form, Item.Kind.SAMPLE, d.probability) for d in drawn]


def _counterfactuals(
    study: Study, pairs: list[Candidate], sample: list[Item], set_aside: set[tuple[int, str]]
) -> Iterator[Item]:
    """Yields counterfactual items of the salient pairs.

    Seeing the same text twice would hint that one item is counterfactual. So discourses outside
    the sample come first, then pairs outside it, and no pair repeats until all have been used.
    """
    false = salient_counterfactuals(pairs)
    sampled_pairs = {item.pair_id for item in sample}
    sampled_clusters = {item.cluster for item in sample}
    salient = shuffled([one for one in pairs if one.pair in false], f"{study.seed}:false")
    salient.sort(key=lambda one: (one.cluster in sampled_clusters, one.pair in sampled_pairs))
    for turn in range(MOST_DRAWN):
        for one in salient:
            for form in shuffled(false[one.pair], f"{study.seed}:{one.name}")[turn:][:1]:
                if (one.pair, form) not in set_aside:
                    yield one.item(study, form, Item.Kind.COUNTERFACTUAL)
