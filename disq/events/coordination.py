"""Splits a stretch of words into its main clauses, where each is true without the others."""

from dataclasses import dataclass

from disq.events.relatives import antecedent_of
from disq.events.stance import (
    CONDITIONS,
    asserts_complement,
    conjunction_of,
    is_limited,
    only_links,
)
from disq.events.verbs import Sentence, Verb, indexes, is_core, span

_DASHES = ("–", "—", "-", "--", "...", "…")
_STRONG_JOINTS = {"but", "yet", "because", ";", ":", *_DASHES}
_JOINTS = _STRONG_JOINTS | {"and", "so", ",", "or", "nor"}
_UNFINISHED = ("PART", "DET", "SCONJ", "ADP", "AUX", "VERB")  # a clause rarely ends in these


@dataclass(frozen=True, slots=True)
class Part:
    """A main clause, or several that are not true apart."""

    scope: range
    verbs: tuple[Verb, ...]  # its main verbs; a phrase with no tense has none
    shared: frozenset[int] = frozenset()  # the subject and auxiliaries that an earlier clause lends


def main_verbs(sentence: Sentence, scope: range) -> list[Verb]:
    """List the verbs with a tense, and commands, that no other verb or noun governs."""
    return [
        verb
        for verb in sentence.verbs_in(scope)
        if (verb.finite or sentence.is_command(verb))
        and not sentence.governor(verb, scope)
        and not antecedent_of(sentence, verb)
        and not _interrupts(sentence, verb, scope)
    ]


def _interrupts(sentence: Sentence, verb: Verb, scope: range) -> bool:
    """Whether a clause is in brackets, or between commas as in "it is, I think, closed"."""
    before = sentence.words[scope.start + 1 : verb.index]
    after = sentence.words[verb.index + 1 : scope.stop]
    has_pronoun = len(before) > 1 and before[-1] in ("i", "you", "that")
    is_comment = has_pronoun and before[-2] in (",", ":", ";") and after[:1] == (",",)
    return is_comment or before.count("(") > before.count(")")


def parts_of(sentence: Sentence, scope: range) -> list[Part]:
    verbs = main_verbs(sentence, scope)
    parts = [Part(scope, tuple(verbs[:1]))]
    for verb in verbs[1:]:
        last = parts.pop()
        joint = joint_between(sentence, last.verbs[-1], verb)
        if joint is not None and _splits(sentence, last, joint, verb, verbs):
            parts.append(Part(range(last.scope.start, joint), last.verbs, last.shared))
            parts.append(
                Part(range(joint + 1, scope.stop), (verb,), _shared(sentence, verb, joint, scope))
            )
        else:
            parts.append(Part(last.scope, (*last.verbs, verb), last.shared))
    return parts


def joint_between(sentence: Sentence, first: Verb, second: Verb) -> int | None:
    """Find the conjunction or pause that joins two clauses."""
    own = indexes(role for role in second.roles if role.label != "ARGM-DIS") | second.auxiliaries
    own = {index for index in own if sentence.words[index] != "so"}
    start = min(index for index in own | {second.index} if index > first.index)
    end = max([first.index + 1, *(role.end for role in first.roles if role.end <= start)])
    joints = [index for index in range(end, start) if sentence.words[index] in _JOINTS]
    words = [index for index in joints if sentence.words[index] != ","]
    return max(words or joints, default=None)


def is_open(sentence: Sentence, part: Part) -> bool:
    """Whether a part is a question, choice, condition or denial, and so asserts nothing in it."""
    words = sentence.words[part.scope.start : part.scope.stop]
    between = sentence.words[part.verbs[0].index : part.verbs[-1].index]
    is_choice = "or" in between or "nor" in between
    is_question = "?" in "".join(words) or asks(sentence, part.verbs[0], part.scope)
    return is_choice or is_question or _is_supposed(sentence, part) or _is_denied(sentence, part)


def _is_denied(sentence: Sentence, part: Part) -> bool:
    """Whether a negation governs a part from outside, as in "not that it rained"."""
    verb = part.verbs[0]
    phrases = indexes(role for role in verb.roles if role.end - role.start > 1)
    lead = range(part.scope.start, verb.subject.start if verb.subject else 0)
    return any(sentence.words[i] in ("not", "never") and i not in phrases for i in lead)


def asks(sentence: Sentence, verb: Verb, scope: range) -> bool:
    """Whether a clause is worded as a question or condition: "can I", "who knows", "what if"."""
    subject = verb.subject.start if verb.subject else 0
    if subject and sentence.upos[subject - 1] == "AUX":
        return True
    inner = (
        role for role in verb.roles if role.label == "ARGM-ADV" or sentence.verbs_in(span(role))
    )
    lead = set(range(scope.start, verb.index)) - indexes(inner)
    return any(sentence.xpos[i] == "WP" or sentence.words[i] in CONDITIONS for i in lead)


def _is_supposed(sentence: Sentence, part: Part) -> bool:
    """Whether a condition, or a conjunction that asserts nothing, comes before the main verb."""
    roles = [role for verb in part.verbs for role in verb.roles]
    verb, labelled = part.verbs[-1], indexes(roles)
    for index in range(part.scope.start, verb.index):
        is_loose = sentence.upos[index] == "SCONJ" and index not in labelled
        asserts = sentence.words[index] == "that" or conjunction_of(
            sentence, range(index, verb.end)
        )
        if sentence.words[index] in CONDITIONS or (is_loose and not asserts):
            return True
    # "Had it rained, …" and "Should you need help, …"
    return any(
        role.label == "ARGM-ADV" and sentence.words[role.start] in ("had", "were", "should")
        for role in roles
    )


