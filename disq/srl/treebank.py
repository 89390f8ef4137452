"""Sentences with gold roles, and labelled span F1 against them."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from disq.srl.frames import Frame, Parse, roles_of
from disq.support.parsing import read_records


@dataclass(frozen=True, slots=True)
class Sentence:
    words: tuple[str, ...]
    gold: Parse  # with the frames of verbs and auxiliaries only


@dataclass(frozen=True, slots=True)
class SpanScore:
    precision: float
    recall: float
    f1: float


def read_treebank(path: Path) -> list[Sentence]:
    """Reads JSON lines, gzipped or not, with `words`, `upos`, `xpos` and `frames`."""
    needs = "words, upos, xpos, and frames with a predicate's index and a BIO tag for each word"
    return read_records(path, _sentence, "sentences", needs)


def _sentence(row: dict) -> Sentence:
    columns = [row["upos"], row["xpos"], *(frame["tags"] for frame in row["frames"])]
    if not row["words"] or any(len(column) != len(row["words"]) for column in columns):
        raise ValueError("the columns are empty or differ in length")
    frames = tuple(
        Frame(frame["predicate"], roles_of(frame["tags"]))
        for frame in row["frames"]
        if row["upos"][frame["predicate"]] in ("VERB", "AUX")
    )
    return Sentence(tuple(row["words"]), Parse(tuple(row["upos"]), tuple(row["xpos"]), frames))


def span_score(gold: Sequence[Parse], found: Sequence[Parse]) -> SpanScore:
    """Score spans: a role is right if its predicate, label and both ends match. V is excluded."""
    wanted, given = _roles(gold), _roles(found)
    right = len(wanted & given)
    if not right:
        return SpanScore(0, 0, 0)
    return SpanScore(
        right / len(given), right / len(wanted), 2 * right / (len(given) + len(wanted))
    )


def _roles(parses: Sequence[Parse]) -> set[tuple]:
    return {
        (number, frame.predicate, role)
        for number, parse in enumerate(parses)
        for frame in parse.frames
        for role in frame.roles
        if role.label != "V"
    }
