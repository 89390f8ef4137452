"""Turning the links of a DISRPT `.rels` file into discourses, each with its linked pair."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import groupby

from disq.errors import DisqError
from disq.languages import ENGLISH, language_code, language_named_by, looks_english
from disq.readers.collector import FILTERED_OUT, MALFORMED, UNNUMBERED, Collector, Relation
from disq.readers.content import SkipRow
from disq.readers.filters import label_left_out, wsj_section
from disq.readers.rels import RelsRow, has_pdtb_labels, is_rels, rels_rows, stated_direction
from disq.readers.rst import labels
from disq.readers.rst.cutting import LANGUAGES, Connectives, Cut
from disq.readers.rst.labels import OWN_FILE, Meaning, label_key
from disq.readers.rst.sentences import HAN, MAX_CHARACTERS, Document, Link, with_event
from disq.readers.sources import SourceFile
from disq.records import LINKED, Event, Pair
from disq.senses import converse_of, plain_sense

UNKNOWN_LABEL = "unknown label"
UNCLEAR = "label makes no clear question"
FRAGMENT = "fragment"
HEADING = "heading"
GIVEN_AWAY = "connective cannot be cut"
CONTRADICTED = "connective contradicts the label"

# The corpora whose `dir` was checked. In SDRT it points at the satellite, and in the rest from it.
_CHECKED = re.compile(
    r"eng\.e?rst\.(gum|gentle|rstdt)|(eng|zho)\.dep\.(scidtb|covdtb)|spa\.rst\.rststb"
    r"|(spa|zho)\.rst\.sctb|por\.rst\.cstn|zho\.rst\.gcdt|nld\.rst\.nldt|eus\.rst\.ert"
    r"|rus\.rst\.rrt|fas\.rst\.prstc|\w+\.sdrt\.\w+"
)
_DIRECTIONS = {
    "usual": "As in RST: with 1<2, the second unit is the detail, cause or background",
    "reversed": "As in SDRT: with 1>2, the second unit is the detail, cause or background",
}
_MIN_WORDS = 3
_MAX_HEADING_WORDS = 14
_WORD = re.compile(rf"[{HAN}]{{1,2}}|[^\W\d_{HAN}]+(?:['’-][^\W\d_]+)*")
_SENTENCE_END = re.compile(r"[.!?…:;,—–。！？：；，]\W*(?:\[[^\]]*\]\W*)*$")


def is_rst(file: SourceFile) -> bool:
    return file.path.name == OWN_FILE or (is_rels(file) and not has_pdtb_labels(file))


def read_links(file: SourceFile, collector: Collector) -> None:
    if file.path.name == OWN_FILE:
        if not any(file.path.parent.glob("*.rels")):  # otherwise it is read with them
            raise DisqError(f"{file.name} maps labels. Import it with the .rels files it is for.")
        return
    collector.formats["rst"] = None
    rows = list(rels_rows(file, collector))
    shipped = labels.shipped_meanings(labels.corpus_named_by(file))
    own = labels.own_meanings(file)
    if changed := [label for label in own if own[label] != shipped.get(label)]:
        collector.warn(f"The {OWN_FILE} beside the corpus maps these labels: {', '.join(changed)}.")
    connectives = Connectives(_language(file, rows, collector))
    reading = _Reading(file, collector, shipped | own, connectives, _leading(file, rows, collector))
    for _, document in groupby(rows, lambda row: row.document):
        reading.add_document(list(document))
    reading.warn()


def _leading(file: SourceFile, rows: list[RelsRow], collector: Collector) -> str:
    """Return the `dir` of a row whose satellite comes first."""
    corpus = labels.corpus_named_by(file)
    of_gum = not corpus and any(row.document.startswith(("GUM_", "GENTLE_")) for row in rows[:1])
    stated = stated_direction(
        file, of_gum or bool(_CHECKED.fullmatch(corpus)), _DIRECTIONS, collector
    )
    return "1<2" if stated == "reversed" or ".sdrt." in corpus else "1>2"


def _language(file: SourceFile, rows: list[RelsRow], collector: Collector) -> str:
    """Return the language whose connectives are cut. The file's name is the surest sign."""
    stated = language_named_by([file.name]) or collector.options.language
    language = stated and language_code(stated).partition("-")[0]
    if not language:
        text = " ".join(unit.text[:500] for row in rows[:300] for unit in (row.unit1, row.unit2))
        unnamed = f"{file.name} is not named as in DISRPT (eng.erst.gum_dev.rels)"
        if not looks_english(text):
            raise DisqError(
                f"{unnamed}, and is not in English. State its language (--language CODE), so that "
                "its connectives can be cut."
            )
        language = collector.language = ENGLISH
        collector.warn(f"{unnamed}, so labels that differ between corpora are skipped.")
    if language not in LANGUAGES:
        collector.warn(
            f"DiSQ knows no connectives in the language of {file.name}, so they stay in their "
            "units, where they give the answer away."
        )
    return language


