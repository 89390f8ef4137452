"""Finds the faults in a user's protocol file, each with its place."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from string import Formatter
from typing import Any
from unicodedata import category

from disq.senses import SENSES, plain_sense

LAYOUTS = ("v1", "v2", "v3", "v4")
PARAPHRASES = ("plain", "p1", "p2")
JUDGE_STEPS = ("summary", "role1", "role2", "if_holds", "if_not", "prediction")
MAX_NAME = 28  # with " (reworded)" it still fits a run's record
MAX_TEXT = 5000
MAX_REPEATS = 20  # of a placeholder in one text
MAX_COPIES = 200  # of an event in one question: repeats multiply, as one text is put in another
MAX_QUESTION = 10_000  # characters, without those of the events
MAX_LIST = 30
MAX_PHRASES = 120  # a run's forms, two for each phrase, are numbered in one byte

# Each key's value is a table, a type, or the set of placeholders that its text must hold.
# "*" stands for any key.
_PHRASE = {"a", "b"}
SHAPE: dict[str, Any] = {
    "name": str,
    "extends": str,
    "language": str,
    "model_written": bool,
    "original_wording": str,
    "options": {
        "lower_case_events": bool,
        "number_events_by_position": bool,
        "drop_true_counterfactuals": bool,
        "merge_sense_variants": bool,
        "insert_empty_connective": bool,
        "skip_present_connective": bool,
    },
    "wording": {"task": str, "answer_hint": str, "context_hint": str},
    "frame": {
        "arguments": {"arg1", "arg2"},
        "connective": {"connective", "arg2"},
        "context": {"context"},
        "question": {"question"},
        "events": {"event1", "event2"},
        "event": str,  # see `_check_events`
        "event_name": {"number"},
        "space": str,
    },
    "layouts": {layout: {"ending": str, "answer_hint": bool} for layout in LAYOUTS},
    "answers": {"reading": str, "true": list, "false": list, "neither": str, "cues": list},
    "judge": dict.fromkeys(("task", "example", "case", "relation", "arg1", "arg2", "claim"), str)
    | dict.fromkeys((*JUDGE_STEPS, "verdict", "yes", "no", "yes_or_no", "full_stop"), str)
    | dict.fromkeys(("direct", "reasoned", "reminder"), str),
    "phrases": {"*": dict.fromkeys((*PARAPHRASES, "statement"), _PHRASE) | {"converse_of": str}},
    "senses": {"*": {"subject": int, "targeted": str, "weight": int, "counterfactuals": list}},
    "together": {"*": list},
}
_OPTIONAL = {
    *("extends", "model_written", "original_wording", "judge", "statement", "converse_of"),
    *("events", "weight", "counterfactuals", "together", "skip_present_connective"),
    *LAYOUTS[1:],
    *PARAPHRASES[1:],
}
_KINDS = {
    str: "text in quotes",
    bool: "true or false",
    int: "a whole number",
    list: 'a list, such as ["one", "two"]',
    dict: "a table",
}


class Fault(Exception):
    """A fault at a key of the file, such as `phrases.reason.p1`."""

    def __init__(self, place: Sequence[str], problem: str) -> None:
        keys = (key if re.fullmatch(r"[\w-]{1,80}", key) else f'"{key[:80]}"' for key in place)
        super().__init__(f"{'.'.join(keys)}: {problem}")


def check_shape(value: Any, shape: Any = SHAPE, place: Sequence[str] = ()) -> None:
    """Check that every key is known, and that its value is of the right kind."""
    kind: Any = shape if isinstance(shape, type) else dict if isinstance(shape, dict) else str
    if type(value) is not kind:
        raise Fault(place, f"This must be {_KINDS[kind]}.")
    if kind is dict:
        for key, inner in value.items():
            if "*" not in shape and key not in shape:
                raise Fault([*place, key], f"There is no such key. {_advice(key, list(shape))}")
            check_shape(inner, shape.get(key) or shape["*"], [*place, key])
    elif kind is list:
        if len(value) > MAX_LIST or not all(isinstance(v, str) and v.strip() for v in value):
            raise Fault(place, f"List at most {MAX_LIST} entries, each some text in quotes.")
        for text in value:
            check_shape(text, str, place)
    elif kind is str:
        if len(value) > MAX_TEXT:
            raise Fault(place, f"Text has at most {MAX_TEXT:,} characters.")
        if isinstance(shape, set):
            _check_placeholders(value, shape, place)


def check_whole(data: Mapping[str, Any]) -> None:
    """Check that nothing is missing, and that the parts agree with each other."""
    _check_complete(data, SHAPE, [])
    _check_name(data["name"], ["name"])
    _check_answers(data["answers"], data.get("judge"))
    _check_events(data["frame"], data["options"])
    _check_phrases(data["phrases"])
    _check_lengths(data["frame"], data["phrases"])
    if not data["senses"]:
        raise Fault(["senses"], "No sense is asked. Give at least one its rule and phrases.")
    for sense, rule in data["senses"].items():
        _check_sense(sense, data["options"]["merge_sense_variants"])
        _check_rule(rule, data["phrases"], ["senses", sense])
        if "counterfactuals" not in rule and "together" not in data:
            problem = "This is missing. List some, or add the table [together] to have them drawn."
            raise Fault(["senses", sense, "counterfactuals"], problem)


def check_together(together: Mapping[str, list[str]], phrases: Mapping[str, Any]) -> None:
    """Refuse a misspelt relation, which would be asked as false where it may hold."""
    relations = [name for name, phrase in phrases.items() if "converse_of" not in phrase]
    for name, others in together.items():
        for each in (name, *(re.sub("^[=~]|:[12]$", "", other, count=1) for other in others)):
            if each not in relations:
                problem = f"There is no relation {each[:80]!r}. {_advice(each, relations)}"
                raise Fault(["together", name], problem)


def _advice(wrong: str, choices: Sequence[str]) -> str:
    if close := get_close_matches(wrong[:80], choices, n=1):
        return f"Did you mean {close[0]!r}?"
    return f"Choose from {', '.join(choices)}."


def _check_placeholders(text: str, wanted: set[str], place: Sequence[str]) -> None:
    try:
        fields = Counter(part[1:] for part in Formatter().parse(text) if part[1] is not None)
    except ValueError:
        fields = Counter()
    if set(fields) != {(name, "", None) for name in wanted}:
        names = " and ".join(f"{{{name}}}" for name in sorted(wanted))
        raise Fault(place, f"This must hold {names}, and no other braces. Write {{{{ for a brace.")
    if max(fields.values()) > MAX_REPEATS:
        raise Fault(place, f"A placeholder may stand at most {MAX_REPEATS} times in one text.")


def _check_lengths(frame: Mapping[str, str], phrases: Mapping[str, Any]) -> None:
    """Check the length of each question, with its events' frames and in its own."""
    event = frame["event"].format(text="", number=1)
    framed = frame["event"].count("{text}") * frame["question"].count("{question}")
    for name, phrase in phrases.items():
        for key in sorted(phrase.keys() & {*PARAPHRASES}):
            if framed * max(map(phrase[key].count, ("{a}", "{b}"))) > MAX_COPIES:
                problem = f"In its frames, this repeats an event over {MAX_COPIES} times."
                raise Fault(["phrases", name, key], f"{problem} Use fewer placeholders.")
            asked = frame["question"].format(question=phrase[key].format(a=event, b=event))
            if len(asked) > MAX_QUESTION:
                problem = f"In its frames, this is over the limit of {MAX_QUESTION:,} characters."
                raise Fault(["phrases", name, key], f"{problem} Shorten it, or them.")


