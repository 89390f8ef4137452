"""Finds relations that the first words of an argument give away, as "to" does Purpose."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable

from disq.records import Discourse
from disq.senses import relation_of

GIVEAWAY = "The text gives"  # how each warning begins
LEAST_DISCOURSES = 10
LEAST_USES = 3  # of one opening word, in the relation
LEAST_PRECISION = 0.5  # the share of the word's uses that are in the relation
LEAST_LIFT = 5  # how many times as often the word opens the relation as it opens the others
LEAST_COVERAGE = 0.5  # the share of the relation's discourses that such words open
# Chinese and Japanese have no spaces, and most of their connectives are two characters long.
_WORD = re.compile(r"[\u3040-\u9fff]{1,2}|\w+")


def opening_of(discourse: Discourse) -> tuple[str, set[str]]:
    """Give a discourse's relation, and the first word and first two words of each argument."""
    found = (_WORD.findall(text[:80].casefold()) for text in (discourse.arg1, discourse.arg2))
    starts = {" ".join(words[:size]) for words in found for size in (1, 2) if words}
    return relation_of(discourse.sense), starts


def giveaway_warnings(found: Iterable[tuple[str, set[str]]]) -> list[str]:
    """Warn of each relation that can mostly be told from the first words of an argument."""
    openings: dict[str, list[set[str]]] = defaultdict(list)
    for relation, starts in found:
        openings[relation].append(starts)
    total = sum(map(len, openings.values()))
    uses = Counter(word for own in openings.values() for words in own for word in words)
    warnings = []
    for relation, own in sorted(openings.items()):
        others = total - len(own)
        if min(len(own), others) < LEAST_DISCOURSES:
            continue
        counts = Counter(words for each in own for words in sorted(each))
        telling: list[str] = []
        for words, count in counts.most_common():
            if (
                count >= max(LEAST_USES, LEAST_PRECISION * uses[words])
                and count / len(own) >= LEAST_LIFT * (uses[words] - count) / others
                and _opened_by([*telling, words], own) - _opened_by(telling, own) >= LEAST_USES
            ):
                telling.append(words)
        given = _opened_by(telling, own)
        if given >= LEAST_COVERAGE * len(own):
            elsewhere = sum(_opened_by(telling, each) for each in openings.values()) - given
            listed = " or ".join(f'"{word}"' for word in telling[:5])
            listed += f" or {len(telling) - 5:,} others" if len(telling) > 5 else ""
            warnings.append(
                f"{GIVEAWAY} {relation} away: in {given:,} of its {len(own):,} discourses an "
                f"argument begins with {listed}, against {elsewhere:,} of the other {others:,}. "
                "A model can score on it without reading further."
            )
    return warnings


def _opened_by(words: list[str], openings: list[set[str]]) -> int:
    wanted = set(words)
    return sum(not wanted.isdisjoint(own) for own in openings)
