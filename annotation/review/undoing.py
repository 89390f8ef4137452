"""Undoing an edit: its old rows come back, and with them their verdicts and labels."""

from annotation.models import Corpus, Edit, Event, Pair, State
from annotation.review.working_copies import Change, Row, WorkingCopy
from disq.errors import DisqError


def undo(copy: WorkingCopy, change: Change) -> str:
    """Reverses an edit, unless a later one builds on it. To redo an edit, undo its undo."""
    edit = next((edit for edit in copy.edits if edit.pk == change.edit), None)
    if edit is None:
        raise DisqError(f"{copy.discourse} has no edit with the id {change.edit}.")
    if copy.undoer_of(edit):
        raise DisqError("That edit has been undone already.")
    changes = copy.changes_of(edit)
    if any(getattr(row, name) != after for row, name, _, after in changes):
        raise _in_the_way(copy, edit)
    for row, name, before, _ in changes:
        copy.set(row, name, before)
    # Extraction may have added to what the edit made. Its rows follow; a reviewer's must not.
    edited = {id(row) for other in copy.edits for row, *_ in copy.changes_of(other)}
    rows: list[Event | Pair] = [*copy.current_events(), *copy.current_pairs()]
    for row in rows:
        if (state := _state_allowed(row)) != row.state:
            if id(row) in edited:
                raise _in_the_way(copy, edit)
            copy.set(row, "state", state)
    if _has_doubles(copy):
        raise _in_the_way(copy, edit)
    original = copy.original_of(edit)
    return f"{'Redid' if copy.is_undone(original) else 'Undid'}: {original.summary}"


def undone_edits(corpus: Corpus) -> set[int]:
    """The ids of the edits that are undone now. One whose undo was undone stands again."""
    undone = set()
    for pk, undoes in corpus.edits.exclude(undoes=None).order_by("-pk").values_list("pk", "undoes"):
        if pk not in undone:
            undone.add(undoes)
    return undone


def _state_allowed(row: Event | Pair) -> str:
    """The row's state, given that it cannot outlive its discourse or its events."""
    needs: list[Row] = [row.discourse]
    if isinstance(row, Pair):
        needs += [row.event1, row.event2]
    if any(needed.state == State.RETIRED for needed in needs):
        return State.RETIRED
    if isinstance(row, Pair):
        return State.EXCLUDED if row.exclusion or row.discourse.exclusion else State.LIVE
    return row.state


def _has_doubles(copy: WorkingCopy) -> bool:
    events = [(event.side, event.text) for event in copy.current_events()]
    pairs = [(pair.event1_id, pair.event2_id) for pair in copy.current_pairs()]
    versions = [row for row in copy.versions if row.state != State.RETIRED]
    return len(set(events)) < len(events) or len(set(pairs)) < len(pairs) or len(versions) != 1


def _in_the_way(copy: WorkingCopy, edit: Edit) -> DisqError:
    later = [other for other in copy.edits if other.pk > edit.pk and not copy.undoer_of(other)]
    return DisqError(
        f"A later edit of discourse {edit.discourse_number} builds on this one. Undo the later "
        "ones first" + (f", beginning with: {later[-1].summary}." if later else ".")
    )
