"""Finding unambiguous connectives in a sentence, and the text on each side of them."""

import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.resources import files

from disq.languages import looks_foreign
from disq.readers.content import SkipRow
from disq.readers.mining.marks import ENDS_SENTENCE, is_closed, is_prose

UNCLEAR = "arguments are unclear"
FRAGMENT = "fragment"
_MIN_WORDS, _MAX_WORDS = 2, 40

Problem = tuple[str, str]  # the reason to skip a connective, and the detail

_LISTS = tomllib.loads((files("disq.readers.mining") / "connectives.toml").read_text("utf-8"))
SENSES = {
    word.removesuffix(","): sense
    for kind in _LISTS.values()
    for sense, words in kind.items()
    for word in words
}


def _listed(*kinds: str) -> list[str]:
    return [word for kind in kinds for words in _LISTS[kind].values() for word in words]


def _any_of(*kinds: str) -> str:
    words = _listed(*kinds)
    choices = "|".join(word.replace(",", "(?= ?,)") for word in sorted(words, key=len)[::-1])
    # With these words after it, it is no connective: as a result of, then again.
    return rf"(?P<word>(?i:{choices}))(?![\w'’-]| (?:of|to|-)(?!\w)|,? again\b)"


ADVERBIAL = re.compile(rf"[\"“‘'(\[ ]{{0,4}}(?:(?i:and) )?{_any_of('adverbials')}[ ,:]*")
_SUBORDINATOR = re.compile(rf"\b{_any_of('subordinators', 'leading', 'trailing')}")
_LINK = re.compile(
    r"(?:And|But|So|Yet|However|Thus|On the other hand|In other words)\b ?,? ", re.IGNORECASE
)
# Any other adverbial may draw on several sentences, so only one may precede it in its paragraph.
_NEAR = ("as a result", "then", "afterwards", "afterward", "subsequently")
_SECOND_LINK = re.compile(
    r"^(?:and|but|or|so|yet|then|too|further|still|again|now|for (?:i|we|you|he|she|it|they))\b"
    r"|\b(?:however|nevertheless|nonetheless|also|thus|therefore|hence|consequently|accordingly"
    r"|moreover|furthermore|conversely|likewise|similarly|indeed|in (?:fact|turn)|of course"
    r"|for (?:example|instance)|the other hand)\b",
    re.IGNORECASE,
)
_POINTING_AWAY = re.compile(r"\b(?:otherwise|as follows|the following)\b", re.IGNORECASE)
_CLEFT = re.compile(r"\bit (?:is|was) ?,? that\b", re.IGNORECASE)  # "hence it is that…"
_DOUBLED = re.compile(r"\b(?!had|that|very)([a-z]+) (?:[a-z]+ly )?\1(?![\w-])")  # "the the"
_RULING_OUT = re.compile(r"(?:,| and| but) not | rather than ")
# The report of who spoke is no part of what was said: "…, the director said on Monday."
_SAYS = r"(?:said|says|told|added|explained|wrote|replied|noted)\b"
_PLAIN = (
    r"(?!(?:and|but|as|or|so|that|which|who|then|not?|never|nobody|false|wrong|\w+ly)\b)[\w.’'-]+"
)
_SPEAKER = rf" (?:{_PLAIN} ){{0,4}}"
_REST = rf"(?: {_PLAIN}){{0,6}}"
_REPORTS = (
    rf"(?: ?, ?[\"”’']|(?<=[!.])[\"”]){_SPEAKER}{_SAYS}(?! that){_REST}",
    # With no quotation mark, the verb must lack an object, unlike in "…, she wrote a letter".
    rf" ?,{_SPEAKER}(?:{_SAYS}|(?:said|says) (?:on|in|at|last|yesterday)\b{_REST})",
    rf" ?, (?:according to|(?:said|says)(?= [A-Z]| the\b)){_REST}",
)
_ATTRIBUTION = re.compile(rf"(?:{'|'.join(_REPORTS)})[ ,.]*$")
_WORD = re.compile(r"[^\W\d_]+(?: ?['’][^\W\d_]+)?")


@dataclass(frozen=True, slots=True)
class Found:
    """A connective that the tagger has yet to confirm."""

    connective: str
    text: str  # the statement that holds it
    start: int  # of the connective in `text`
    previous: str | None  # the statement that an adverbial links to; None for a subordinator
    rest: str  # the sentence without the connective
    problem: Problem | None

    @property
    def sense(self) -> str:
        return SENSES[self.connective]

    @property
    def end(self) -> int:
        return self.start + len(self.connective)


