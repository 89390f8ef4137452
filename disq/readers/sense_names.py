"""Senses as corpora and people spell them."""

import difflib
import re
from collections import defaultdict
from functools import lru_cache

from disq.errors import DisqError
from disq.senses import SENSES

NO_EVENT_RELATION = "no event relation"
UNKNOWN_SENSE = "unknown sense"
INCOMPLETE_SENSE = "sense has no direction"

_NOT_SENSES = {"entrel", "norel", "hypophora", "qa"}
_RESPELLINGS = {
    r"asexcept(ion)?$": "asexcpt",
    r"as(neg)?condition$": r"as\1cond",
    r"assubstitut(e|ion)$": "assubst",
    r"synchrony$": "synchronous",
}
_MODIFIER = re.compile("belief|speechact")
# PDTB-2 had only this direction, and corpora that follow it never name one.
_BARE = {"Expansion.Instantiation": "Expansion.Instantiation.Arg2-as-instance"}


class SenseError(DisqError):
    def __init__(self, reason: str, message: str) -> None:
        super().__init__(message)
        self.reason = reason


def parse_sense(text: str) -> str:
    """The sense that a name means, whatever its case, spacing and missing upper levels."""
    reason, found = _look_up(text[:200])
    if reason:
        raise SenseError(reason, found)
    return found


def is_no_relation(text: str) -> bool:
    return _key(text) in _NOT_SENSES or "hypophora" in text.casefold()


def _key(name: str) -> str:
    """Letters and digits only, with +Belief or +SpeechAct said once, at the end."""
    letters = re.sub(r"\([^()]*\)|[\W_]", "", name.casefold())
    modifiers = sorted(set(_MODIFIER.findall(letters)))
    letters = _MODIFIER.sub("", letters)
    for spelling, usual in _RESPELLINGS.items():
        letters = re.sub(spelling, usual, letters)
    return "+".join([letters, *modifiers])


def _senses_by_key() -> dict[str, list[str]]:
    """Every choice of a sense's levels leads to it, so `Contingency.Cause` leads to several."""
    found = defaultdict(list)
    for sense in SENSES:
        levels = [_MODIFIER.sub("", _key(level)).rstrip("+") for level in sense.split(".")]
        modifier = "".join(_MODIFIER.findall(_key(sense)))
        for chosen in range(1, 2 ** len(levels)):
            name = "".join(level for n, level in enumerate(levels) if chosen >> n & 1)
            found[_key(name + modifier)].append(sense)
    for bare, sense in _BARE.items():
        found[_key(bare)] = found[_key(bare.split(".")[1])] = [sense]
    return dict(found)


_SENSES_BY_KEY = _senses_by_key()


@lru_cache(maxsize=4096)
def _look_up(text: str) -> tuple[str, str]:
    """No reason and the sense, or a reason and a message."""
    if is_no_relation(text):
        return NO_EVENT_RELATION, f"{text.strip()} is not a relation between events."
    key = _key(text)
    senses = _SENSES_BY_KEY.get(key, [])
    if len(senses) == 1:
        return "", senses[0]
    if senses:
        choices = " or ".join(senses[:3]) + (", for instance" if len(senses) > 3 else "")
        return INCOMPLETE_SENSE, f"{text!r} stops early. Write {choices}."
    return UNKNOWN_SENSE, f"{text[:80]!r} is not a PDTB-3 sense. The nearest is {_nearest(key)}."


def _nearest(key: str) -> str:
    # Comparing in full with every name would make a wrongly chosen column take minutes.
    def shared(name: str) -> float:
        return len(pairs & _LETTER_PAIRS[name]) / len(pairs | _LETTER_PAIRS[name])

    pairs = _letter_pairs(key)
    likely = sorted(_SENSES_BY_KEY, key=shared, reverse=True)[:3]
    return _SENSES_BY_KEY[difflib.get_close_matches(key[:60], likely, n=1, cutoff=0)[0]][0]


def _letter_pairs(key: str) -> set[str]:
    return {key[n : n + 2] for n in range(len(key))}


_LETTER_PAIRS = {key: _letter_pairs(key) for key in _SENSES_BY_KEY}
