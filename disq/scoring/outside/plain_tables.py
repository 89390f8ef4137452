"""Reads a table with a row for each answer, and asks which column holds them if several may."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from disq.backends.answer_words import decide, read_text
from disq.backends.base import CUT_OFF, REFUSED, Answer, Reading, Usage
from disq.backends.endpoint.sorting import is_filtered
from disq.errors import DisqError, check_choice
from disq.questioning.generator import Question
from disq.scoring.outside.entries import FAILED, Choice, Entry, asked, finish_of, the_only
from disq.tables import Row
from disq.tables.cells import given, probability, whole_number, yes_or_no
from disq.tables.grid import column_key

ID_COLUMNS = ("id", "custom_id", "question_id")
ANSWER_COLUMNS = (
    *("answer", "reply", "response", "output", "completion", "prediction", "pred", "predicted"),
    *("model_answer", "model_output", "model_response", "generation", "generated_text", "text"),
)
_TOKENS = ("input_tokens", "output_tokens", "reasoning_tokens")
_FINISHES = ("finish", "finish_reason", "stop_reason", "done_reason", "status")
_ERRORS = ("error", "errors", "error_message", "error_msg", "err", "exception")
OPTIONAL = ("prompt_hash", "p_true", "p_false", "reasoning", *_FINISHES, *_ERRORS, *_TOKENS)
_OF_THE_QUESTION = ("prompt", "question", "converse", "converseid", "expected")
_NO_ANSWERS = {
    *map(column_key, OPTIONAL),
    *("gold", "target", "correct", "iscorrect", "truncated", "success", "done"),
}
_EXCEPTION = re.compile(
    r"\[?([\w.]*(Error|Exception)|ERROR)( code)?(\]?$|[:(\]])"
    r"|\{\W*(type\W+error\W+)?error\W*:\s*[{'\"]"  # a server's JSON
    r"|(Request timed out|Connection error)\.?$"  # as OpenAI's and Anthropic's libraries say
)
_GRADE = re.compile(r"(is)?correct|acc|exactmatch")
_CHANCE = re.compile(r"(p|prob|probability)(of)?(true|yes)")
_WHICH = "which column holds the model's answers?"


class NoColumnError(DisqError):
    """A table lacks the ids or the answers, as a workbook's other sheets may."""


def table_entries(
    rows: Iterable[Row],
    columns: Sequence[str],
    chosen: Mapping[str, str],
    questions: Mapping[str, Question],
    reading: Reading,
) -> list[Entry]:
    """Read each row's label or raw reply. `chosen` may name the columns `id` and `answer`."""
    spelled = {column_key(column): column for column in columns}
    for field, column in chosen.items():
        check_choice("field", field, ("id", "answer"))
        if column_key(column) not in spelled:
            raise _lacking(field, columns, column)
    unread = set(_OF_THE_QUESTION) - set(map(column_key, chosen.values()))
    kept = [Row(r.place, {k: v for k, v in r.values.items() if k not in unread}) for r in rows]
    id_column = chosen.get("id") or _id_column(kept, spelled, questions)

    def choice(column: str) -> Choice:
        entries = [_entry(row, id_column, column, reading) for row in kept]
        return Choice(f"The column {column}", {"columns": {"answer": column}}, entries)

    if "answer" in chosen:
        return choice(chosen["answer"]).entries
    named = [spelled[key] for key in map(column_key, ANSWER_COLUMNS) if key in spelled]
    unnamed = [c for key, c in spelled.items() if key not in _NO_ANSWERS | unread]
    unnamed = [c for c in unnamed if c not in (*named, id_column) and _answers(kept, c, reading)]
    if not named and not unnamed:
        raise _lacking("answer", columns)
    if not named:
        raise asked(_WHICH, [choice(column) for column in unnamed[:8]])
    first = choice(named[0])
    if {"answer", "outcome", "expected", "text"} <= spelled.keys():  # DiSQ's own export
        rivals = []
    elif _is_the_key(first.entries, questions):
        others = named[1:] + unnamed[:8] + ["p_true"] * _has_probabilities(kept)
        rivals = list(map(choice, others))
        if not rivals and (denier := _denier(kept, first.entries, spelled)):
            doubt = f"{named[0]} is right in every row, but {denier} says otherwise."
            raise asked(f"{doubt} If it is the key, add the model's answers as a column.", [first])
    else:
        rivals = [choice(column) for column in named[1:] if _answers(kept, column, reading)]
        # `response_2` may be another model's, but `gold_answer` is the key.
        kin = [choice(c) for c in unnamed if re.search("|".join(ANSWER_COLUMNS), c.lower())][:8]
        rivals += [one for one in kin if not _is_the_key(one.entries, questions)]
    entries = the_only(_WHICH, [first, *rivals])
    if column_key(named[0]) == "answer":
        _check_bare_labels(kept, entries)
    return entries


def _id_column(rows: list[Row], spelled: Mapping[str, str], ids: Mapping[str, Question]) -> str:
    """The column with the questions' ids. Several such columns are told apart by name."""
    named = [spelled[key] for key in map(column_key, ID_COLUMNS) if key in spelled]
    with_ids = [c for c in spelled.values() if any(row[c] in ids for row in rows[:100])]
    if found := [c for c in named if c in with_ids] or (with_ids if len(with_ids) == 1 else named):
        return found[0]
    raise _lacking("id", list(spelled.values()))


