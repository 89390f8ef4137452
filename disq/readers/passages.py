"""Cutting arguments and their context out of running text."""

import re
from collections.abc import Iterable, Sequence

from disq.records import Span

NO_SPACE = "\ufeff"  # counts as a character, and is dropped from every passage
_REACH = 1000  # characters of context, at most, on each side of the arguments
_SENTENCES_AROUND = 2
_AROUND_CUT = f" ,{NO_SPACE}"
_SENTENCE_END = re.compile(rf"[.!?…][\"'”’)\]{NO_SPACE}]*\s+|[。！？]|\n")


def text_at(text: str, spans: Iterable[Span]) -> str:
    return _one_line(" ".join(text[start:end] for start, end in spans))


def text_without(text: str, spans: Sequence[Span], cuts: Sequence[Span]) -> str:
    """Return the text at `spans`, without the `cuts` and the commas around them."""
    pieces = []
    for start, end in spans:
        for cut_start, cut_end in sorted(cuts):
            if cut_start < end and start <= cut_end + 1:  # inside the span, or just before it
                pieces.append(text[start : max(start, cut_start)].rstrip(_AROUND_CUT))
                start = max(start, min(cut_end, end))
                while start < end and text[start] in _AROUND_CUT:
                    start += 1
        pieces.append(text[start:end])
    return _one_line(" ".join(pieces))


def ends_sentence(text: str) -> bool:
    """Whether a sentence ends anywhere in the text."""
    return bool(_SENTENCE_END.search(text))


def context_around(text: str, start: int, end: int) -> str:
    """Return the paragraph around a span or, failing that, a few sentences on each side."""
    before, after = text[max(0, start - _REACH) : start], text[end : end + _REACH]
    is_first, is_last = start <= _REACH, end + _REACH >= len(text)
    # Paragraphs end at a blank line in the Wall Street Journal, and at a line end in TED talks.
    for gap in ("\n\n", "\n"):
        opens, closes = gap in before.lstrip(), gap in after.rstrip()
        if (opens or closes) and (opens or is_first) and (closes or is_last):
            return _one_line(before.split(gap)[-1] + text[start:end] + after.split(gap)[0])
    starts = [found.end() for found in _SENTENCE_END.finditer(before)]
    ends = [found.end() for found in _SENTENCE_END.finditer(after)]
    if is_first:
        starts.insert(0, 0)
    if text[end - 1 : end] in ".!?…。！？":  # the span itself ends a sentence
        ends.insert(0, 0)
    if is_last:
        ends.append(len(after))
    left = before[starts[-_SENTENCES_AROUND - 1 :][0] :] if starts else ""
    right = after[: ends[: _SENTENCES_AROUND + 1][-1]] if ends else ""
    return _one_line(left + text[start:end] + right)


def as_written(tokenised: str, conllu: str) -> str | None:
    """Restore tokenised text (`is n't`) to how a CoNLL-U file writes it, and move no offset.

    Each spare space becomes NO_SPACE. Return None if the two differ in more than spaces.
    """
    words = " ".join(re.findall(r"^# text = (.*)", conllu, re.MULTILINE)).split()
    if "".join(words) != "".join(tokenised.split()):
        return None
    joined = iter([n < len(word) for word in words for n in range(1, len(word) + 1)])
    return re.sub(
        r"(\S)( *)",
        lambda found: found[1] + (NO_SPACE * len(found[2]) if next(joined) else found[2]),
        tokenised,
    )


def _one_line(text: str) -> str:
    return " ".join(text.replace(NO_SPACE, "").split())