def _splits(sentence: Sentence, last: Part, joint: int, verb: Verb, verbs: list[Verb]) -> bool:
    """Whether the part before a joint and the clause after it are each true alone."""
    first, word = last.verbs[-1], sentence.words[joint]
    has_subject = has_own_subject(sentence, verb, joint)
    if not _are_whole(sentence, last, joint, verb, has_subject):
        return False
    shares_negation = is_limited(sentence, [index for index in verb.auxiliaries if index < joint])
    if word in ("or", "nor") or shares_negation:
        return word == "or" and shares_negation and len(last.verbs) == 1  # "didn't call or write"
    if not has_subject and first.subject and is_limited(sentence, span(first.subject)):
        return False  # "nobody came and helped"
    before = Part(range(last.scope.start, joint), last.verbs)
    if word in _STRONG_JOINTS and has_subject:
        return word in (";", "but") or not _is_supposed(sentence, before)
    if is_open(sentence, before) or _reaches_over(sentence, before, verb, has_subject):
        return False
    rest = sentence.words[joint : verbs[-1].index]
    if word == "," and "or" in rest:
        return False  # "swim, hike or ride"
    is_asked = "?" in "".join(sentence.words[joint : last.scope.stop])
    is_threat = has_subject and word == "and" and sentence.is_command(first)
    return not is_asked and not is_threat  # "move and I shoot"


def has_own_subject(sentence: Sentence, verb: Verb, joint: int) -> bool:
    """Whether a verb has a subject after the word at `joint`, even a dummy "it" or "there"."""
    if verb.subject:
        return verb.subject.start > joint
    return any(xpos in ("PRP", "EX") for xpos in sentence.xpos[joint + 1 : verb.index])


def _are_whole(sentence: Sentence, last: Part, joint: int, verb: Verb, has_subject: bool) -> bool:
    """Whether cutting at the joint leaves two grammatical clauses."""
    first, word = last.verbs[-1], sentence.words[joint]
    if any(is_core(role) and role.end > joint for role in first.roles):
        return False  # "bought and sold the house"
    if word in _DASHES and sentence.upos[joint - 1] in _UNFINISHED:
        return False  # the speaker broke off
    between = sentence.words[first.index : joint]
    marks = sum(mark in '"“”()' for mark in between)
    if marks % 2 or (word == ":" and sentence.words[joint + 1] in '"“'):
        return False
    after = indexes(verb.roles) | verb.auxiliaries
    loose = [index for index in range(joint + 1, verb.index) if index not in after]
    loose = [index for index in loose if not conjunction_of(sentence, range(index, verb.end))]
    if any(sentence.upos[index] == "SCONJ" or sentence.xpos[index][0] == "W" for index in loose):
        return False  # "…, and that he left"
    is_bare = first.end == first.index + 1 or verb.end == verb.index + 1
    if is_bare and word in (",", ":", *_DASHES):
        return False  # "it is closed, he said"
    if has_subject:
        return True
    lent = first.subject or verb.subject  # the tagger may give it only to the second verb
    is_shared = verb.subject and lent and verb.subject.start == lent.start < first.index
    are_commands = (not first.subject or word == "but") and sentence.is_command(verb)
    return bool(is_shared or are_commands) and word not in (";", ":", *_DASHES)


def _reaches_over(sentence: Sentence, before: Part, verb: Verb, has_subject: bool) -> bool:
    """Whether something in the first clause may also govern the second."""
    first, joint = before.verbs[-1], before.scope.stop
    # An adverb that follows the subject reaches only verbs that share that subject.
    reach = first.subject.start if first.subject and has_subject else first.index
    is_own_view = first.subject and sentence.words[first.subject.start] in ("i", "we")
    for role in (role for role in first.roles if role not in verb.roles):
        opening, scope = sentence.words[role.start], span(role)
        is_adverb = sentence.upos[role.end - 1] == "ADV" or opening == "according"
        is_comment = role.label in ("ARGM-ADV", "ARGM-DIS") and role.end <= reach and is_adverb
        if is_comment and not only_links(sentence, scope) and not sentence.verbs_in(scope):
            return True  # "perhaps A and B"
        is_setting = role.label in ("ARGM-LOC", "ARGM-ADV") and role.end < first.index
        if is_setting and opening in ("in", "under") and sentence.words[role.end] == ",":
            return True  # "in the film, A and B"
        has_clause = any(inner.finite for inner in main_verbs(sentence, scope))
        if has_clause and is_core(role) and role.end >= joint - 1 and has_subject:
            is_granted = asserts_complement(sentence, first, role) or sentence.words[joint] == "so"
            if not (is_granted or (is_own_view and sentence.words[joint - 1] == ",")):
                return True  # "he thinks A and B"
    return False


def _shared(sentence: Sentence, verb: Verb, joint: int, scope: range) -> frozenset[int]:
    """Find the words before the joint that belong to the verb after it too."""
    roles = [role for role in verb.roles if role.label != "ARGM-DIS"]
    if sentence.words[joint] == "but" and verb.subject:  # "he first agreed but refused"
        roles = [r for r in roles if r.start <= verb.subject.start or r.label == "ARGM-MOD"]
    own = indexes(roles) | verb.auxiliaries
    return frozenset(index for index in own if scope.start <= index < joint)
