"""Checking with the role tagger that a connective links two whole, asserted clauses."""

import re
from collections.abc import Mapping, Sequence
from itertools import pairwise

from disq.events.coordination import Part, has_own_subject, is_open, main_verbs
from disq.events.stance import CONDITIONS, LIMITING, reports
from disq.events.verbs import Sentence, Verb, indexes, read_sentence, span
from disq.readers.content import SkipRow
from disq.readers.mining.finding import UNCLEAR, Found, argument
from disq.readers.mining.marks import is_closed
from disq.srl import load_tagger
from disq.srl.frames import Role
from disq.srl.tokens import Word, split_words

# Before "because", these may deny or doubt the reason, and leave the main clause open.
_DOUBTING = re.compile(
    rf"{'|'.join(sorted(LIMITING | CONDITIONS))}|cannot|nowhere|may|might|could|would|'d|should"
    r"|must|according|says?|said|thought|believed|rumou?red|alleged|reputed|claimed|appears?"
    r"|perhaps|maybe|(?:probab|possib|like|unlike|presumab|apparent|alleged|supposed|reported"
    r"|ostensib|seeming|purported|wrong|false|mistaken)ly|doubt\w*|den(?:y|ies|ied)|seem(?:s|ed)?"
)
# Just before a connective, these qualify it: "partly because".
_QUALIFYING = re.compile(
    r"not|and|or|but|just|only|part|also|even|all|least|more|rather|is|was|be|'s|(?:simp|mere|part"
    r"|main|large|most|partial|primari|precise|especial|particular|chief|sole|principal|pure)ly"
)
_ELIDING = ("do", "does", "did", "done", "have", "has", "had", "to", "not", "n't")
# A main clause like these says little by itself: "it is so named", "this is true", "she knew that".
_EMPTY = re.compile(
    r"\b(?:the (?:more|less|better|worse)|(?:nick)?named?|called|mention\w*)\b"
    r"|\b(?:used|chosen|done|so|(?:happen|occur|arise|exist|result)s?|happened|occurred|arose) ?,?$"
    r"|^th(?:is|at) (?:is|was)\b|\bth(?:is|at) ?,?$"
)
# Beside a state or a thought, "then" often means "at that moment" or "in that case".
_NO_EVENT = re.compile(
    r"was|were|had|did|saw|perceived|noticed|knew|understood|reali[sz]ed|felt|thought|seemed"
)
_DENYING = LIMITING | {"still", "yet", "nevertheless", "nonetheless", "cannot"}
_AFTERTHOUGHT = {"anymore", "longer", "later", "now", "since", "today"}
_SHORT_CONCESSION = 16  # words, with punctuation

Tagged = Mapping[str, tuple[Sentence, list[Word]]]  # by a statement's text


class Unsure(SkipRow):
    """Says why a connective's arguments are unclear."""

    def __init__(self, why: str) -> None:
        super().__init__(UNCLEAR, why)


def tag(batch: Sequence[Found]) -> Tagged:
    """Run the tagger on the statements of these connectives."""
    texts = {text: split_words(text) for f in batch for text in (f.text, f.previous) if text}
    words = [[word.text for word in own] for own in texts.values()]
    # On the CPU, so that a preview and its import agree, whichever workers make them.
    parses = load_tagger(device="cpu").parse(words) if words else []
    sentences = map(read_sentence, words, parses)
    return {text: (sentence, texts[text]) for text, sentence in zip(texts, sentences, strict=True)}


def arguments_of(found: Found, tagged: Tagged) -> tuple[str, str]:
    """Return a connective's Arg1 and Arg2, or raise `Unsure`."""
    for text in filter(None, (found.text, found.previous)):
        _check_one_sentence(*tagged[text])
    if found.previous:
        return _across(found, tagged[found.previous][0], *tagged[found.text])
    return _within(found, *tagged[found.text])


def _check_one_sentence(sentence: Sentence, words: list[Word]) -> None:
    """After a full stop that was taken for an abbreviation's, only a name may have a capital."""
    for (word, following), upos in zip(pairwise(words), sentence.upos[1:], strict=True):
        if word.text.endswith(".") and following.text.istitle() and upos != "PROPN":
            raise Unsure("Another sentence may end inside it.")


