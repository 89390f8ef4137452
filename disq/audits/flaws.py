"""Tells a clipped or garbled event from its words and its argument's, with no model."""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher

from disq.languages import ENGLISH, same_language

_GAP_MARK = re.compile(r"<\s*\*\s*>?|\*\s*>")
_WORD = re.compile(r"n't|'(?:s|re|m|ve|ll|d)\b|\w+?(?=n't)|\w+|[^\w\s]")
_MOST_WORDS = 400  # matching time is quadratic in this


def _any_of(words: str) -> frozenset[str]:
    return frozenset(words.split())


_BE = _any_of("am is are was were be been being 's 're 'm")
_HAVE = _any_of("has have had 've 'd")
_MODALS = _any_of("do does did can ca could will wo would 'll shall sha should may might must")
_AUXILIARIES = _BE | _HAVE | _MODALS | {"ai", "need"}
_NEGATIONS = _any_of("n't not never")
_SUBJECTS = _any_of("i we you he she they there")
_NEVER_LAST = _any_of("the a an their our my your its and or but because than whose very")
_NEED_MORE = _any_of(
    "is are was were 's 're 'm of from think thinks thought say says said seem seems seemed "
    "know knows knew mean means meant believe believes believed want wants wanted found realize "
    "realized become becomes became feel feels felt look looks looked get gets got come comes"
)
_ASKING = _any_of("what where how who which as than")
_ENDS_A_CLAUSE = _any_of("and or but because so when if while")


def flaw_of(event: str, argument: str, language: str = ENGLISH) -> str:
    """Say what is wrong with an event, or return "". Only the first check is for any language."""
    if _GAP_MARK.search(event):
        return "has a treebank's mark for a gap"
    words, source = _words(event), _words(argument)
    if not (words and same_language(language, ENGLISH)) or len(source + words) > _MOST_WORDS:
        return ""
    if words == source and len(words) > 1:
        return ""
    *runs, _ = SequenceMatcher(None, words, source, autojunk=False).get_matching_blocks()
    # Where each of the event's words is in the argument.
    at = {run.a + step: run.b + step for run in runs for step in range(run.size)}
    gaps = [
        (words[:word], source[at[word - 1] + 1 : at[word]], words[word])
        for word in at
        if word - 1 in at and 1 < at[word] - at[word - 1] <= 4
    ]
    if any(_NEGATIONS & {*lost} for _, lost, _ in gaps) and _NEGATIONS.isdisjoint(words):
        return "has lost a negation"
    stranded = any(
        b == "n't" and a not in _AUXILIARIES for a, b in zip(["", *words], words, strict=False)
    )
    if stranded or any(_lost_its_auxiliary(*gap) for gap in gaps):
        return "has lost a verb such as “is”"
    before = source[at[0] - 1] if at.get(0) else ""
    if words[0] in _AUXILIARIES:
        if before.isalpha() and _SUBJECTS.isdisjoint(words[1:3]):
            return "has lost its subject"
    elif before in _SUBJECTS:
        return "has lost its subject"
    after = "".join(source[at.get(len(words) - 1, len(source)) + 1 :][:1])
    goes_on = after.isalnum() and after not in _ENDS_A_CLAUSE
    dangles = words[-1] == "'" or (words[-1] == "is" and _ASKING.isdisjoint(words))
    if dangles or (after and words[-1] in _NEVER_LAST) or (goes_on and words[-1] in _NEED_MORE):
        return "stops short"
    return "is only a word or two" if len(words) == 1 or (len(words) == 2 and goes_on) else ""


def whole_event(
    clipped: str, argument: str, found: Sequence[str], language: str = ENGLISH
) -> str | None:
    """Choose the tagger's shortest event that has all the clipped one's words, and no flaw."""
    wanted = {word for word in _words(clipped) if word.isalnum()}
    whole = [
        event
        for event in found
        if wanted <= {*_words(event)} and not flaw_of(event, argument, language)
    ]
    return min(whole, key=len, default=None)


def _words(text: str) -> list[str]:
    plain = _GAP_MARK.sub(" ", text).lower().replace("’", "'")
    return _WORD.findall(re.sub(r"' (?=(ve|m|re|s|ll|d)\b)", "'", plain))


def _lost_its_auxiliary(before: list[str], lost: list[str], verb: str) -> bool:
    if verb in _BE or not (_BE | _HAVE).isdisjoint(before[-2:]):
        return False
    if lost[0] in ("that", "who", "which", ","):  # "a man who is running" may be "a man running"
        return False
    return bool(_BE & {*lost} or (_HAVE & {*lost} and verb.endswith(("en", "ne", "wn"))))
