"""What each kind of change does to a draft. Text is never changed: its row is replaced."""

import unicodedata
from collections.abc import Callable
from copy import copy

from annotation.database import storable
from annotation.models import Edit, Event, Pair, State
from annotation.review.drafts import UNNUMBERED, Change, Draft
from annotation.review.undoing import undo
from annotation.studies.display import locate
from disq.errors import DisqError, check_choice
from disq.judging import claim_of
from disq.readers.sense_names import parse_sense
from disq.tables.limits import MAX_FIELD_CHARACTERS

MAX_REASON = 2000  # characters
Action = Edit.Action


def apply(draft: Draft, change: Change) -> None:
    """Makes the change in the draft, or raises a DisqError that says why it cannot be made."""
    check_choice("action", change.action, list(ACTIONS))
    texts = (change.text, change.arg1, change.arg2, change.event1, change.event2, change.reason)
    if max(map(len, texts)) > MAX_FIELD_CHARACTERS or len(change.reason) > MAX_REASON:
        raise DisqError(
            f"A text may have {MAX_FIELD_CHARACTERS:,} characters, and a reason {MAX_REASON:,}."
        )
    if any(storable(text) != text for text in texts):
        raise DisqError("The text holds a zero byte or half of a character. Type it again.")
    lifts_it = change.action == Action.UNDO or (change.action, change.pair) == ("include", None)
    if draft.discourse.state == State.EXCLUDED and not lifts_it:
        raise DisqError(f"{draft.discourse} is excluded. Include it again first.")
    draft.summaries.append(ACTIONS[change.action](draft, change))


def tidy(text: str) -> str:
    """The text with composed accents and single spaces. Texts are compared in this form."""
    return " ".join(unicodedata.normalize("NFC", text).split())


def _reword(draft: Draft, change: Change) -> str:
    old = _event(draft, change)
    draft.require(tidy(change.text) != tidy(old.text), "The event's words are unchanged.")
    draft.set(old, "state", State.RETIRED)
    new = _new_event(draft, old.side, change.text)
    if not locate(new.argument, new.text):
        new.spans = old.spans  # a paraphrase still stands for the same words
    for pair in draft.current_pairs():
        if pair.event1 is old:
            _replace_pair(draft, pair, new, pair.event2)
        elif pair.event2 is old:
            _replace_pair(draft, pair, pair.event1, new)
    return f"Reworded “{old}” as “{new}”"


def _add(draft: Draft, change: Change) -> str:
    if change.side not in (1, 2):
        raise DisqError("Say which argument the event is from: side 1 or 2.")
    new = _new_event(draft, change.side, change.text)
    for other in draft.current_events(3 - new.side):
        _new_pair(draft, *((new, other) if new.side == 1 else (other, new)))
    return f"Added “{new}” to Arg{new.side}"


def _remove(draft: Draft, change: Change) -> str:
    event = _event(draft, change)
    for pair in _pairs_of(draft, event):
        draft.set(pair, "state", State.RETIRED)
    draft.set(event, "state", State.RETIRED)
    return f"Removed “{event}”"


def _write_pair(draft: Draft, change: Change) -> str:
    """Adds one pair, or gives one pair other events. Their other pairs stay as they are."""
    old = None if change.pair is None else _pair(draft, change)
    one, two = (
        next((e for e in draft.current_events(side) if tidy(e.text) == tidy(text)), None)
        or _new_event(draft, side, text, beside_same=True)
        for side, text in ((1, change.event1), (2, change.event2))
    )
    if any(pair.event1 is one and pair.event2 is two for pair in draft.current_pairs()):
        raise DisqError(f"There is a pair of “{one}” and “{two}” already.")
    if old is None:
        _new_pair(draft, one, two)
        return f"Added the pair of “{one}” and “{two}”"
    _replace_pair(draft, old, one, two)
    differing = [(a, b) for a, b in ((old.event1, one), (old.event2, two)) if a is not b]
    for event, _ in differing:
        if not _pairs_of(draft, event):
            draft.set(event, "state", State.RETIRED)
    return f"In pair {old.number}, reworded " + " and ".join(
        f"“{a}” as “{b}”" for a, b in differing
    )


def _change_sense(draft: Draft, change: Change) -> str:
    old, sense = draft.discourse, parse_sense(change.sense)
    draft.require(sense != old.sense, f"The sense is {sense} already.")
    _replace_discourse(draft, old.arg1, old.arg2, sense)
    if claim_of(sense) is None:
        draft.warnings.append(f"No question is asked of {sense}, so nobody will judge these pairs.")
    return f"Changed the sense from {old.sense} to {sense}"


def _swap(draft: Draft, change: Change) -> str:
    old = draft.discourse
    sense = parse_sense(change.sense) if change.sense else old.sense
    _replace_discourse(draft, old.arg2, old.arg1, sense, swapped=True)
    return "Swapped the arguments" + (f", with the sense {sense}" if sense != old.sense else "")


def _correct_arguments(draft: Draft, change: Change) -> str:
    old, texts, said = draft.discourse, [], []
    for side, (was, sent) in enumerate(((old.arg1, change.arg1), (old.arg2, change.arg2)), 1):
        if not sent or tidy(sent) == tidy(was):
            texts.append(was)
        elif not tidy(sent):
            raise DisqError(f"Arg{side} is empty. To leave the discourse out, exclude it.")
        else:
            texts.append(tidy(sent))
            said.append(f"Arg{side} from “{was}” to “{tidy(sent)}”")
    draft.require(said, "The arguments are unchanged.")
    _replace_discourse(draft, texts[0], texts[1], old.sense)
    return "Corrected " + " and ".join(said)


