"""Reads a bank for a launch: which discourses are asked, how many questions, and any warnings."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from annotation.banks.selectors import StoredBank, bank_outline
from annotation.models import Bank
from disq.banks.questionnaire import Questionnaire
from disq.banks.selection import Selection
from disq.questioning.generator import Variant
from disq.questioning.identity import Kind
from disq.questioning.protocol import Protocol

_COUNTED_DISCOURSES = 40  # for speed, tokens are counted on about this many, and extrapolated
_OUTLINE_ROWS_A_PAIR = 5  # as costly to read as one pair


@dataclass(frozen=True)
class Findings:
    numbers: list[int] | None  # of the selected discourses; None for all
    discourse_count: int
    question_count: int  # in one variant
    warnings: dict[str, list[str]]  # by feature
    kinds: frozenset[Kind]
    counted: list[int]  # the discourses to estimate tokens by


@dataclass(frozen=True)
class Scan:
    bank: Bank
    protocol: Protocol
    selection: Selection
    features: Sequence[str]
    numbers: list[int] | None = None  # an earlier run's discourses, in place of a selection

    @property
    def effort(self) -> float:
        """About how many pairs `read` has to read."""
        bank, selection = self.bank, self.selection
        size = selection.sample or selection.limit or len(self.numbers or ())
        share = min(size, bank.discourse_count) / bank.discourse_count if size else 1
        outline = bank.discourse_count / _OUTLINE_ROWS_A_PAIR if selection.sample else 0
        return outline + share * bank.pair_count * (len(self.features) + 1)

    def read(self, report: Callable[[float], None] = lambda share: None) -> Findings:
        """Reads the selected discourses, and refuses what the bank cannot support."""
        protocol = self.protocol
        numbers = self.numbers or self.selection.numbers(bank_outline(self.bank), protocol)
        asked = Questionnaire(StoredBank(self.bank), protocol, Variant(), numbers)
        warnings = {}
        for index, feature in enumerate(self.features, 1):
            warnings[feature] = replace(asked, variant=Variant(feature=feature)).check()
            report(index / (len(self.features) + 1))
        question_count, with_questions = 0, []
        for discourse in asked.discourses():
            question_count += sum(2 * asked.claims.count(discourse, p) for p in discourse.pairs)
            if protocol.rule(discourse.sense):
                with_questions.append(discourse.number)
        return Findings(
            numbers=numbers,
            discourse_count=len(with_questions),
            question_count=question_count,
            warnings=warnings,
            kinds=asked.kinds,
            counted=with_questions[:: max(1, len(with_questions) // _COUNTED_DISCOURSES)],
        )
