"""What each kind of change does to a working copy. Text is never changed: its row is replaced."""

import unicodedata
from collections.abc import Callable
from copy import copy
from dataclasses import astuple
from itertools import chain

from annotation.models import Discourse, Edit, Event, Pair, State
from annotation.platform.storage.database import storable
from annotation.review.details import corrected_context, parse_senses
from annotation.review.undoing import undo
from annotation.review.working_copies import UNNUMBERED, Change, WorkingCopy
from annotation.studies.display import locate
from annotation.studies.results.decisions import letters
from disq.errors import DisqError, check_choice
from disq.judging import claim_of
from disq.readers.sense_names import parse_sense
from disq.tables.limits import MAX_FIELD_CHARACTERS

MAX_REASON = 2000  # characters
Action = Edit.Action


def apply(working: WorkingCopy, change: Change) -> None:
    """Makes the change in the working copy, or raises a DisqError that says why it cannot."""
    check_choice("action", change.action, list(ACTIONS))
    texts = [value for value in astuple(change) if isinstance(value, str)]
    if max(map(len, texts)) > MAX_FIELD_CHARACTERS or len(change.reason) > MAX_REASON:
        raise DisqError(
            f"A text may have {MAX_FIELD_CHARACTERS:,} characters, and a reason {MAX_REASON:,}."
        )
    if any(storable(text) != text for text in texts):
        raise DisqError("The text holds a zero byte or half of a character. Type it again.")
    always = (Action.UNDO, Action.EXCLUDE, Action.INCLUDE)
    if working.discourse.state == State.EXCLUDED and change.action not in always:
        raise DisqError(f"{working.discourse} is excluded. Include it again first.")
    working.summaries.append(ACTIONS[change.action](working, change))


def tidy(text: str) -> str:
    """The text with composed accents and single spaces. Texts are compared in this form."""
    return " ".join(unicodedata.normalize("NFC", text).split())


def _reword(working: WorkingCopy, change: Change) -> str:
    old = _event(working, change)
    working.require(tidy(change.text) != tidy(old.text), "The event's words are unchanged.")
    working.set(old, "state", State.RETIRED)
    new = _new_event(working, old.side, change.text)
    if not locate(new.argument, new.text):
        new.spans = old.spans  # a paraphrase still stands for the same words
    for pair in working.current_pairs():
        if pair.event1 is old:
            _replace_pair(working, pair, new, pair.event2)
        elif pair.event2 is old:
            _replace_pair(working, pair, pair.event1, new)
    return f"Reworded “{old}” as “{new}”"


def _add(working: WorkingCopy, change: Change) -> str:
    if change.side not in (1, 2):
        raise DisqError("Say which argument the event is from: side 1 or 2.")
    new = _new_event(working, change.side, change.text)
    for other in working.current_events(3 - new.side):
        _new_pair(working, *((new, other) if new.side == 1 else (other, new)))
    return f"Added “{new}” to Arg{new.side}"


def _remove(working: WorkingCopy, change: Change) -> str:
    event = _event(working, change)
    for pair in _pairs_of(working, event):
        working.set(pair, "state", State.RETIRED)
    working.set(event, "state", State.RETIRED)
    return f"Removed “{event}”"


def _write_pair(working: WorkingCopy, change: Change) -> str:
    """Adds one pair, or gives one pair other events. Their other pairs stay as they are."""
    old = None if change.pair is None else _pair(working, change)
    one, two = (
        next((e for e in working.current_events(side) if tidy(e.text) == tidy(text)), None)
        or _new_event(working, side, text, beside_same=True)
        for side, text in ((1, change.event1), (2, change.event2))
    )
    if any(pair.event1 is one and pair.event2 is two for pair in working.current_pairs()):
        raise DisqError(f"There is a pair of “{one}” and “{two}” already.")
    if old is None:
        _new_pair(working, one, two)
        return f"Added the pair of “{one}” and “{two}”"
    _replace_pair(working, old, one, two)
    differing = [(a, b) for a, b in ((old.event1, one), (old.event2, two)) if a is not b]
    for event, _ in differing:
        if not _pairs_of(working, event):
            working.set(event, "state", State.RETIRED)
    return f"In pair {old.number}, reworded " + " and ".join(
        f"“{a}” as “{b}”" for a, b in differing
    )


