"""Banks and their questions as files. An exported bank reads back whole."""

import json
import warnings
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from disq.banks.bank import Bank, make_bank
from disq.banks.hub import download_pairs, is_on_hub
from disq.banks.questionnaire import BankSource, Questionnaire
from disq.errors import DisqError, DisqWarning
from disq.questioning.generator import Question
from disq.readers import ReadOptions, read_corpus
from disq.readers.collector import NOT_READ
from disq.readers.provenance import PROVENANCE
from disq.records import Discourse, Pair
from disq.support.asking import AmbiguityError
from disq.tables import table_lines

FORMATS = {"jsonl": "JSON Lines", "csv": "CSV", "json": "The authors' JSON"}
_ORIGIN = (*PROVENANCE, "licence", "credit", "language")
PAIR_COLUMNS = (
    *("discourse", "id", "document", "relation_type", "arg1", "arg2", "sense", "connective"),
    *("context", "other_senses", "pair", "event1", "event2", "true_forms", *_ORIGIN),
)
QUESTION_COLUMNS = (
    *("id", "sense", "kind", "converse", "expected", "question", "prompt", "prompt_hash"),
    *_ORIGIN,
)


def read_bank(path: str | Path, encoding: str = "", language: str = "") -> Bank:
    """Reads the authors' JSON, a table of event pairs, or an exported bank, here or on the hub."""
    name = ""
    if is_on_hub(path):
        name, path = download_pairs(str(path))
    try:
        content = read_corpus([Path(path)], ReadOptions(encoding=encoding, language=language))
    except AmbiguityError as error:
        raise DisqError(f"{error}\nGive one of these to `disq import`, and use its bank.") from None
    # Titles and other sheets are named by the warnings.
    if skipped := [row for row in content.skipped if row.reason != NOT_READ]:
        raise DisqError(
            f"{skipped[0]} (rows that cannot be read: {len(skipped):,}). A score "
            "would leave them out unseen: mend them, or use `disq import`, which skips them."
        )
    for message in content.warnings:
        warnings.warn(message, DisqWarning, stacklevel=3)  # at the call of `disq.load_bank`
    name = name or Path(path).name or Path(path).resolve().name
    return make_bank(name, content.discourses, content.licence, content.credit, content.language)


def pair_rows(bank: BankSource) -> Iterator[dict[str, Any]]:
    for discourse in bank.select():
        for pair in discourse.pairs:
            yield {
                "discourse": discourse.number,
                "id": discourse.id,
                "document": discourse.document,
                "relation_type": discourse.relation_type,
                "arg1": discourse.arg1,
                "arg2": discourse.arg2,
                "sense": discourse.sense,
                "connective": discourse.connective,
                "context": discourse.context,
                "other_senses": ";".join(discourse.other_senses),
                "pair": pair.number,
                "event1": pair.event1.text,
                "event2": pair.event2.text,
                "true_forms": ";".join(pair.true_forms),
                **_origin(bank, pair),
            }


def question_rows(
    asked: Questionnaire, as_row: Callable[[Question], dict[str, Any]] = Question.as_row
) -> Iterator[dict[str, Any]]:
    for discourse in asked.discourses():
        origins = {pair.number: _origin(asked.bank, pair) for pair in discourse.pairs}
        for question in asked.questions([discourse]):
            yield as_row(question) | origins[question.pair]


def bank_lines(bank: BankSource, file_format: str) -> Iterator[str]:
    if file_format == "json":
        return _object_lines((d.number, _authors_entry(bank, d)) for d in bank.select())
    return table_lines(PAIR_COLUMNS, pair_rows(bank), file_format)


def question_lines(asked: Questionnaire, file_format: str) -> Iterator[str]:
    if file_format == "json":
        discourses = (d for d in asked.discourses() if asked.protocol.rule(d.sense))
        return _object_lines((d.number, _authors_questions(asked, d)) for d in discourses)
    return table_lines(QUESTION_COLUMNS, question_rows(asked), file_format)


def _origin(bank: BankSource, pair: Pair) -> dict[str, Any]:
    return provenance_of(pair) | _source(bank)


def _source(bank: BankSource) -> dict[str, str]:
    return {"licence": bank.licence, "credit": bank.credit, "language": bank.language}


def provenance_of(pair: Pair) -> dict[str, Any]:
    """The pair's provenance, with None for what is not known."""
    return {column: pair.provenance.get(column) for column in PROVENANCE}


def _authors_entry(bank: BankSource, discourse: Discourse) -> dict[str, Any]:
    """Their keys first. Their scripts ignore the others."""
    return {
        "Didx": discourse.number,
        "arg1": discourse.arg1,
        "arg2": discourse.arg2,
        "DR": discourse.sense,
        "Conn": discourse.connective,
        "events": [[pair.event1.text, pair.event2.text] for pair in discourse.pairs],
        "context": discourse.context,
        "id": discourse.id,
        "document": discourse.document,
        "relation_type": discourse.relation_type,
        "pair_numbers": [pair.number for pair in discourse.pairs],
        "other_senses": discourse.other_senses,
        "true_forms": [pair.true_forms for pair in discourse.pairs],
        "provenance": [provenance_of(pair) for pair in discourse.pairs],
        **_source(bank),
    }


def _authors_questions(asked: Questionnaire, discourse: Discourse) -> dict[int, dict[str, Any]]:
    entries = {}
    for pair in discourse.pairs:
        entry: dict[str, Any] = {}
        for question in asked.questions([replace(discourse, pairs=(pair,))]):
            kind = "targeted_question" if question.targeted else "counterfactual_question"
            key = f"converse_{kind}" if question.converse else kind
            entry.setdefault(key, []).append(question.prompt)
        entries[pair.number] = entry | {"provenance": _origin(asked.bank, pair)}
    return entries


def _object_lines(entries: Iterable[tuple[int, object]]) -> Iterator[str]:
    """One JSON object, in ASCII because the authors' scripts open it in the system's encoding."""
    yield "{"
    for index, (key, value) in enumerate(entries):
        yield f'{"," if index else ""}\n"{key}": {json.dumps(value)}'
    yield "\n}\n"
