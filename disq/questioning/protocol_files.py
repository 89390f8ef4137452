"""Reads shipped protocols, users' protocol files, and those that earlier releases stored."""

import tomllib
from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from pathlib import Path, PurePath
from typing import Any

from disq.errors import DisqError
from disq.languages import language_code, same_language
from disq.questioning.protocol_checks import (
    MAX_NAME,
    SHAPE,
    Fault,
    check_shape,
    check_together,
    check_whole,
)
from disq.support.parsing import parse_toml, utf8_text

Data = dict[str, Any]

PROTOCOLS = ("standard", "paper", "standard-de", "standard-es", "standard-zh")
WORDING_KEYS = tuple(SHAPE["wording"])
MAX_BYTES = 500_000
MAX_WORDING_BYTES = 50_000  # every prompt repeats it


def shipped_text(name: str) -> str:
    return (files("disq.questioning") / "protocols" / f"{name}.toml").read_text("utf-8")


@cache
def shipped(name: str) -> Data:
    return _extended(tomllib.loads(shipped_text(name)))


def read_file(path: Path) -> Data:
    return read_text(decoded(content_of(path), str(path)), str(path))


def content_of(path: Path, kind: str = "protocol") -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(MAX_BYTES + 1)
    except OSError as error:
        raise DisqError(f"{path}: cannot read this {kind} file ({error.strerror}).") from error


def decoded(content: bytes, file_name: str) -> str:
    if len(content) > MAX_BYTES:
        raise DisqError(f"{file_name} is over {MAX_BYTES:,} bytes, so it is no protocol file.")
    return utf8_text(content, file_name)


def read_text(text: str, file_name: str) -> Data:
    """Parse and check a user's protocol, and fill in what it takes from the one it extends."""
    own = parse_toml(text, file_name)
    own.setdefault("name", PurePath(file_name).stem[:MAX_NAME])
    try:
        check_shape(own)
        if own.get("extends", PROTOCOLS[0]) not in PROTOCOLS:
            raise Fault(["extends"], f"Choose from {', '.join(PROTOCOLS)}.")
        if "language" in own:
            own["language"] = _language(own["language"])
        data = _extended(own)
        check_whole(data)
        _check_new_phrases_are_asked(own, data)
        inherited = shipped(own["extends"])["phrases"] if "extends" in own else {}
        check_together(own.get("together", {}), inherited | data["phrases"])
    except Fault as fault:
        raise DisqError(f"{file_name}, {fault}") from None
    # Results must never show a shipped protocol's name over other questions.
    if data["name"] in PROTOCOLS and data != shipped(data["name"]):
        data["name"] += " (edited)"
    return data


def read_wording(path: Path) -> dict[str, str]:
    remedy = f"It must be UTF-8 TOML that gives text for {', '.join(WORDING_KEYS)}."
    if len(content := content_of(path, "wording")) > MAX_WORDING_BYTES:
        raise DisqError(f"{path} is over the limit of {MAX_WORDING_BYTES:,} bytes. Shorten it.")
    wording = parse_toml(utf8_text(content, str(path)), str(path), remedy)
    for key in sorted({*wording, *WORDING_KEYS}):
        if key not in WORDING_KEYS:
            raise DisqError(f"{path}: {key!r} is no piece of the wording. {remedy}")
        if not isinstance(wording.get(key), str):
            raise DisqError(f"{path}: there is no text for {key!r}. {remedy}")
    return wording


def upgraded(data: Mapping[str, Any]) -> Mapping[str, Any]:
    """Give a protocol that release 0.1.0 stored the parts that were then in the code."""
    if "as_released" not in data:
        return data
    parts = _parts_of_first_release()
    return {**parts["both"], **parts["paper" if data["as_released"] else "standard"], **data}


@cache
def _parts_of_first_release() -> Data:
    return tomllib.loads((files("disq.questioning") / "stored-0.1.0.toml").read_text("utf-8"))


def _language(stated: str) -> str:
    try:
        return language_code(stated)
    except DisqError as error:
        raise Fault(["language"], str(error)) from None


def _extended(own: Data) -> Data:
    if "extends" not in own:
        return own
    own = dict(own)
    base = shipped(own.pop("extends"))
    if not same_language(own.get("language") or base["language"], base["language"]):
        base = _without_words(base, own.get("phrases", {}))
    return _merged(base, own)


def _without_words(base: Data, translated: Mapping[str, Any]) -> Data:
    """Keep what a translation inherits: the structure, and no text in the wrong language.

    A sense whose own phrase is not translated is left out, so a file outlives new senses.
    """
    forward = {name: phrase.get("converse_of", name) for name, phrase in base["phrases"].items()}
    covered = {forward[name] for name in translated if name in forward}
    return {
        **{table: base[table] for table in ("options", "together") if table in base},
        "answers": {"reading": base["answers"]["reading"], "cues": []},
        "phrases": {
            name: {} if forward[name] == name else {"converse_of": forward[name]}
            for name in forward
            if forward[name] in covered
        },
        "senses": {
            sense: rule
            for sense, rule in base["senses"].items()
            if forward[rule["targeted"]] in covered
        },
    }


def _merged(base: Data, own: Data) -> Data:
    return base | {
        key: _merged(base.get(key, {}), value) if isinstance(value, dict) else value
        for key, value in own.items()
    }


def _check_new_phrases_are_asked(own: Data, data: Data) -> None:
    """Refuse a misspelt phrase name, which would otherwise change nothing."""
    if "extends" not in own:
        return
    known = set(shipped(own["extends"])["phrases"])
    for rule in data["senses"].values():
        known |= {rule["targeted"], *rule.get("counterfactuals", ())}
    known |= {data["phrases"].get(name, {}).get("converse_of") for name in known}
    for name, phrase in own.get("phrases", {}).items():
        if not known & {name, phrase.get("converse_of", name)}:
            raise Fault(["phrases", name], "No sense asks this phrase. Check its name.")