def _lacking(field: str, columns: Sequence[str], name: str = "") -> NoColumnError:
    return NoColumnError(
        f"there is no column {name or field} among: {', '.join(c[:40] for c in columns[:30])}. "
        f"Name the columns id and answer, or choose one (in a command, --column {field}=COLUMN)."
    )


def _answers(rows: list[Row], column: str, reading: Reading) -> bool:
    """Whether a good part of a column's first filled cells say True or False."""
    cells = [cell for row in rows if (cell := given(row, column))][:200]
    read = [(yes_or_no(cell.rstrip(".")), read_text(cell, reading.words).value) for cell in cells]
    return 3 * sum(values != (None, None) for values in read) > len(cells)


def _is_the_key(entries: list[Entry], questions: Mapping[str, Question]) -> bool:
    known = [(e.answer, questions[e.id]) for e in entries if e.answer and e.id in questions]
    return all(answer.value == question.targeted for answer, question in known)


def _denier(rows: list[Row], entries: list[Entry], spelled: Mapping[str, str]) -> str:
    """A column of grades or probabilities which says that the model did not give these answers."""
    for key, column in spelled.items():
        if _GRADE.fullmatch(key) and any(yes_or_no(row[column]) is False for row in rows):
            return column
        if _CHANCE.fullmatch(key):
            said = [
                (entry.answer.value, chance > 0.5)
                for row, entry in zip(rows, entries, strict=True)
                if entry.answer and (chance := probability(row, column)) is not None
            ]
            if any(value != is_likely for value, is_likely in said):
                return column
    return ""


def _has_probabilities(rows: list[Row]) -> bool:
    return any(given(row, "p_true") and given(row, "p_false") for row in rows)


def _check_bare_labels(rows: list[Row], entries: list[Entry]) -> None:
    """Among bare labels, an unknown word is more likely a slip than a model's abstention."""
    cells = [given(row, "answer") for row in rows]
    if not all(cell.replace(".0", "").isalnum() for cell in cells if cell):
        return
    for cell, (place, _, answer, *_) in zip(cells, entries, strict=True):
        if answer and answer.outcome == "abstained" and cell.lower() not in ("", "abstain"):
            raise DisqError(
                f"{place}: {cell[:40]!r} is neither true nor false. Correct it, or leave it empty "
                "for an abstention. If these are a model's own words, name the column `reply`."
            )


def _entry(row: Row, id_column: str, column: str, reading: Reading) -> Entry:
    try:
        if isinstance(row.values.get(column_key(column)), dict | list):
            raise DisqError(f"{column} is a list or an object. Give the reply's text alone.")
        cell = given(row, column)
        finish, failure = _ending(row, cell)
        answer = None if failure else _answer(row, column, finish, reading)
    except DisqError as error:
        raise DisqError(f"{row.place}: {error}") from error
    return Entry(row.place, row[id_column], answer, given(row, "prompt_hash"), failure[:200])


def _ending(row: Row, reply: str) -> tuple[str, str]:
    """Return why the reply ended and, if the request failed, why it did."""
    errors = [text for name in _ERRORS if (text := given(row, name)) and text != "{}"]
    # A bare True under `error` may only say that the answer is wrong.
    errors = [text for text in errors if yes_or_no(text) is None or (yes_or_no(text) and not reply)]
    errors += [reply] if _EXCEPTION.match(reply) else []
    errors += ["success is false"] if yes_or_no(row["success"]) is False and not reply else []
    for name in ("status", "status_code"):
        errors += [f"HTTP {row[name]}"] if re.fullmatch(r"[45]\d\d", row[name]) else []
    if errors:
        return (REFUSED, "") if is_filtered(errors[0]) else ("", errors[0])
    finishes = {finish_of(given(row, name)): row[name] for name in _FINISHES}
    if FAILED in finishes:
        return "", finishes[FAILED]
    if REFUSED in finishes or CUT_OFF in finishes or yes_or_no(row["truncated"]):
        return REFUSED if REFUSED in finishes else CUT_OFF, ""
    return given(row, "finish") or given(row, "finish_reason"), ""


def _answer(row: Row, column: str, finish: str, reading: Reading) -> Answer:
    p_true, p_false = probability(row, "p_true"), probability(row, "p_false")
    if column == "p_true" and p_true is not None and p_false is not None:
        return decide(p_true, p_false, (), reading.rule)
    counts = (whole_number(given(row, name) or "0", name) for name in _TOKENS)
    usage = Usage(*counts) if given(row, _TOKENS[0]) else None
    cell = given(row, column) or (given(row, "answer") if column == "p_true" else "")
    if (value := yes_or_no(cell)) is not None or cell.lower() in ("", "abstain"):
        answer = Answer(value, text=row["text"], reasoning=given(row, "reasoning"), finish=finish)
    else:
        answer = read_text(cell, reading.words, finish, given(row, "reasoning"))
    return replace(answer, p_true=p_true, p_false=p_false, usage=usage)
