"""Read Yes/No labels from a table, or from an annotation tool's export."""

import re
import shlex
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from disq.agreement.columns import Layout, find_layout
from disq.agreement.doubts import Said, mark_of, settled
from disq.agreement.ratings import Ratings, make_ratings, plain_id, rater_key
from disq.agreement.table import LabelOptions, LabelRow, LabelTable
from disq.errors import DisqError, warn_user
from disq.support.asking import AmbiguityError, Reading
from disq.support.grouping import grouped
from disq.support.plurals import how_many
from disq.tables import Row

MAX_RATERS = 2000
JUDGE = "judge"  # the judge's name among the raters of a study
RUNNER_UP = "runner-up"  # its label for a pair that it believed, but passed over for a likelier one
HEADINGS = ("Item", "Rater", "Label")
_NO_NAME = re.compile(r"|nan|NaN|n/a|N/A|<NA>|#(N/A|NV|[A-Z/0]+[!?])")  # as a failed lookup leaves
_SHOWN = ("statement", "event1", "event2")


class LabelFile(NamedTuple):
    labels: list[LabelRow]
    columns: tuple[str, ...]
    warnings: list[str]  # how it was read, and all that was merged or left out
    uncounted: int  # rows of a study's export that say that they do not count
    runners_up: set[str]  # the items that the judge labelled so
    not_found: set[str]  # what was to be left out, and is not in the file

    def counts(self) -> dict[str, int]:
        items, raters = ({label[at] for label in self.labels} for at in (0, 1))
        return {"item": len(items), "rater": len(raters), "label": len(self.labels)}

    def first_rows(self, count: int) -> list[tuple[str, str, str]]:
        return [(one.item, one.rater, "Yes" if one.yes else "No") for one in self.labels[:count]]


def read_labels(
    path: str | Path,
    name: str = "",
    options: LabelOptions | None = None,
    words: Mapping[str, bool] | None = None,
) -> LabelFile:
    """Read a file's Yes/No labels, each once, or ask how. `words` are other names of the two."""
    file = _read_or_ask(Path(path), name or str(path), options or LabelOptions(), words)
    _check_found(file.not_found)
    return file


def given_labels(labels: list[LabelRow], name: str) -> LabelFile:
    """Take labels that a program has sent, each once. They need no reading."""
    notes: list[str] = []
    once = list(_without_repeats(_spelled_one_way(labels, name, notes), name))
    return LabelFile(once, ("item", "rater", "label"), notes, 0, set(), set())


def _check_found(names: set[str]) -> None:
    if names:
        raise DisqError(f"There is no {min(names)!r} to leave out. Check its spelling.")


def _read_or_ask(
    path: Path, name: str, options: LabelOptions, words: Mapping[str, bool] | None = None
) -> LabelFile:
    table = LabelTable(path, name, options, words)
    try:
        return _read(table, options)
    except AmbiguityError as error:
        readings = [_tried(table, options, reading) for reading in error.readings]
        raise AmbiguityError(error.question, readings, keywords=False) from None


def _tried(table: LabelTable, options: LabelOptions, reading: Reading) -> Reading:
    """Add what a reading gives: its counts and first rows, or why it fails."""
    columns = {**options.columns, **reading.options.get("columns", {})}
    try:
        file = _read(table, replace(options, **{**reading.options, "columns": columns}))
    except AmbiguityError:
        return replace(reading, summary="another question follows")
    except DisqError as error:
        why = str(error).removeprefix(table.name).lstrip(",: ")
        return replace(reading, summary=f"refused: {why}")
    counts = [how_many(n, noun) for noun, n in file.counts().items()]
    return replace(reading, columns=HEADINGS, rows=file.first_rows(9), summary=", ".join(counts))


