"""A discourse as a reviewer reads it: marked text, events, pairs, and all that was said."""

from collections.abc import Collection
from dataclasses import dataclass
from itertools import pairwise

from annotation.banks.accepting import outcomes_of
from annotation.banks.policies import Outcome
from annotation.models import Corpus, Discourse, Edit, Event, Pair, State
from annotation.review.evidence import Said, said_about
from annotation.review.filters import oddities_of
from annotation.review.working_copies import WorkingCopy, load_copies
from annotation.studies.display import locate
from disq.records import Span


@dataclass(frozen=True)
class ShownEvent:
    row: Event
    label: int  # counts through both arguments
    spans: list[Span]
    oddities: list[str]


@dataclass(frozen=True)
class Piece:
    """A stretch of an argument, with the labels of the events that cover it and that end at it."""

    text: str
    within: list[int]
    ends: list[int]


@dataclass(frozen=True)
class ShownArgument:
    side: int
    text: str
    events: list[ShownEvent]

    @property
    def pieces(self) -> list[Piece]:
        edges = {edge for event in self.events for span in event.spans for edge in span}
        return [
            Piece(
                self.text[start:end],
                [e.label for e in self.events if any(a <= start < b for a, b in e.spans)],
                [e.label for e in self.events if e.spans and e.spans[-1][1] == end],
            )
            for start, end in pairwise(sorted({0, len(self.text), *edges}))
        ]


@dataclass(frozen=True)
class ShownPair:
    row: Pair
    events: list[int]  # their labels; none for a retired pair
    said: Said
    outcome: Outcome


@dataclass(frozen=True)
class ShownEdit:
    row: Edit
    undone: bool
    latest: Edit  # itself, or its latest undo or redo: the one to undo next


@dataclass(frozen=True)
class Review:
    discourse: Discourse
    version: int
    arguments: list[ShownArgument]
    pairs: list[ShownPair]
    retired: list[ShownPair]
    edits: list[ShownEdit]  # newest first, without the undos

    @property
    def events(self) -> list[ShownEvent]:
        return [event for argument in self.arguments for event in argument.events]

    @property
    def last_standing(self) -> ShownEdit | None:
        standing = [edit for edit in self.edits if not edit.undone]
        return max(standing, key=lambda edit: edit.row.pk, default=None)


def reviews_of(corpus: Corpus, numbers: Collection[int]) -> list[Review]:
    copies = list(load_copies(corpus, numbers))
    said = said_about(corpus, [pair for copy in copies for pair in copy.pairs])
    pairs = Pair.objects.filter(discourse__corpus=corpus, discourse__number__in=numbers)
    outcomes = outcomes_of(corpus, pairs)
    return [_review(copy, said, outcomes) for copy in copies]


def _review(copy: WorkingCopy, said: dict[int, Said], outcomes: dict[Pair, Outcome]) -> Review:
    spans = {
        event: sorted(map(tuple, event.spans)) or locate(event.argument, event.text)
        for event in copy.current_events()
    }
    in_order = sorted(spans, key=lambda event: (event.side, not spans[event], spans[event]))
    events = [
        ShownEvent(event, label, spans[event], oddities_of(event.text))
        for label, event in enumerate(in_order, 1)
    ]
    labels = {event.row: event.label for event in events}
    pairs = [
        ShownPair(
            pair,
            [] if pair.state == State.RETIRED else [labels[pair.event1], labels[pair.event2]],
            said[pair.pk],
            outcomes[pair],
        )
        for pair in copy.pairs
    ]
    discourse = copy.discourse
    return Review(
        discourse,
        copy.version,
        [
            ShownArgument(side, text, [event for event in events if event.row.side == side])
            for side, text in ((1, discourse.arg1), (2, discourse.arg2))
        ],
        sorted((pair for pair in pairs if pair.events), key=lambda pair: pair.events),
        [pair for pair in pairs if not pair.events],
        [
            ShownEdit(edit, copy.is_undone(edit), copy.latest_of(edit))
            for edit in reversed(copy.edits)
            if edit.action != Edit.Action.UNDO
        ],
    )