def find_in(sentence: str, previous: str, is_second: bool) -> Iterator[Found]:
    """Yield a sentence's connectives.

    `previous` is the whole sentence before it, or "". `is_second` says that it opens the paragraph.
    """
    offset = 0
    for clause in sentence.split("; ") if sentence.count(";") == 1 else [sentence]:  # or a list
        adverbial = ADVERBIAL.match(clause)
        for match in filter(None, [adverbial, _SUBORDINATOR.search(clause)]):
            word, (start, end) = match["word"].lower(), match.span("word")
            rest = _like(
                sentence, sentence[: offset + start] + sentence[offset + end :].lstrip(" ,")
            )
            if match is adverbial:
                text, before = _ATTRIBUTION.sub("", clause[start:]), _statement(previous)
                problem = _link_problem(word, clause, previous, is_second or offset > 0)
                problem = (
                    problem or _fault(before) or _fault(_ATTRIBUTION.sub("", sentence[offset:]))
                )
                yield Found(word, text, 0, before, rest, problem)
            else:
                text = _statement(clause)
                starts = [own.start() for own in _SUBORDINATOR.finditer(text)]
                problem = _place_problem(word, text, starts) or _fault(text)
                yield Found(word, text, min(starts, default=0), None, rest, problem)
        previous, offset = clause, len(clause) + 2


def is_whole(sentence: str) -> bool:
    """Whether a sentence begins and ends as one does."""
    return sentence.lstrip("\"“‘' ")[:1].isupper() and bool(ENDS_SENTENCE.search(sentence[-9:]))


def argument(text: str, like: str = "") -> str:
    """Tidy the edges of an argument, and begin it with a capital if `like` does."""
    return _like(like, _ATTRIBUTION.sub("", text.strip(" ,;")).strip(" ,"))


def check_arguments(*arguments: str) -> None:
    if not all(_MIN_WORDS <= len(_WORD.findall(text)) <= _MAX_WORDS for text in arguments):
        raise SkipRow(FRAGMENT, f"An argument is too short, or has over {_MAX_WORDS} words.")
    if any(map(_SECOND_LINK.search, arguments)):
        raise SkipRow(UNCLEAR, "An argument has a second connective.")


def _statement(clause: str) -> str:
    """A clause without who said it, the quotation marks around it, and its link to another."""
    text = _ATTRIBUTION.sub("", clause).strip()
    inner = text.removeprefix('"').removeprefix("“").removesuffix('"').removesuffix("”").strip()
    text = text if re.search('["“”]', inner) else inner
    link = ADVERBIAL.match(text) or _LINK.match(text)
    return _like(text, text[link.end() :]) if link else text


def _place_problem(word: str, text: str, starts: list[int]) -> Problem | None:
    if len(starts) != 1:
        return UNCLEAR, "The sentence has several such connectives."
    if _RULING_OUT.search(text):
        return UNCLEAR, "The sentence also rules something out."
    if word in _listed("leading" if starts[0] else "trailing"):
        return UNCLEAR, "In this place it has more than one sense."
    return None


def _link_problem(word: str, clause: str, previous: str, is_all: bool) -> Problem | None:
    if not previous:
        return UNCLEAR, "No whole sentence stands before it in its paragraph."
    if not clause[0].isalpha() or previous[0] in "\"“‘'" or not is_closed(previous):
        return UNCLEAR, "The speaker may change before it."
    if ADVERBIAL.match(previous) or not (is_all or word in _NEAR):
        return UNCLEAR, "It may look further back than one sentence."
    if _CLEFT.search(clause):
        return UNCLEAR, "Its sentence does not stand without it."
    return None


def _like(original: str, text: str) -> str:
    """Capitalise the text if the original is capitalised, unless it starts with a name: iPhone."""
    capital = original.lstrip("\"“‘'([ ")[:1].isupper() and text.partition(" ")[0].islower()
    return text[:1].upper() + text[1:] if capital else text


def _fault(text: str) -> Problem | None:
    if looks_foreign(text):  # "also" is German too
        return "not English", "It does not look English."
    if "?" in text or "!" in text:
        return FRAGMENT, "An argument is a question or an exclamation."
    if _POINTING_AWAY.search(text):
        return FRAGMENT, "An argument is complete only with other text."
    if _DOUBLED.search(text):
        return FRAGMENT, "A word is typed twice."
    if not is_prose(text):
        return (
            FRAGMENT,
            "It has markup, a formula, a list, a dash, a hyphen, an odd word or an open quotation.",
        )
    return None
