"""The searches and filters that choose which discourses to review."""

import re
from collections.abc import Callable

from django.db.models import Exists, OuterRef, Q, QuerySet

from annotation.corpora.selectors import search_discourses
from annotation.judges.selectors import chosen_judge, pairs_to_judge, pairs_with_verdicts
from annotation.models import Assignment, Corpus, Discourse, Event, Pair, State, Verdict
from annotation.review.evidence import accepted_pairs

# What makes an event odd. Each pattern must mean the same to Python and to PostgreSQL.
_ODDITIES = {
    "one word": r"^[A-Za-zÀ-ž'’-]+[.!?]?$",
    "over 30 words": r"^(\S+\s+){30}\S",
    "starts mid-sentence": r"^([,;:)]|(and|but|or|because|which|whom)\s)",
    "ends mid-phrase": r"(\s(an|the|and|or|but|of|because|than|whose)|[,;:(])$",
}


def oddities_of(text: str) -> list[str]:
    return [name for name, pattern in _ODDITIES.items() if re.search(pattern, text, re.IGNORECASE)]


def waiting_pairs(corpus: Corpus) -> QuerySet[Pair]:
    """The pairs that edits made, and that neither the judge nor a reviewer has decided."""
    judged = Verdict.objects.filter(pair=OuterRef("pk"), judge=chosen_judge(corpus, None))
    readable = judged.exclude(value=Verdict.Value.UNREADABLE)
    return pairs_to_judge(corpus).filter(~Exists(readable), edited=True, accepted=False)


def _with(rows: QuerySet, path: str = "discourse") -> Q:
    return Q(pk__in=rows.order_by().values(path))


def _flagged(corpus: Corpus) -> Q:
    flags = Assignment.objects.filter(
        item__study__in=corpus.studies.all(), flagged_at__isnull=False
    )
    return _with(
        flags.filter(item__pair__state=State.LIVE, set_aside=False), "item__pair__discourse"
    )


def _odd(corpus: Corpus) -> Q:
    events = Event.objects.live().filter(discourse__corpus=corpus)
    return _with(events.filter(text__iregex="|".join(_ODDITIES.values()))) & Q(state=State.LIVE)


def _excluded(corpus: Corpus) -> Q:
    pairs = Pair.objects.filter(discourse__corpus=corpus, state=State.EXCLUDED)
    return Q(state=State.EXCLUDED) | _with(pairs)


SHOWS: dict[str, tuple[str, Callable[[Corpus], Q]]] = {
    "flagged": ("Flagged", _flagged),
    "split": ("Judges disagree", lambda corpus: _with(pairs_with_verdicts(corpus, show="split"))),
    "unaccepted": (
        "No accepted pair",
        lambda corpus: ~_with(accepted_pairs(corpus)) & Q(state=State.LIVE),
    ),
    "odd": ("Odd events", _odd),
    "new": ("New pairs that wait", lambda corpus: _with(waiting_pairs(corpus))),
    "edited": ("Edited", lambda corpus: Q(number__in=corpus.edits.values("discourse_number"))),
    "excluded": ("Excluded", _excluded),
}


def to_review(corpus: Corpus, q: str = "", sense: str = "", show: str = "") -> QuerySet[Discourse]:
    """The corpus's live and excluded discourses that match, in order of number."""
    found = search_discourses(corpus.discourses.current(), q, sense)
    return found.filter(SHOWS[show][1](corpus)) if show else found
