"""Loading the judge's worked examples, which users can replace with their own."""

import tomllib
from collections.abc import Mapping
from importlib.resources import files
from typing import Any

from disq.errors import DisqError
from disq.questioning.protocol import load_protocol
from disq.support.parsing import parse_toml, utf8_text

Examples = Mapping[str, Mapping[str, Any]]  # by sense; JSON data, so that a judge can store a copy

MAX_BYTES = 2_000_000
_DISCOURSE_KEYS = ("arg1", "arg2", "summary")
_PAIR_KEYS = ("event1", "event2", "role1", "role2", "if_holds", "if_not", "prediction")


def load_examples(own: Examples | None = None) -> Examples:
    """Return the shipped examples, replaced by the user's own for each sense that has any."""
    return {**tomllib.loads(shipped_text()), **(own or {})}


def shipped_text() -> str:
    return (files("disq.judging") / "examples.toml").read_text("utf-8")


def read_examples(content: bytes, name: str) -> Examples:
    """Parse and check a user's TOML file of examples. Messages call the file `name`."""
    if len(content) > MAX_BYTES:
        raise DisqError(f"{name} is over {MAX_BYTES:,} bytes. Give two short examples a sense.")
    examples = parse_toml(utf8_text(content, name), name)
    if not examples:
        raise DisqError(f"{name} holds no examples. Give some for at least one sense.")
    senses = load_protocol().senses
    for sense, entry in examples.items():
        if sense not in senses:
            raise DisqError(
                f'{name}: {sense[:80]!r} is no sense. Write it in quotes, as ["{senses[0]}"], '
                f"and choose from: {', '.join(senses)}."
            )
        where = f"{name}, {sense}"
        _check(entry, _DISCOURSE_KEYS, where, tables=("yes", "no"))
        for verdict in ("yes", "no"):
            _check(entry.get(verdict), _PAIR_KEYS, f"{where}, {verdict}")
    return examples


def _check(entry: Any, keys: tuple[str, ...], where: str, tables: tuple[str, ...] = ()) -> None:
    remedy = f"Give text for {', '.join(keys)}."
    for key in keys:
        if not (isinstance(entry, dict) and isinstance(entry.get(key), str) and entry[key].strip()):
            raise DisqError(f"{where}: there is no text for {key}. {remedy}")
    if unknown := sorted(set(entry) - {*keys, *tables}):
        raise DisqError(f"{where}: {unknown[0][:80]!r} is no part of an example. {remedy}")
