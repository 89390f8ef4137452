"""Reading PDTB-3 pipe files, whose spans are offsets into a separate raw text."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from disq.errors import DisqError
from disq.readers.collector import MALFORMED, SAME_SPAN, Collector, Relation
from disq.readers.content import SkipRow
from disq.readers.filters import relation_type_named, wsj_section
from disq.readers.passages import as_written, context_around, ends_sentence, text_at, text_without
from disq.readers.sources import SourceFile
from disq.readers.suffixes import VERB_KEPT, is_suffixed_verb
from disq.records import Span
from disq.tables import limits
from disq.tables.text import TextFile, text_file

PIPE_FIELDS = 34
_PIPE_ROW = re.compile(r"(Explicit|Implicit|AltLexC?|EntRel|NoRel|Hypophora)\|", re.IGNORECASE)
_TYPE, _CONNECTIVE_SPANS, _ARG1, _ARG2, _ADJUDICATION = 0, 1, 14, 20, 27
_SENSES_OF_CONNECTIVE = {7: (8, 9), 10: (11, 12)}
_SPAN = re.compile(r"([0-9]{1,9})\.\.([0-9]{1,9})")
_SLIP = 2  # characters by which a span may overshoot the text, as over a lost last line end
_PAST_THE_END = (
    "A span ends past its raw text, and its row is skipped. If that text was edited, the other "
    "rows may be cut in the wrong places too: read some."
)
_CUT_FROM_ARGUMENT = (
    "A connective was annotated inside its argument, and is cut out. Where connectives are "
    "suffixes, that can take a verb with it: consider keeping explicit connectives."
)
_FIRST_UNSPACED_SCRIPT = "\u2e80"  # Chinese and Japanese show no word boundaries


@dataclass(frozen=True, slots=True)
class _PipeRow:
    number: int
    fields: list[str]
    arg1: list[Span]
    arg2: list[Span]
    connective: list[Span]


def pipe_fields(file: SourceFile) -> int:
    """The number of fields in the first rows of a pipe file, or 0 for any other file."""
    widths = [line.count("|") + 1 for line in file.opening[:5] if _PIPE_ROW.match(line)]
    return max(widths, default=0)


def is_pdtb3(file: SourceFile) -> bool:
    return pipe_fields(file) >= PIPE_FIELDS


def read_pipes(file: SourceFile, collector: Collector) -> None:
    collector.formats["pdtb3"] = None
    document = re.sub(r"\.(txt|pipe|ann|pdtb)$", "", file.name.rsplit("/", 1)[-1])
    folder = file.path.absolute().parent.name
    section = wsj_section(document) or (folder if folder.isdigit() else "")
    text = text_file(file.path, file.name, collector.options.encoding)
    rows = list(_wanted_rows(text, collector, section, document))
    if not rows:
        return
    raw = _raw_text(file, collector)
    _check_fit(file, rows, raw, text)
    raw = _as_written(file, document, raw)
    ids: dict[tuple[str, str], str] = {}
    for row in rows:
        place, spans = f"line {row.number}", row.arg1 + row.arg2
        context = context_around(raw, min(spans)[0], max(end for _, end in spans)) if spans else ""
        with collector.skipping(file.name, place):
            arg1, arg2 = _arguments(row, raw, file, collector)
            id = ids.setdefault((row.fields[_ARG1], row.fields[_ARG2]), f"{document}:{row.number}")
            relation = Relation(
                file=file.name,
                place=place,
                arg1=arg1,
                arg2=arg2,
                senses=_senses(row, raw),
                identity=context,  # since one text may appear under two document names
                id=id,
                context=context,
                document=document,
                section=section,
                type=row.fields[_TYPE],
                arg1_is_later=_arg1_is_later(row, raw),
            )
            collector.add(relation)


def _arg1_is_later(row: _PipeRow, raw: str) -> bool | None:
    if not (row.arg1 and row.arg2):
        return None
    first, second = sorted((row.arg1, row.arg2))
    between = raw[max(0, first[-1][1] - 1) : second[0][0]]
    return first is row.arg2 if ends_sentence(between) else None


def _wanted_rows(
    text: TextFile, collector: Collector, section: str, document: str
) -> Iterator[_PipeRow]:
    limits.check_row_count(sum(1 for _ in text.lines()), text.name)
    for number, line in enumerate(text.lines(), 1):
        place, fields = f"line {number}", [field.strip() for field in line.split("|", PIPE_FIELDS)]
        if not line.strip():
            continue
        with collector.skipping(text.name, place):
            if len(fields) < PIPE_FIELDS:
                raise SkipRow(
                    MALFORMED, f"It has {len(fields)} fields, and PDTB-3 has {PIPE_FIELDS}."
                )
            if fields[_ADJUDICATION].casefold() == "rejected":
                raise SkipRow("rejected", "Its adjudicator rejected it.")
            if collector.wants(text.name, place, fields[_TYPE], section, document):
                spans = [_spans(fields[index]) for index in (_ARG1, _ARG2, _CONNECTIVE_SPANS)]
                yield _PipeRow(number, fields, *spans)


def _spans(field: str) -> list[Span]:
    spans = []
    for piece in filter(None, field.replace(" ", "").strip("_").split(";", 100)):
        found = _SPAN.fullmatch(piece)
        if not found or int(found[1]) > int(found[2]):
            raise SkipRow(MALFORMED, f"{piece[:40]!r} is not a span such as 12..40.")
        spans.append((int(found[1]), int(found[2])))
    return sorted(spans)


def _raw_text(file: SourceFile, collector: Collector) -> str:
    """Read a pipe file's raw text. Offsets count a byte-order mark, and CRLF as one character."""
    path = next((path for path in _raw_paths(file.path.absolute()) if path.is_file()), None)
    if path is None:
        raise DisqError(
            f"{file.name}: its raw text is missing. Pipe files hold only offsets, so keep them in "
            "a folder `ann` or `gold`, with texts of the same names in a folder `raw` beside it. "
            "To upload them, zip both folders."
        )
    text = text_file(path, f"The raw text of {file.name}", collector.options.encoding)
    collector.note_encoding("Some raw text", text)
    with text.open(newline=None) as stream:
        raw = stream.read(limits.MAX_RECORD_CHARACTERS + 1)
    if len(raw) > limits.MAX_RECORD_CHARACTERS:
        raise DisqError(
            f"{text.name} is over the limit of {limits.MAX_RECORD_CHARACTERS:,} characters. "
            "Split it into documents."
        )
    return "\ufeff" + raw if text.has_bom else raw


