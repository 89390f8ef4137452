"""The interface that every kind of judge has, with what is asked of one and what it answers."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from django.db.models import QuerySet

from annotation.models import Corpus, Judge, Pair, Verdict
from disq.errors import DisqError
from disq.judging.examples import Examples

FEWEST_TO_WARN = 10  # verdicts or discourses


@dataclass(frozen=True)
class Judging:
    """All that is chosen for a judging job."""

    model: dict[str, Any]  # from describe_model
    mode: str = "direct"
    examples: Examples = field(default_factory=dict)  # the user's own
    limit: int | None = None  # judge only the first N discourses
    protocol: Mapping[str, Any] | None = None  # its data; by default, in the corpus's language
    threshold: float | None = None  # the built-in judge's
    sample: int | None = None  # judge only N discourses, drawn at random
    goes_on: bool = False  # the job's judge was there before it, and is asked as it was then
    only_edited: bool = False  # only about the pairs that edits made


@dataclass(frozen=True)
class Tally:
    """A judge's verdicts on the live pairs of its corpus, counted."""

    judge: Judge
    yes: int
    no: int
    unreadable: int
    unjudged: int
    answer_mass: float | None = None
    discourses: int = 0  # with a verdict
    unaccepted: int = 0  # of those, the discourses with no Yes
    runners_up: int = 0  # of the No verdicts

    @property
    def yes_share(self) -> float | None:
        return self.yes / (self.yes + self.no) if self.yes + self.no else None


class Kind:
    """A kind of judge. One that has no model to ask needs only `modes` and `facts`."""

    modes: tuple[str, ...]
    has_model = True

    def facts(self, judge: Judge) -> dict[str, str]:
        """Describe the judge for its card on the Judges page."""
        raise NotImplementedError

    def warnings(self, tally: Tally) -> list[str]:
        """Say what is doubtful about the judge's model or its verdicts."""
        return []

    def accepted(self, judge: Judge, verdicts: Sequence[Verdict]) -> list[bool]:
        """Say which of these pairs of one discourse it accepts, if there are no other pairs."""
        return [verdict.value == Verdict.Value.YES for verdict in verdicts]

    def check(self, corpus: Corpus, judging: Judging) -> None:
        """Refuse choices that cannot work, before a job starts."""
        raise DisqError("Imported verdicts have no model to ask. Import a file that has the rest.")

    def identify(self, corpus: Corpus, judging: Judging, revision: str = "") -> Judge:
        """Load the model, and return an unsaved judge.

        Its `settings["identity"]` is a hash of all that a verdict depends on.
        """
        raise NotImplementedError

    def batches(self, judge: Judge, pairs: QuerySet[Pair]) -> Iterator[list[int]]:
        """Divide the keys of these pairs among a job's chunks."""
        raise NotImplementedError

    def ask(self, judge: Judge, chosen: Judging, pairs: Sequence[Pair]) -> Iterator[Verdict]:
        """Yield an unsaved verdict on each pair."""
        raise NotImplementedError
