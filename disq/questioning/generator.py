"""The one question generator: discourses and a protocol in, prompts out."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from disq.errors import check_choice
from disq.questioning.claims import Claims
from disq.questioning.protocol import Form, Options, Protocol
from disq.questioning.protocol_checks import LAYOUTS, PARAPHRASES
from disq.records import Discourse, Pair
from disq.support.hashing import data_hash, text_hash

FEATURES = ("none", "conn", "context", "history", "no-text")
ANSWER_SLOT = "{answer}"


@dataclass(frozen=True)
class Variant:
    """One way of asking a bank's questions."""

    layout: str = "v1"
    paraphrase: str = "plain"
    feature: str = "none"

    def __post_init__(self) -> None:
        check_choice("layout", self.layout, LAYOUTS)
        check_choice("paraphrase", self.paraphrase, PARAPHRASES)
        check_choice("feature", self.feature, FEATURES)

    def __str__(self) -> str:
        parts = (self.layout, self.paraphrase, self.feature)
        return " ".join(part for part in parts if part not in ("plain", "none"))


@dataclass(frozen=True, slots=True)
class Question:
    discourse: int
    pair: int
    targeted: bool  # otherwise counterfactual
    index: int  # tells the pair's counterfactuals apart
    converse: bool
    sense: str
    phrase: str
    form: Form  # the claim made, which a question shares with its converse
    arguments: str  # a hash of Arg1 and Arg2, which identifies the question's cluster
    text: str
    prompt: str
    slot: int | None = None  # with history, where the model's first answer goes in the prompt
    spoken: Mapping[bool | None, str] | None = None  # and how that answer is written there

    @property
    def id(self) -> str:
        return question_id(self.discourse, self.pair, self.targeted, self.index, self.converse)

    @property
    def original_id(self) -> str:
        """The id of the question that this is the converse of, or else its own."""
        return question_id(self.discourse, self.pair, self.targeted, self.index, converse=False)

    @property
    def prompt_hash(self) -> str:
        return text_hash(self.prompt)

    def prompt_after(self, first_answer: bool | None) -> str:
        """The prompt as sent, given the model's answer to the original question."""
        if self.slot is None or self.spoken is None:
            return self.prompt
        before, after = self.prompt[: self.slot], self.prompt[self.slot + len(ANSWER_SLOT) :]
        return before + self.spoken[first_answer] + after

    def as_row(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "sense": self.sense,
            "kind": "targeted" if self.targeted else "counterfactual",
            "converse": self.converse,
            "expected": self.targeted,
            "question": self.text,
            "prompt": self.prompt,
            "prompt_hash": self.prompt_hash,
        }


def question_id(discourse: int, pair: int, targeted: bool, index: int, converse: bool) -> str:
    kind = ("C" if converse else "") + ("TQ" if targeted else "CQ")
    return f"D-{discourse}-e-{pair}-{kind}-{index}"


def questions(
    discourses: Iterable[Discourse], claims: Claims, variant: Variant
) -> Iterator[Question]:
    """Yield each pair's targeted question, its counterfactuals, and then their converses."""
    for discourse in discourses:
        for pair in discourse.pairs:
            yield from _pair_questions(discourse, pair, claims, variant)


def _pair_questions(
    discourse: Discourse, pair: Pair, claims: Claims, variant: Variant
) -> Iterator[Question]:
    protocol, asked = claims.protocol, claims.about(discourse, pair)
    opening = _opening(discourse, protocol, variant) + _events(pair, protocol)
    arguments = data_hash([discourse.arg1, discourse.arg2])
    spoken = {answer: protocol.spoken(answer) for answer in (True, False, None)}
    # Only the paper's reading takes a prompt that ends in a space.
    trimmed = "" if protocol["answers"]["reading"] == "paper" else " "
    for converse in (False, True):
        for claim in asked:
            phrase, subject, before, slot = claim.phrase, claim.subject, opening, None
            if converse:
                phrase, subject = protocol.converse(claim.phrase), 3 - claim.subject
            if converse and variant.feature == "history":
                first = _ask(pair, claim.phrase, claim.subject, protocol, variant)
                before += _turn(first, protocol, variant)
                slot = len(before)
                before += ANSWER_SLOT + "\n"
            text = _ask(pair, phrase, subject, protocol, variant)
            prompt = before + _turn(text, protocol, variant)
            yield Question(
                discourse=discourse.number,
                pair=pair.number,
                targeted=claim.targeted,
                index=claim.number,
                converse=converse,
                sense=discourse.sense,
                phrase=phrase,
                form=claim.form,
                arguments=arguments,
                text=text,
                prompt=prompt.rstrip(trimmed),
                slot=slot,
                spoken=None if slot is None else spoken,
            )


def _opening(discourse: Discourse, protocol: Protocol, variant: Variant) -> str:
    """Build the part of a prompt that precedes the events and the question."""
    wording, frame = protocol["wording"], protocol["frame"]
    instruction = wording["task"] + frame["space"]
    if protocol["layouts"][variant.layout]["answer_hint"]:
        instruction += wording["answer_hint"]
    if variant.feature == "no-text":
        return f"{instruction}\n\n"
    arg2 = discourse.arg2
    if variant.feature == "conn" and _takes_connective(discourse, protocol.options):
        arg2 = frame["connective"].format(connective=discourse.connective, arg2=arg2)
    arguments = frame["arguments"].format(arg1=discourse.arg1, arg2=arg2)
    if variant.feature == "context":
        context = frame["context"].format(context=discourse.context)
        return f"{instruction.rstrip(' ')}\n\n{context}\n\n{arguments}\n\n"
    return f"{instruction}\n\n{arguments}\n"


def _takes_connective(discourse: Discourse, options: Options) -> bool:
    if not discourse.connective:
        return options.insert_empty_connective
    # It must be a whole word, except in Chinese and Japanese, which have no spaces.
    present = rf"\W*{re.escape(discourse.connective)}(?![^\W\u3040-\u9fff])"
    return not (options.skip_present_connective and re.match(present, discourse.arg2, re.I))


def _events(pair: Pair, protocol: Protocol) -> str:
    """Name the two events, unless each question quotes them."""
    frame = protocol["frame"]
    if "{text}" in frame["event"]:
        return ""
    case = str.lower if protocol.options.lower_case_events else str
    return (
        frame["events"].format(event1=case(pair.event1.text), event2=case(pair.event2.text)) + "\n"
    )


def _turn(question: str, protocol: Protocol, variant: Variant) -> str:
    frame = protocol["frame"]
    if variant.feature == "context":
        question += frame["space"] + protocol["wording"]["context_hint"]
    return (
        frame["question"].format(question=question) + protocol["layouts"][variant.layout]["ending"]
    )


def _ask(pair: Pair, phrase: str, subject: int, protocol: Protocol, variant: Variant) -> str:
    options, texts = protocol.options, {1: pair.event1.text, 2: pair.event2.text}
    a, b = (
        protocol["frame"]["event"].format(
            text=texts[side].lower() if options.lower_case_events else texts[side],
            number=position if options.number_events_by_position else side,
        )
        for position, side in enumerate((subject, 3 - subject), start=1)
    )
    return protocol["phrases"][phrase][variant.paraphrase].format(a=a, b=b)
