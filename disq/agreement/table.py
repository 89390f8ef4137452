"""A file of labels as a plain table, with one answer in each cell."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

from disq.agreement.ratings import rater_key
from disq.agreement.tools import unpacked
from disq.errors import DisqError
from disq.support.asking import AmbiguityError, Reading
from disq.support.grouping import grouped
from disq.tables import Row, Table, open_tables, parse_yes_no
from disq.tables.cells import MISSING, yes_or_no
from disq.tables.code_pages import CODE_PAGES, WHICH_CODE_PAGE
from disq.tables.grid import column_key
from disq.tables.writing import cell_text

# What each field may be called: our own name first, and a task's own id before the tool's.
NAMES = {
    "item": (
        *("item", "item_id", "Input.item", "Input.item_id", "Input.id", "Input.pair_id", "HITId"),
        *("task_id", "ASSIGNMENT:task_id", "pair_id", "question_id", "instance_id", "external_id"),
        *("task", "doc_id", "id", "_unit_id", "_task_hash", "question"),
    ),
    "rater": (
        *("rater", "rater_id", "annotator", "annotator_id", "WorkerId", "ASSIGNMENT:worker_id"),
        *("worker", "coder", "participant", "participant_id", "PROLIFIC_PID", "completed_by"),
        *("username", "user", "user_id", "email", "Email Address", "_session_id", "ResponseId"),
    ),
    "label": ("label", "labels", "Answer.label", "OUTPUT:label", "answer", "choice", "response"),
    "discourse": ("discourse",),
    "relation": ("relation",),
}
SHEET = "sheet"  # as a column, it holds the title of each row's sheet
_ROWS_TO_LOOK_AT = 1000
_WORDS: dict[str, bool | None] = {
    **dict.fromkeys((*MISSING, "skip", "skipped", "ignore")),
    **dict.fromkeys(("accept", "1,0", "ja", "oui", "sí"), True),
    **dict.fromkeys(("reject", "0,0", "nein", "non"), False),
}
# The column of one radio button, such as `salient:::Yes`, `Answer.no.on` or `holds [Yes]`.
_BUTTON = re.compile(r"(.*[\W_]|)(yes|no|true|false)(\.on|[\])]|)", re.IGNORECASE)
_Buttons = dict[str, list[tuple[str, bool]]]  # each question's columns, and what they stand for


@dataclass(frozen=True)
class LabelOptions:
    """What the user has said of a file of labels."""

    columns: Mapping[str, str] = field(default_factory=dict)  # by field
    rater: str = ""  # for the rows that name none
    # Raters, items, sheets, or rows with a mark such as `status=rejected`.
    leave_out: Sequence[str] = ()
    keep: Sequence[str] = ()
    encoding: str = ""  # detected if empty
    judge: str = "judge"  # a rater who is known to be no person


class LabelRow(NamedTuple):
    item: str
    rater: str
    yes: bool
    place: str
    discourse: str
    relation: str
    # What the rater was shown, as far as the file says.
    statement: str
    events: tuple[str, str]


class LabelTable:
    """A file's sheets of labels, joined. `words` are further names of Yes and No."""

    def __init__(
        self, path: Path, name: str, options: LabelOptions, words: Mapping[str, bool] | None
    ) -> None:
        known = [*chain(*NAMES.values()), *options.columns.values()]
        self._open = lambda: open_tables(path, known, name=name, encoding=options.encoding)
        self._words = _WORDS | {word.casefold(): yes for word, yes in (words or {}).items()}
        self._buttons: dict[tuple[str, ...], _Buttons] = {}
        self.name = name
        self._choose_sheets(set(map(column_key, known)), options)
        if self.file.rivals:
            raise _which_encoding(path, self.file)
        self.spelled = {column_key(column): column for column in self.file.columns}
        self.titles: dict[str, str] = {}  # each column's question, where a row gives it
        self.thrown_out: Counter[str] = Counter()  # rows that their tool does not count, by reason
        rows = self._plain()
        self.sample = list(islice(rows, _ROWS_TO_LOOK_AT))
        self._is_whole = len(self.sample) < _ROWS_TO_LOOK_AT
        self._filled = {key for row in self.sample for key in row.values if row[key]}
        # A rater's column may begin far down.
        if self.file.header_row is None or self._filled != self.spelled.keys():
            for row in rows:
                if new := {key for key in row.values.keys() - self._filled if row[key]}:
                    self._filled |= new
                    self.sample.append(row)

    @property
    def filled(self) -> list[str]:
        """The columns that are not empty, in the file's order."""
        return [column for key, column in self.spelled.items() if key in self._filled]

    def rows(self) -> Iterator[Row]:
        return iter(self.sample) if self._is_whole else self._plain()

    def label(self, text: str) -> bool | None:
        """Read a cell as Yes or No, or as None where nobody answered."""
        word = text.casefold()
        return self._words[word] if word in self._words else parse_yes_no(text)

    def tally(self, column: str) -> tuple[Counter[str], int]:
        """Count each spelling of Yes or No in a column's sample, and the cells that are neither."""
        answers, other = Counter[str](), 0
        for text, count in Counter(row[column] for row in self.sample).items():
            if self.says(text) is not None:
                answers[text] = count
            elif text.casefold() not in self._words:
                other += count
        return answers, other

    def has_answers(self, sheet: Table) -> bool:
        """Whether a sheet's first rows say Yes or No more often than a legend would."""
        words = (cell.strip() for _, cells in sheet.top for cell in cells)
        return sum(self.says(word) is not None for word in words if word.isalpha()) > 2

    def says(self, text: str) -> bool | None:
        """Read a cell as `label` does, but take any other word for no answer."""
        return self._words.get(text.casefold(), yes_or_no(text))

    def _choose_sheets(self, known: set[str], options: LabelOptions) -> None:
        """Set `sheets` to those that may hold labels, and `file` to their joint description."""
        sheets, unwanted = list(self._open()), set(map(rater_key, options.leave_out))
        self.sheet_titles = [one.sheet for one in sheets]
        visible = [one for one in sheets if one.columns and rater_key(one.sheet) not in unwanted]
        self.sheets = [
            one
            for one in visible
            if len(known.intersection(map(column_key, one.columns))) > 1 or self.has_answers(one)
        ] or visible
        notes = [note for one in sheets if not one.columns for note in one.warnings]
        for one in visible:
            unread = [f"{self.name}: the sheet {one.sheet!r} has no labels, and is not read."]
            notes += one.warnings if any(one is read for read in self.sheets) else unread
        columns = [column for one in self.sheets for column in one.columns]
        if self.sheets[1:]:
            columns.append(SHEET)
        self.file = replace(sheets[0], columns=tuple(dict.fromkeys(columns)), warnings=notes)

    def _rows(self) -> Iterator[Row]:
        titles = {one.sheet for one in self.sheets}
        # A sheet's rows go stale once its workbook is closed, so each reading opens it again.
        for sheet in (one for one in self._open() if one.sheet in titles):
            if sheet.sheet and SHEET in self.file.columns:
                yield from (Row(r.place, {SHEET: sheet.sheet, **r.values}) for r in sheet.rows)
            else:
                yield from sheet.rows

    def _plain(self) -> Iterator[Row]:
        self.thrown_out.clear()
        for row in self._rows():
            if row.problem:
                raise DisqError(f"{self.name}, {row.place}: {row.problem}.")
            if self._is_heading(row):
                continue
            try:
                work = list(unpacked(row))
            except (AttributeError, LookupError, TypeError, ValueError, RecursionError) as error:
                raise DisqError(
                    f"{self.name}, {row.place}: the answers here are not laid out as any known "
                    "tool exports them. Save the labels with the columns item, rater and label."
                ) from error
            for cells, why in work:
                if why:
                    self.thrown_out[str(why)] += 1
                else:
                    yield self._without_buttons(self._with(row, cells))

    def _is_heading(self, row: Row) -> bool:
        """Under its header, Qualtrics has a row of the questions' text and a row of their ids."""
        if row.values.get("responseid") == "Response ID":
            self.titles = {column: row[key] for key, column in self.spelled.items()}
            return True
        return str(next(iter(row.values.values()), "")).startswith('{"ImportId"')

    def _with(self, row: Row, cells: Mapping[str, Any]) -> Row:
        if not cells:
            return row
        for column in cells:
            self.spelled.setdefault(column_key(column), column)
        return Row(row.place, {**row.values, **{column_key(c): v for c, v in cells.items()}})

    def _without_buttons(self, row: Row) -> Row:
        """Join the columns of a Yes and a No button into one."""
        keys = tuple(row.values)
        if keys not in self._buttons:
            self._buttons[keys] = _buttons([self.spelled.get(key, key) for key in keys])
        questions = self._buttons[keys]
        cells: dict[str, Any] = {column: None for own in questions.values() for column, _ in own}
        for question, buttons in questions.items():
            pressed = [yes for column, yes in buttons if self._is_pressed(row[column], yes)]
            cells[question] = cell_text(["Yes" if yes else "No" for yes in pressed])
        return self._with(row, cells)

    def _is_pressed(self, text: str, stands_for: bool) -> bool:
        if text.casefold() == "no" and not stands_for:  # a button may hold its own name
            return True
        try:
            return bool(self.label(text))
        except DisqError:  # such as `x` or `on`
            return text.casefold() != "off"