def _as_written(file: SourceFile, document: str, raw: str) -> str:
    """Restore GDTB's tokenised text from GUM's folder `dep`, if that lies above or beside it."""
    for folder in file.path.absolute().parents[:6]:
        if (path := folder / "dep" / f"{document}.conllu").is_file():
            return as_written(raw, text_file(path).read()) or raw
    return raw


def _raw_paths(path: Path) -> Iterator[Path]:
    for folder in path.parents[:3]:
        if folder.name.lower() in ("ann", "gold") or folder == path.parent:
            for raw in ("raw", "Raw", "RAW"):
                parallel = folder.parent / raw / path.parent.relative_to(folder)
                for name in (path.name, path.stem, f"{path.name}.txt", f"{path.stem}.txt"):
                    yield parallel / name


def _check_fit(file: SourceFile, rows: list[_PipeRow], raw: str, text: TextFile) -> None:
    spans = [(row.number, span) for row in rows for span in row.arg1 + row.arg2]
    misfits = [
        (number, (start, end))
        for number, (start, end) in spans
        if _breaks_word(raw, (start, end)) or raw[start : start + 1].isspace()
    ]
    # Right offsets put nearly every span on word boundaries, and wrong ones hardly any. A short
    # document may have a few misses, so that one annotator's slip does not stop a whole treebank.
    allowed = max(len(spans) // 10, min(4, len(spans) // 2))
    # Rows that are not imported also show how long the raw text was.
    row_ends = (max((int(end) for _, end in _SPAN.findall(r)), default=0) for r in text.lines())
    cut_short = sum(end > len(raw) + _SLIP for end in row_ends) > 1
    if misfits and (cut_short or (len(dict(misfits)) > 1 and len(misfits) > allowed)):
        number, (start, end) = misfits[0]
        raise DisqError(
            f"{file.name}, line {number}: the raw text does not fit the offsets. "
            f"{len(misfits)} of {len(spans)} spans miss the word boundaries, as {start}..{end} "
            f"does: {raw[start:end][:60]!r}. Use the raw file just as it was annotated: an edit, "
            "another encoding or a lost byte-order mark moves every offset."
        )


def _breaks_word(raw: str, span: Span) -> bool:
    def inside_word(index: int) -> bool:
        around = raw[index - 1 : index + 1] if index else ""
        return len(around) == 2 and around.isalnum() and max(around) < _FIRST_UNSPACED_SCRIPT

    return span[1] > len(raw) or inside_word(span[0]) or inside_word(span[1])


def _arguments(row: _PipeRow, raw: str, file: SourceFile, collector: Collector) -> list[str]:
    place, spans = f"line {row.number}", row.arg1 + row.arg2
    if misfit := next((span for span in spans if _breaks_word(raw, span)), None):
        if misfit[1] > len(raw):
            collector.warn_of_row(_PAST_THE_END, file.name, place)
        fault = "ends past the raw text" if misfit[1] > len(raw) else "cuts a word"
        raise SkipRow("offsets do not fit", f"The span {misfit[0]}..{misfit[1]} {fault}.")
    if row.arg1 and row.arg1 == row.arg2:
        raise SkipRow(SAME_SPAN, "Both arguments are the same span.")
    explicit = relation_type_named(row.fields[_TYPE]) == "Explicit"
    cuts = row.connective if explicit and not collector.options.keep_explicit else []
    if is_suffixed_verb(text_at(raw, cuts), collector.options.language, file.name):
        collector.warn_of_row(VERB_KEPT, file.name, place)
        cuts = []
    if any(start < cut[1] and cut[0] < end for start, end in spans for cut in cuts):
        collector.warn_of_row(_CUT_FROM_ARGUMENT, file.name, place)
    arguments = [text_without(raw, own, cuts) for own in (row.arg1, row.arg2)]
    if row.arg1 and row.arg2 and not all(arguments):
        detail = "An argument is nothing but its connective. Keep explicit connectives."
        raise SkipRow("missing argument", detail)
    return arguments


def _senses(row: _PipeRow, raw: str) -> list[tuple[str, str]]:
    senses = []
    connective = text_at(raw, row.connective)
    for named_in, sense_fields in _SENSES_OF_CONNECTIVE.items():
        connective = row.fields[named_in].strip("_") or connective
        senses += [(row.fields[n], connective) for n in sense_fields if row.fields[n].strip("_")]
    return senses
