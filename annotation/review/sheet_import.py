"""Finds what was changed in a sheet of pairs, by comparing it with the version that it names.

Only the cells that differ from that version ask for anything. So a sheet never takes back a
colleague's later edit, and a row that was deleted changes nothing.
"""

import re
from contextlib import suppress
from dataclasses import astuple, dataclass, field
from itertools import islice
from pathlib import Path

from annotation.models import Corpus, Pair
from annotation.review.actions import tidy
from annotation.review.details import parse_senses
from annotation.review.services import Plan, edited_since
from annotation.review.sheet_export import DETAILS, READ, cells_of, stamp
from annotation.review.working_copies import UNNUMBERED, Change, WorkingCopy, load_copies
from disq.errors import DisqError
from disq.readers.sense_names import parse_sense
from disq.support.grouping import grouped
from disq.support.hashing import data_hash
from disq.tables import Row, parse_yes_no, read_rows
from disq.tables.cells import whole_number
from disq.tables.code_pages import CODE_PAGES
from disq.tables.grid import column_key
from disq.tables.writing import unguarded

MAX_ROWS = 50_000
MAX_CHANGED = 2_000  # pairs in the changed discourses, which are saved in one transaction
_AUTOCORRECTED = str.maketrans("‘’“”„–—", '\'\'"""--')
_VALUE = re.compile(r"[\d\W]+(?:E[+-]\d+|[AP]M)?")
_REASONS = ("exclude", "exclude_discourse")


@dataclass
class Reading:
    """What a sheet asks for."""

    name: str
    rows: int = 0
    size: int = 0  # the pairs of the discourses that have a plan
    plans: list[Plan] = field(default_factory=list)
    imported_before: list[int] = field(default_factory=list)  # discourse numbers
    stale: dict[int, str] = field(default_factory=dict)  # why each is left out, by number
    warnings: list[str] = field(default_factory=list)


class _BadRow(Exception):
    def __init__(self, row: Row, problem: object) -> None:
        super().__init__(f"{row.place}: {problem}")


def read_sheet(corpus: Corpus, path: Path, name: str, keep_accepted: bool = False) -> Reading:
    """Reads a sheet into plans, and saves nothing. One bad row refuses the whole file."""
    reading = Reading(name)
    in_file = read_rows(path, READ, DETAILS, name=name, warn=reading.warnings.append)
    rows = list(islice(in_file, MAX_ROWS + 1))
    if len(rows) > MAX_ROWS:
        raise DisqError(f"{name} has over {MAX_ROWS:,} rows. Delete those that you did not edit.")
    reading.rows = len(rows)
    try:
        waiting = grouped(rows, lambda row: _whole_number(row, "discourse"))
        for copy in load_copies(corpus, list(waiting)):
            _compare(corpus, copy, waiting.pop(copy.discourse.number), reading, keep_accepted)
        for number, (row, *_) in waiting.items():
            raise _BadRow(row, f"{corpus} has no discourse {number}. A sheet cannot add one.")
    except _BadRow as error:
        raise DisqError(f"{name}, {error}") from None
    if reading.size > MAX_CHANGED:
        raise DisqError(
            f"{name} changes discourses with {reading.size:,} pairs in all, and the limit is "
            f"{MAX_CHANGED:,}. Split it between discourses, and import the parts."
        )
    return reading


def _compare(
    corpus: Corpus, copy: WorkingCopy, rows: list[Row], reading: Reading, keep_accepted: bool
) -> None:
    number, exported = copy.discourse.number, _version_of(corpus, copy, rows)
    copy.rewind(exported)
    if not (changes := _changes(copy, rows)):
        return
    digest = data_hash([exported, [astuple(change) for change in changes]])
    if not copy.changes():  # nobody has edited it since, or all that was undone
        reading.plans.append(Plan(number, changes, copy.version, keep_accepted, digest))
        reading.size += max(len(rows), len(copy.current_pairs()))
    elif any(edit.digest == digest and not copy.is_undone(edit) for edit in copy.edits):
        reading.imported_before.append(number)
    else:
        reading.stale[number] = edited_since(copy)


