"""Protocols: which questions each sense gets, in what words, and how an answer is read."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from disq.backends.base import AnswerWords, Reading
from disq.errors import DisqError
from disq.languages import same_language
from disq.questioning import protocol_files
from disq.questioning.protocol_files import PROTOCOLS
from disq.senses import Level, name_at, plain_sense
from disq.support.hashing import data_hash

Statements = Mapping[str, Any]  # see `Protocol.statements`


@dataclass(frozen=True)
class Form:
    """A relation and its direction. A question and its converse have the same form."""

    relation: str  # the phrase that states it
    subject: int | None  # the event that stands first in that phrase; None if either may

    @property
    def key(self) -> str:
        """`reason:2` says that event 2 is the reason for event 1; `contrast` has no direction."""
        return self.relation if self.subject is None else f"{self.relation}:{self.subject}"

    @classmethod
    def from_key(cls, key: str) -> "Form":
        relation, _, subject = key.partition(":")
        return cls(relation, int(subject) if subject else None)

    def __str__(self) -> str:
        if self.subject is None:
            return self.relation
        return f"{self.relation} (E{self.subject} first)"


@dataclass(frozen=True)
class Rule:
    """The questions of one sense: the event named first, and the phrases asked of it."""

    subject: int
    targeted: str
    counterfactuals: tuple[str, ...] | None  # None if they are drawn
    weight: int  # of its own form, in the draws for other senses


@dataclass(frozen=True)
class Options:
    """The choices in which protocols differ, apart from words. standard.toml explains them."""

    lower_case_events: bool
    number_events_by_position: bool
    drop_true_counterfactuals: bool
    merge_sense_variants: bool
    insert_empty_connective: bool
    skip_present_connective: bool = False  # stored protocols may lack it


@dataclass(frozen=True)
class Protocol:
    """A whole protocol. `data` is plain JSON, so that a run can keep its own copy."""

    data: Mapping[str, Any]

    def __getitem__(self, table: str) -> Any:
        """Return one of the file's tables, such as "frame", whichever release stored it."""
        return self._current[table]

    @cached_property
    def _current(self) -> Mapping[str, Any]:
        return protocol_files.upgraded(self.data)

    @property
    def name(self) -> str:
        return self["name"]

    @property
    def language(self) -> str:
        return self["language"]

    @property
    def model_written(self) -> bool:
        return self._current.get("model_written", False)

    @cached_property
    def options(self) -> Options:
        return Options(**self["options"])

    def reading(self, chat: bool = True) -> Reading:
        answers = self["answers"]
        words = AnswerWords.of(answers["true"], answers["false"], answers["cues"])
        return Reading(answers["reading"], chat, words)

    def spoken(self, answer: bool | None) -> str:
        """Write an answer as it is shown back to a model."""
        answers = self["answers"]
        return answers["neither"] if answer is None else answers[str(answer).lower()][0]

    @property
    def reworded(self) -> bool:
        """True if the protocol names an original instruction, as `paper` does, and has another."""
        original = self._current.get("original_wording")
        return bool(original) and data_hash(self["wording"]) != original

    @property
    def shown_name(self) -> str:
        return f"{self.name} (reworded)" if self.reworded else self.name

    @property
    def is_superseded(self) -> bool:
        """True for a shipped standard protocol as it was before its counterfactuals were drawn."""
        return self.name in PROTOCOLS and self.name != "paper" and not self.draws

    @property
    def title(self) -> str:
        """Name it for a reader, who must not take it for today's protocol of that name."""
        return f"pre-0.3 {self.shown_name}" if self.is_superseded else self.shown_name

    @cached_property
    def hash(self) -> str:
        return data_hash(self.data)

    @cached_property
    def senses(self) -> tuple[str, ...]:
        return tuple(self["senses"])

    @property
    def statements(self) -> Statements:
        """What annotators and judges read, as JSON, so that a study can keep its own copy."""
        phrases = self["phrases"].items()
        return {
            "language": self.language,
            "event": self["frame"]["event_name"],
            "phrases": {name: each["statement"] for name, each in phrases if "statement" in each},
        }

    @property
    def judge(self) -> Mapping[str, str] | None:
        """The words of a judge's prompt, if the protocol has them."""
        return self._current.get("judge")

    def rule(self, sense: str) -> Rule | None:
        """Return a sense's rule, or None if this protocol does not ask the sense."""
        name = plain_sense(sense) if self.options.merge_sense_variants else sense
        entry = self["senses"].get(name)
        if entry is None:
            return None
        listed = tuple(entry["counterfactuals"]) if "counterfactuals" in entry else None
        return Rule(entry["subject"], entry["targeted"], listed, entry.get("weight", 1))

    @cached_property
    def draws(self) -> bool:
        """True if counterfactuals are drawn. If every sense lists its own, scores are pooled."""
        return any("counterfactuals" not in entry for entry in self["senses"].values())

    def may_hold_together(self, first: Form, second: Form) -> bool:
        """Tell whether one form can be true where the other is, by the table `together`.

        A relation that the table does not know may hold with anything.
        """
        table, mark = self._current.get("together", {}), "=~"[first.subject != second.subject]
        if first == second or not {first.relation, second.relation} <= self._in_together:
            return True
        return any(
            {other.relation, other.key, mark + other.relation} & {*table.get(one.relation, ())}
            for one, other in ((first, second), (second, first))
        )

    @cached_property
    def _in_together(self) -> set[str]:
        rows = self._current.get("together", {}).items()
        return {Form.from_key(e.lstrip("=~")).relation for name, row in rows for e in (name, *row)}

    def reported_as(self, level: Level, sense: str) -> str | None:
        """Name a sense's report group. `paper` counts Cause+Belief only in the overall score."""
        if "+" in sense and not self.options.merge_sense_variants:
            return None
        return name_at(level, sense)

    def converse(self, phrase: str) -> str:
        return self._converses.get(phrase, phrase)

    def form(self, phrase: str, subject: int) -> Form:
        """Return the canonical form of a claim: "E1 result" and "E2 reason" have the same one."""
        if phrase not in self._converses:
            return Form(phrase, None)
        if "converse_of" in self["phrases"][phrase]:
            return Form(self.converse(phrase), 3 - subject)
        return Form(phrase, subject)

    def targeted_form(self, sense: str) -> Form | None:
        rule = self.rule(sense)
        return self.form(rule.targeted, rule.subject) if rule else None

    @cached_property
    def _converses(self) -> dict[str, str]:
        converses: dict[str, str] = {}
        for name, phrase in self["phrases"].items():
            if forward := phrase.get("converse_of"):
                converses |= {name: forward, forward: name}
        return converses