def _check_complete(table: Mapping[str, Any], shape: Mapping[str, Any], place: list[str]) -> None:
    for key in table if "*" in shape else shape:
        inner = shape.get(key) or shape["*"]
        if key not in table and key not in _OPTIONAL:
            remedy = "Add it." if place else 'Add it, or begin with extends = "standard".'
            raise Fault([*place, key], f"This is missing. {remedy}")
        if key in table and isinstance(inner, dict):
            _check_complete(table[key], inner, [*place, key])


def _check_name(name: str, place: list[str]) -> None:
    # Accents, Hindi's vowels and Persian's joiners are parts of letters, though not for \w.
    rest = "".join(c for c in name[1:] if category(c)[0] != "M" and c not in "\u200c\u200d")
    spelled = re.fullmatch(r"\w[\w .+-]*", name[:1] + rest)
    if not spelled or len(name) > MAX_NAME or name != name.strip():
        raise Fault(place, f"A name is 1 to {MAX_NAME} letters, digits, spaces, dots and hyphens.")


def _check_events(frame: Mapping[str, str], options: Mapping[str, bool]) -> None:
    """Check that a question can tell its events: it quotes them, or `events` names them."""
    named = "events" in frame and "{text}" not in frame["event"]
    if named and options["number_events_by_position"]:
        problem = "This needs events that each question quotes. Put {text} in frame.event."
        raise Fault(["options", "number_events_by_position"], problem)
    wanted = {"number"} if named else {"text", "number"}
    _check_placeholders(frame["event"], wanted, ["frame", "event"])


