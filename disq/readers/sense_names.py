"""Parsing the names of senses, in the spellings that corpora and people use."""

import difflib
import re
from collections import defaultdict
from functools import lru_cache
from itertools import product

from disq.readers.content import SkipRow
from disq.senses import SENSES

NO_EVENT_RELATION = "no event relation"
UNKNOWN_SENSE = "unknown sense"
INCOMPLETE_SENSE = "sense has no direction"

_NOT_SENSES = {"entrel", "norel", "hypophora", "qa"}
_RESPELLINGS = {
    r"asexcept(ion)?$": "asexcpt",
    r"as(neg)?condition$": r"as\1cond",
    r"assubstitut(e|ion)$": "assubst",
    r"generalisation$": "generalization",
    r"synchrony$": "synchronous",
    r"negativecausenegresult$": "causenegresult",
}
_MODIFIER = re.compile("belief|speechact")
# PDTB-2 had only this direction, and corpora that follow it never name one.
_BARE = {"Expansion.Instantiation": "Expansion.Instantiation.Arg2-as-instance"}

# PDTB-2's senses, where PDTB-3 names them otherwise. The CoNLL shared tasks use some of them.
_CONDITIONS = (
    *("", ".Hypothetical", ".General", ".Unreal present", ".Unreal past"),
    *(".Factual present", ".Factual past"),
)
_PDTB2 = {
    "Comparison.Concession.Contra-expectation": "Comparison.Concession.Arg2-as-denier",
    "Comparison.Concession.Expectation": "Comparison.Concession.Arg1-as-denier",
    "Comparison.Contrast.Juxtaposition": "Comparison.Contrast",
    "Comparison.Contrast.Opposition": "Comparison.Contrast",
    "Comparison.Pragmatic contrast": "Comparison.Contrast",
    **{
        f"Contingency.Condition{kind}": "Contingency.Condition.Arg2-as-cond" for kind in _CONDITIONS
    },
    "Contingency.Pragmatic cause": "Contingency.Cause+Belief.Reason+Belief",
    "Contingency.Pragmatic cause.Justification": "Contingency.Cause+Belief.Reason+Belief",
    "Contingency.Pragmatic condition": "Contingency.Condition+SpeechAct",
    "Contingency.Pragmatic condition.Implicit assertion": "Contingency.Condition+SpeechAct",
    "Contingency.Pragmatic condition.Relevance": "Contingency.Condition+SpeechAct",
    "Expansion.Alternative": "Expansion.Disjunction",
    "Expansion.Alternative.Chosen alternative": "Expansion.Substitution.Arg2-as-subst",
    "Expansion.Alternative.Conjunctive": "Expansion.Disjunction",
    "Expansion.Alternative.Disjunctive": "Expansion.Disjunction",
    "Expansion.Exception": "Expansion.Exception.Arg2-as-excpt",
    "Expansion.List": "Expansion.Conjunction",
    "Expansion.Restatement.Equivalence": "Expansion.Equivalence",
    "Expansion.Restatement.Generalization": "Expansion.Level-of-detail.Arg1-as-detail",
    "Expansion.Restatement.Specification": "Expansion.Level-of-detail.Arg2-as-detail",
}
_PDTB2_UNDIRECTED = {
    "Comparison.Pragmatic concession": "Comparison.Concession",
    "Expansion.Restatement": "Expansion.Level-of-detail",
}
# In PDTB-3 these stop early, so reading them as PDTB-2's is a guess.
_GUESSED = re.compile("(contingency)?condition|(expansion)?exception")


def parse_sense(text: str) -> str:
    """Return the sense that a name means. Case, spacing and missing upper levels are ignored."""
    reason, found = _look_up(text[:200])
    if reason:
        raise SkipRow(reason, found)
    return found


def is_sense(text: str) -> bool:
    return len(_SENSES_BY_KEY.get(_key(text[:200]), ())) == 1


@lru_cache(maxsize=4096)
def direction_is_guessed(text: str) -> bool:
    return bool(_GUESSED.fullmatch(_key(text)))


def is_no_relation(text: str) -> bool:
    return _key(text) in _NOT_SENSES or "hypophora" in text.casefold()


def _key(name: str) -> str:
    """Normalise a name to letters and digits, with any +Belief or +SpeechAct at the end."""
    letters = re.sub(r"\([^()]*\)|[\W_]", "", name.casefold())
    modifiers = sorted(set(_MODIFIER.findall(letters)))
    letters = _MODIFIER.sub("", letters)
    for spelling, usual in _RESPELLINGS.items():
        letters = re.sub(spelling, usual, letters)
    return "+".join([letters, *modifiers])


def _senses_by_key() -> dict[str, list[str]]:
    """Index the senses by every subset of their levels. `Contingency.Cause` matches several."""
    found = defaultdict(list)
    for sense in SENSES:
        levels = [_MODIFIER.sub("", _key(level)).rstrip("+") for level in sense.split(".")]
        modifier = "".join(_MODIFIER.findall(_key(sense)))
        for chosen in range(1, 2 ** len(levels)):
            name = "".join(level for n, level in enumerate(levels) if chosen >> n & 1)
            found[_key(name + modifier)].append(sense)
    for bare, sense in _BARE.items():
        found[_key(bare)] = found[_key(bare.split(".")[1])] = [sense]
    for name, sense in _PDTB2.items():
        found |= {key: [sense] for key in _keys_ending(name)}
    for name, relation in _PDTB2_UNDIRECTED.items():
        found |= {key: found[_key(relation)] for key in _keys_ending(name)}
    return dict(found)


def _keys_ending(name: str) -> set[str]:
    """The keys of a name, with any of its upper levels left out."""
    *upper, last = name.split(".")
    choices = product(*((level, "") for level in upper))
    return {_key("".join([*levels, last])) for levels in choices}


_SENSES_BY_KEY = _senses_by_key()


@lru_cache(maxsize=4096)
def _look_up(text: str) -> tuple[str, str]:
    """Return ("", sense) for a known name, and otherwise (reason to skip, message)."""
    if is_no_relation(text):
        return NO_EVENT_RELATION, f"{text.strip()} is not a relation between events."
    key = _key(text)
    senses = _SENSES_BY_KEY.get(key, [])
    if len(senses) == 1:
        return "", senses[0]
    if senses:
        choices = " or ".join(senses[:3]) + (", for instance" if len(senses) > 3 else "")
        return INCOMPLETE_SENSE, f"{text!r} stops early. Write {choices}."
    hint = "Write a name such as Contingency.Cause.Reason"
    if close := difflib.get_close_matches(key, _SENSES_BY_KEY, n=1):
        hint = f"The nearest is {_SENSES_BY_KEY[close[0]][0]}"
    return UNKNOWN_SENSE, f"{text[:80]!r} is not a PDTB-3 sense. {hint}."