def _which_encoding(path: Path, file: Table) -> AmbiguityError:
    """Ask which code page a file is in, and show the words on which they differ."""
    readings = []
    for page in (file.encoding, *file.rivals):
        words = re.findall(r"[a-zA-Z]{0,20}[^\0-\x7f]\w{0,20}", path.read_text(page, "replace"))
        some = ", ".join(islice(dict.fromkeys(words), 5))
        readings.append(Reading(CODE_PAGES[page], {"encoding": page}, summary=some))
    return AmbiguityError(f"{file.name} {WHICH_CODE_PAGE}", readings, keywords=False)


def _buttons(columns: list[str]) -> _Buttons:
    found: _Buttons = {}
    for column in columns:
        if button := _BUTTON.fullmatch(column):
            question = button[1].rstrip(" .:_-[(")
            name = "Answer.label" if question == "Answer" else question or "Yes or No"
            found.setdefault(name, []).append((column, button[2].lower() in ("yes", "true")))
    # Of two buttons with other names, either may be the Yes, so each becomes a question.
    for pair in grouped((c for c in columns if ":::" in c), lambda c: c.split(":::")[0]).values():
        if len(pair) == 2 and not any(map(_BUTTON.fullmatch, pair)):
            found |= {yes: [(yes, True), (no, False)] for yes, no in (pair, pair[::-1])}
    taken = set(map(column_key, columns))
    # Potato, which marks its buttons with `:::`, leaves out one that nobody pressed.
    return {
        f"{name} (Yes or No)" if column_key(name) in taken else name: buttons
        for name, buttons in found.items()
        if len({yes for _, yes in buttons}) == 2 or ":::" in buttons[0][0]
    }
