"""Chooses which verbs make an event, and the words of each."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from disq.events.verbs import Sentence, Verb, is_core, places, read_sentence
from disq.srl.frames import Parse, Role

# What follows these is not claimed to be so, and is true only together with them.
_CONDITIONS = {"if", "unless", "whether", "provided", "lest"}
_DOUBTING = re.compile(
    r"den(y|ies|ied|ying)|(doubt|wish|hop|imagin|suppos|pretend|wonder|dream|ask)(e|e?s|ed|ing)?"
)
_NO_ONE_IN_PARTICULAR = re.compile(r"(any|no)(one|body|thing)?|none")
_ASIDES = {"you know", "i mean", "i think", "i guess", "you see", "i believe", "i suppose"}
_QUESTION_WORDS = ("WP", "WRB", "WDT", "WP$")


@dataclass(frozen=True, slots=True)
class Clause:
    predicate: int
    words: tuple[int, ...]  # places in the sentence, in the order in which they are read


def clauses_of(words: Sequence[str], parse: Parse) -> list[Clause]:
    sentence = read_sentence(words, parse)
    clauses = {verb: _words_of(sentence, verb) for verb in sentence.verbs}
    kept = [
        verb
        for verb, own in clauses.items()
        if " ".join(sentence.words[place] for place in own) not in _ASIDES
        and not _is_adjective(sentence, verb)
        and _stands_alone(sentence, verb, clauses)
    ]
    # A phrase without tense, such as "by selling bread", is an event only for want of a clause.
    whole = [verb for verb in kept if verb.finite or _is_command(sentence, verb)]
    return [Clause(verb.place, tuple(clauses[verb])) for verb in whole or kept]


def _is_command(sentence: Sentence, verb: Verb) -> bool:
    has_to = any(sentence.xpos[place] == "TO" for place in verb.helpers)
    return sentence.xpos[verb.place] == "VB" and not verb.subject and not has_to


def _is_adjective(sentence: Sentence, verb: Verb) -> bool:
    """As in "a growing problem" or "well-known"."""
    if verb.helpers or verb.place == 0 or sentence.xpos[verb.place] not in ("VBG", "VBN"):
        return False
    return sentence.xpos[verb.place - 1] in ("DT", "PRP$", "JJ", "HYPH") and not verb.subject


def _stands_alone(sentence: Sentence, verb: Verb, clauses: dict[Verb, list[int]]) -> bool:
    if not verb.finite:
        # "to buy" has no tense of its own: it is read within "I want to buy".
        return not any(
            verb.place in words and (other.finite or other.place < verb.place)
            for other, words in clauses.items()
            if other is not verb
        )
    antecedent = _antecedent(sentence, verb)
    if antecedent and _NO_ONE_IN_PARTICULAR.fullmatch(sentence.words[antecedent.start]):
        return False
    for governor, role in sentence.governors(verb):
        if _is_condition(sentence, role):
            return False
        if is_core(role) and verb.place in clauses[governor] and not antecedent:
            asks = sentence.xpos[min(clauses[verb])] in _QUESTION_WORDS
            if asks or _doubts(sentence, governor):
                return False
    return True


def _doubts(sentence: Sentence, verb: Verb) -> bool:
    """Whether a clause under this verb may be false: "nobody thinks", "some might say"."""
    return bool(
        _DOUBTING.fullmatch(sentence.words[verb.place])
        or any(sentence.words[place] in ("may", "might") for place in verb.helpers)
        or any(role.label == "ARGM-NEG" for role in verb.roles)
        or (verb.subject and sentence.words[verb.subject.start] in ("no", "nobody", "none", "few"))
    )


def _words_of(sentence: Sentence, verb: Verb) -> list[int]:
    chosen = places(verb.roles) | verb.helpers | {verb.place}
    chosen |= _unlabelled(sentence, verb, chosen)
    for other in sentence.verbs:
        if other is verb or other.place in chosen:
            for part in _detachable(sentence, other):
                if verb.place not in part:
                    chosen -= part
    chosen -= places(r for r in verb.roles if r.label == "ARGM-DIS") - {verb.place}
    if sentence.words[first := min(chosen)] in ("when", "whenever") and _links(
        sentence, verb, first
    ):
        chosen.remove(first)
    # Punctuation between two chosen words stays, so that the text is as it was written.
    for left, right in zip(ordered := sorted(chosen), ordered[1:], strict=False):
        if all(sentence.upos[place] == "PUNCT" for place in range(left + 1, right)):
            chosen.update(range(left + 1, right))
    return _with_antecedent(sentence, verb, sorted(chosen))


def _links(sentence: Sentence, verb: Verb, place: int) -> bool:
    """True for the first word of "when I left", and not for that of "when did I leave"."""
    return place < verb.place and sentence.upos[place + 1] != "AUX"


def _is_condition(sentence: Sentence, role: Role) -> bool:
    opening = sentence.words[role.start : min(role.start + 3, role.end)]
    return bool(_CONDITIONS.intersection(opening[:2])) or opening == ("as", "long", "as")


def _detachable(sentence: Sentence, verb: Verb) -> list[set[int]]:
    """Clauses that are events of their own, and that the clause around them is true without."""
    parts = []
    for role in verb.roles:
        if role.label.startswith("ARGM") and _is_clause(sentence, role):
            parts.append(places([role]))
    pronoun = next((role for role in verb.roles if role.label.startswith("R-")), None)
    if pronoun and pronoun.start and sentence.words[pronoun.start - 1] in (",", "(", "–", "—"):
        parts.append(set(range(pronoun.start - 1, max(places(verb.roles)) + 1)))
    return parts


def _is_clause(sentence: Sentence, role: Role) -> bool:
    inner = [verb for verb in sentence.verbs if verb.finite and role.start <= verb.place < role.end]
    if not inner or _is_condition(sentence, role):
        return False
    opening = range(role.start, min(role.start + 3, inner[0].place))
    return any(
        sentence.upos[place] == "SCONJ" or sentence.xpos[place] in ("WRB", "WDT")
        for place in opening
    ) or any(
        min(places(verb.roles), default=-1) == role.start and not _antecedent(sentence, verb)
        for verb in inner
    )


def _unlabelled(sentence: Sentence, verb: Verb, chosen: set[int]) -> set[int]:
    """Words of the clause that have no role: an empty "it", all that goes with a light verb
    ("she took a long look"), and what the labeller missed."""
    governors = sentence.governors(verb)
    scope = places([governors[0][1]]) if governors else set(range(len(sentence.words)))
    for other in sentence.verbs:
        if other is not verb and other.finite and other.place in scope:
            scope -= places(other.roles) | other.helpers | {other.place}

    def run(place: int, step: int, stops: tuple[str, ...]) -> list[int]:
        found = []
        while place in chosen or (
            place in scope and (sentence.upos[place] not in stops or sentence.xpos[place] == "HYPH")
        ):
            found.append(place)
            place += step
        return found

    added = run(verb.place, 1, ("PUNCT", "CCONJ", "SCONJ"))
    if verb.finite and not verb.subject:
        start = min(verb.helpers | {verb.place})
        added += run(start, -1, ("PUNCT", "CCONJ", "SCONJ", "VERB", "INTJ"))
    return set(added)


def _antecedent(sentence: Sentence, verb: Verb) -> Role | None:
    """The noun that a relative clause describes, with a pronoun or ("the book I read") without."""
    before = [role for role in verb.roles if role.end <= verb.place]
    for pronoun in before:
        if pronoun.label.startswith("R-"):
            return next((role for role in reversed(before) if role.end <= pronoun.start), None)
    for role in filter(is_core, before):
        if verb.subject and role.end == verb.subject.start:
            is_noun = sentence.upos[role.end - 1] in ("NOUN", "PROPN", "PRON", "DET")
            if is_noun and sentence.xpos[role.start] not in _QUESTION_WORDS:
                return role
    return None


def _with_antecedent(sentence: Sentence, verb: Verb, words: list[int]) -> list[int]:
    """Gives "the man left" for "the man who left", and "I read it" for "it, which I read"."""
    antecedent = _antecedent(sentence, verb)
    if antecedent is None:
        return words
    pronoun = sorted(places(role for role in verb.roles if role.label.startswith("R-")))
    between = range(antecedent.end, verb.place)
    if any(sentence.xpos[place] in ("WRB", "WP$") for place in between):
        return sorted({*words, *between})  # "the town where I live" would need new words
    noun = [place for place in words if antecedent.start <= place < antecedent.end]
    after = pronoun[-1] + 1 if pronoun else antecedent.end
    rest = [place for place in words if place >= after]
    if antecedent == verb.subject or verb.subject is None:
        return noun + rest
    preposition = [place for place in pronoun if sentence.upos[place] == "ADP"]
    if preposition:
        return rest + preposition + noun
    gap = next((n + 1 for n, place in enumerate(rest) if _is_gap(sentence, verb, place, rest)), 0)
    gap = gap or sum(place <= verb.place for place in rest)
    return rest[:gap] + noun + rest[gap:]


def _is_gap(sentence: Sentence, verb: Verb, place: int, words: list[int]) -> bool:
    """Whether the object belongs after this word: a stranded preposition, as in "care about"."""
    stranded = place + 1 not in words or sentence.upos[place + 1] in ("ADP", "PUNCT")
    return place > verb.place and sentence.upos[place] == "ADP" and stranded
