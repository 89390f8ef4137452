"""What people decided about the pairs of a corpus, over all its studies, and what is still open."""

import unicodedata
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

from django.db.models import Count, Q

from annotation.models import Assignment, Corpus, Item, Pair, State
from annotation.studies.design.drawing import TARGETED_FORMS
from annotation.studies.results.adjudication import awaiting_a_third, queue, standing_rulings
from disq.agreement import rater_key
from disq.banks.decisions import Decision, recorded_decision
from disq.questioning.protocol import Form

WAITING = "waiting for a ruling"
PARTLY_LABELLED = "with only some of their labels"
TIED = "tied, and waiting for a third person"
_NOTHING_SAID = Decision()


@dataclass(frozen=True)
class OpenItem:
    """An item on which people's work is not finished."""

    reason: str  # WAITING, PARTLY_LABELLED or TIED
    study: int
    item: int


@dataclass
class _Question:
    """The evidence on one pair and form, or on one claim."""

    votes: dict[str, bool] = field(default_factory=dict)  # by person
    ruling: bool | None = None
    gold_answer: bool | None = None
    studies: set[str] = field(default_factory=set)
    items: dict[int, int] = field(default_factory=dict)  # each item's study
    in_file: Decision = _NOTHING_SAID  # of a claim: what an imported bank says

    def decision(self) -> Decision:
        yes, studies = sum(self.votes.values()), tuple(sorted(self.studies))
        own = Decision(yes, len(self.votes) - yes, self.ruling, self.gold_answer, studies)
        return own if self.in_file is _NOTHING_SAID else own.after(self.in_file)


class _Claim(NamedTuple):
    """What a question says of two events, whichever version of their discourse it was asked of."""

    discourse: int
    relation: str
    events: tuple[str, ...]  # the relation's subject first
    sides: tuple[int | None, ...]  # where its subject may stand in a pair; None if it has none
    targeted: bool


def _claim(pair: Pair, form: str | None) -> _Claim:
    """The claim of one of the pair's counterfactuals, or with None that of its own sense."""
    sense, events = pair.discourse.sense, [letters(pair.event1.text), letters(pair.event2.text)]
    asked = Form.from_key(form or TARGETED_FORMS.get(sense, f"{sense}:1"))
    if asked.subject is None:
        events.sort()
    elif asked.subject == 2:
        events.reverse()
    sides = (1, 2) if asked.subject else (None,)
    return _Claim(pair.discourse.number, asked.relation, tuple(events), sides, form is None)


def letters(text: str) -> str:
    """The text without its case, punctuation and spaces, none of which makes another event."""
    folded = unicodedata.normalize("NFC", text).casefold()
    return "".join(sign for sign in folded if unicodedata.category(sign)[0] not in "PZC")


