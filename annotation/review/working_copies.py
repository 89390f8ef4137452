"""A discourse in memory, where edits are worked out before anything is saved.

A preview and the edit itself use the same copy, so they cannot disagree.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from annotation.models import Corpus, Discourse, Edit, Event, Pair, State
from disq.errors import DisqError

Row = Discourse | Event | Pair
UNNUMBERED = -1  # a new pair gets its number when it is saved
_BATCH = 500


@dataclass(frozen=True)
class Change:
    """One thing that a reviewer asks for. Each action reads only the fields that it needs."""

    action: str
    event: int | None = None  # an event's id
    pair: int | None = None  # a pair's number
    edit: int | None = None  # the id of the edit to undo
    side: int | None = None
    text: str = ""
    sense: str = ""
    arg1: str = ""
    arg2: str = ""
    event1: str = ""
    event2: str = ""
    reason: str = ""
    # For these three, None leaves it to the edit, and an empty text clears it.
    connective: str | None = None
    context: str | None = None
    other_senses: str | None = None  # separated by semicolons


@dataclass
class WorkingCopy:
    """All the rows that a discourse has ever had, and what has been done to them since loading."""

    versions: list[Discourse] = field(default_factory=list)
    events: list[Event] = field(default_factory=list)
    pairs: list[Pair] = field(default_factory=list)
    edits: list[Edit] = field(default_factory=list)  # oldest first
    carried: set[int] = field(default_factory=set)  # pair numbers whose successors are accepted
    unfinished: bool = False  # the reviewer is still typing, so a change may be empty
    summaries: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    _before: dict[tuple[int, str], tuple[Row, Any]] = field(default_factory=dict)

    @property
    def discourse(self) -> Discourse:
        return next(row for row in self.versions if row.state != State.RETIRED)

    @property
    def version(self) -> int:
        """The id of the discourse's latest edit, or 0. Every edit and every undo changes it."""
        return self.edits[-1].pk if self.edits else 0

    def current_events(self, side: int | None = None) -> list[Event]:
        return [e for e in self.events if e.state != State.RETIRED and side in (None, e.side)]

    def current_pairs(self) -> list[Pair]:
        return [pair for pair in self.pairs if pair.state != State.RETIRED]

    def require(self, given: object, otherwise: str) -> None:
        if not given and not self.unfinished:
            raise DisqError(otherwise)

    def set(self, row: Row, name: str, value: Any) -> None:
        self._before.setdefault((id(row), name), (row, getattr(row, name)))
        setattr(row, name, value)

    def add(self, row: Row, state: str = State.LIVE) -> None:
        """Adds a new row. It starts as retired, so that undoing its edit retires it again."""
        row.state = State.RETIRED
        self.set(row, "state", state)
        lists: dict[type, list] = {Discourse: self.versions, Event: self.events, Pair: self.pairs}
        lists[type(row)].append(row)

    def changes(self) -> list[tuple[Row, str, Any, Any]]:
        """(row, field, before, after) for each net change. Rows that came and went are left out."""
        return [
            (row, name, before, getattr(row, name))
            for (_, name), (row, before) in self._before.items()
            if before != getattr(row, name) and (row.pk or row.state != State.RETIRED)
        ]

    def changes_of(self, edit: Edit) -> list[tuple[Row, str, Any, Any]]:
        """(row, field, before, after) for each change that a saved edit made."""
        every: list[Row] = [*self.versions, *self.events, *self.pairs]
        rows = {(row._meta.model_name, row.pk): row for row in every}
        return [(rows[model, pk], name, old, new) for model, pk, name, old, new in edit.changes]

    def rewind(self, version: int) -> None:
        """Takes the rows back to how they were at that version."""
        for edit in reversed(self.edits):
            if edit.pk > version:
                for row, name, before, _ in self.changes_of(edit):
                    self.set(row, name, before)

    def undoer_of(self, edit: Edit) -> Edit | None:
        return next((other for other in self.edits if other.undoes_id == edit.pk), None)

    def is_undone(self, edit: Edit) -> bool:
        undoer = self.undoer_of(edit)
        return undoer is not None and not self.is_undone(undoer)

    def latest_of(self, edit: Edit) -> Edit:
        """The edit itself, or else its latest undo or redo."""
        undoer = self.undoer_of(edit)
        return self.latest_of(undoer) if undoer else edit

    def original_of(self, edit: Edit) -> Edit:
        """The edit that an undo, or an undo of an undo, is about."""
        undone = next((other for other in self.edits if other.pk == edit.undoes_id), None)
        return self.original_of(undone) if undone else edit


def load_copies(corpus: Corpus, numbers: Collection[int]) -> Iterator[WorkingCopy]:
    """Loads those of the discourses that exist, in order of number, in a few queries a batch."""
    waiting = iter(sorted(numbers))
    while batch := list(islice(waiting, _BATCH)):
        yield from _load(corpus, batch)


def _load(corpus: Corpus, numbers: list[int]) -> list[WorkingCopy]:
    # Read edits first: if one lands meanwhile, the copy's version is out of date and is refused.
    history = corpus.edits.filter(discourse_number__in=numbers).order_by("pk")
    edits = list(history.prefetch_related("created_by"))
    rows = {row.pk: row for row in corpus.discourses.filter(number__in=numbers).order_by("pk")}
    pairs = list(Pair.objects.filter(discourse__in=rows).order_by("number"))
    events = {event.pk: event for event in Event.objects.filter(discourse__in=rows).order_by("pk")}
    copies = {number: WorkingCopy() for number in numbers}
    for row in rows.values():
        copies[row.number].versions.append(row)
    for event in events.values():
        event.discourse = rows[event.discourse_id]
        copies[event.discourse.number].events.append(event)
    for pair in pairs:
        pair.discourse = rows[pair.discourse_id]
        pair.event1, pair.event2 = events[pair.event1_id], events[pair.event2_id]
        copies[pair.discourse.number].pairs.append(pair)
    for edit in edits:
        copies[edit.discourse_number].edits.append(edit)
    return [copy for copy in copies.values() if copy.versions]