def _read(table: LabelTable, options: LabelOptions) -> LabelFile:
    name = table.name
    layout = find_layout(table, options.columns, bool(options.rater), options.keep)
    said: list[Said] = []
    uncounted, runners_up = 0, set()
    for row in table.rows():
        if (layout.cell(row, "rater"), layout.cell(row, "label")) == (JUDGE, RUNNER_UP):
            runners_up.add(layout.cell(row, "item"))
        elif table.says(row["counted"]) is False:
            uncounted += 1
        else:
            said += _said_in(row, table, layout, options.rater)
    _check_sheets(table, said)
    labels = settled(said, table, layout, options)
    if not labels:
        raise DisqError(f"{name} has no Yes or No label. It needs a row for each label.")
    notes = list(table.file.warnings)
    counted = {label.rater if layout.of_raters else label.item for label in labels}
    if described := layout.described(options.columns, counted):
        notes.append(f"{name}: read {'; '.join(described)}.")
    if len(labels) < len(said):
        notes.append(f"{name}: labels left out, as you chose: {len(said) - len(labels):,}.")
    left_out = table.thrown_out.items()
    notes += [f"{name}: rows left out ({why}): {count:,}." for why, count in left_out]
    labels = list(_without_repeats(_spelled_one_way(labels, name, notes), name))
    not_found = set(options.leave_out)
    if not_found:
        there = {text for one in said for text in one.names(layout)}
        keys = set(map(rater_key, [*there, *table.sheet_titles]))
        not_found = {one for one in not_found if rater_key(one) not in keys}
    return LabelFile(labels, table.file.columns, notes, uncounted, runners_up, not_found)


def read_ratings(
    path: str | Path,
    judge: str | None = None,
    options: LabelOptions | None = None,
    more: Sequence[Path] = (),
) -> Ratings:
    """Read a file's labels as ratings. How it was read is reported as a `DisqWarning`.

    With `more` files, all are pooled, and a row that names no rater takes its file's name.
    """
    options = replace(options or LabelOptions(), judge=judge or JUDGE)
    if more:
        labels, notes, runners_up = _pooled([Path(path), *more], options)
    else:
        labels, _, notes, _, runners_up, _ = read_labels(path, options=options)
    for note in notes:
        warn_user(note)
    raters = {rater_key(name): name for name in sorted({label.rater for label in labels})}
    if judge is not None and rater_key(judge) not in raters:
        raise DisqError(
            f"{path} has no rater {judge!r}. Name one of these as the judge: "
            f"{', '.join(islice(raters.values(), 30))}."
        )
    if not 2 <= len(raters) <= MAX_RATERS:
        raise DisqError(
            f"{path}: agreement is taken among 2 to {MAX_RATERS:,} raters, and this file has "
            f"{len(raters):,}. Check its rater column."
        )
    ratings = make_ratings(
        ((label.item, label.rater, label.yes) for label in labels),
        judge=None if judge is None else raters[rater_key(judge)],
        discourses=_by_item(labels, "discourse", path),
        relations=_by_item(labels, "relation", path),
        runners_up=runners_up if rater_key(judge or "") == JUDGE else (),
    )
    if judge is None and JUDGE in raters:
        warn_user(f"The rater {raters[JUDGE]} counts as a person, unless named by --judge.")
    return ratings


def _pooled(paths: list[Path], options: LabelOptions) -> tuple[list[LabelRow], list[str], set[str]]:
    labels, notes, runners_up = [], [], set()
    not_found = set(options.leave_out)
    stems = Counter(path.stem for path in paths)
    for path in paths:
        rater = path.stem if stems[path.stem] == 1 else str(path)
        file = _read_or_ask(path, str(path), replace(options, rater=rater))
        labels += [label._replace(place=f"{label.place} of {path}") for label in file.labels]
        notes += file.warnings
        runners_up |= file.runners_up
        not_found &= file.not_found
    _check_found(not_found)
    labels = _spelled_one_way(labels, "In these files", notes)
    return list(_without_repeats(labels, "In these files")), notes, runners_up


