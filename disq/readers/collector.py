"""The rules that every format shares: filters, senses, duplicates and numbering."""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

from disq.errors import DisqError
from disq.readers import filters
from disq.readers.content import CorpusContent, ReadOptions, Skipped, SkipRow, TableSample
from disq.readers.sense_names import (
    NO_EVENT_RELATION,
    direction_is_guessed,
    is_no_relation,
    parse_sense,
)
from disq.records import Discourse, Pair
from disq.support.parsing import NOT_TEXT
from disq.tables import Table, limits
from disq.tables.code_pages import CODE_PAGES, WHICH_CODE_PAGE
from disq.tables.text import TextFile

FILTERED_OUT = "filtered out"
DUPLICATE = "duplicate"
MALFORMED = "malformed row"
CONFLICT = "conflicts with an earlier row"
NOT_READ = "outside the table"
SAME_SPAN = "same span twice"
WITHHELD = "licensed text withheld"
UNNUMBERED = -1  # marks a pair that will get the next free number in its discourse
MAX_SENSES = 8  # in one row

_TOKENISED = re.compile(r"\w_ |\w n['’]t\b|\w [,.](?: |$)")

Choices = Mapping[str, Mapping[str, Any]]  # the options of each reading, by its label


@dataclass(frozen=True, slots=True)
class Relation:
    """One row of a source, before any check."""

    file: str
    place: str
    arg1: str
    arg2: str
    senses: Sequence[tuple[str, str]]  # (sense as the source spells it, connective)
    identity: Hashable  # rows with the same identity, arguments and sense are one discourse
    id: str = ""
    number: int | None = None  # given only by a bank file
    context: str = ""
    document: str = ""
    section: str = ""
    type: str = ""
    pairs: Sequence[Pair] = ()
    other_senses: Sequence[str] = ()
    arg1_is_later: bool | None = None  # known only where the arguments are in different sentences