@dataclass
class _Reading:
    file: SourceFile
    collector: Collector
    meanings: dict[str, Meaning]
    connectives: Connectives
    leading: str  # the `dir` of a row whose satellite comes first
    unknown: Counter[str] = field(default_factory=Counter)
    # By label: the rows whose connective has the label's direction, and the opposite one.
    agreeing: Counter[str] = field(default_factory=Counter)
    opposing: Counter[str] = field(default_factory=Counter)

    def add_document(self, rows: list[RelsRow]) -> None:
        document, name = Document(rows), self.file.name
        senses = defaultdict(set)  # two units can be linked twice
        for row in rows:
            if sense := self._stated_sense(row):
                senses[row.id].add(sense)
        for row in rows:
            section = wsj_section(row.document)
            if self.collector.wants(name, row.place, _type(row), section, row.document):
                with self.collector.skipping(name, row.place):
                    self.collector.add(self._relation(row, document, senses[row.id]))

    def warn(self) -> None:
        if self.unknown:
            names = ", ".join(label[:40] for label, _ in self.unknown.most_common(10))
            self.collector.warn(
                f"{self.file.name} has labels that DiSQ cannot map to a sense: {names}. "
                f"To import their rows, map them in a file {OWN_FILE} beside it."
            )
        for label, count in self.opposing.items():
            if count >= 5 and count > self.agreeing[label]:
                self.collector.warn(
                    f"{self.file.name}: the label {label} may be mapped the wrong way round. Its "
                    f"connectives point the other way in {count:,} rows, and agree in "
                    f"{self.agreeing[label]:,}. Read its rows, and correct it in {OWN_FILE}."
                )

    def _stated_sense(self, row: RelsRow) -> str:
        meaning = self.meanings.get(_label(row))
        if meaning is None or meaning.kind not in ("satellite", "in_order"):
            return ""
        turned = meaning.kind == "satellite" and row.cells["dir"] == self.leading
        return converse_of(meaning.value) if turned else meaning.value

    def _meaning(self, row: RelsRow) -> Meaning:
        label = _label(row)
        if detail := label_left_out(self.collector.options, label):
            raise SkipRow(FILTERED_OUT, detail)
        if (direction := row.cells["dir"]) not in ("1<2", "1>2"):
            raise SkipRow(MALFORMED, f"Its dir is {direction[:20]!r}, and must be 1<2 or 1>2.")
        if max(map(len, row.cells.values())) > MAX_CHARACTERS:
            raise SkipRow(MALFORMED, f"A sentence has over {MAX_CHARACTERS:,} characters.")
        if label not in self.meanings:
            self.unknown[label] += 1
            raise SkipRow(UNKNOWN_LABEL, f"Map {label[:80]!r} to a sense in {OWN_FILE}.")
        if self.meanings[label].kind == "skip":
            raise SkipRow(self.meanings[label].value, f"Its label is {label}.")
        return self.meanings[label]

    def _relation(self, row: RelsRow, document: Document, senses: set[str]) -> Relation:
        meaning, link, sense = self._meaning(row), document.link(row), self._stated_sense(row)
        first = self.connectives.cut(link.arg1, meaning.value, is_arg2=False, shared=link.shared)
        second = self.connectives.cut(link.arg2, meaning.value, is_arg2=True, shared=link.shared)
        signalled = [*map(converse_of, first.senses), *second.senses]
        if sense:
            self._check_direction(row, sense, signalled)
        elif "." in meaning.value:
            sense = _signalled_sense(row, meaning.value, signalled)
        else:  # an adverb such as *then* is too weak to choose within a whole class
            opened = [*map(converse_of, first.opened), *second.opened]
            sense = _signalled_sense(row, meaning.value, opened)
        keep = self.collector.options.keep_explicit
        arg1, event1 = with_event(link.arg1 if keep else first.argument)
        arg2, event2 = with_event(link.arg2 if keep else second.argument)
        self._check_events(link, sense, event1, event2)
        if not keep:
            _check_cut(row, first, second)
        if not link.found:
            message = "A sentence does not fit its token numbers, so only the unit is kept."
            self.collector.warn_of_row(message, self.file.name, row.place)
        provenance = {"basis": LINKED, "source_label": _label(row), "same_sentence": link.shared}
        return Relation(
            file=self.file.name,
            place=row.place,
            arg1=arg1,
            arg2=arg2,
            senses=[(sense, " ".join([*first.connectives, *second.connectives]))],
            identity=row.document,
            id=row.id,
            context=link.context(arg1, arg2),
            document=row.document,
            section=wsj_section(row.document),
            type=_type(row),
            pairs=[Pair(UNNUMBERED, event1, event2, provenance=provenance)],
            other_senses=sorted(senses - {sense}),
        )

    def _check_direction(self, row: RelsRow, sense: str, signalled: Sequence[str]) -> None:
        if plain_sense(sense) in signalled:
            self.agreeing[_label(row)] += 1
        elif (converse := converse_of(plain_sense(sense))) in signalled:
            self.opposing[_label(row)] += 1
            raise SkipRow(CONTRADICTED, f"{_label(row)} is {sense}; the connective, {converse}.")

    def _check_events(self, link: Link, sense: str, *events: Event) -> None:
        for sentence in link.sentences:
            short = len(_WORD.findall(sentence)) <= _MAX_HEADING_WORDS
            if short and not _SENTENCE_END.search(sentence):
                raise SkipRow(HEADING, f"{sentence[:80]!r} does not end as a sentence does.")
        if link.shared and "Level-of-detail" in sense:
            raise SkipRow(FRAGMENT, "Within a sentence, an elaboration mostly describes a noun.")
        for text in (event.text for event in events):
            if len(_WORD.findall(text)) < _MIN_WORDS or re.fullmatch(r"[(\[（].*[)\]）]", text):
                raise SkipRow(FRAGMENT, f"{text[:80]!r} is too short, or only an aside.")
            if self.connectives.relatives.match(text) or re.search(r"[?？]\W{0,3}$", text):
                raise SkipRow(FRAGMENT, f"{text[:80]!r} is a question or a dependent clause.")
        if events[0].text.casefold() == events[1].text.casefold():
            raise SkipRow(FRAGMENT, "The two units have the same words.")


def _signalled_sense(row: RelsRow, levels: str, signalled: Sequence[str]) -> str:
    senses = {sense for sense in signalled if sense.startswith(f"{levels}.")}
    if len(senses) != 1:
        raise SkipRow(UNCLEAR, f"Its label is {_label(row)}, and no connective tells its sense.")
    return senses.pop()


def _check_cut(row: RelsRow, first: Cut, second: Cut) -> None:
    advice = "Keep explicit connectives to import the row as it is."
    if left := first.left or second.left:
        raise SkipRow(GIVEN_AWAY, f"It has {left!r}. {advice}")
    if row.type == "explicit" and not (first.senses or second.senses):
        raise SkipRow(GIVEN_AWAY, f"It is explicit, and its connective was not found. {advice}")


def _label(row: RelsRow) -> str:
    return label_key(row.cells["orig_label"])


def _type(row: RelsRow) -> str:
    return row.type if row.type in ("explicit", "implicit") else ""
