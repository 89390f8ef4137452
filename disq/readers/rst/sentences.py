"""Rebuilding the sentences of a `.rels` file, which are tokenised, around their linked units."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from disq.errors import DisqError
from disq.readers.disrpt_tokens import GAP, Unit, token_ranges, tokens_in
from disq.readers.rels import RelsRow
from disq.records import Event, Span

HAN = "\u3400-\u9fff"
_WIDE = f"{HAN}\u3000-\u303f\uff00-\uffef"  # with Chinese punctuation
_STRAY_SPACE = re.compile(
    r" (?=[,.;:!?%…]+(?:[\s\"”’»)\]]|$)|[)\]»”])|(?<=[(\[«“¿¡]) "
    r"| (?=(?:n['’]t|['’](?:s|re|ve|ll|d|m))\b)"
    rf"|(?<=[{_WIDE}]) | (?=[{_WIDE}])"
)
_MARKUP = re.compile(r"#{5}|\bIMG\b")  # the Russian treebank's paragraphs and pictures
_BRACKETS = {"-LRB-": "(", "-RRB-": ")", "-LSB-": "[", "-RSB-": "]"}
MAX_CHARACTERS = 5_000  # of a sentence
EDGE = " •,;:.…-–—，。；：、"  # punctuation that does not belong to an event


@dataclass(frozen=True, slots=True)
class Piece:
    text: str
    in_unit: bool


Argument = Sequence[Piece]


@dataclass(frozen=True, slots=True)
class Link:
    arg1: Argument
    arg2: Argument
    sentences: tuple[str, ...]  # as written; one, if the two units share it
    before: str = ""  # the sentence before Arg1
    between: str = ""
    after: str = ""
    found: bool = True  # whether the sentences were found; if not, the units stand for them

    @property
    def shared(self) -> bool:
        return len(self.sentences) == 1

    def context(self, arg1: str, arg2: str) -> str:
        """The passage around the arguments, which are given without their connectives."""
        return tidy(" ".join([self.before, arg1, self.between, arg2, self.after]))


class Document:
    """The text of one document's units, as far as its rows give it untokenised."""

    def __init__(self, rows: Sequence[RelsRow]) -> None:
        self._written: dict[int, tuple[range, str]] = {}  # by first token
        for unit in (unit for row in rows for unit in (row.unit1, row.unit2)):
            texts = unit.text.split(GAP)
            if len(texts) == len(unit.ranges):
                self._written |= {r.start: (r, t) for r, t in zip(unit.ranges, texts, strict=True)}
        self._starting: dict[int, str] = {}  # sentences, by their first token
        self._ending: dict[int, str] = {}
        for row in rows:
            for words in (_sentence(row, 1, row.unit1), _sentence(row, 2, row.unit2)):
                if words and min(words) not in self._starting:
                    text = text_of(self._pieces(words, set()))[:MAX_CHARACTERS]
                    self._starting[min(words)] = self._ending[max(words)] = text

    def link(self, row: RelsRow) -> Link:
        """Each unit's argument is its sentence. A shared sentence is divided between the two."""
        first, second = _sentence(row, 1, row.unit1), _sentence(row, 2, row.unit2)
        if not (first and second):
            alone = [(Piece(tidy(u.text.replace(GAP, " ")), True),) for u in (row.unit1, row.unit2)]
            return Link(
                alone[0], alone[1], tuple(argument[0].text for argument in alone), found=False
            )
        sentences, between = [first, second], ""
        if min(second) > max(first) + 1:
            next_one = self._starting.get(max(first) + 1)
            only_one = next_one and next_one == self._ending.get(min(second) - 1)
            between = str(next_one) if only_one else "[…]"
        before = self._ending.get(min(first) - 1, "")
        after = self._starting.get(max(first | second) + 1, "")
        if not first.keys().isdisjoint(second):
            words = dict(sorted((first | second).items()))
            start, end = row.unit2.ranges[0].start, row.unit2.ranges[-1].stop
            own, other = set(row.unit2.numbers()), set(row.unit1.numbers())
            embedded = max(other) >= end
            second = {
                n: word
                for n, word in words.items()
                if (n in own if embedded else n >= start and n not in other)
            }
            first = {n: word for n, word in words.items() if n not in second}
            sentences = [words]
        return Link(
            self._pieces(first, set(row.unit1.numbers())),
            self._pieces(second, set(row.unit2.numbers())),
            tuple(text_of(self._pieces(words, set())) for words in sentences),
            before,
            between,
            after,
        )

    def _pieces(self, words: dict[int, str], unit: set[int]) -> Argument:
        runs: list[tuple[bool, list[str]]] = []
        done = 0
        for number, word in words.items():
            if number < done:
                continue
            tokens, text = self._written.get(number, (range(0), word))
            if tokens and all(n in words and (n in unit) == (number in unit) for n in tokens):
                word, done = text, tokens.stop
            if not runs or runs[-1][0] != (number in unit):
                runs.append((number in unit, []))
            runs[-1][1].append(word)
        return [Piece(tidy(" ".join(texts)), in_unit) for in_unit, texts in runs]


def _sentence(row: RelsRow, side: int, unit: Unit) -> dict[int, str]:
    """The tokens of a unit's sentence by number, or none if they do not fit their numbers."""
    try:
        ranges = token_ranges(row.cells.get(f"s{side}_toks", ""))
    except DisqError:
        return {}
    count = sum(map(len, ranges))
    words = tokens_in(row.cells.get(f"unit{side}_sent", ""), count)
    if count != len(words) or not 0 < len(unit) == len(unit.words()):
        return {}
    tokens = dict(zip((n for numbers in ranges for n in numbers), words, strict=True))
    # A unit can run on past the sentence that it starts in.
    return dict(sorted((tokens | dict(zip(unit.numbers(), unit.words(), strict=True))).items()))


def tidy(text: str) -> str:
    """Remove the spaces that a tokeniser put around punctuation and between Chinese words."""
    words = (_BRACKETS.get(word, word) for word in _MARKUP.sub("", text).split())
    return _STRAY_SPACE.sub("", " ".join(words))


def text_of(argument: Argument) -> str:
    return with_event(argument)[0]


def with_event(argument: Argument) -> tuple[str, Event]:
    """Return the argument's text, and its unit as an event with spans in that text."""
    text, event = "", ""
    spans: list[Span] = []
    for piece in filter(lambda piece: piece.text, argument):
        text += _gap(text, piece.text)
        edge = EDGE + _unpaired_quotes(piece.text)
        if piece.in_unit and (words := piece.text.strip(edge)):
            start = len(text) + len(piece.text) - len(piece.text.lstrip(edge))
            spans.append((start, start + len(words)))
            event += _gap(event, words) + words
        text += piece.text
    return text.rstrip(" ,;，；、"), Event(event, tuple(spans))


def _gap(before: str, after: str) -> str:
    """The space between two pieces, or none where it would be a stray one."""
    return "" if not before or _STRAY_SPACE.match(f"{before[-1]} {after[:8]}", 1) else " "


def _unpaired_quotes(text: str) -> str:
    pairs = (pair for pair in ("“”", "«»") if text.count(pair[0]) != text.count(pair[1]))
    return "".join(pairs) + '"' * (text.count('"') % 2)