def load_protocol(name: str | Path = "standard", wording: str | Path | None = None) -> Protocol:
    """Load a shipped protocol, or a user's file. The file `wording` replaces its instructions."""
    if name in PROTOCOLS:
        data = protocol_files.shipped(str(name))
    elif Path(name).suffix.lower() == ".toml" or Path(name).is_file():
        data = protocol_files.read_file(Path(name))
    else:
        raise DisqError(
            f"There is no protocol {str(name)!r}. Choose from {', '.join(PROTOCOLS)}, "
            "or give the path of a TOML file."
        )
    if wording:
        data = data | {"wording": protocol_files.read_wording(Path(wording))}
    return Protocol(data)


def shipped_in(language: str) -> Protocol | None:
    """Return the shipped standard protocol that asks in this language, if there is one."""
    protocols = map(load_protocol, PROTOCOLS)
    return next((each for each in protocols if same_language(each.language, language)), None)


def standard_for(language: str) -> Protocol:
    """Return the protocol that asks a bank in this language by default."""
    return shipped_in(language) or load_protocol()


def event_names(statements: Statements | None = None) -> list[str]:
    return [(statements or _ENGLISH_STATEMENTS)["event"].format(number=n) for n in (1, 2)]


def statement(
    form: Form, event1: str = "", event2: str = "", statements: Statements | None = None
) -> str:
    """State a form in plain words, such as "Event 2 is the reason for Event 1".

    It is in English unless `statements` has the form's relation.
    """
    names = event_names(statements)
    event1, event2 = event1 or names[0], event2 or names[1]
    if not statements or form.relation not in statements["phrases"]:
        statements = _ENGLISH_STATEMENTS
    a, b = (event2, event1) if form.subject == 2 else (event1, event2)
    return statements["phrases"][form.relation].format(a=a, b=b)


_ENGLISH_STATEMENTS = load_protocol().statements