def _version_of(corpus: Corpus, copy: WorkingCopy, rows: list[Row]) -> int:
    number = copy.discourse.number
    known = {stamp(corpus, number, pk): pk for pk in (0, *(edit.pk for edit in copy.edits))}
    stamped = [row for row in rows if row["version"]]  # a row that was added needs none
    for row in stamped or rows:
        if row["version"].lower() not in known:
            raise _BadRow(
                row,
                f"{row['version'][:40]!r} is no version of discourse {number} of {corpus}. The "
                "sheet is of another corpus, or a discourse or version cell was changed. "
                "Export it again.",
            )
        if row["version"].lower() != stamped[0]["version"].lower():
            raise _BadRow(row, f"discourse {number} is here from two exports. Keep only one.")
    return known[stamped[0]["version"].lower()]


def _changes(copy: WorkingCopy, rows: list[Row]) -> list[Change]:
    """The changes that one discourse's rows ask for, in an order in which they can be made."""
    old = cells_of(copy, None)
    sense, arg1, arg2, connective, others, context, reason = (
        _agreed(rows, name, old[name])
        for name in ("sense", "arg1", "arg2", *DETAILS, "exclude_discourse")
    )
    swapped = (arg1, arg2) == (tidy(old["arg2"]), tidy(old["arg1"]))
    changes = []
    if swapped or (sense, connective, others) != (None, None, None):
        action = "swap" if swapped else "sense"
        changes.append(
            Change(action, sense=sense or "", connective=connective, other_senses=others)
        )
    if swapped:
        arg1 = arg2 = None
    if corrected := (arg1, arg2, context) != (None, None, None):
        changes.append(Change("arguments", arg1=arg1 or "", arg2=arg2 or "", context=context))
    replaced = bool(swapped or sense or corrected)
    for pair, row in _by_pair(copy, rows):
        changes += _pair_changes(copy, pair, row, swapped, replaced)
    if reason:
        changes.append(Change("exclude", reason=reason))
    elif reason is not None:
        changes.insert(0, Change("include"))
    return changes


def _by_pair(copy: WorkingCopy, rows: list[Row]) -> list[tuple[Pair | None, Row]]:
    """Matches rows with pairs, in an order that does not depend on how the sheet was sorted."""
    pairs = {pair.number: pair for pair in copy.current_pairs()}
    matched: dict[int, Row] = {}
    for row in rows:
        if not row["pair"]:
            continue
        number = _whole_number(row, "pair")
        if number not in pairs:
            problem = f"{copy.discourse} has no pair {number}"
        elif any(matched.setdefault(number, row)[name] != row[name] for name in READ + DETAILS):
            problem = f"pair {number} of {copy.discourse} is also on {matched[number].place}"
        else:
            continue
        raise _BadRow(row, f"{problem}. To add a pair, leave its pair cell empty.")
    added = [row for row in rows if not row["pair"] and (row["event1"] or row["event2"])]
    added.sort(key=lambda row: (row["event1"], row["event2"]))
    return [*((pairs[n], matched[n]) for n in sorted(matched)), *((None, row) for row in added)]


def _pair_changes(
    copy: WorkingCopy, pair: Pair | None, row: Row, swapped: bool, replaced: bool
) -> list[Change]:
    if not (row["event1"] and row["event2"]):
        raise _BadRow(row, "a pair needs both events. To leave it out, give a reason in exclude.")
    old, number = cells_of(copy, pair), pair.number if pair else UNNUMBERED
    new = [_changed(row, name, old[name]) for name in ("event1", "event2")]
    one, two = new[0] or tidy(old["event1"]), new[1] or tidy(old["event2"])
    changes = []
    if pair and swapped:
        if any(new) and (two, one) != (tidy(old["event1"]), tidy(old["event2"])):
            raise _BadRow(
                row,
                "the arguments are swapped and an event is changed, so it is unclear which side "
                "it is on. Import the swap first.",
            )
    elif any(new):
        changes.append(Change("pair", pair=pair.number if pair else None, event1=one, event2=two))
    try:
        accepted = bool(row["accepted"]) and parse_yes_no(row["accepted"])
    except DisqError as error:
        raise _BadRow(row, error) from None
    # An untouched yes was about the old text. A no also holds for a pair that replaces this one.
    withheld = row["accepted"] and not accepted and (replaced or changes)
    if accepted != bool(old["accepted"]) or withheld:
        changes.append(Change("accept" if accepted else "unaccept", pair=number))
    if (reason := _changed(row, "exclude", old["exclude"])) is not None:
        changes.append(Change("exclude" if reason else "include", pair=number, reason=reason))
    return changes


