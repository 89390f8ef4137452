"""Formats an item for annotators, without revealing its kind, verdict or others' labels."""

import re
from difflib import SequenceMatcher
from typing import Any

from annotation.models import Assignment, Event, Item, Pair, Study
from disq.records import Span

WITH_TEXT = ("pair__discourse", "pair__event1", "pair__event2")
WITH_ITEM_TEXT = tuple(f"item__{path}" for path in WITH_TEXT)
_MOST_WORDS = 400  # matching time is quadratic in this
# Thai, Lao, Burmese, Khmer, Japanese and Chinese have no spaces, so each character is a word.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W{_UNSPACED}]+")
_MOST_RUNS = 6
_ARTICLES = ("the", "a", "an")  # one that matches alone belongs to some other noun
_LEAST_FOUND = 0.7  # share of an event's words that must be found


def shown(study: Study, pair: Pair, form: str) -> dict[str, Any]:
    discourse = pair.discourse
    return {
        "arguments": [
            pieces(discourse.arg1, pair.event1),
            pieces(discourse.arg2, pair.event2),
        ],
        "events": [pair.event1.text, pair.event2.text],
        "event_names": study.event_names,
        "language": study.corpus.language,
        "statement": study.statement(form),
        # Hide the sense if there are counterfactuals: a mismatch with it would reveal them.
        "sense": "" if study.counterfactuals else discourse.sense,
        "context": discourse.context,
    }


def shown_item(study: Study, item: Item) -> dict[str, Any]:
    """Format an item. A ceiling study shows its prompt and nothing else, as a model gets it."""
    if study.is_ceiling:
        return {"prompt": item.prompt, "language": study.corpus.language}
    return shown(study, item.pair, item.form)


def shown_to_member(study: Study, assignment: Assignment) -> dict[str, Any]:
    return shown_item(study, assignment.item) | {
        "token": str(assignment.token),
        "answer": assignment.answer,
        "flagged": assignment.flagged_at is not None,
        "comment": assignment.comment,
    }


def pieces(argument: str, event: Event) -> list[tuple[str, bool]]:
    """Splits an argument into (text, is part of the event) pieces, for highlighting."""
    result, done = [], 0
    for start, end in sorted(map(tuple, event.spans)) or locate(argument, event.text):
        start = max(start, done)
        result += [(argument[done:start], False), (argument[start:end], True)]
        done = max(done, end)
    return [piece for piece in [*result, (argument[done:], False)] if piece[0]]


def locate(argument: str, event: str) -> list[Span]:
    """Finds an event's words in its argument, ignoring case. Empty if too many are missing."""
    words = list(_WORD.finditer(argument))
    wanted: list[str | None] = [word.casefold() for word in _WORD.findall(event)]
    if not wanted or max(len(words), len(wanted)) > _MOST_WORDS:
        return []
    unclaimed: list[str | None] = [word[0].casefold() for word in words]
    spans, found = [], 0
    # Match the longest runs first, in any order: an event may reorder a relative clause.
    for _ in range(_MOST_RUNS):
        run = SequenceMatcher(None, unclaimed, wanted, autojunk=False).find_longest_match()
        if not run.size:
            break
        if run.size > 1 or unclaimed[run.a] not in _ARTICLES:
            spans.append((words[run.a].start(), words[run.a + run.size - 1].end()))
        unclaimed[run.a : run.a + run.size] = [None] * run.size
        wanted[run.b : run.b + run.size] = [""] * run.size
        found += run.size
    return sorted(spans) if found >= _LEAST_FOUND * len(wanted) else []
