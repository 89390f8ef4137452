"""A run's answers as an array, with a row for each couple: a question and its converse."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from disq.backends.base import OUTCOMES, Answer
from disq.errors import DisqError
from disq.questioning.generator import Question
from disq.questioning.protocol import Form
from disq.scoring import disq_formula

Key = TypeVar("Key", bound=Hashable)
_ROW = np.dtype(
    [
        ("arguments", "i4"),  # the cluster: one number for each distinct (Arg1, Arg2)
        ("discourse", "i4"),
        ("sense", "u1"),
        ("form", "u2"),
        ("phrase", "u2"),  # the original question's; two phrases can make one claim
        ("targeted", "?"),
        # The remaining fields hold two values: the original question's and the converse's.
        ("true", "?", 2),
        ("abstains", "?", 2),
        ("p_true", "f8", 2),  # NaN where there is none
        ("p_false", "f8", 2),
        ("outcome", "u1", 2),  # an index into OUTCOMES
        ("thought", "?", 2),
    ]
)


@dataclass(frozen=True, eq=False)
class Couples:
    rows: NDArray[Any]
    senses: list[str]  # indexed by the `sense` column
    forms: list[Form]
    phrases: list[str]

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def targeted(self) -> NDArray[np.bool_]:
        return self.rows["targeted"]

    @property
    def trues(self) -> NDArray[np.int8]:
        return self.rows["true"].sum(axis=1, dtype=np.int8)

    @property
    def consistent(self) -> NDArray[np.bool_]:
        return (self.trues != 1) & ~self.rows["abstains"].any(axis=1)

    @property
    def counts(self) -> NDArray[np.float64]:
        """A row of the formula's COUNTS for each couple."""
        answers = np.where(self.rows["abstains"], disq_formula.NEITHER, self.rows["true"])
        return disq_formula.counts(self.targeted, answers)

    def totals(self, counts: NDArray[np.float64] | None = None) -> NDArray[np.float64]:
        """Add up the couples' counts, or others in their place, in a row for each of `forms`."""
        totals = np.zeros((len(self.forms), len(disq_formula.COUNTS)))
        np.add.at(totals, self.rows["form"], self.counts if counts is None else counts)
        return totals

    @property
    def answer_mass(self) -> NDArray[np.float64]:
        return self.rows["p_true"] + self.rows["p_false"]

    @property
    def outcomes(self) -> dict[str, int]:
        counts = np.bincount(self.rows["outcome"].ravel(), minlength=len(OUTCOMES))
        return dict(zip(OUTCOMES, counts.tolist(), strict=True))

    @property
    def thought(self) -> int:
        """Count the answers that came after reasoning."""
        return int(self.rows["thought"].sum())

    @property
    def discourse_count(self) -> int:
        """Count the discourses whose own relation is asked about."""
        return len(np.unique(self.rows["discourse"][self.targeted]))

    def where(self, keep: NDArray[np.bool_] | NDArray[np.intp]) -> "Couples":
        return replace(self, rows=self.rows[keep])

    def about(self, own: "Couples") -> "Couples":
        """Give the true questions of some discourses, and all false ones of the same forms."""
        true = self.targeted & np.isin(self.rows["discourse"], own.rows["discourse"])
        return self.where(
            true | ~self.targeted & np.isin(self.rows["form"], self.rows["form"][true])
        )

    def by_sense(self, name: Callable[[str], Key | None]) -> dict[Key, "Couples"]:
        """Group the couples by `name(sense)`, leaving out those whose name is None."""
        return self._split("sense", [name(sense) for sense in self.senses])

    def by_phrase(self, name: Callable[[str], str] = str) -> dict[str, "Couples"]:
        return self._split("phrase", [name(phrase) for phrase in self.phrases])

    def _split(self, column: str, names: list[Any]) -> dict[Any, "Couples"]:
        groups = {}
        for name in dict.fromkeys(name for name in names if name is not None):
            keep = np.array([other == name for other in names])[self.rows[column]]
            if keep.any():
                groups[name] = self.where(keep)
        return groups


def couples_of(answered: Iterable[tuple[Question, Answer]]) -> Couples:
    """Pair each question's answer with its converse's. The original must come first."""
    waiting: dict[str, tuple[str, Answer]] = {}
    arguments: dict[str, int] = {}
    senses: dict[str, int] = {}
    forms: dict[Form, int] = {}
    phrases: dict[str, int] = {}

    def rows() -> Iterator[tuple[Any, ...]]:
        for question, answer in answered:
            if not question.converse:
                waiting[question.id] = question.phrase, answer
                continue
            phrase, first = waiting.pop(question.original_id)
            both = first, answer
            yield (
                arguments.setdefault(question.arguments, len(arguments)),
                question.discourse,
                senses.setdefault(question.sense, len(senses)),
                forms.setdefault(question.form, len(forms)),
                phrases.setdefault(phrase, len(phrases)),
                question.targeted,
                [each.value is True for each in both],
                [each.value is None for each in both],
                [np.nan if each.p_true is None else each.p_true for each in both],
                [np.nan if each.p_false is None else each.p_false for each in both],
                [OUTCOMES.index(each.outcome) for each in both],
                [each.thought for each in both],
            )

    table = np.fromiter(rows(), _ROW)
    if waiting or not len(table):
        raise DisqError("Only a whole run can be scored, and this one lacks answers.")
    return Couples(table, list(senses), list(forms), list(phrases))