class Collector:
    """Builds a corpus from a source's rows, and records each row as imported or skipped."""

    def __init__(self, options: ReadOptions) -> None:
        filters.check_filters(options)
        self.options = options
        self.report: Callable[[float], None] = lambda share: None  # of the file that is being read
        self.formats: dict[str, None] = {}
        self.licences: dict[str, None] = {}
        self.credits: dict[str, None] = {}
        self.language = ""  # as an exported bank or corpus states it
        self.sample: TableSample | None = None
        self.problem = ""
        self.doubts: dict[str, Choices] = {}  # by question
        self.columns: dict[str, None] = {}  # of every table so far
        self.unchecked: set[str] = set()  # the DISRPT corpora that the stated direction is used for
        self._encodings: dict[str, None] = {}
        self._warnings: dict[str, None] = {}
        self._counted: Counter[str] = Counter()
        self._orders: dict[str, list[bool]] = {}  # by sense: `arg1_is_later` of its implicit rows
        self._first_places: dict[str, str] = {}
        self._skipped: list[Skipped] = []
        self._imported_rows = 0
        self._discourses: dict[int, Discourse] = {}
        self._next_number = 0
        self._seen: dict[Hashable, tuple[int, str, str]] = {}  # (number, file, place)
        self._files: dict[int, str] = {}  # by discourse
        self._ids: dict[tuple[str, str], str] = {}
        self._pairs: dict[int, dict[tuple[str, str], Pair]] = {}
        self._pair_numbers: set[tuple[int, int]] = set()

    def warn(self, message: str) -> None:
        self._warnings[message] = None

    def doubt(self, question: str, choices: Choices) -> None:
        """Record that this file has other readings. The user is asked if their results differ."""
        self.doubts[question] = choices

    def warn_of_row(self, message: str, file: str, place: str) -> None:
        """Count a row towards a warning, which is reported once for all its rows."""
        self._counted[message] += 1
        self._first_places.setdefault(message, f"{file}, {place}")

    def note_encoding(self, file: str, text: TextFile | Table) -> None:
        if encoding := text.encoding:
            self._encodings[encoding] = None
        if encoding in CODE_PAGES and not self.options.encoding:
            self.warn(f"{file} is read as {encoding}. If letters look wrong, name its encoding.")
        if text.rivals:
            self.doubt(
                f"{text.name} {WHICH_CODE_PAGE}",
                {CODE_PAGES[page]: {"encoding": page} for page in (encoding, *text.rivals)},
            )

    def skip(self, file: str, place: str, reason: str, detail: str = "") -> None:
        place, detail = (NOT_TEXT.sub("\ufffd", text) for text in (place, detail))
        self._skipped.append(Skipped(file, place, reason, detail))
        limits.check_row_count(self._imported_rows + len(self._skipped), file)

    @contextmanager
    def skipping(self, file: str, place: str) -> Iterator[None]:
        """Record the row at this place as skipped, if the block raises `SkipRow`."""
        try:
            yield
        except SkipRow as error:
            self.skip(file, place, error.reason, str(error))

    def wants(self, file: str, place: str, type: str, section: str, document: str) -> bool:
        """Whether a row is a relation that passes the filters. If not, it is counted as skipped."""
        if type and not filters.relation_type_named(type) and is_no_relation(type):
            self.skip(file, place, NO_EVENT_RELATION, f"Its type is {type}.")
            return False
        known_type = filters.relation_type_named(type)
        if detail := filters.left_out(self.options, known_type, section, document):
            self.skip(file, place, FILTERED_OUT, detail)
        return not detail

    def add(self, row: Relation) -> None:
        if self.wants(row.file, row.place, row.type, row.section, row.document):
            with self.skipping(row.file, row.place):
                self._add(row)

    def _add(self, row: Relation) -> None:
        _check_sound(row)
        # A vote for no relation makes no counterfactual true.
        named = (name for name in row.other_senses if not is_no_relation(name))
        others = tuple(dict.fromkeys(map(parse_sense, named)))
        senses, errors = _parse_senses(row.senses)
        if not senses:
            raise errors[0]
        if conflict := self._conflict(row, senses):
            raise SkipRow(CONFLICT, conflict)
        repeated = [self._store(row, sense, senses[sense], others) for sense in senses]
        if all(repeated):
            raise SkipRow(DUPLICATE, f"It repeats {repeated[0]}.")
        self._imported_rows += 1
        limits.check_row_count(self._imported_rows + len(self._skipped), row.file)
        for left in errors:
            message = f"One of a row's senses is left out ({left.reason}), and the other is kept."
            self.warn_of_row(message, row.file, row.place)
        if any(direction_is_guessed(name) for name, _ in row.senses):
            message = "A bare Condition or Exception is read as in PDTB-2, where it is Arg2."
            self.warn_of_row(message, row.file, row.place)
        if row.arg1_is_later is not None and row.type.casefold() in ("implicit", ""):
            for sense in senses:
                self._orders.setdefault(sense, []).append(row.arg1_is_later)

    def _conflict(self, row: Relation, senses: Iterable[str]) -> str:
        """Say how a row contradicts an earlier one, or return ""."""
        for sense in senses:
            seen = self._seen.get((row.identity, row.arg1, row.arg2, sense))
            if not seen and row.number in self._discourses:
                clash = (
                    f"discourse {row.number} was read before with other arguments or another sense."
                )
                if self._files[row.number] != row.file:
                    raise DisqError(f"{row.file}, {row.place}: {clash} Import banks one by one.")
                return f"The {clash} Give each its own number."
            stored = self._pairs.get(seen[0], {}) if seen else {}
            numbers = set()
            for pair in row.pairs:
                events = (pair.event1.text, pair.event2.text)
                if events in stored and stored[events].salient != pair.salient:
                    stored[events] = replace(stored[events], salient=False)
                    return "This pair is marked both as salient and as not salient, so it is not."
                taken = seen and (seen[0], pair.number) in self._pair_numbers
                if events not in stored and (taken or pair.number in numbers):
                    return f"Its discourse has two pairs numbered {pair.number}. Give each its own."
                numbers.add(pair.number)
        return ""

    def _store(self, row: Relation, sense: str, connective: str, others: tuple[str, ...]) -> str:
        """Store one sense of a row. Return the place of the row that it duplicates, or ""."""
        key = (row.identity, row.arg1, row.arg2, sense)
        if key in self._seen:
            number, file, place = self._seen[key]
            known = self._discourses[number]
            merged = tuple(dict.fromkeys([*known.other_senses, *others]))
            self._discourses[number] = replace(known, other_senses=merged)
            if self._store_pairs(row, number) or merged != known.other_senses:
                return ""
            return place if file == row.file else f"{file}, {place}"
        number = self._next_number if row.number is None else row.number
        self._files[number] = row.file
        self._next_number = max(self._next_number, number + 1)
        self._seen[key] = (number, row.file, row.place)
        self._discourses[number] = Discourse(
            number=number,
            id=row.id or self._ids.setdefault((row.arg1, row.arg2), str(number)),
            arg1=row.arg1,
            arg2=row.arg2,
            sense=sense,
            connective=connective,
            context=row.context,
            document=row.document,
            relation_type=filters.relation_type_named(row.type),
            other_senses=others,
        )
        self._store_pairs(row, number)
        return ""

    def _store_pairs(self, row: Relation, discourse: int) -> bool:
        """Add the row's pairs to a discourse. Return whether any of them was new."""
        if not row.pairs:
            return False
        stored = self._pairs.setdefault(discourse, {})
        before = len(stored)
        for pair in row.pairs:
            events = (pair.event1.text, pair.event2.text)
            if events in stored:
                if len(row.pairs) > 1:
                    self.warn_of_row("A repeated pair is kept only once.", row.file, row.place)
                continue
            number = len(stored) if pair.number == UNNUMBERED else pair.number
            self._pair_numbers.add((discourse, number))
            stored[events] = replace(pair, number=number)
        return len(stored) > before

    def content(self, source: str) -> CorpusContent:
        pairs = {n: sorted(own.values(), key=lambda p: p.number) for n, own in self._pairs.items()}
        discourses = tuple(
            replace(discourse, pairs=tuple(pairs[number])) if number in pairs else discourse
            for number, discourse in sorted(self._discourses.items())
        )
        counted = [
            f"{message} Rows: {count:,}, first at {self._first_places[message]}."
            for message, count in self._counted.items()
        ]
        return CorpusContent(
            format=", ".join(self.formats),
            discourses=discourses,
            skipped=tuple(self._skipped),
            imported_rows=self._imported_rows,
            encoding=", ".join(self._encodings),
            licence=_joined(self.licences),
            credit=_joined(self.credits),
            language=self.language,
            warnings=(*self._warnings, *counted, *self._reversals(), *_tokenised(discourses)),
            sample=self.sample,
            problem=self.problem or ("" if discourses else self._why_empty(source)),
        )

    def _reversals(self) -> list[str]:
        return [
            f"{sense} may be reversed: the later sentence is Arg1 in {sum(later):,} of its "
            f"{len(later):,} implicit relations between sentences. Read some, and see the "
            "corpus's README."
            for sense, later in self._orders.items()
            if sum(later) > len(later) / 2
        ]

    def _why_empty(self, source: str) -> str:
        if not self._skipped:
            return f"{source} has no rows. It needs at least one relation."
        counts = Counter(row.reason for row in self._skipped).most_common()
        summary = ", ".join(f"{reason}: {count:,}" for reason, count in counts)
        example = next(row for row in self._skipped if row.reason == counts[0][0])
        return f"Nothing can be imported, since every row is skipped ({summary}). {example}"