class Evidence:
    """The labels, gold answers and rulings on a corpus's pairs, read once.

    `editing` has the numbers of any discourses whose first edit is not saved yet.
    """

    def __init__(self, corpus: Corpus, editing: Collection[int] = ()) -> None:
        self._studies = list(corpus.studies.verifying())
        self._labels = Assignment.objects.counted().filter(item__study__in=self._studies)
        self._items = Item.objects.filter(study__in=self._studies, excluded=False)
        self._questions: dict[tuple[int, str | None], _Question] = defaultdict(_Question)
        # Only in edited discourses can two pairs make the same claim.
        self._claims: dict[_Claim, _Question] = defaultdict(_Question)
        self._edited = self._edited_pairs(corpus, editing)
        self._collect()

    def on(self, pair: Pair) -> Decision:
        """All that counts for a pair in a bank: from studies, from its file, and before an edit.

        A Yes is only about the text that was shown. But if the labels on all the pairs that make
        this claim add up to a rejection or a tie, that stands. So does a true counterfactual.
        """
        own = self._decided.get(pair.pk, _NOTHING_SAID)
        if pair.provenance:
            own = own.after(recorded_decision(pair.provenance))
        if (true := self._true_counterfactuals.get(pair.discourse.number)) is None:
            return own
        pooled = self._claims.get(_claim(pair, None), _Question()).decision()
        said = replace(pooled, inherited=True) if pooled.against and not own.against else own
        true_forms = {
            form.key
            for claim in true
            for form in (Form(claim.relation, side) for side in claim.sides)
            if _claim(pair, form.key) == claim
        }
        return replace(said, true_forms=tuple(sorted({*own.true_forms, *true_forms})))

    def decisions(self) -> dict[int, Decision]:
        """The decision on each live pair of which anyone said anything in a study."""
        by_pair: dict[int, dict[str | None, Decision]] = defaultdict(dict)
        for (pair, form), question in self._questions.items():
            if question.studies:
                by_pair[pair][form] = question.decision()
        return {
            pair: replace(
                forms.get(None, _NOTHING_SAID),
                true_forms=tuple(sorted(f for f in forms if f and _may_hold(forms[f]))),
                studies=tuple(sorted({name for one in forms.values() for name in one.studies})),
            )
            for pair, forms in by_pair.items()
        }

    def unfinished(self) -> dict[int, OpenItem]:
        """For each pair, an item that waits for a ruling, or else one that lacks some labels."""
        queued = {item for study in self._studies for item in queue(study)}
        tied = {item for study in self._studies for item in awaiting_a_third(study)}
        overlaps = {study.pk: study.overlap for study in self._studies}
        slotted = self._labels.filter(has_slot=True).order_by()
        given = dict(slotted.values_list("item").annotate(given=Count("pk")))
        waiting, partial = {}, {}
        for (pair, form), question in self._questions.items():
            # Labels from two studies can tie, though neither study's queue shows it.
            edited = None if form else self._edited.get(pair)
            undecided = (self.on(edited) if edited else question.decision()).split
            for item, study in question.items.items():
                if item in queued:
                    waiting[pair] = OpenItem(WAITING, study, item)
                elif item in tied:
                    partial[pair] = OpenItem(TIED, study, item)
                elif undecided and item in given:
                    waiting.setdefault(pair, OpenItem(WAITING, study, item))
                elif question.ruling is None and 0 < given.get(item, 0) < overlaps[study]:
                    partial[pair] = OpenItem(PARTLY_LABELLED, study, item)
        return partial | waiting

    @cached_property
    def _decided(self) -> dict[int, Decision]:
        return self.decisions()

    @cached_property
    def _true_counterfactuals(self) -> dict[int, list[_Claim]]:
        """The claims that are not to be asked as false, for each discourse that has any claims."""
        found: dict[int, list[_Claim]] = {claim.discourse: [] for claim in self._claims}
        for claim, question in self._claims.items():
            if not claim.targeted and _may_hold(question.decision()):
                found[claim.discourse].append(claim)
        return found

    def _edited_pairs(self, corpus: Corpus, editing: Collection[int]) -> dict[int, Pair]:
        """The pairs of edited discourses, retired ones too, of which anything may be known."""
        numbers = corpus.edits.values("discourse_number")
        edited = corpus.discourses.filter(Q(number__in=numbers) | Q(number__in=editing))
        known = Q(pk__in=self._items.values("pair")) | ~Q(provenance={}) | ~Q(true_forms=[])
        pairs = Pair.objects.filter(known, discourse__in=edited)
        found = pairs.select_related("discourse", "event1", "event2")
        return {pair.pk: pair for pair in found.defer("discourse__context")}

    def _collect(self) -> None:
        """Groups the evidence by live pair and form, and by claim. The targeted form is None."""
        person = ("member__user__username", "member__outside_id")
        votes = list(
            self._labels.order_by("answered_at", "pk").values_list("item", "answer", *person)
        )
        rulings = sorted(standing_rulings(*self._studies).values(), key=lambda ruling: ruling.pk)
        names = {study.pk: study.name for study in self._studies}
        of_item: dict[int, list[_Question]] = defaultdict(list)
        columns = ("pk", "pair", "pair__state", "form", "targeted", "study", "right_answer")
        for row in self._items.order_by("pk").values_list(*columns, named=True):
            form = None if row.targeted else row.form
            if row.pair__state == State.LIVE:
                of_item[row.pk].append(self._questions[row.pair, form])
            if row.pair in self._edited:
                of_item[row.pk].append(self._claims[_claim(self._edited[row.pair], form)])
            for question in of_item[row.pk]:
                question.items[row.pk] = row.study
                if row.right_answer is not None:
                    question.gold_answer = row.right_answer
                    question.studies.add(names[row.study])
        for item, answer, username, outside_id in votes:
            for found in of_item[item]:
                # Someone who labelled a pair in two studies counts once, with their later answer.
                found.votes[rater_key(username or outside_id)] = answer == "yes"
                found.studies.add(names[found.items[item]])
        for ruling in rulings:
            for found in of_item[ruling.item_id]:
                found.ruling = ruling.holds
                found.studies.add(names[found.items[ruling.item_id]])
        for pair in self._edited.values():
            question = self._claims[_claim(pair, None)]
            question.in_file = recorded_decision(pair.provenance).after(question.in_file)
            for form in pair.true_forms:
                self._claims[_claim(pair, form)].in_file = Decision(ruling=True)


def _may_hold(counterfactual: Decision) -> bool:
    """Whether people found a counterfactual true or are split on it. It is then not asked."""
    return bool(counterfactual.holds) or counterfactual.split
