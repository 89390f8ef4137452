"""A bank, a protocol, a variant and a selection, put together: what a model is asked."""

import typing
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from disq.banks.selection import Selection
from disq.questioning.checks import check_questions, language_warnings
from disq.questioning.claims import Claims
from disq.questioning.generator import Question, Variant, questions
from disq.questioning.identity import Kind
from disq.questioning.protocol import Protocol
from disq.records import Discourse


class BankSource(typing.Protocol):
    """A bank in memory, or one that is read from the database a little at a time."""

    @property
    def name(self) -> str: ...

    @property
    def licence(self) -> str: ...

    @property
    def credit(self) -> str: ...

    @property
    def language(self) -> str: ...

    @property
    def senses(self) -> frozenset[str]: ...

    def select(self, numbers: Iterable[int] | None = None) -> Iterable[Discourse]: ...


@dataclass(frozen=True)
class Questionnaire:
    """The questions to ask a model. Pages, REST, commands and the Python API all use this."""

    bank: BankSource
    protocol: Protocol
    variant: Variant
    numbers: list[int] | None = None  # of the discourses asked; None for all

    @classmethod
    def of(
        cls, bank: BankSource, protocol: Protocol, variant: Variant, selection: Selection
    ) -> "Questionnaire":
        return cls(bank, protocol, variant, selection.numbers(bank.select(), protocol))

    def check(self) -> list[str]:
        """Refuses what the bank cannot support, and returns warnings about the rest."""
        warnings = check_questions(self.bank.name, self.discourses(), self.claims, self.variant)
        return warnings + language_warnings(self.bank.name, self.bank.language, self.protocol)

    @cached_property
    def claims(self) -> Claims:
        """A sample is asked its bank's questions, so the draw goes by the whole bank's senses."""
        return Claims(self.protocol, self.bank.senses)

    @cached_property
    def kinds(self) -> frozenset[Kind]:
        """The kinds of pair that are asked about, and those that counterfactuals are drawn from."""
        drawn_from = map(Kind, self.bank.senses if self.protocol.draws else ())
        return frozenset(drawn_from) | {
            Kind(d.sense, d.other_senses, p.true_forms) for d in self.discourses() for p in d.pairs
        }

    def discourses(self) -> Iterable[Discourse]:
        return self.bank.select(self.numbers)

    def questions(self, discourses: Iterable[Discourse] | None = None) -> Iterator[Question]:
        """All the questions in bank order, or those about some of the discourses."""
        asked = self.discourses() if discourses is None else discourses
        return questions(asked, self.claims, self.variant)