def _check_answers(answers: Mapping[str, Any], judge: Mapping[str, str] | None) -> None:
    if answers["reading"] not in ("standard", "paper"):
        raise Fault(["answers", "reading"], 'Choose "standard" or "paper".')
    words = {value: {word.lower() for word in answers[value]} for value in ("true", "false")}
    for value, own in words.items():
        if not own or any(word != word.strip() or len(word) > 40 for word in own):
            raise Fault(["answers", value], "List some short words, with no space around them.")
    for true in sorted(words["true"]):
        for false in sorted(words["false"]):
            if true.startswith(false) or false.startswith(true):
                raise Fault(
                    ["answers"],
                    f"{true!r} and {false!r} cannot be told apart, since one begins with the "
                    "other. Leave one out.",
                )
    for key, value, other in (("yes", "true", "false"), ("no", "false", "true")):
        if judge and (not judge[key].strip() or judge[key].lower() in words[other]):
            raise Fault(["judge", key], f"This must be a word for {value}.")


def _check_phrases(phrases: Mapping[str, Any]) -> None:
    if len(phrases) > MAX_PHRASES:
        raise Fault(["phrases"], f"There can be at most {MAX_PHRASES} phrases.")
    seen: dict[tuple[str, str], str] = {}
    for name, phrase in phrases.items():
        _check_name(name, ["phrases", name])
        if (forward := phrase.get("converse_of")) is not None:
            place = ["phrases", name, "converse_of"]
            if forward not in phrases:
                raise Fault(place, f"There is no phrase {forward[:80]!r}. Add it.")
            if "converse_of" in phrases[forward]:
                raise Fault(place, f"{forward!r} is a converse itself. Say so in one phrase only.")
        for key in phrase.keys() & {*PARAPHRASES, "converse_of"}:
            if (first := seen.setdefault((key, phrase[key]), name)) != name:
                raise Fault(["phrases", name, key], f"The phrase {first!r} has the same text.")


def _check_sense(sense: str, merged: bool) -> None:
    if sense not in SENSES:
        advice = _advice(sense, SENSES)
        raise Fault(["senses", sense], f"There is no such sense. {advice}")
    if merged and plain_sense(sense) != sense:
        problem = f"With merge_sense_variants this is asked as {plain_sense(sense)}. Leave it out."
        raise Fault(["senses", sense], problem)


def _check_rule(rule: Mapping[str, Any], phrases: Mapping[str, Any], place: list[str]) -> None:
    if rule["subject"] not in (1, 2):
        raise Fault([*place, "subject"], "This is the event named first: 1 or 2.")
    if not 1 <= rule.get("weight", 1) <= 100:
        raise Fault([*place, "weight"], "This is a whole number from 1 to 100.")
    asked = [rule["targeted"], *rule.get("counterfactuals", ())]
    for index, name in enumerate(asked):
        key = "counterfactuals" if index else "targeted"
        if name not in phrases:
            raise Fault([*place, key], f"There is no phrase {name[:80]!r}. Add it to [phrases].")
        if name in asked[:index]:
            raise Fault([*place, key], f"{name!r} is asked twice of this sense.")
    if rule.get("counterfactuals") == []:
        raise Fault([*place, "counterfactuals"], "List at least one, or there is no score.")
