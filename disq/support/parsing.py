"""Parsing a user's TOML and JSON Lines, and checking that data from any file can be stored."""

import gzip
import json
import re
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from disq.errors import DisqError

Record = TypeVar("Record")

MAX_DEPTH = 32
# SQLite takes these inside JSON, and PostgreSQL does not.
NOT_TEXT = re.compile("[\0\ud800-\udfff]")
# tomllib's memory grows with the square of a key's parts, so they are counted first.
_LONG_KEY = re.compile(
    rf"""(?:\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+){{{MAX_DEPTH}}}"""
)


def utf8_text(content: bytes, name: str) -> str:
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise DisqError(f"{name}, line {line}: this is not UTF-8. Save it so.") from error


def parse_toml(text: str, name: str, advice: str = "") -> dict[str, Any]:
    """Parse TOML that can be stored. Messages call it `name`, and add `advice` to bad syntax."""
    if key := _LONG_KEY.search(text):
        line = text.count("\n", 0, key.start()) + 1
        raise too_deep(f"{name}, line {line}")
    try:
        data = tomllib.loads(text)
    except RecursionError:
        raise too_deep(name) from None
    except ValueError as error:
        raise DisqError(f"{name} is not valid TOML: {error}. {advice}".strip()) from error
    check_storable(data, name)
    return data


def read_records(path: Path, parse: Callable[[Any], Record], noun: str, needs: str) -> list[Record]:
    """Parse each line of a JSON Lines file, gzipped or not. An error says what a line `needs`."""
    try:
        content = path.read_bytes()
        lines = (gzip.decompress(content) if path.suffix == ".gz" else content).splitlines()
    except (OSError, EOFError) as error:
        raise DisqError(f"{path} cannot be read ({error}). Give a .jsonl or .jsonl.gz.") from error
    records = []
    for number, line in enumerate(lines, 1):
        try:
            if line.strip():
                records.append(parse(json.loads(line)))
        except (ValueError, LookupError, TypeError, RecursionError) as error:
            raise DisqError(f"{path}, line {number}: {error!r}. Each line needs {needs}.") from None
    if not records:
        raise DisqError(f"{path} holds no {noun}. Give a file with one on each line.")
    return records


def check_storable(value: Any, name: str, keys: tuple[str, ...] = ()) -> None:
    """Refuse deep nesting, and a zero byte or half of a character in any key or text."""
    if len(keys) > MAX_DEPTH:
        raise too_deep(name)
    if isinstance(value, dict):
        for key, inner in value.items():
            check_storable(key, name, keys)
            check_storable(inner, name, (*keys, key))
    elif isinstance(value, list):
        for index, inner in enumerate(value):
            check_storable(inner, name, (*keys, str(index)))
    elif isinstance(value, str) and NOT_TEXT.search(value):
        place = f"{name}, {'.'.join(keys)[:80]}" if keys else name
        raise DisqError(f"{place}: this holds a zero byte or half of a character. Remove it.")


def too_deep(place: str) -> DisqError:
    return DisqError(f"{place}: nested over the limit of {MAX_DEPTH} levels. Flatten it.")
