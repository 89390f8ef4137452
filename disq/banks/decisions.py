"""How people's labels, a gold answer and a ruling add up to a decision on a pair."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from disq.records import CONFIRMED


@dataclass(frozen=True)
class Decision:
    """What people said about a pair's own relation."""

    yes: int = 0
    no: int = 0
    ruling: bool | None = None  # the latest that stands, in any study
    gold_answer: bool | None = None  # the right answer of a gold or practice item
    studies: tuple[str, ...] = ()
    true_forms: tuple[str, ...] = ()  # counterfactuals that people found true, or dispute
    inherited: bool = False  # it was made before an edit, about the same events and sense

    @property
    def disputed(self) -> bool:
        """Whether at least half of the labels contradict a gold answer, and nobody has ruled."""
        if self.gold_answer is None or self.ruling is not None:
            return False
        return disputes(self.gold_answer, self.yes, self.no)

    @property
    def holds(self) -> bool | None:
        """The ruling, or else an undisputed gold answer, or else the majority. None if open."""
        if self.ruling is not None:
            return self.ruling
        if self.gold_answer is not None:
            return None if self.disputed else self.gold_answer
        return None if self.yes == self.no else self.yes > self.no

    @property
    def split(self) -> bool:
        """Whether people have answered and decided nothing: a tie, or a disputed gold answer."""
        return self.holds is None and self.yes + self.no > 0

    @property
    def against(self) -> bool:
        """Whether people reject the pair or are split on it. Either keeps it out of a bank."""
        return self.holds is False or self.split

    def after(self, earlier: "Decision") -> "Decision":
        """Adds what other people said earlier. Labels are pooled, and the later ruling stands."""
        return replace(
            self,
            yes=earlier.yes + self.yes,
            no=earlier.no + self.no,
            ruling=earlier.ruling if self.ruling is None else self.ruling,
            gold_answer=earlier.gold_answer if self.gold_answer is None else self.gold_answer,
            studies=tuple(sorted({*earlier.studies, *self.studies})),
        )


def disputes(right_answer: bool, yes: int, no: int) -> bool:
    """Whether at least half of a gold item's labels contradict its right answer."""
    return 0 < yes + no <= 2 * (no if right_answer else yes)


def recorded_decision(provenance: Mapping[str, Any]) -> Decision:
    """What people had said about a pair when its bank was frozen."""
    yes, no = provenance.get("yes_labels", 0), provenance.get("no_labels", 0)
    ruling, gold_answer = provenance.get("ruling"), provenance.get("gold_answer")
    confirmed = provenance.get("basis") == CONFIRMED
    if ruling is None and provenance.get("adjudicated"):
        ruling = confirmed  # release 0.1.0 did not say which way, so only a confirmation is sure
    elif confirmed and not yes + no and gold_answer is None:
        ruling = True  # the file has lost its counts
    studies = tuple(filter(None, provenance.get("studies", "").split(";")))
    return Decision(yes, no, ruling, gold_answer, studies)


def audited_by(origins: Iterable[Mapping[str, Any]]) -> list[str]:
    """The models that chose an audit's suspects, from the provenance of a bank's pairs."""
    lists = {origin.get("audited_by", "") for origin in origins}
    return sorted({model for names in lists for model in names.split(";") if model})


def audit_note(models: Sequence[str]) -> str:
    if not models:
        return ""
    return (
        f"People audited this bank on suspects that were chosen by {', '.join(models)}. Faults "
        "that those models noticed were the likeliest to be removed, which may raise their scores."
    )
