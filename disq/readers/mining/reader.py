"""Reading plain text as a corpus, with one row for each connective that is found."""

import random
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain, islice, pairwise
from textwrap import shorten

from disq.errors import DisqError
from disq.languages import ENGLISH, language_code, same_language
from disq.readers.collector import FILTERED_OUT, Collector, Relation
from disq.readers.content import CorpusContent, Skipped, SkipRow
from disq.readers.mining.confirming import arguments_of, tag
from disq.readers.mining.documents import Document, documents
from disq.readers.mining.finding import (
    ADVERBIAL,
    FRAGMENT,
    SENSES,
    Found,
    check_arguments,
    find_in,
    is_whole,
)
from disq.readers.mining.marks import UNSURE
from disq.readers.mining.paragraphs import Paragraph, paragraphs
from disq.readers.mining.sentences import sentences
from disq.readers.sources import SourceFile
from disq.records import MINED, MINED_NOTE
from disq.support.grouping import grouped

_MAX_SENTENCE = 1_000  # characters
MAX_CONNECTIVES = 50_000  # in one file, which is 30 million words of ordinary prose
_BATCH = 128  # connectives that the tagger reads at once


@dataclass(frozen=True, slots=True)
class _Candidate:
    found: Found
    sentence: str
    row: Relation  # with no arguments yet


def mine_text(file: SourceFile, collector: Collector) -> None:
    stated = collector.options.language
    if stated and not same_language(language_code(stated), ENGLISH):
        raise DisqError(f"Only English text can be mined, and its language is given as {stated}.")
    collector.formats["text"] = None
    collector.warn(MINED_NOTE)
    found = (
        candidate
        for document in documents(file, collector)
        for paragraph in paragraphs(document.lines, document.is_markdown, SENSES)
        for candidate in _candidates(paragraph, document, file)
    )
    candidates = list(islice(found, MAX_CONNECTIVES + 1))  # counted before the slow tagger starts
    if len(candidates) > MAX_CONNECTIVES:
        raise DisqError(
            f"{file.name} is over the limit of {MAX_CONNECTIVES:,} connectives. Split the file."
        )
    if not candidates:
        detail = "It has no unambiguous English connective, such as because or therefore."
        collector.skip(file.name, "all of it", "no connective", detail)
    for start in range(0, len(candidates), _BATCH):
        collector.report(start / len(candidates))
        _collect(candidates[start : start + _BATCH], collector)


def _candidates(paragraph: Paragraph, document: Document, file: SourceFile) -> Iterator[_Candidate]:
    """Yield the connectives of one paragraph."""
    count, older, previous = 0, "", ""
    listed = chain(sentences(paragraph.text, ADVERBIAL), [""])
    for n, (sentence, following) in enumerate(pairwise(listed), 1):
        is_sound = _is_sound(sentence) and not (n == 1 and paragraph.may_continue)
        for found in find_in(sentence[:_MAX_SENTENCE], previous, is_second=n == 2):
            count += 1
            if not is_sound:
                found = replace(found, problem=(FRAGMENT, "Its sentence may not be whole."))
            # The connective is cut from the context too, where it would give the answer away.
            around = [older, previous, found.rest, following if _is_sound(following) else ""]
            row = Relation(
                file=file.name,
                place=f"{document.row or f'line {paragraph.line}'}, sentence {n}",
                arg1="",
                arg2="",
                senses=[(found.sense, found.connective)],
                identity=None,  # a passage that two files share is one discourse
                id=f"{document.name}:{paragraph.line}:{count}",
                context=" ".join(filter(None, around)),
                document=document.name,
                type=MINED,
            )
            yield _Candidate(found, sentence, row)
        older, previous = (previous, sentence) if is_sound else ("", "")


def _is_sound(sentence: str) -> bool:
    return len(sentence) <= _MAX_SENTENCE and is_whole(sentence) and UNSURE not in sentence


def _collect(batch: list[_Candidate], collector: Collector) -> None:
    tagged = tag([each.found for each in batch if not each.found.problem])
    for each in batch:
        found, row = each.found, each.row
        try:
            if found.problem:
                raise SkipRow(*found.problem)
            arg1, arg2 = arguments_of(found, tagged)
            check_arguments(arg1, arg2)
            collector.add(replace(row, arg1=arg1, arg2=arg2))
        except SkipRow as error:
            quoted = shorten(each.sentence, 100, placeholder="…")
            collector.skip(row.file, row.place, error.reason, f"{error} ({quoted})")


def capped(content: CorpusContent, most: int) -> CorpusContent:
    """Keep at most so many discourses of each sense, drawn at random with a fixed seed."""
    dropped = set()
    for same in grouped(content.discourses, lambda discourse: discourse.sense).values():
        extra = random.Random(0).sample(same, max(0, len(same) - most))
        dropped |= {discourse.number for discourse in extra}
    skipped = [
        Skipped(d.document, d.id, FILTERED_OUT, f"{d.sense} is over the cap of {most:,}.")
        for d in content.discourses
        if d.number in dropped
    ]
    return replace(
        content,
        discourses=tuple(d for d in content.discourses if d.number not in dropped),
        skipped=(*content.skipped, *skipped),
        imported_rows=content.imported_rows - len(dropped),
    )
