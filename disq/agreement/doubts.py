"""Ask about labels that may not be meant to count: a `final` column, or work marked as spam."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from disq.agreement.columns import ASIDE, BAD_FLAG, OWN_ID, Layout
from disq.agreement.ratings import rater_key
from disq.agreement.table import LabelOptions, LabelRow, LabelTable
from disq.errors import DisqError
from disq.support.asking import AmbiguityError, Reading
from disq.support.grouping import grouped
from disq.tables import Row
from disq.tables.cells import MISSING

_STATUS = re.compile(r".*(status|state|action|review|reviewed|decision)")
_BAD_STATUS = re.compile(r".*(reject|spam|discard|draft|cancel|return|timed.?out|exclud|invalid)")
_GOOD_FLAG = re.compile(r"(is|was)?(approved|accepted|valid|included?|keep)")
_DERIVED = re.compile(
    r"labels?|answer|(.*[\W_])?(final|consensus|gold(en)?|majority|adjudicat\w+|resolved|aggregated?|truth"
    r"|(dis)?agree(d|ment)?)([\W_].*)?",
    re.IGNORECASE,
)
# A column that is named as a property is: by a common word, or by an ending that few names have.
_ABOUT_AN_ITEM = re.compile(
    r"(is|has|too|not|needs)[\W_].*|.*\?|batch|round|split|group"
    r"|(.*[\W_])?(expected|correct|key|predict\w+|suggest\w+|(im|ex)plicit)([\W_].*)?"
    r"|(un|in|ir)?(long|short|hard|easy|clear|valid|good|bad|ok|seen|skip|keep|fluent|coherent"
    r"|relevant|salient|natural|formal|causal|temporal|complete|duplicate|typo|error)"
    r"|\w{4,}(ical|[^emr]ed|ous|[st]ive|[ai]ble|ful|less|ness|tion)",
    re.IGNORECASE,
)
_NO_ITEM = re.compile(r"consent|attention.?check|participat", re.IGNORECASE)
# How a column may follow from the others' numbers of Yes and No. None leaves it open.
_FORMULAS: tuple[Callable[[int, int], bool | None], ...] = (
    lambda yes, no: None if yes == no else yes > no,
    lambda yes, no: bool(yes and no),
    lambda yes, no: not (yes and no),
    lambda yes, no: not no,
    lambda yes, no: bool(yes),
    lambda yes, no: True,
    lambda yes, no: False,
)


class Said(NamedTuple):
    label: LabelRow
    mark: str  # the cell that seems to throw its row out, such as `status=rejected`
    fault: str  # why it cannot be read, which matters only if it counts

    def names(self, layout: Layout) -> tuple[str, ...]:
        """What the user may call it, to leave it out. Only a survey's items are named."""
        item = self.label.item if layout.wide and not layout.of_raters else ""
        return tuple(filter(None, (item, self.label.rater, self.mark)))


def mark_of(row: Row, table: LabelTable, layout: Layout) -> str:
    for key in filter(_may_mark, row.values):
        is_label = table.spelled[key] in (*layout.wide, *layout.columns.get("label", ()))
        if is_label or isinstance(row.values[key], list):  # there `reject` is a No, or one rater's
            continue
        text = row[key].casefold()
        if _STATUS.fullmatch(key):
            is_marked = bool(_BAD_STATUS.match(text))
        else:
            is_no = table.says(text) is False
            is_marked = is_no if _GOOD_FLAG.fullmatch(key) else not (is_no or text in MISSING)
        if is_marked:
            return f"{table.spelled[key]}={row[key]}"
    return ""


@lru_cache(maxsize=4096)
def _may_mark(key: str) -> bool:
    return bool(_STATUS.fullmatch(key) or BAD_FLAG.fullmatch(key) or _GOOD_FLAG.fullmatch(key))


def settled(
    said: list[Said], table: LabelTable, layout: Layout, options: LabelOptions
) -> list[LabelRow]:
    """The labels that count, once each doubt is answered by `leave_out` or `keep`."""
    leave_out, keep, judge = options.leave_out, options.keep, options.judge
    of_items = bool(layout.wide) and not layout.of_raters
    unwanted, wanted = (set(map(rater_key, names)) for names in (leave_out, [*keep, judge]))

    def ask(question: str, names: Iterable[str]) -> None:
        if doubtful := [name for name in dict.fromkeys(names) if rater_key(name) not in wanted]:
            listed = ", ".join(doubtful[:10])
            readings = _readings(doubtful, leave_out, keep)
            raise AmbiguityError(f"{table.name}: {question.format(listed)}", readings)

    def source(one: Said) -> str:
        return one.label.item if of_items else one.label.rater

    if unwanted:
        said = [one for one in said if unwanted.isdisjoint(map(rater_key, one.names(layout)))]
    ask("do the rows marked {} count?", (one.mark for one in said if one.mark))
    sources = grouped(said, source)
    if layout.wide:
        wide = {name: sources[name] for name in layout.wide.values() if name in sources}
        odd = [name for name, own in wide.items() if 2 * sum(bool(x.fault) for x in own) > len(own)]
        if any(not one.fault for one in said):
            ask("{} holds more than Yes and No. Are these labels?", odd)
    if of_items:
        ask("{} is unlike the other questions. Is it an item?", _odd_items(table, layout, wide))
    raters = dict.fromkeys(one.label.rater for one in said)
    derived = [name for name in raters if _DERIVED.fullmatch(name) and "@" not in name]
    ask("is {} a rater, or a result of the others' labels?", derived)
    if layout.wide and not of_items:
        wide = {name: own for name, own in wide.items() if rater_key(name) != rater_key(judge)}
        asides = [name for name in wide if ASIDE.fullmatch(name) or _ABOUT_AN_ITEM.fullmatch(name)]
        ask("is {} a rater?", [*asides, *_named_unlike(list(wide))])
        ask("{} agrees with the others far less than they do. Is it a rater?", _unrelated(wide))
        if not set(map(rater_key, wide)) & set(map(rater_key, keep)):
            ask("{} follows from the other columns. Is it a rater?", _following(wide))
    for label, _, fault in said:
        if fault:
            raise DisqError(f"{table.name}, {label.place}: {fault}")
    return [one.label for one in said]


