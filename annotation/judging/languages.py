"""Keeps the English tagger away from text in other languages."""

from collections.abc import Sequence
from typing import TypeVar

from annotation.models import Corpus, Extraction
from disq.errors import DisqError
from disq.languages import ENGLISH, looks_english, same_language

WHOLE = "whole"  # the choice of events that needs no tagger
WHOLE_EXTRACTOR = "whole arguments"
EVENTS = {
    "roles": "Clauses that the tagger finds, in English",
    WHOLE: "Each whole argument, in any language",
}
_SAMPLE = 300  # discourses
_SHARE_TO_WARN = 0.2
_Row = TypeVar("_Row")


def is_english(corpus: Corpus) -> bool:
    return same_language(corpus.language, ENGLISH)


def require_english(corpus: Corpus) -> None:
    if not is_english(corpus):
        raise DisqError(
            f"The tagger knows only English, and the language of {corpus} is {corpus.language}. "
            "Take each whole argument as its event (`--events whole`), or import a file that has "
            "event pairs."
        )


def has_whole_events(corpus: Corpus) -> bool:
    return Extraction.objects.filter(discourse__corpus=corpus, extractor=WHOLE_EXTRACTOR).exists()


def even_sample(discourses: Sequence[_Row]) -> Sequence[_Row]:
    return discourses[:: len(discourses) // _SAMPLE + 1]


def count_foreign(texts: Sequence[str]) -> int:
    """How many of these texts do not look English, or 0 if they are too few to matter."""
    foreign = sum(not looks_english(text) for text in texts)
    return foreign if foreign >= _SHARE_TO_WARN * len(texts) else 0


def tagger_warnings(corpus: Corpus) -> list[str]:
    """Warn if a corpus that is said to be English does not look it, judging by an even sample."""
    if not is_english(corpus) or has_whole_events(corpus):
        return []
    keys = list(corpus.discourses.live().order_by("number").values_list("pk", flat=True))
    sample = corpus.discourses.filter(pk__in=even_sample(keys))
    texts = [" ".join(both) for both in sample.values_list("arg1", "arg2")]
    if not (foreign := count_foreign(texts)):
        return []
    tagged = Extraction.objects.filter(discourse__corpus=corpus).exists()
    return [
        f"Much of {corpus} does not look English ({foreign:,} of {len(texts):,} discourses "
        "checked), and the tagger's events are nonsense in other languages. "
        + (
            "Import it under another name, with its language (`--language`), "
            if tagged
            else "State its language (`import --language`, or on its page), "
        )
        + "and take each whole argument as its event (`--events whole`)."
    ]