def _across(found: Found, before: Sentence, own: Sentence, words: list[Word]) -> tuple[str, str]:
    """Link a sentence to the one before: "It rained. Therefore we left"."""
    size = sum(word.start < found.end for word in words)
    earlier, *others = _asserted(before, range(len(before.words)))
    _check_not_reported(before, [earlier, *others])
    verb = _asserted(own, range(size, len(words)))[0]
    is_own = any(span(role) == range(size) for role in verb.roles)
    if not (is_own or own.words[size] == "," or (verb.subject and verb.subject.start == size)):
        raise Unsure("It may not belong to the main clause.")
    if own.upos[size] in ("VERB", "AUX"):
        raise Unsure("Its sentence does not stand without it.")  # "Then came the rain"
    if "Instantiation" in found.sense and not _is_general(before, earlier):
        raise Unsure("The sentence before it may not be what it illustrates.")
    if "Temporal" in found.sense:
        told = [each for each in before.verbs_in(range(len(before.words))) if each.finite]
        is_story = _is_event(own, verb) and all(_is_event(before, each) for each in told)
        is_direct = verb.subject and verb.subject.start == size + (own.words[size] == ",")
        if not (is_story and is_direct):
            raise Unsure("It may not tell what happened next.")  # "Then there was the cook"
    if found.connective == "instead" and LIMITING.isdisjoint(before.words):
        raise Unsure("The sentence before it rules nothing out.")
    return found.previous or "", argument(found.text[found.end :], like=found.text)


def _within(found: Found, sentence: Sentence, words: list[Word]) -> tuple[str, str]:
    """Link a clause to its main clause: "We left because it rained"."""
    first, after = (sum(word.start < at for word in words) for at in (found.start, found.end))
    stop = len(words) - (sentence.words[-1] in (".", "!"))
    verb, role = _attachment(sentence, first)
    if first:
        main, clause = range(first), range(after, stop)
        arg1, arg2 = found.text[: found.start], found.text[found.end :]
        if role.end < stop or verb.index > first:
            raise Unsure("The sentence goes on after its clause.")
        _check_trailing(sentence, verb, first, found.connective)
    else:
        comma = role.end - (sentence.words[role.end - 1] == ",")
        if sentence.words[comma : comma + 1] != (",",) or comma + 1 >= stop:
            raise Unsure("No comma ends its clause.")
        start = comma + 1 + (sentence.words[comma + 1] in ("yet", "still", "nevertheless"))
        main, clause = range(start, stop), range(after, comma)
        if sentence.verbs_in(range(start, verb.subject.start if verb.subject else verb.index)):
            raise Unsure("Its clause may go on after the comma.")  # "Because A, while B, C"
        arg1, arg2 = found.text[words[start - 1].end :], found.text[found.end : words[comma].start]
    if _asserted(sentence, main) != [verb]:
        raise Unsure("It may link only a part of its sentence.")
    inner = _asserted(sentence, clause)
    _check_not_reported(sentence, [verb])
    if found.connective == "although":
        _check_concession(sentence, clause, sentence.words[inner[0].index], verb)
    if len({each.subject and each.subject.start for each in inner}) > 1:
        raise Unsure("Its clause may end before the sentence does.")
    if not (is_closed(arg1) and is_closed(arg2)):
        raise Unsure("It stands inside a quotation or brackets.")
    return argument(arg1), argument(arg2)


def _check_not_reported(sentence: Sentence, verbs: list[Verb]) -> None:
    for verb in verbs:
        for role in verb.roles:
            has_clause = any(inner.finite for inner in sentence.verbs_in(span(role)))
            if has_clause and reports(sentence, verb, role):
                raise Unsure("It may link what was said, and not the saying of it.")


def _check_concession(sentence: Sentence, clause: range, conceded: str, main: Verb) -> None:
    """Check that the main clause denies what a leading "although" makes one expect."""
    if not _AFTERTHOUGHT.isdisjoint(sentence.words[clause.start : clause.stop]):
        raise Unsure("Its clause may be the one that denies.")  # "Although it is now shut, …"
    is_parallel = conceded == sentence.words[main.index] and sentence.upos[main.index] == "VERB"
    is_marked = not _DENYING.isdisjoint(sentence.words[clause.stop : main.index + 2])
    if is_parallel or not (is_marked or len(sentence.words) <= _SHORT_CONCESSION):
        raise Unsure("It may only set two facts side by side.")