def _exclude(draft: Draft, change: Change) -> str:
    draft.require(change.reason.strip(), "Give a reason for the exclusion.")
    if change.pair is None:
        for pair in draft.current_pairs():
            draft.set(pair, "state", State.EXCLUDED)
        draft.set(draft.discourse, "state", State.EXCLUDED)
        return "Excluded the discourse"
    pair = _pair(draft, change)
    if pair.state == State.EXCLUDED:
        raise DisqError(f"{pair} is excluded already.")
    draft.set(pair, "state", State.EXCLUDED)
    return f"Excluded {_name(pair)}"


def _include(draft: Draft, change: Change) -> str:
    row = draft.discourse if change.pair is None else _pair(draft, change)
    if row.state != State.EXCLUDED:
        raise DisqError(f"{row} is not excluded.")
    draft.set(row, "state", State.LIVE)
    if isinstance(row, Pair):
        return f"Included {_name(row)} again"
    # Pairs that were excluded on their own account, before the discourse was, stay out.
    for pair in draft.current_pairs():
        if not draft.own_exclusion(pair):
            draft.set(pair, "state", State.LIVE)
    return "Included the discourse again"


def _accept(draft: Draft, change: Change) -> str:
    pair, wanted = _pair(draft, change), change.action == Action.ACCEPT
    if not pair.edited:
        raise DisqError(
            f"Only a pair that an edit made can be accepted, and {_name(pair)} is not one. "
            "To overrule the judge on it, have it labelled or ruled on in a study."
        )
    if pair.accepted == wanted and pair.pk:
        raise DisqError(f"{pair} is {'accepted already' if wanted else 'not accepted'}.")
    draft.set(pair, "accepted", wanted)
    return f"{'Accepted' if wanted else 'Withdrew the acceptance of'} {_name(pair)}"


ACTIONS: dict[str, Callable[[Draft, Change], str]] = {
    Action.REWORD: _reword,
    Action.ADD: _add,
    Action.REMOVE: _remove,
    Action.PAIR: _write_pair,
    Action.SENSE: _change_sense,
    Action.SWAP: _swap,
    Action.ARGUMENTS: _correct_arguments,
    Action.EXCLUDE: _exclude,
    Action.INCLUDE: _include,
    Action.ACCEPT: _accept,
    Action.UNACCEPT: _accept,
    Action.UNDO: undo,
}


def _event(draft: Draft, change: Change) -> Event:
    if change.event is None:
        raise DisqError("Say which event to change.")
    for event in draft.current_events():
        if event.pk and event.pk == change.event:
            return event
    raise DisqError(f"{draft.discourse} has no event with the id {change.event}.")


def _pair(draft: Draft, change: Change) -> Pair:
    """Finds a pair by number. Until it is saved, a successor answers to its forerunner's."""
    if change.pair is None:
        raise DisqError("Say which pair to change.")
    for pair in reversed(draft.current_pairs()):
        if pair.number == change.pair:
            return pair
    raise DisqError(f"{draft.discourse} has no pair {change.pair}.")


def _name(pair: Pair) -> str:
    return "the new pair" if pair.number == UNNUMBERED else f"pair {pair.number}"


def _pairs_of(draft: Draft, event: Event) -> list[Pair]:
    return [p for p in draft.current_pairs() if p.event1 is event or p.event2 is event]


def _new_event(draft: Draft, side: int, text: str, beside_same: bool = False) -> Event:
    text = tidy(text)
    draft.require(text, "An event needs some words.")
    same = (tidy(e.text).casefold() == text.casefold() for e in draft.current_events(side))
    if not beside_same and any(same):
        raise DisqError(f"Arg{side} has the event “{text}” already.")
    event = Event(discourse=draft.discourse, side=side, text=text, extractor="edited")
    if (start := event.argument.find(text)) >= 0:
        event.spans = [[start, start + len(text)]]
    draft.add(event)
    return event


def _new_pair(draft: Draft, one: Event, two: Event, state: str = State.LIVE) -> Pair:
    pair = Pair(discourse=one.discourse, number=UNNUMBERED, event1=one, event2=two, edited=True)
    draft.add(pair, state)
    return pair


def _replace_pair(draft: Draft, old: Pair, one: Event, two: Event) -> None:
    """Retires a pair for a new one. The successor of an excluded pair is excluded too."""
    new = _new_pair(draft, one, two, old.state)
    new.number, new.accepted = old.number, old.number in draft.carried
    draft.set(old, "state", State.RETIRED)


def _replace_discourse(
    draft: Draft, arg1: str, arg2: str, sense: str, swapped: bool = False
) -> None:
    """Retires the discourse with its events and pairs, and gives a new version copies of them."""
    old, events, pairs = draft.discourse, draft.current_events(), draft.current_pairs()
    new = copy(old)
    new.pk, new.original_id = None, old.original_id or old.pk
    new.arg1, new.arg2, new.sense = arg1, arg2, sense
    new.other_senses = [other for other in old.other_senses if other != sense]
    draft.set(old, "state", State.RETIRED)
    draft.add(new)
    copies = {}
    for event in events:
        side = 3 - event.side if swapped else event.side
        same_text = (arg1, arg2)[side - 1] == (old.arg1, old.arg2)[event.side - 1]
        copies[id(event)] = Event(
            discourse=new,
            side=side,
            text=event.text,
            spans=event.spans if same_text else [],
            predicate=event.predicate,
            extractor=event.extractor,
        )
        draft.add(copies[id(event)])
        draft.set(event, "state", State.RETIRED)
    for pair in pairs:
        both = [copies[id(pair.event1)], copies[id(pair.event2)]]
        _replace_pair(draft, pair, *(reversed(both) if swapped else both))
