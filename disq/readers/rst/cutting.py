"""Cutting the connective out of a linked pair, since it would give the answer away."""

import re
import tomllib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from importlib.resources import files

from disq.readers.rst.sentences import HAN, Argument, Piece, tidy
from disq.senses import plain_sense

LANGUAGES = ("en", "es", "eu", "nl", "pt", "ru", "zh")  # those with a file in connectives/
_COMMAS = " ,，、"
_OPENING = ' "“«‘(-–—,;:，；•'


@dataclass(frozen=True, slots=True)
class Group:
    """The connectives that give one sense when they stand in Arg2. See connectives/en.toml."""

    sense: str
    leading: re.Pattern[str]  # adverbs and coordinators
    adverbs: re.Pattern[str]
    openers: re.Pattern[str]
    fixed: re.Pattern[str]


@dataclass(frozen=True, slots=True)
class Cut:
    argument: Argument
    connectives: Sequence[str]  # those that name the link's relation
    senses: Sequence[str]  # of all kindred connectives, as if this argument were Arg2
    opened: Sequence[str]  # the same, of its openers only
    left: str  # a connective that cannot be cut, or ""


@dataclass(frozen=True, slots=True)
class _Found:
    words: str
    group: Group
    opens: bool


class Connectives:
    def __init__(self, language: str) -> None:
        known = language in LANGUAGES
        path = files("disq.readers.rst") / "connectives" / f"{language}.toml"
        lists = tomllib.loads(path.read_text("utf-8")) if known else {}
        self.relatives = _pattern(lists.pop("relatives", []), re.NOFLAG)
        self._lookalikes = _pattern(lists.pop("lookalikes", []))
        self.groups = [
            Group(
                sense,
                _pattern([*group.get("adverbs", []), *group.get("coordinators", [])]),
                *(_pattern(group.get(kind, [])) for kind in ("adverbs", "openers", "fixed")),
            )
            for sense, group in lists.items()
        ]

    def cut(self, argument: Argument, sense: str, *, is_arg2: bool, shared: bool) -> Cut:
        """Cut the connectives that could signal `sense`, and any that lead into the argument.

        Unless the two units have a `shared` sentence, an opener mostly belongs to another link.
        """
        akin = [group for group in self.groups if _family(group.sense) == _family(sense)]
        relation = ".".join(plain_sense(sense).split(".")[:2])
        openers = [g for g in akin if g.sense.startswith(relation) or "Comparison" in sense]
        if not shared and not (is_arg2 and len(argument) == 1):
            openers = []
        start = next((n for n, piece in enumerate(argument) if piece.in_unit), 0)
        pieces, found, left = [], [], ""
        for n, piece in enumerate(argument):
            text = piece.text
            if n in (0, start):
                text, led = self._without_lead(text, openers if n == start else [])
                ours = [each for each in led if each.group in akin and (is_arg2 or each.opens)]
                found += ours
                if n:  # the others join the unit to the words before it, and only leave the event
                    others = [f.words for f in led if f.words not in {o.words for o in ours}]
                    pieces.append(Piece(tidy(" ".join(dict.fromkeys(others))), in_unit=False))
            for group in akin if piece.in_unit else []:
                while is_arg2 and (adverb := group.adverbs.search(self._masked(text))):
                    found.append(_Found(adverb[0], group, opens=False))
                    text = _without(text, *adverb.span())
                if fixed := group.fixed.search(self._masked(text)):
                    left = fixed[0]
            pieces.append(replace(piece, text=text))
        # Expansions differ too much for the connective of one to stand for another.
        own = [f for f in found if f.group.sense.startswith(relation) or "Expansion" not in sense]
        return Cut(
            _capitalised_like(argument, pieces),
            connectives=list(dict.fromkeys(each.words.lower() for each in own)),
            senses=[each.group.sense for each in found],
            opened=[each.group.sense for each in found if each.opens],
            left=left,
        )

    def _without_lead(self, text: str, openers: Sequence[Group]) -> tuple[str, list[_Found]]:
        """Cut the connectives that a text starts with, up to and including one opener."""
        patterns = [(group.leading, group, False) for group in self.groups]
        patterns += [(group.openers, group, True) for group in openers]
        found: list[_Found] = []
        while not any(each.opens for each in found):
            at, masked = len(text) - len(text.lstrip(_OPENING)), self._masked(text)
            matches = [_Found(m[0], g, o) for p, g, o in patterns if (m := p.match(masked, at))]
            if not matches:
                break
            longest = max(len(each.words) for each in matches)
            found += [each for each in matches if len(each.words) == longest]
            text = text[:at].lstrip(_COMMAS) + text[at + longest :].lstrip(_COMMAS + ":")
        return text, found

    def _masked(self, text: str) -> str:
        return self._lookalikes.sub(lambda found: "_" * len(found[0]), text)


def _family(sense: str) -> str:
    """Senses of one family share their connectives: *but* can be a contrast or a concession."""
    return "Comparison" if "Substitution" in sense else sense.split(".")[0]


def _pattern(words: Iterable[str], flags: re.RegexFlag = re.IGNORECASE) -> re.Pattern[str]:
    choices = []
    for word in sorted(words, key=len, reverse=True):
        text = re.escape(word.removesuffix(",")).replace(r"\*", r"\w{1,40}")
        if not re.search(f"[{HAN}]", word):  # Chinese has no spaces between words
            text = rf"(?<![\w-]){text}(?![\w-])"
        choices.append(text + ("(?=[,，])" if word.endswith(",") else ""))
    return re.compile("|".join(choices) or "(?!)", flags)


def _without(text: str, start: int, end: int) -> str:
    before, after = text[:start], text[end:]
    if before.rstrip().endswith(",") or not before:
        before, after = before.rstrip(_COMMAS), after.lstrip(_COMMAS)
    return tidy(f"{before} {after}")


def _capitalised_like(original: Argument, pieces: list[Piece]) -> Argument:
    pieces = [piece for piece in pieces if piece.text]
    if pieces and original[0].text[:1].isupper() and pieces[0].text.split()[0].islower():
        pieces[0] = replace(pieces[0], text=pieces[0].text[0].upper() + pieces[0].text[1:])
    return pieces