def _check_sheets(table: LabelTable, said: list[Said]) -> None:
    """Refuse a workbook if the chosen columns would lose all the labels of one sheet."""
    read = {one.label.place.rpartition(", ")[0] for one in said}
    for sheet in table.sheets:
        if sheet.sheet and f"sheet {sheet.sheet}" not in read and table.has_answers(sheet):
            raise DisqError(
                f"{table.name}: the sheet {sheet.sheet!r} has Yes and No, but not in the columns "
                "that are read. Give it the other sheets' header, or leave it out (in a command, "
                f"--leave-out {shlex.quote(sheet.sheet)})."
            )


def _said_in(row: Row, table: LabelTable, layout: Layout, default_rater: str) -> Iterator[Said]:
    facts = plain_id(layout.cell(row, "discourse")), layout.cell(row, "relation")
    statement, event1, event2 = (row[name] or row[f"Input.{name}"] for name in _SHOWN)
    mark = mark_of(row, table, layout)
    for item, rater, text in layout.labels(row):
        who, fault = rater or default_rater, ""
        try:
            if (yes := table.label(text)) is None:
                continue
        except DisqError as error:
            yes, fault = False, str(error)
        for field, text in (("rater", who), ("item", item)):
            if not fault and _NO_NAME.fullmatch(text):
                fault = f"the {field} is {text or 'empty'}. Fill it in."
                fault += " Or name the whole file's rater (--rater NAME)." * (field == "rater")
        label = LabelRow(item, who, yes, row.place, *facts, statement, (event1, event2))
        yield Said(label, mark, fault)


def _spelled_one_way(labels: list[LabelRow], name: str, notes: list[str]) -> list[LabelRow]:
    """Give each rater and each item one spelling, such as `Ana` for `ana` and `3` for `3.0`."""
    raters = _spellings((label.rater for label in labels), "")
    items = _spellings((label.item for label in labels), "0")
    # Ids may really differ only in case or in zeros. They do if one rater labelled both.
    used = {(raters.get(one.rater, one.rater), one.item) for one in labels if one.item in items}
    uses = Counter((rater, items[item]) for rater, item in used)
    distinct = {item for (_, item), count in uses.items() if count > 1}
    apart = {spelling: item for spelling, item in items.items() if item in distinct}
    items = {spelling: item for spelling, item in items.items() if item not in distinct}
    for found, what in (
        (raters, "are read as one rater"),
        (items, "are read as one item"),
        (apart, "are read as two items, since one rater labelled both"),
    ):
        if pairs := [f"{one!r} and {other!r}" for other, one in found.items() if one != other]:
            more = f" So are {len(pairs) - 1:,} more such spellings." if pairs[1:] else ""
            notes.append(f"{name}: {pairs[0]} {what}.{more}")
    if not raters and not items:
        return labels
    return [
        one._replace(item=items.get(one.item, one.item), rater=raters.get(one.rater, one.rater))
        for one in labels
    ]


def _spellings(names: Iterable[str], padding: str) -> dict[str, str]:
    """Map each spelling of a name that has several to the first of them."""
    groups = grouped(dict.fromkeys(names), lambda name: rater_key(name).lstrip(padding).rstrip("."))
    return {name: group[0] for group in groups.values() if group[1:] for name in group}


def _without_repeats(labels: list[LabelRow], name: str) -> Iterator[LabelRow]:
    seen: dict[tuple[str, str], LabelRow] = {}
    for label in labels:
        first = seen.setdefault((label.item, label.rater), label)
        if first is label:
            yield label
        elif first.yes != label.yes:
            raise DisqError(
                f"{name}, {label.place}: {label.rater} gave item {label.item} the opposite label "
                f"at {first.place}. Keep one of the two."
            )


def _by_item(labels: list[LabelRow], field: str, path: str | Path) -> dict[Hashable, str]:
    known: dict[Hashable, str] = {}
    for label in labels:
        if (text := getattr(label, field)) and known.setdefault(label.item, text) != text:
            raise DisqError(
                f"{path}, {label.place}: item {label.item} has the {field} {text}, but "
                f"{known[label.item]} further up. Give different items different ids."
            )
    return known
