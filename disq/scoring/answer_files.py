"""Reads answers that were made outside DiSQ, and matches them with the questions."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path
from typing import Any

from disq.backends.base import Answer, Reading
from disq.errors import DisqError, warn_user
from disq.questioning.generator import Question
from disq.scoring.outside.batches import batch_entries, is_batch_input, vendor_of
from disq.scoring.outside.entries import Entry
from disq.scoring.outside.inspect_logs import inspect_entries, is_inspect_log
from disq.scoring.outside.lm_eval import lm_eval_entries
from disq.scoring.outside.plain_tables import (
    ANSWER_COLUMNS,
    ID_COLUMNS,
    OPTIONAL,
    NoColumnError,
    table_entries,
)
from disq.support.asking import AmbiguityError
from disq.tables import Row, Table, limits, open_tables
from disq.tables.grid import column_key
from disq.tables.json_records import KEY_COLUMN
from disq.tables.reading import check_encoding, check_unique
from disq.tables.workbooks import unread

_SAME_OPTIONS = (
    "Use the bank's version, protocol, layout, paraphrase, feature, wording, and limit or sample "
    "that made the questions."
)


@dataclass(frozen=True)
class OutsideAnswers:
    source: str  # the kind of file, in words
    answered: list[tuple[Question, Answer]]  # in question order
    prompts_checked: bool  # every answer came with its prompt's hash
    warnings: Sequence[str] = ()  # the parts of the file that are not read


@dataclass(frozen=True)
class AnswerOptions:
    """Which answers are meant, in a file that has several."""

    columns: Mapping[str, str] = field(default_factory=dict)  # a table's `id` and `answer`
    filter: str = ""  # lm-eval's
    epoch: int | None = None  # Inspect's


def read_answers(
    path: Path,
    questions: Iterable[Question],
    reading: Reading,
    name: str = "",
    options: AnswerOptions | None = None,
) -> OutsideAnswers:
    """Read a table of answers or replies, a batch's output, lm-eval's samples or Inspect's log."""
    name, options = name or str(path), options or AnswerOptions()
    by_id = {question.id: question for question in questions}
    limits.check_file(path, name)
    if is_inspect_log(path):
        with _naming(name):
            return _matched("Inspect's log", inspect_entries(path, reading, options.epoch), by_id)
    known = [*ID_COLUMNS, *ANSWER_COLUMNS, *OPTIONAL, *options.columns.values()]
    source, entries, warnings, lacking = "", list[Entry](), list[str](), None
    for table in open_tables(path, known, name=name):
        check_encoding(table)
        check_unique(table, known)
        notes = table.warnings
        with _naming(name):
            try:
                source, own = _entries_of(table, by_id, reading, options)
                entries += own
            except NoColumnError as error:
                lacking = error if table.columns or not lacking else lacking
                if table.sheet and table.columns:  # a hidden sheet has none, and is named already
                    notes = unread(table, "has no answers").warnings
        for message in notes:
            warn_user(message)
        warnings += notes
    with _naming(name):
        if lacking and not source:
            raise lacking
        return _matched(source, entries, by_id, warnings)


def _entries_of(
    table: Table, questions: Mapping[str, Question], reading: Reading, options: AnswerOptions
) -> tuple[str, list[Entry]]:
    """The kind of a file or sheet, in words, and its entries."""
    top = list(islice(table.rows, 1))
    rows = _whole_rows(chain(top, table.rows))
    if any(map(is_batch_input, top)):
        raise DisqError("this is a batch's input. Give the batch's output file.")
    if any(row[KEY_COLUMN] == "results" for row in top):
        raise DisqError("these are lm-eval's totals. Give the samples that --log_samples writes.")
    if {"doc", "resps"} <= set(map(column_key, table.columns)):
        return "lm-eval's samples", lm_eval_entries(rows, reading, options.filter)
    if vendor := "".join(map(vendor_of, top)):
        return f"{vendor} batch output", list(batch_entries(vendor, rows, reading))
    return "a table", table_entries(rows, table.columns, options.columns, questions, reading)


