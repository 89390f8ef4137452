"""Relative clauses, read with the noun that they describe."""

from disq.events.verbs import Sentence, Verb, is_core, places
from disq.srl.frames import Role

QUESTION_WORDS = ("WP", "WRB", "WDT", "WP$")


def antecedent_of(sentence: Sentence, verb: Verb) -> Role | None:
    """The noun that a relative clause describes, with a pronoun or ("the book I read") without."""
    before = [role for role in verb.roles if role.end <= verb.place]
    for pronoun in before:
        if pronoun.label.startswith("R-"):
            return next((role for role in reversed(before) if role.end <= pronoun.start), None)
    for role in filter(is_core, before):
        if verb.subject and role.end == verb.subject.start:
            is_noun = sentence.upos[role.end - 1] in ("NOUN", "PROPN", "PRON", "DET")
            if is_noun and sentence.xpos[role.start] not in QUESTION_WORDS:
                return role
    return None


def with_antecedent(sentence: Sentence, verb: Verb, words: list[int]) -> list[int]:
    """Gives "the man left" for "the man who left", and "I read it" for "it, which I read"."""
    antecedent = antecedent_of(sentence, verb)
    if antecedent is None:
        return words
    before = [role for role in verb.roles if role.end <= verb.place]
    pronoun = sorted(places(role for role in before if role.label.startswith("R-")))
    between = range(antecedent.end, verb.place)
    if any(sentence.xpos[place] in ("WRB", "WP$") for place in between):
        # "the town where I live" would need new words, so it stays as it is.
        return sorted({*words, *range(antecedent.end, verb.subject.end if verb.subject else 0)})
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
    following = [sentence.upos[later] for later in words if later > place]
    stranded = following[:1] in ([], ["ADP"], ["PUNCT"]) or following == ["ADV"]
    return place > verb.place and sentence.upos[place] == "ADP" and stranded
