"""Keeps the English tagger away from text in other languages."""

from annotation.models import Corpus, Extraction
from disq.errors import DisqError
from disq.languages import MUCH_FOREIGN, foreign_share

WHOLE = "whole"  # the choice of events that needs no tagger
EVENTS = {
    "roles": "Clauses that the tagger finds, in English",
    WHOLE: "Each whole argument, in any language",
}


def require_english(corpus: Corpus) -> None:
    if not corpus.is_english:
        raise DisqError(
            f"The tagger knows only English, and the language of {corpus} is {corpus.language}. "
            "Take each whole argument as its event (`--events whole`), or import a file that has "
            "event pairs."
        )


def refuse_foreign_text(corpus: Corpus) -> None:
    """Refuse a corpus that is said to be English, if most of it plainly is not."""
    if _foreign_share(corpus) > 0.5:
        raise DisqError(tagger_warnings(corpus)[0])


def tagger_warnings(corpus: Corpus) -> list[str]:
    """Warn if a corpus that is said to be English does not look it."""
    if _foreign_share(corpus) < MUCH_FOREIGN:
        return []
    tagged = Extraction.objects.filter(discourse__corpus=corpus).exists()
    return [
        f"Much of {corpus} does not look English, and the tagger's events are nonsense in other "
        "languages. "
        + (
            "Import it under another name, with its language (`--language`), "
            if tagged
            else "State its language on its page, or import it again (`--language`), "
        )
        + "and take each whole argument as its event (`--events whole`)."
    ]


def _foreign_share(corpus: Corpus) -> float:
    if not corpus.is_english or corpus.has_whole_events():
        return 0
    arguments = corpus.discourses.live().order_by("number").values_list("arg1", "arg2")
    return foreign_share([" ".join(both) for both in arguments])