def answers_in_memory(
    answers: Any, questions: Sequence[Question], reading: Reading, columns: Mapping[str, str]
) -> OutsideAnswers:
    """Read a mapping from ids to answers, a data frame, rows, or answers in question order."""
    if hasattr(answers, "columns"):
        answers = answers.to_dict("records")
    if isinstance(answers, Mapping):
        answers = [{"id": key, "reply": value} for key, value in answers.items()]
    records = list(answers)
    if not all(isinstance(record, Mapping) for record in records):
        if len(records) != len(questions):
            raise DisqError(
                f"There are {len(records):,} answers for {len(questions):,} questions. "
                + _SAME_OPTIONS
            )
        records = [{"id": q.id, "reply": each} for q, each in zip(questions, records, strict=True)]
    rows = [
        Row(f"answer {number}", {column_key(str(key)): value for key, value in record.items()})
        for number, record in enumerate(records, 1)
    ]
    names = list(dict.fromkeys(str(key) for record in records for key in record))
    by_id = {question.id: question for question in questions}
    with _naming("The answers"):
        return _matched("Python", table_entries(rows, names, columns, by_id, reading), by_id)


@contextmanager
def _naming(name: str) -> Iterator[None]:
    """Put the file's name before an error, or a question, about it."""
    try:
        yield
    except AmbiguityError as error:
        raise AmbiguityError(f"{name}: {error.question}", error.readings) from None
    except DisqError as error:
        has_place = re.match(r"(line|row|record|sheet|sample|answer) ", str(error))
        raise DisqError(f"{name}{',' if has_place else ':'} {error}") from error


def _matched(
    source: str,
    entries: Iterable[Entry],
    questions: Mapping[str, Question],
    warnings: Sequence[str] = (),
) -> OutsideAnswers:
    """Give each question its answer. Refuse an unknown, repeated or missing id."""
    answers: dict[str, Answer] = {}
    failures: dict[str, str] = {}
    checked = True
    for entry in entries:
        _check_entry(entry, questions.get(entry.id), repeated=entry.id in answers)
        if entry.answer is None:
            failures[entry.id] = f"{entry.place}: {entry.failure}"
        else:
            answers[entry.id] = entry.answer
            checked = checked and bool(entry.prompt_hash)
    if missing := [each for each in questions if each not in answers]:
        remedy = f"Give every question a row; an empty answer is an abstention. {_SAME_OPTIONS}"
        is_log = source == "Inspect's log"
        if failed := next((failures[each] for each in missing if each in failures), None):
            again = (
                "Run `inspect eval-retry`" if is_log else "Send them again, and append their output"
            )
            remedy = f"Some requests failed ({failed}). {again}."
        elif source == "OpenAI batch output":
            remedy = f"If the batch has an error file, append it. {_SAME_OPTIONS}"
        elif is_log:
            remedy = f"Let Inspect finish, without --limit. {_SAME_OPTIONS}"
        raise DisqError(
            f"{len(missing):,} of {len(questions):,} questions are missing, "
            f"first {missing[0]}. {remedy}"
        )
    answered = [(question, answers[each]) for each, question in questions.items()]
    return OutsideAnswers(source, answered, checked, warnings)


def _whole_rows(rows: Iterable[Row]) -> Iterator[Row]:
    for row in rows:
        if row.problem:
            raise DisqError(f"{row.place}: {row.problem}.")
        yield row


def _check_entry(entry: Entry, question: Question | None, repeated: bool) -> None:
    if question is None:
        raise DisqError(f"{entry.place}: the id {entry.id[:80]!r} is unknown. {_SAME_OPTIONS}")
    if repeated and entry.answer is not None:
        raise DisqError(
            f"{entry.place}: the id {entry.id} is repeated. Keep one answer for each question."
        )
    if entry.prompt_hash.lower() not in ("", question.prompt_hash):
        raise DisqError(
            f"{entry.place}: the prompt_hash of {entry.id} does not match. {_SAME_OPTIONS}"
        )