def _readings(names: list[str], leave_out: Sequence[str], keep: Sequence[str]) -> list[Reading]:
    choices = [names, *([name] for name in names if 1 < len(names) <= 5), []]
    readings = []
    for out in choices:
        kept = [name for name in names if name not in out]
        label = f"Leave out {', '.join(out)}" if out else f"Count {', '.join(kept)}"
        options = {"leave_out": out and [*leave_out, *out], "keep": kept and [*keep, *kept]}
        readings.append(Reading(label, {name: new for name, new in options.items() if new}))
    return readings


def _odd_items(table: LabelTable, layout: Layout, answered: dict[str, list[Said]]) -> list[str]:
    """A survey's questions that ask about the person, or lack the id or number that others have."""
    titles = {
        item: table.titles.get(column) or column
        for column, item in layout.wide.items()
        if item in answered
    }
    odd = [item for item, title in titles.items() if _NO_ITEM.search(title)]
    if any(map(OWN_ID.fullmatch, titles)):
        return [item for item in titles if not OWN_ID.fullmatch(item)]
    for pattern in (r"\D*$", r"\W*\w+ your?\b"):  # "Are you over 18?"
        unlike = [item for item, title in titles.items() if re.match(pattern, title, re.I)]
        odd += unlike if 2 * len(unlike) < len(titles) else []
    return odd


def _named_unlike(names: list[str]) -> list[str]:
    """The columns that are named in another style than the raters, as `long` is beside `Ann`."""
    stems = Counter(map(_stem, names))
    styles = grouped(names, lambda name: (stems[_stem(name)] > 1, "@" in name, name[0].isupper()))
    # Raters are likeliest in a style that several share: numbered, addresses, or with a capital.
    usual = max(styles, key=lambda style: (len(styles[style]) > 1, style), default=None)
    return [name for style, own in styles.items() if style != usual for name in own]


def _unrelated(columns: dict[str, list[Said]]) -> list[str]:
    """The well-filled columns that agree with no other, where two others clearly agree."""
    items = dict.fromkeys(one.label.item for own in columns.values() for one in own)
    rows = {item: row for row, item in enumerate(items)}
    labels = np.zeros((len(rows), len(columns)))  # less the column's mean, and 0 where missing
    for number, own in enumerate(columns.values()):
        yes = np.array([one.label.yes for one in own])
        labels[[rows[one.label.item] for one in own], number] = yes - yes.mean()
    # How far each two columns agree beyond chance, in standard errors.
    agreement = labels.T @ labels / np.sqrt((labels**2).T @ labels**2 + 1e-9)
    np.fill_diagonal(agreement, 0)
    best = dict(zip(columns, agreement.max(0, initial=0), strict=True))
    most = max(best.values(), default=0)
    filled = [name for name, own in columns.items() if 2 * len(own) > len(rows)]
    return [name for name in filled if most > 4 and best[name] < most / 3]


def _following(columns: dict[str, list[Said]]) -> list[str]:
    """The last rater whose labels a formula gives from the others', or who only breaks ties."""
    stems = Counter(_stem(name) for name in columns)
    votes = Counter((one.label.item, one.label.yes) for own in columns.values() for one in own)
    items = {item for item, _ in votes}
    found = []
    for number, (name, own) in enumerate(columns.items(), 1):
        rows = [
            (votes[item, True] - yes, votes[item, False] - (not yes), yes)
            for (item, _, yes, *_), *_ in own
        ]
        disputed = [bool(yes and no) for yes, no, _ in rows]
        is_last, is_full = number == len(columns), len(own) == len(items)
        # A real rater may match the majority by chance, unless the others often differ.
        is_telling = sum(disputed) >= 2 * (len(columns) - 1)
        if len(columns) > 3:
            is_suspect = is_last or (is_full and (is_telling or number == 1))
        else:
            is_suspect = is_last and is_telling
        follows = any(all(f(yes, no) in (None, its) for yes, no, its in rows) for f in _FORMULAS)
        breaks_ties = is_last and all(disputed) and not is_full
        if any(disputed) and ((is_suspect and follows) or breaks_ties) and stems[_stem(name)] == 1:
            found = [name]
    return found


def _stem(name: str) -> str:
    """What numbered raters, such as `rater1` and `Rater B`, have in common."""
    return re.sub(r"[\W_]*\d+$|[\W_][a-z]$", "", name.casefold())