def _change_sense(working: WorkingCopy, change: Change) -> str:
    """Changes the sense, connective or other senses. Annotators saw neither of the last two."""
    old = working.discourse
    sense = parse_sense(change.sense) if change.sense else old.sense
    said = [] if sense != old.sense else _set_details(working, change)
    if not said:
        working.require(sense != old.sense, f"The sense is {sense} already.")
        _replace_discourse(working, old.arg1, old.arg2, sense)
        said = [f"Changed the sense from {old.sense} to {sense}"]
        said += _set_details(working, change, outdated=sense != old.sense)
    if claim_of(sense) is None:
        working.warnings.append(
            f"No question is asked of {sense}, so nobody will judge these pairs."
        )
    return ". ".join(said)


def _swap(working: WorkingCopy, change: Change) -> str:
    old = working.discourse
    sense = parse_sense(change.sense) if change.sense else old.sense
    _replace_discourse(working, old.arg2, old.arg1, sense, swapped=True)
    said = "Swapped the arguments" + (f", with the sense {sense}" if sense != old.sense else "")
    return ". ".join([said, *_set_details(working, change, outdated=True)])


def _set_details(working: WorkingCopy, change: Change, outdated: bool = False) -> list[str]:
    """Sets the connective and other senses. If `outdated`, those that are not given are dropped."""
    row, said = working.discourse, []
    connective, others = ("", []) if outdated else (row.connective, row.other_senses)
    if change.connective is not None:
        connective = tidy(change.connective)
    if change.other_senses is not None:
        others = [sense for sense in parse_senses(change.other_senses) if sense != row.sense]
    if tidy(connective) != tidy(row.connective):
        said.append(_detail_said("connective", row.connective, connective))
        working.set(row, "connective", connective)
    if set(others) != set(row.other_senses):
        said.append(_detail_said("other senses", "; ".join(row.other_senses), "; ".join(others)))
        working.set(row, "other_senses", others)
    if outdated:
        working.warnings += [f"{sentence}." for sentence in said if sentence.startswith("Dropped")]
    return said


def _detail_said(name: str, old: str, new: str) -> str:
    return f"Set the {name} to “{new}”" if new else f"Dropped the {name} “{old}”"


def _correct_arguments(working: WorkingCopy, change: Change) -> str:
    """Corrects the arguments or the context. A context that is not given follows the arguments."""
    old, context, texts, said = working.discourse, working.discourse.context, [], []
    for side, (was, sent) in enumerate(((old.arg1, change.arg1), (old.arg2, change.arg2)), 1):
        if not sent or tidy(sent) == tidy(was):
            texts.append(was)
        elif not tidy(sent):
            raise DisqError(f"Arg{side} is empty. To leave the discourse out, exclude it.")
        else:
            texts.append(tidy(sent))
            said.append(f"Arg{side} from “{was}” to “{tidy(sent)}”")
            context = corrected_context(context, was, tidy(sent))
    if change.context is not None and tidy(change.context) != tidy(old.context):
        context = tidy(change.context)
    elif old.context and not context:
        working.warnings.append(
            "The context is dropped, since it has the old words in another form. "
            "To keep it, correct it too."
        )
    if context != old.context:
        said.append("the context" if context else "the context, by dropping it")
    working.require(said, "The arguments and the context are unchanged.")
    _replace_discourse(working, texts[0], texts[1], old.sense)
    working.discourse.context = context
    return "Corrected " + " and ".join(said)


def _exclude(working: WorkingCopy, change: Change) -> str:
    """Excludes a pair or the discourse, or gives an exclusion another reason."""
    row = working.discourse if change.pair is None else _pair(working, change)
    reason, had_one = tidy(change.reason), bool(row.exclusion)
    working.require(reason, "Give a reason for the exclusion.")
    if had_one and reason == tidy(row.exclusion) and row.pk:
        raise DisqError(f"{row} is excluded already.")
    _set_exclusion(working, row, reason or "Still to be typed")
    return f"{'Changed the reason for excluding' if had_one else 'Excluded'} {_name(row)}"


def _include(working: WorkingCopy, change: Change) -> str:
    row = working.discourse if change.pair is None else _pair(working, change)
    if not row.exclusion:
        cause = ", but its discourse is" if working.discourse.exclusion else ""
        raise DisqError(f"{row} is not excluded{cause}.")
    _set_exclusion(working, row, "")
    return f"Included {_name(row)} again"


def _set_exclusion(working: WorkingCopy, row: Discourse | Pair, reason: str) -> None:
    """A pair is out for as long as either it or its discourse has a reason to be."""
    working.set(row, "exclusion", reason)
    rows: list[Discourse | Pair] = [working.discourse, *working.current_pairs()]
    for one in rows:
        is_out = one.exclusion or working.discourse.exclusion
        working.set(one, "state", State.EXCLUDED if is_out else State.LIVE)