def _agreed(rows: list[Row], column: str, old: str) -> str | None:
    """A discourse's new value, which any one of its rows may give. None if there is none."""
    new = {value: row for row in rows if (value := _changed(row, column, old)) is not None}
    if len(new) > 1:
        first, second, *_ = new.values()
        raise _BadRow(second, f"{first.place} gives this discourse another {column}. Keep one.")
    return next(iter(new), None)


def _changed(row: Row, column: str, old: str) -> str | None:
    """The cell's text if someone changed it, which is empty if they cleared it. Otherwise None."""
    cell, old = tidy(row[column]), tidy(old)
    # A CSV file's guard against formulas survives when it is saved as a workbook.
    if _plain(old) in (_plain(cell), _plain(unguarded(cell))) or _is_reformatted(cell, old):
        return None
    if not cell or (column in _REASONS and _says_no(cell)):
        exported = row["version"] and column_key(column) in row.values
        return "" if old and exported and column in (*DETAILS, *_REASONS) else None
    try:
        if column == "sense":
            return None if (sense := parse_sense(cell)) == old else sense
        if column == "other_senses":
            return None if (new := parse_senses(cell)) == parse_senses(old) else ";".join(new)
    except DisqError as error:
        raise _BadRow(row, error) from None
    if _has_lost_letters(cell, old):
        raise _BadRow(
            row,
            f"{column} has lost letters ({cell[:60]!r}), as happens in a file that is not saved "
            "as Unicode. Save the sheet as CSV UTF-8 or XLSX.",
        )
    return unguarded(cell)


def _is_reformatted(cell: str, old: str) -> bool:
    """Whether a spreadsheet took the old text for a number, date or time: `3/4` is `03/04/26`."""
    was_value = re.search(r"\d", old) and len(re.findall(r"[^\W\d]+", old)) < 2
    return bool(was_value and re.search(r"\d", cell) and _VALUE.fullmatch(cell))


def _says_no(cell: str) -> bool:
    with suppress(DisqError):
        return not parse_yes_no(cell)
    return cell == "-"


def _has_lost_letters(cell: str, old: str) -> bool:
    """Whether the old text's accents became question marks, or were read in the wrong encoding."""
    gone = [word for word in old.split() if not word.isascii() and word not in cell]
    if gone and any(cell.count(sign) > old.count(sign) for sign in "?\ufffd"):
        return any(not letter.isascii() and letter not in cell for letter in old)
    misread = (
        tidy(saved.decode(read_as, "replace"))
        for word in gone
        for saved in {word.encode(saved_as, "replace") for saved_as in ("utf-8", *CODE_PAGES)}
        for read_as in CODE_PAGES
    )
    return any(not word.isascii() and word in cell for word in misread)


def _plain(text: str) -> str:
    """Undoes a spreadsheet's own changes, which must not cost a pair its labels."""
    with suppress(DisqError):
        return str(parse_yes_no(text))  # true comes back as TRUE or WAHR
    return re.sub("-+", "-", text.translate(_AUTOCORRECTED)).replace("…", "...")


def _whole_number(row: Row, column: str) -> int:
    try:
        return whole_number(row[column], column)
    except DisqError as error:
        raise _BadRow(row, error) from None