def _tokenised(discourses: Sequence[Discourse]) -> list[str]:
    texts = (text for discourse in discourses for text in (discourse.arg1, discourse.arg2))
    split = list(filter(_TOKENISED.search, texts))
    # A bank's text is as its makers published it, and is read too often to warn of.
    if len(split) <= len(discourses) / 10 or any(discourse.pairs for discourse in discourses):
        return []
    return [f"The text is tokenised, and models will read it as it stands: {split[0][:80]!r}."]


def is_withheld(text: str) -> bool:
    """Whether the text is only underscores, which replace licensed text in some corpora."""
    return "_" in text and not text.replace("_", "").strip()


def _joined(texts: dict[str, None]) -> str:
    return NOT_TEXT.sub("", "; ".join(list(filter(None, texts))[:20]))


def _check_sound(row: Relation) -> None:
    for name, text in (("Arg1", row.arg1), ("Arg2", row.arg2)):
        if not text.strip():
            raise SkipRow("missing argument", f"{name} is empty.")
        if is_withheld(text):
            raise SkipRow(WITHHELD, f"{name} is only underscores.")
    if not row.senses:
        raise SkipRow("missing sense", "No sense is given.")
    if len(row.senses) > MAX_SENSES:
        raise SkipRow(MALFORMED, f"It has more than {MAX_SENSES} senses.")
    texts = [row.arg1, row.arg2, row.context, row.id, row.document]
    texts += [connective for _, connective in row.senses]
    for pair in row.pairs:
        if not (pair.event1.text.strip() and pair.event2.text.strip()):
            raise SkipRow("missing event", "A pair needs an event from each argument.")
        texts += [pair.event1.text, pair.event2.text, *pair.true_forms]
    if max(map(len, texts)) > limits.MAX_FIELD_CHARACTERS:
        raise limits.field_too_long(f"{row.file}, {row.place}")
    if NOT_TEXT.search("".join(texts)):
        raise SkipRow(MALFORMED, "It holds a zero byte or half of a character.")


def _parse_senses(names: Sequence[tuple[str, str]]) -> tuple[dict[str, str], list[SkipRow]]:
    """Return the connective of each valid sense, and an error for each invalid one."""
    senses: dict[str, str] = {}
    errors = []
    for name, connective in names:
        try:
            senses.setdefault(parse_sense(name), connective)
        except SkipRow as error:
            errors.append(error)
    return senses, errors
