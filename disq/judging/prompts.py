"""What a judge is shown, and how a reasoned reply is read."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from disq.backends.answer_words import read_text, reading_key, without_thinking
from disq.backends.base import AnswerWords, Reading
from disq.backends.reading.claims import any_of
from disq.errors import DisqError
from disq.judging.examples import Examples
from disq.questioning.protocol import Protocol, load_protocol, statement
from disq.questioning.protocol_checks import JUDGE_STEPS
from disq.senses import plain_sense
from disq.support.hashing import data_hash

Mode = Literal["direct", "reasoned"]
MODES: tuple[Mode, ...] = ("direct", "reasoned")
# Whatever protocol gives a judge its words, this one says what each sense claims.
STANDARD = load_protocol()


@dataclass(frozen=True, slots=True)
class Case:
    """A pair, as it is put to a judge."""

    sense: str
    arg1: str
    arg2: str
    event1: str
    event2: str


def claim_of(sense: str, protocol: Protocol = STANDARD) -> str | None:
    """State what a sense claims of its events, or return None if `standard` does not ask it."""
    form = STANDARD.targeted_form(sense)
    return statement(form, statements=protocol.statements) if form else None


def prompt_for(
    case: Case, mode: Mode, examples: Examples, remind: bool = False, protocol: Protocol = STANDARD
) -> str:
    """Build the judge's prompt. The case follows the examples, so a sense shares one prefix."""
    if claim_of(case.sense) is None:
        raise DisqError(f"No event relation is defined for {case.sense}. Leave its pairs out.")
    example, words = examples[plain_sense(case.sense)], protocol["judge"]
    parts = [words["task"]]
    for number, verdict in enumerate(("yes", "no"), 1):
        worked: Mapping[str, str] = {**example, **example[verdict]}
        shown = Case(case.sense, *(worked[key] for key in ("arg1", "arg2", "event1", "event2")))
        lines = [f"{words['example']} {number}", _describe(shown, protocol)]
        lines += [f"{words[step]}: {worked[step]}" for step in JUDGE_STEPS if mode == "reasoned"]
        parts.append("\n".join([*lines, f"{words['verdict']}: {words[verdict]}"]))
    parts.append(f"{words['case']}\n{_describe(case, protocol)}")
    return "\n\n".join([*parts, _request(mode, words)]) + (words["reminder"] + "\n") * remind


def prompts_hash(mode: Mode, examples: Examples, protocol: Protocol = STANDARD) -> str:
    """Hash all the prompt text that a judge is shown, apart from the case, and its answer words."""
    blank = [Case(sense, "", "", "", "") for sense in sorted(examples)]
    prompts: list[object] = [prompt_for(case, mode, examples, protocol=protocol) for case in blank]
    if reading_of(protocol) != reading_of(STANDARD):
        prompts.append(reading_key(reading_of(protocol)))
    return data_hash(prompts)


def reading_of(protocol: Protocol) -> Reading:
    """Read a judge's answer in the protocol's answer words, and in its own Yes and No."""
    answers, words = protocol["answers"], protocol["judge"]
    true, false = [*answers["true"], words["yes"]], [*answers["false"], words["no"]]
    return Reading("standard", words=AnswerWords.of(true, false, answers["cues"]))


def _request(mode: Mode, words: Mapping[str, str]) -> str:
    if mode == "direct":
        return f"{words['direct']}\n{words['verdict']}:"
    steps = "".join(f"{words[step]}: ...\n" for step in JUDGE_STEPS)
    return f"{words['reasoned']}\n{steps}{words['verdict']}: {words['yes_or_no']}\n"


def _describe(case: Case, protocol: Protocol) -> str:
    words, event = protocol["judge"], protocol["frame"]["event_name"]
    fields = [
        (words["relation"], plain_sense(case.sense)),
        (words["arg1"], case.arg1),
        (words["arg2"], case.arg2),
        (event.format(number=1), case.event1),
        (event.format(number=2), case.event2),
        (words["claim"], f"{claim_of(case.sense, protocol)}{words['full_stop']}"),
    ]
    return "\n".join(f"{label}: {' '.join(text.split())}" for label, text in fields)


_MARKUP = re.compile(r"[*_`\"“”„«»#{}\[\]]")


def read_reasoning(reply: str, case: Case, protocol: Protocol = STANDARD) -> bool | None:
    """Read the verdict on this case from a reasoned reply, or return None if it is unclear."""
    words = {key: any_of([text]) for key, text in protocol["judge"].items()}
    label = rf"(?<![a-z]){words['verdict']}(?: is:?| ?[:：])\s{{0,9}}"
    verdict = re.compile(rf"{label}(.*)")
    # A small model may copy out an example, or invent a further case, each with its own verdict.
    next_case = rf"(?m)^[ \t]*(?:{words['example']} ?\d|{words['case']}|{words['relation']}[:：])"
    reminder = rf"{label}{words['yes']} ?\w{{1,4}} ?{words['verdict']}: {words['no']}"
    text = _MARKUP.sub("", without_thinking(reply).lower()).replace("\r", "")
    text = re.sub(reminder, "", text)
    own = next((part for part in re.split(next_case, text) if verdict.search(part)), "")
    repeats_case = _MARKUP.sub("", " ".join(case.arg1.lower().split())) in own
    if not (text.startswith(own) or repeats_case):
        return None
    read = (read_text(said, reading_of(protocol).words).value for said in verdict.findall(own))
    verdicts = {value for value in read if value is not None}
    return verdicts.pop() if len(verdicts) == 1 else None