def _accept(working: WorkingCopy, change: Change) -> str:
    pair, wanted = _pair(working, change), change.action == Action.ACCEPT
    if not pair.edited:
        raise DisqError(
            f"Only a pair that an edit made can be accepted, and {_name(pair)} is not one. "
            "To overrule the judge on it, have it labelled or ruled on in a study."
        )
    if pair.accepted == wanted and pair.pk:
        raise DisqError(f"{pair} is {'accepted already' if wanted else 'not accepted'}.")
    working.set(pair, "accepted", wanted)
    return f"{'Accepted' if wanted else 'Withdrew the acceptance of'} {_name(pair)}"


ACTIONS: dict[str, Callable[[WorkingCopy, Change], str]] = {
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


def _event(working: WorkingCopy, change: Change) -> Event:
    if change.event is None:
        raise DisqError("Say which event to change.")
    for event in working.current_events():
        if event.pk and event.pk == change.event:
            return event
    raise DisqError(f"{working.discourse} has no event with the id {change.event}.")


def _pair(working: WorkingCopy, change: Change) -> Pair:
    """Finds a pair by number. Until it is saved, a successor answers to its forerunner's."""
    if change.pair is None:
        raise DisqError("Say which pair to change.")
    for pair in reversed(working.current_pairs()):
        if pair.number == change.pair:
            return pair
    raise DisqError(f"{working.discourse} has no pair {change.pair}.")


def _name(row: Discourse | Pair) -> str:
    if isinstance(row, Discourse):
        return "the discourse"
    return "the new pair" if row.number == UNNUMBERED else f"pair {row.number}"


def _pairs_of(working: WorkingCopy, event: Event) -> list[Pair]:
    return [p for p in working.current_pairs() if p.event1 is event or p.event2 is event]


def _new_event(working: WorkingCopy, side: int, text: str, beside_same: bool = False) -> Event:
    text = tidy(text)
    working.require(text, "An event needs some words.")
    same = (tidy(e.text).casefold() == text.casefold() for e in working.current_events(side))
    if not beside_same and any(same):
        raise DisqError(f"Arg{side} has the event “{text}” already.")
    event = Event(discourse=working.discourse, side=side, text=text, extractor="edited")
    if (start := event.argument.find(text)) >= 0:
        event.spans = [[start, start + len(text)]]
    working.add(event)
    return event


def _new_pair(working: WorkingCopy, one: Event, two: Event, old: Pair | None = None) -> Pair:
    """Adds a pair. It has the exclusion of the one it replaces, or else of one with its events."""
    pair = Pair(discourse=one.discourse, number=UNNUMBERED, event1=one, event2=two, edited=True)
    if old and (old.exclusion or _events_of(old) == _events_of(pair)):
        pair.exclusion = old.exclusion
    elif reason := _last_exclusion(working, pair):
        pair.exclusion = reason
        working.warnings.append(f"The pair of “{one}” and “{two}” stays excluded: {reason}")
    working.add(pair, State.EXCLUDED if pair.exclusion else State.LIVE)
    return pair


def _last_exclusion(working: WorkingCopy, pair: Pair) -> str:
    """The exclusion, if any, of the pair with the same events that was edited last."""
    events = _events_of(pair)
    if not any(one.exclusion and _events_of(one) == events for one in working.pairs):
        return ""
    changes = [*chain.from_iterable(map(working.changes_of, working.edits)), *working.changes()]
    edited = (row for row, *_ in reversed(changes) if isinstance(row, Pair))
    return next((one.exclusion for one in edited if _events_of(one) == events), "")


def _events_of(pair: Pair) -> set[str]:
    return {letters(pair.event1.text), letters(pair.event2.text)}


def _replace_pair(working: WorkingCopy, old: Pair, one: Event, two: Event) -> None:
    new = _new_pair(working, one, two, old)
    new.number, new.accepted = old.number, old.number in working.carried
    working.set(old, "state", State.RETIRED)


def _replace_discourse(
    working: WorkingCopy, arg1: str, arg2: str, sense: str, swapped: bool = False
) -> None:
    """Retires the discourse with its events and pairs, and gives a new version copies of them."""
    old, events, pairs = working.discourse, working.current_events(), working.current_pairs()
    new = copy(old)
    new.pk, new.original_id = None, old.original_id or old.pk
    new.arg1, new.arg2, new.sense = arg1, arg2, sense
    working.set(old, "state", State.RETIRED)
    working.add(new)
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
        working.add(copies[id(event)])
        working.set(event, "state", State.RETIRED)
    for pair in pairs:
        both = [copies[id(pair.event1)], copies[id(pair.event2)]]
        _replace_pair(working, pair, *(reversed(both) if swapped else both))