def _is_event(sentence: Sentence, verb: Verb) -> bool:
    """Whether a verb tells of an event in the simple past: not "had fallen" or "was falling"."""
    is_past = sentence.xpos[verb.index] == "VBD" and not verb.auxiliaries
    return is_past and not _NO_EVENT.fullmatch(sentence.words[verb.index])


def _is_general(sentence: Sentence, verb: Verb) -> bool:
    """Whether a statement can have instances: its subject is a plural noun."""
    return bool(verb.subject and "NNS" in sentence.xpos[verb.subject.start : verb.subject.end])


def _attachment(sentence: Sentence, first: int) -> tuple[Verb, Role]:
    """Find the main verb that the clause from word `first` modifies, and the clause's role."""
    for verb in main_verbs(sentence, range(len(sentence.words))):
        for role in verb.roles:
            if role.start == first and role.label.startswith("ARGM"):
                return verb, role
    raise Unsure("It does not belong to the main clause.")


def _check_trailing(sentence: Sentence, verb: Verb, first: int, connective: str) -> None:
    """Check that a clause after the main one can modify nothing else, and is not qualified."""
    last = first - 1 - (sentence.words[first - 1] == ",")
    roles = [role for role in verb.roles if last in span(role)]
    is_comment = not roles or roles[0].label in ("ARGM-ADV", "ARGM-DIS", "ARGM-CAU")
    if _QUALIFYING.fullmatch(sentence.words[last]) or (is_comment and last != verb.index):
        raise Unsure("The words before it may qualify it.")
    between = sentence.verbs_in(range(verb.index + 1, first))
    if any(other.finite or connective == "because" for other in between):
        raise Unsure("It may belong to another verb.")
    if connective == "because" and any(map(_DOUBTING.fullmatch, sentence.words[:first])):
        raise Unsure("The main clause may deny or doubt the link.")
    if _EMPTY.search(" ".join(sentence.words[:first])):
        raise Unsure("The main clause says little by itself.")


def _is_joined(sentence: Sentence, first: Verb, second: Verb) -> bool:
    """Whether a conjunction joins two clauses. One between two nouns may join only those."""
    return any(
        sentence.upos[index] == "CCONJ"
        and not {sentence.upos[index - 1], sentence.upos[index + 1]} <= {"NOUN", "PROPN", "ADJ"}
        for index in range(first.index, second.index)
    )


def _runs_on(sentence: Sentence, verb: Verb) -> bool:
    """Whether an inner clause has a clause in its subject, as where an "and" has been lost."""
    held = sentence.verbs_in(span(verb.subject)) if verb.subject else []
    return verb.finite and any(other.finite for other in held)


def _asserted(sentence: Sentence, scope: range) -> list[Verb]:
    """Return the main verbs of a stretch of words, if it is a whole statement."""
    verbs = main_verbs(sentence, scope)
    if not verbs or not verbs[0].finite or not has_own_subject(sentence, verbs[0], scope.start - 1):
        raise Unsure("An argument is no whole clause.")
    alone = [role.start for role in verbs[0].roles if role.end == role.start + 1 <= verbs[0].index]
    is_dependent = any(sentence.xpos[index].startswith("W") for index in alone)  # "when it rained"
    if is_dependent or is_open(sentence, Part(scope, tuple(verbs))):
        raise Unsure("An argument is not asserted.")
    is_joined = len(verbs) == 1 or _is_joined(sentence, *verbs[-2:])
    said = sentence.words[verbs[0].index : verbs[0].index + 2] in (("said", ","), ("says", ","))
    inner = [verb for verb in sentence.verbs_in(scope) if verb not in verbs]
    if said or not is_joined or any(_runs_on(sentence, verb) for verb in inner):
        raise Unsure("An argument has clauses that nothing joins.")
    content = [index for index in scope if sentence.upos[index] != "PUNCT"]
    if sentence.upos[content[-1]] == "AUX" or sentence.words[content[-1]] in _ELIDING:
        raise Unsure("An argument leaves out its verb.")  # "although she did not"
    # A heading or a stray line that has joined a sentence has no role in it.
    placed = indexes(role for verb in verbs for role in verb.roles) | {v.index for v in verbs}
    for index in set(content) - placed:
        if sentence.upos[index] in ("NOUN", "PROPN", "NUM", "SCONJ", "X", "SYM"):
            raise Unsure("Some words have no place in their clause.")
    return verbs
