"""What differs between two banks, pair by pair."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, fields, replace
from typing import Any

from disq.banks.bank import Bank
from disq.banks.files import provenance_of
from disq.records import Discourse, Pair
from disq.tables import csv_lines

KINDS = {
    "added": "Added",
    "removed": "Removed",
    "changed": "With other questions",
    "provenance": "With other provenance only",
}


@dataclass(frozen=True, slots=True)
class Change:
    kind: str  # a key of KINDS
    discourse: int
    pair: int
    sense: str
    event1: str
    event2: str
    detail: str

    @property
    def label(self) -> str:
        return KINDS[self.kind]


@dataclass(frozen=True)
class Changes:
    old: str
    new: str
    pairs: list[Change]
    unchanged: int
    same_questions: bool

    @property
    def counts(self) -> dict[str, int]:
        found = Counter(change.kind for change in self.pairs)
        return {kind: found[kind] for kind in KINDS}

    @property
    def summary(self) -> list[tuple[str, str, int]]:
        """The kind, label and count of each kind of change that occurs."""
        return [(kind, KINDS[kind], count) for kind, count in self.counts.items() if count]

    def with_reasons(self, why: Mapping[tuple[int, int], str], otherwise: str) -> "Changes":
        """Gives each removed pair the reason that `why` has for its two numbers."""
        pairs = [
            replace(one, detail=why.get((one.discourse, one.pair), otherwise))
            if one.kind == "removed"
            else one
            for one in self.pairs
        ]
        return replace(self, pairs=pairs)

    def as_json(self) -> dict[str, Any]:
        facts = {"old": self.old, "new": self.new, "same_questions": self.same_questions}
        counts = self.counts | {"unchanged": self.unchanged}
        return facts | counts | {"pairs": [asdict(change) for change in self.pairs]}


def changes_between(old: Bank, new: Bank) -> Changes:
    """Compares two versions of a bank. A pair is known by its number and its discourse's."""
    before, after = _by_number(old), _by_number(new)
    found = []
    for numbers in sorted(before.keys() | after.keys()):
        discourse, pair = after.get(numbers) or before[numbers]
        if numbers not in before:
            kind, detail = "added", pair.provenance.get("basis", "")
        elif numbers not in after:
            kind, detail = "removed", ""
        elif detail := _differences(_asked(*before[numbers]), _asked(discourse, pair)):
            kind = "changed"
        elif detail := _differences(_origin(before[numbers][1]), _origin(pair)):
            kind = "provenance"
        else:
            continue
        events = pair.event1.text, pair.event2.text
        found.append(Change(kind, *numbers, discourse.sense, *events, detail))
    unchanged = len(before.keys() | after.keys()) - len(found)
    return Changes(old.name, new.name, found, unchanged, old.hash == new.hash)


def change_lines(changes: Changes) -> Iterator[str]:
    return csv_lines([field.name for field in fields(Change)], map(asdict, changes.pairs))


def _by_number(bank: Bank) -> dict[tuple[int, int], tuple[Discourse, Pair]]:
    return {(d.number, pair.number): (d, pair) for d in bank.discourses for pair in d.pairs}


def _asked(discourse: Discourse, pair: Pair) -> dict[str, Any]:
    """All that the questions about a pair depend on."""
    texts = ("arg1", "arg2", "sense", "connective", "context")
    return {name: getattr(discourse, name) for name in texts} | {
        "other_senses": ", ".join(discourse.other_senses),
        "event1": pair.event1.text,
        "event2": pair.event2.text,
        "true_forms": ", ".join(sorted(pair.true_forms)),
    }


def _origin(pair: Pair) -> dict[str, Any]:
    """Its provenance, without what an audit adds to every pair of the bank."""
    return provenance_of(pair) | {"audited_by": None}


def _differences(old: dict[str, Any], new: dict[str, Any]) -> str:
    return "; ".join(
        f"{name.replace('_', ' ')}: {_shown(old[name])} → {_shown(new[name])}"
        for name in new
        if old[name] != new[name]
    )


def _shown(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return "none" if value in (None, "") else str(value)
