"""The core of a long clause: what is left without the clauses that only add to it."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from disq.events.coordination import Part, asks, joint_between
from disq.events.relatives import antecedent_of
from disq.events.stance import CONDITIONS, is_limited, is_past, only_links
from disq.events.verbs import Sentence, Verb, span
from disq.srl.frames import Role

LONG_CLAUSE = 10  # words, from which a clause also gives its core
VERY_LONG_CLAUSE = 25  # words, from which it loses what is set off at its end
LARGEST_SHARE = 0.6  # of the clause's words; a larger core would only repeat the clause
FEWEST_WORDS = 3

_PURPOSES_AND_MEANS = {"to", "in", "by", "for", "so", "because", "even", "although", "though"}
_CIRCUMSTANCES = {"after", "before", "while", "upon", "since"}
_ASIDE_FROM = {"despite", "besides", "unlike", "whatever", "rather"}
# After a comma, these open something that the clause is true without, even a negated clause.
_SETTING_OFF = {
    *("which", "who", "where", "whose", "such", "including", "rather", "just", "with", "namely"),
    *("because", "as", "so", "even", "although", "though", "while", "then", "however"),
}
_RESTRICTING = CONDITIONS | {"depending", "according", "barring", "except", "case", "event", "long"}
_SINGLING_OUT = {"all", "any", "every", "each", "most", "last", "same", "too", "enough"}
_EMPTY_NOUNS = {"something", "someone", "somebody", "one", "ones", "thing", "things", "way", "ways"}


def without_supplement(sentence: Sentence, part: Part, words: Sequence[int]) -> list[int]:
    """End a very long clause before the first thing that is set off from it."""
    if _length(sentence, words) >= VERY_LONG_CLAUSE and _can_shorten(sentence, part, words):
        verb = part.verbs[-1] if part.verbs else None
        for end in (index for index in words if _opens_supplement(sentence, index)):
            kept = [index for index in words if index < end]
            if _length(sentence, kept) >= FEWEST_WORDS and _can_end(sentence, verb, kept, end):
                return kept
    return list(words)


def core_of(sentence: Sentence, part: Part, words: Sequence[int]) -> list[int] | None:
    """Shorten a long clause, where the shorter one follows from it."""
    length = _length(sentence, words)
    if length < LONG_CLAUSE or not _can_shorten(sentence, part, words):
        return None
    verb = next(iter(part.verbs or _leading_verbs(sentence, words)), None)
    start = start_of(sentence, verb, words) if part.verbs and verb else 0
    kept = [index for index in words if index >= start]
    for end in sorted({*_ends(sentence, part, verb, kept), words[-1] + 1}):
        core = [index for index in kept if index < end]
        is_short = FEWEST_WORDS <= _length(sentence, core) <= LARGEST_SHARE * length
        if is_short and (core == kept or _can_end(sentence, verb, core, end)):
            return core
    return None


def start_of(sentence: Sentence, verb: Verb, words: Sequence[int]) -> int:
    """Find where a clause starts without its opening phrases, as in "Born in Lyon, she…"."""
    start = words[0]
    for role in verb.roles:
        is_next = role.start == start and sentence.words[role.end : role.end + 1] == (",",)
        if not is_next or role.end >= verb.index:
            continue
        is_link = role.end - role.start == 1 and only_links(sentence, span(role))
        adds = is_link or role.label == "ARGM-PRD" or _only_adds(sentence, verb, role)
        if adds and not is_limited(sentence, range(role.end, min(verb.index + 2, verb.end))):
            start = role.end + 1
    return start


def _length(sentence: Sentence, words: Sequence[int]) -> int:
    return sum(sentence.upos[index] != "PUNCT" for index in words)


def _can_shorten(sentence: Sentence, part: Part, words: Sequence[int]) -> bool:
    """Whether a clause is neither a question nor a choice, which do not imply their parts."""
    if "?" in sentence.words[words[-1]] or any(asks(sentence, v, part.scope) for v in part.verbs):
        return False
    return not any(
        {"or", "nor"} & set(sentence.words[first.index : second.index])
        for first, second in pairwise(part.verbs)
    )


def _leading_verbs(sentence: Sentence, words: Sequence[int]) -> list[Verb]:
    """Find the verb of a phrase with no tense, such as "to build a boat"."""
    verbs = sentence.verbs_in(range(words[0], words[0] + 4))
    return [verb for verb in verbs if not verb.subject]


def _only_adds(sentence: Sentence, verb: Verb, role: Role) -> bool:
    """Whether a role gives a purpose, means or circumstance that the verb is true without."""
    modals = {sentence.words[i] for i in verb.auxiliaries if sentence.xpos[i] in ("MD", "TO")}
    if modals - {"can", "will", "'ll"} or sentence.words[verb.index].startswith(("need", "requir")):
        return False  # "you must pay to enter"
    if not role.label.startswith("ARGM"):
        return _is_optional_argument(sentence, verb, role)
    first = sentence.words[role.start]
    if _is_condition(sentence, role.start):
        return False
    if first in _ASIDE_FROM or (first == "with" and not modals):
        return True
    if not sentence.verbs_in(span(role)):
        return False  # it may give a point of view: "in his opinion"
    if first in ("when", "as", "until"):  # "it started when…" says little without it
        return is_past(sentence, verb) and role.start != verb.index + 1
    # With a modal, a circumstance is a condition: "given time, we will win".
    is_circumstance = first in _CIRCUMSTANCES or sentence.xpos[role.start] in ("VBG", "VBN")
    return first in _PURPOSES_AND_MEANS or (is_circumstance and not modals)


def _is_optional_argument(sentence: Sentence, verb: Verb, role: Role) -> bool:
    """Whether PropBank numbers a role that only adds: "used it to dig", "won by cheating"."""
    if role.start < verb.index or not sentence.verbs_in(span(role)):
        return False
    if sentence.words[role.start] == "to":
        return sentence.words[verb.index] in ("use", "uses", "used") and role.start > verb.index + 1
    start = role.start + (sentence.words[role.start] == "by")
    return sentence.words[start - 1] in (",", "by") and sentence.xpos[start : start + 1] == ("VBG",)


def _is_condition(sentence: Sentence, start: int) -> bool:
    """Whether a condition opens at a word. "Even if" opens none."""
    opening = sentence.words[start : start + 3]
    return opening[0] != "even" and bool(_RESTRICTING & set(opening))


def _ends(sentence: Sentence, part: Part, verb: Verb | None, words: Sequence[int]) -> Iterator[int]:
    """Yield the places where what follows only adds to the clause."""
    yield from (index for index in words if _opens_supplement(sentence, index))
    joints = (joint_between(sentence, *both) for both in pairwise(part.verbs))
    starts = [joint for joint in joints if joint]
    if verb:
        starts += [role.start for role in verb.roles if _only_adds(sentence, verb, role)]
    for end in (*starts, *_noun_modifier(sentence, verb, part.scope)):
        if not is_limited(sentence, [index for index in words if index < end]):
            yield end


def _opens_supplement(sentence: Sentence, index: int) -> bool:
    """Whether what follows is set off, as after a colon or in ", which…" and ", making…"."""
    word, following = sentence.words[index], sentence.words[index + 1 : index + 3]
    tags = sentence.xpos[index + 1 : index + 3]
    if word in (":", "—", "–", ";"):
        is_title = word == ":" and sentence.upos[index - 1] == "PROPN" and "NNP" in tags
        return not is_title and sentence.upos[index - 1] != "NUM"
    if word != "," or len(following) < 2:
        return False
    is_next_clause = following[0] in ("and", "but") and tags[1] in ("PRP", "EX")
    is_relative = following[0] in _SETTING_OFF or following[1] in ("which", "whom")
    adds = is_next_clause or is_relative or tags[0] in ("VBG", "VBN")
    return adds and not _is_condition(sentence, index + 1)


def _noun_modifier(sentence: Sentence, verb: Verb | None, scope: range) -> list[int]:
    """Find where the first clause that describes a noun starts: "a plan to cut", "a law that…"."""
    after = verb.index + 1 if verb else scope.start
    later = sentence.verbs_in(range(after, scope.stop))
    inner = next((each for each in later if not _is_adjective(sentence, each)), None)
    if not inner:
        return []
    noun = antecedent_of(sentence, inner)
    pronouns = [
        i for i in range(after, inner.index) if sentence.xpos[i] in ("WDT", "WP", "WRB", "TO")
    ]
    start = noun.end if noun else min([inner.index, *inner.auxiliaries, *pronouns])
    if sentence.upos[start - 1] in ("SCONJ", "ADP"):
        start -= 1  # "an effect on learning"
    words, tags = sentence.words[after:start], sentence.xpos[after:start]
    if not words or not tags[-1].startswith("NN") or words[-1] in _EMPTY_NOUNS:
        return []
    is_bare = tags[-1] in ("NN", "NNS") and (
        len(words) == 1 or sentence.upos[start - 2] in ("ADP", "PUNCT", "CCONJ")
    )
    is_empty_claim = verb and sentence.upos[verb.index] == "AUX" and len(words) < 3  # "is a slide"
    if is_bare or is_empty_claim or _SINGLING_OUT & set(words) or {"JJS", "RBS", "JJR"} & set(tags):
        return []
    if noun or sentence.xpos[start] in ("VBN", "WDT"):
        # "This is the man who…" says nothing without its clause.
        defines = verb and sentence.upos[verb.index] == "AUX" and words[0] == "the"
        return [] if defines or (inner.finite and start == inner.index) else [start]
    is_dummy = verb and "it" in sentence.words[scope.start : start]  # "it is a mistake to…"
    is_new = bool({"a", "an"} & set(words[-4:])) and sentence.words[start] != "of"
    is_own_clause = inner.finite and not pronouns
    return [start] if is_new and not (is_dummy or is_own_clause) else []


def _is_adjective(sentence: Sentence, verb: Verb) -> bool:
    """Whether a participle is used as an adjective, as in "a growing problem" or "well-known"."""
    is_participle = sentence.xpos[verb.index] in ("VBG", "VBN") and not verb.auxiliaries
    return is_participle and sentence.xpos[verb.index - 1] in ("DT", "PRP$", "JJ", "HYPH")


def _can_end(sentence: Sentence, verb: Verb | None, core: Sequence[int], end: int) -> bool:
    """Whether the words before `end` make a whole clause that needs nothing after it."""
    last = [index for index in core if sentence.upos[index] != "PUNCT"][-1]
    if sentence.upos[last] in ("ADP", "SCONJ", "CCONJ", "DET", "AUX", "PART"):
        return False
    if verb and end <= verb.index:
        return False
    if sentence.words[core[0]] in CONDITIONS and "," not in sentence.words[core[0] : end]:
        return False  # the tagger may have missed the main verb: "if it rains, set out a bucket"
    if (",", "or") in pairwise(sentence.words[end:]) and sentence.words[end] == ",":
        return False  # "take the train, which is fast, or the bus"
    for other in sentence.verbs_in(range(core[0], end)):
        for role in (role for role in other.roles if role.start >= end):
            is_needed = not role.label.startswith("ARGM") and not _only_adds(sentence, other, role)
            if is_needed or _is_condition(sentence, role.start):
                return False
    # A subject must not lose its verb: "she knew that the shop, which was old, had closed".
    lent = {other.subject for other in sentence.verbs_in(range(core[0], end))}
    return not any(
        other.subject and other.subject.start < end and other.subject not in lent
        for other in sentence.verbs_in(range(end, len(sentence.words)))
        if other.finite and not antecedent_of(sentence, other)
    )
