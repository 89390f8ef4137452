"""Which unit of a `.rels` row is Arg1. Each corpus uses the column `dir` in its own way."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from disq.readers.collector import Collector
from disq.readers.disrpt_tokens import Unit
from disq.readers.rels import RelsRow, stated_direction
from disq.readers.sense_names import is_sense, parse_sense
from disq.readers.sources import SourceFile
from disq.senses import converse_of

_RESULT, _PRECEDENCE, _ARG1_AS = "result", "precedence", "arg1-as-"
# Senses whose Arg2 is the cause, the condition or the earlier event.
_ARG2_LEADS = re.compile("reason|succession|arg2-as-(neg)?cond", re.IGNORECASE)
# PDTB-3's commonest level-2 senses, in order. Of a row's two senses, `dir` follows the rarer.
_BY_FREQUENCY = (
    *("conjunction", "cause", "concession", "level-of-detail", "asynchronous", "synchronous"),
    *("contrast", "purpose", "instantiation", "condition"),
)


@dataclass(frozen=True, slots=True)
class Habit:
    """How a corpus departs from the rule that `1>2` makes unit 1 Arg2."""

    inverted: tuple[str, ...] = ()  # parts of the labels for which `1<2` does so
    no_order: bool = False  # `dir` does not tell the order
    unmarked: tuple[str, ...] = ()  # parts of the labels for which an Arg2 that leads may be `1<2`
    interleaved_unclear: bool = False  # it is `1>2` whenever the units interleave
    senses: Mapping[str, str] = field(default_factory=dict)  # what its own labels mean
    # Connectives that stand in what follows (*then*, *later*), whichever argument that is.
    consequents: tuple[str, ...] = ()
    warning: str = ""


_PDTB = Habit(inverted=(_RESULT, _PRECEDENCE, _ARG1_AS))
_GUM = Habit(
    no_order=True,
    warning="does not say which unit is Arg1, so directed relations within a sentence are skipped. "
    "GDTB's pipe files have them all: `disq fetch gdtb`.",
)
_LUNA = Habit(
    senses={
        "contingency.cause": "Contingency.Cause.Reason",
        "contingency.goal": "Contingency.Purpose.Arg2-as-goal",
    },
    warning="gives Cause and Goal no direction. Its dir points away from the reason or the goal, "
    "which is therefore taken as Arg2.",
)
_TED_CDB = Habit(inverted=(_RESULT, _ARG1_AS), unmarked=("reason", "succession"))
_THAI = Habit(consequents=("ก็", "จึง", "ต่อมา", "จากนั้น", "หลังจากนั้น", "ดังนั้น"))
# A corpus is known by its file's name or, since files get renamed, by its documents' names.
_HABITS = (
    (r"eng\.pdtb\.pdtb|tur\.pdtb\.tdb", r"wsj_\d{4}", _PDTB),
    (r"zho\.pdtb\.ted(?!m)", None, _TED_CDB),
    (r"pdtb\.(gum|gentle)", "GUM_|GENTLE_", _GUM),
    (r"deu\.pdtb\.pcc", r"maz-\d", Habit(interleaved_unclear=True)),
    (r"ita\.pdtb\.luna", None, _LUNA),
    (r"tha\.pdtb\.tdtb", r"T\d{5}\.tsv", _THAI),
    (r"pdtb\.tedm|por\.pdtb\.crpc", r"talk_\d+_[a-z]{2}", Habit()),
)
_STATED = {"usual": Habit(), "reversed": Habit(inverted=("",)), "pdtb": _PDTB}
_DIRECTIONS = {
    "usual": "As in TED-MDB: with 1<2, the first unit is Arg1",
    "reversed": "The other way: with 1>2, the first unit is Arg1",
    "pdtb": "As in PDTB: the other way only for Result, Precedence and Arg1-as- senses",
}


def habit_of(file: SourceFile, rows: list[RelsRow], collector: Collector) -> Habit:
    """The corpus's habit if it has been checked, or else the one that the user states."""
    checked = [
        habit
        for name, document, habit in _HABITS
        if re.search(name, file.path.name)
        or (document and rows and re.match(document, rows[0].document))
    ]
    stated = stated_direction(file, bool(checked), _DIRECTIONS, collector)
    return checked[0] if checked else _STATED[stated or "usual"]


def stated_order(row: RelsRow, habit: Habit) -> tuple[Unit, Unit]:
    """Return Arg1 and Arg2 by `dir` alone, or in the text's order if it says nothing."""
    if habit.no_order or not has_dir(row):
        return row.unit1, row.unit2
    inverted = {
        label: any(part in label for part in habit.inverted) for label in map(str.lower, row.labels)
    }
    if len(set(inverted.values())) > 1 and row.type == "implicit" and row.between_sentences:
        return row.unit1, row.unit2  # PDTB's own rule, which is surer than the rarer sense
    is_inverted = bool(inverted) and inverted[max(inverted, key=_rarity)]
    swapped = (row.cells["dir"] == "1>2") != is_inverted
    return (row.unit2, row.unit1) if swapped else (row.unit1, row.unit2)


def final_order(row: RelsRow, habit: Habit, connective: list[range]) -> tuple[Unit, Unit] | None:
    """Return Arg1 and Arg2, or None if unclear. Where `dir` fails, Arg2 has the connective."""
    forward, backward = (row.unit1, row.unit2), (row.unit2, row.unit1)
    starts = {part.start for part in connective}
    holds = tuple(not starts.isdisjoint(unit.numbers()) for unit in forward)
    opens = tuple(unit.ranges[0].start in starts for unit in forward)
    if habit.no_order:
        # Between sentences, GDTB's Arg1 is the earlier one. Within one, no sign is sure.
        return forward if row.between_sentences or not any(map(_is_directed, row.labels)) else None
    if not has_dir(row):
        signs = holds if holds[0] != holds[1] else opens
        if signs[0] == signs[1]:
            return None
        return backward if signs[0] != _marks_arg1(row, habit, connective) else forward
    stated = stated_order(row, habit)
    unmarked = any(part in label.lower() for part in habit.unmarked for label in row.labels)
    if unmarked and stated == forward and holds != (False, True):
        return None
    interleaved = row.unit2.ranges[0].start < row.unit1.ranges[-1].start
    if interleaved and stated == backward and not holds[0]:
        return None if holds[1] or habit.interleaved_unclear else stated
    return stated


def _marks_arg1(row: RelsRow, habit: Habit, connective: list[range]) -> bool:
    """Whether the connective stands in Arg1, as *then* does in a Succession or a condition."""
    if not (habit.consequents and any(map(_ARG2_LEADS.search, row.labels))):
        return False
    words: dict[int, str] = {}
    for unit in (row.unit1, row.unit2):
        words.update(zip(unit.numbers(), unit.words(), strict=False))
    parts = ("".join(words.get(number, "") for number in part) for part in connective)
    return all(part in habit.consequents for part in parts)


def _is_directed(label: str) -> bool:
    return is_sense(label) and converse_of(parse_sense(label)) != parse_sense(label)


def has_dir(row: RelsRow) -> bool:
    return row.cells["dir"] in ("1<2", "1>2")


def _rarity(label: str) -> int:
    relation = [*label.split("."), ""][1]
    return _BY_FREQUENCY.index(relation) if relation in _BY_FREQUENCY else len(_BY_FREQUENCY)
