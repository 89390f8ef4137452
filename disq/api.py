"""The public Python API: a bank and a model in, scores out. It needs no database and no server."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from rich.console import Console
from rich.progress import track

from disq import backends
from disq.backends import Conditions, Endpoint
from disq.backends.base import Unmet, check_revision
from disq.banks.bank import Bank
from disq.banks.files import question_rows, read_bank
from disq.banks.questionnaire import Questionnaire
from disq.banks.selection import Selection
from disq.errors import DisqError, warn_user
from disq.exhibits import cell_text
from disq.exhibits.of_runs import summary_table
from disq.questioning.generator import Variant
from disq.questioning.identity import questions_hash
from disq.questioning.interrogation import interrogate
from disq.questioning.protocol import Protocol, load_protocol, standard_for
from disq.runs.files import read_run_file, run_lines
from disq.runs.record import FinishedRun, outside_run, provenance_of
from disq.runs.rows import answer_rows, difference_rows
from disq.scoring.answer_files import AnswerOptions, answers_in_memory, read_answers
from disq.scoring.disq_formula import PARTS
from disq.scoring.warnings import heading_of
from disq.support.files import written_whole
from disq.support.hashing import data_hash

_DISCOURSES_AT_ONCE = 10


@dataclass(frozen=True, repr=False)
class Evaluation:
    """`report` has the shape of `disq evaluate --json`; `answers` has a row for each question."""

    report: dict[str, Any]
    answers: list[dict[str, Any]]
    _run: FinishedRun | None = field(default=None, compare=False)

    def table(self) -> list[dict[str, Any]]:
        """A row for the whole bank and for each relation, ready for pandas.DataFrame."""
        rows = []
        for name, entry in ({"Overall": self.report["overall"]} | self.report["relations"]).items():
            low, high = entry["ci"] or (None, None)
            row = {"relation": name, "discourses": entry["discourses"]}
            rows.append(row | {part: entry[part] for part in PARTS} | {"low": low, "high": high})
        return rows

    def save(self, path: str | Path, *, model: str = "") -> None:
        """Write a run file, for `disq import-run` or `load_run`. `model` renames the model."""
        run = _run_of(self)
        with (
            written_whole(Path(path)) as unfinished,
            unfinished.open("w", encoding="utf-8", newline="") as file,
        ):
            file.writelines(run_lines(run.named(model or run.model)))

    def __repr__(self) -> str:
        table = summary_table("", self.report)
        cells = [list(table.columns), *([cell_text(cell) for cell in row] for row in table.rows)]
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in cells]
        warnings = [f"{heading_of(each)}: {each}" for each in self.report["warnings"]]
        return "\n".join([*lines, table.note, *warnings])


def load_bank(path: str | Path, *, encoding: str = "", language: str = "") -> Bank:
    """Reads the authors' JSON, an exported bank, or a table with two events in each row.

    An exported bank may be a file, a folder, a zip or "hf://datasets/OWNER/NAME".
    The encoding is detected unless it is given. A guess is reported as a `UserWarning`.
    A file that states no language is taken for English, unless you give one, such as "de".
    """
    return read_bank(path, encoding, language)


def load_run(path: str | Path, bank: Bank) -> Evaluation:
    """Read a run file, check it against its bank, and score its answers."""
    return _evaluation(read_run_file(Path(path)).on(_checked(bank), bank.hash))


def questions(
    bank: Bank,
    *,
    protocol: str | Path | None = None,
    template: str = "v1",
    paraphrase: str = "plain",
    feature: str = "none",
    wording: str | Path | None = None,
    limit: int | None = None,
    sample: int | None = None,
    seed: int = 0,
) -> list[dict[str, Any]]:
    """List a bank's questions with their prompts and expected answers, as `disq questions` does."""
    rules, variant = _protocol(protocol, wording, bank), Variant(template, paraphrase, feature)
    asked = Questionnaire.of(bank, rules, variant, Selection(limit, sample, seed))
    for warning in asked.check():
        warn_user(warning)
    return list(question_rows(asked))


def evaluate(
    model: Any,
    bank: Bank,
    *,
    tokenizer: Any = None,
    protocol: str | Path | None = None,
    template: str = "v1",
    paraphrase: str = "plain",
    feature: str = "none",
    wording: str | Path | None = None,
    limit: int | None = None,
    sample: int | None = None,
    seed: int = 0,
    endpoint: Endpoint | None = None,
    dtype: str = "auto",
    chat: bool = True,
    reasoning: str = "off",
    max_tokens: int | None = None,
    revision: str = "",
    anyway: bool = False,
) -> Evaluation:
    """Asks a model a bank's questions, and scores its answers.

    `model` is a hub name, a folder, a model on the `endpoint`, or a transformers model that is
    given with its `tokenizer`. `protocol` is a shipped protocol's name, or a TOML file; by
    default, the standard one in the bank's language. If a condition such as the level of reasoning
    cannot be met, nothing is asked, unless `anyway` is set.
    """
    rules, variant = _protocol(protocol, wording, bank), Variant(template, paraphrase, feature)
    selection, conditions = Selection(limit, sample, seed), Conditions(reasoning, max_tokens)
    asked = Questionnaire.of(bank, rules, variant, selection)
    asked.check()
    reading, discourses, answered = rules.reading(chat), list(asked.discourses()), []
    backend = _backend(model, tokenizer, dtype, endpoint, conditions, revision, reading)
    if backend.info.unmet and not anyway:
        raise Unmet(backend.info.unmet, "add anyway=True")
    starts = range(0, len(discourses), _DISCOURSES_AT_ONCE)
    for start in track(starts, "Asking", console=Console(stderr=True), transient=True):
        batch = list(asked.questions(discourses[start : start + _DISCOURSES_AT_ONCE]))
        answers = {a.question.id: a.answer for a in interrogate(backend, reading, {0: batch})}
        answered += [(question, answers[question.id]) for question in batch]
    run = FinishedRun(
        model=str(model) if isinstance(model, str | Path) else backend.info.name,
        asked=asked,
        bank_hash=bank.hash,
        answered=answered,
        provenance=provenance_of(backend.info, reading, endpoint, revision),
        conditions=conditions,
        endpoint=f"endpoint-{data_hash(urlsplit(endpoint.url).hostname)[:6]}" if endpoint else "",
        scope=str(selection) if asked.numbers else "",
    )
    return _evaluation(run)


def score(
    answers: str | Path | Mapping[str, Any] | Iterable[Any],
    bank: Bank,
    *,
    model: str = "",
    protocol: str | Path | None = None,
    template: str = "v1",
    paraphrase: str = "plain",
    feature: str = "none",
    wording: str | Path | None = None,
    limit: int | None = None,
    sample: int | None = None,
    seed: int = 0,
    reasoning: str = "off",
    max_tokens: int | None = None,
    columns: Mapping[str, str] | None = None,
    filter: str = "",
    epoch: int | None = None,
) -> Evaluation:
    """Score answers that were made elsewhere. Give the keywords that `questions` was given.

    `answers` is a file that `disq score` reads, a mapping from ids to answers, rows with `id` and
    `answer`, or one answer for each question in order. An answer is a boolean, None or a raw reply.
    Where there are several answers to a question, `columns`, `filter` or `epoch` chooses.
    """
    rules, variant = _protocol(protocol, wording, bank), Variant(template, paraphrase, feature)
    selection, conditions = Selection(limit, sample, seed), Conditions(reasoning, max_tokens)
    asked = Questionnaire.of(bank, rules, variant, selection)
    asked.check()
    if isinstance(answers, str | Path):
        options = AnswerOptions(columns or {}, filter, epoch)
        found = read_answers(Path(answers), asked.questions(), rules.reading(), options=options)
    else:
        found = answers_in_memory(answers, list(asked.questions()), rules.reading(), columns or {})
    run = outside_run(found, asked, bank.hash, selection, conditions)
    return _evaluation(run.named(model) if model else run)


def compare(first: Evaluation, second: Evaluation) -> list[dict[str, Any]]:
    """Give the paired differences, first minus second, for the whole bank and for each relation."""
    ours, theirs = _run_of(first), _run_of(second)
    if _asked_of(ours) != _asked_of(theirs):
        raise DisqError("Only runs with the same bank, discourses, protocol and wording compare.")
    return difference_rows(ours.couples, theirs.couples, ours.asked.protocol)


def _protocol(name: str | Path | None, wording: str | Path | None, bank: Bank) -> Protocol:
    return load_protocol(name or standard_for(_checked(bank).language).name, wording)


def _asked_of(run: FinishedRun) -> tuple[object, ...]:
    return run.bank_hash, run.asked.numbers, questions_hash(run.asked.protocol, run.asked.kinds)


def _checked(bank: Bank) -> Bank:
    if not isinstance(bank, Bank):
        raise DisqError("Give a bank, as `disq.load_bank(path)` returns it.")
    return bank


def _run_of(result: Evaluation) -> FinishedRun:
    if not isinstance(result, Evaluation) or result._run is None:
        raise DisqError("Give a result of `disq.evaluate`, `disq.score` or `disq.load_run`.")
    return result._run


def _evaluation(run: FinishedRun) -> Evaluation:
    variant = run.asked.variant
    facts = {
        "model": run.model or None,
        "endpoint": run.endpoint or None,
        "bank": run.asked.bank.name,
        "bank_hash": run.bank_hash,
        **asdict(run.conditions),
        "template": variant.layout,
        "paraphrase": variant.paraphrase,
        "feature": variant.feature,
        "provenance": dict(run.provenance),
    }
    return Evaluation(run.report() | facts, list(answer_rows(run.answered)), run)


def _backend(
    model: Any,
    tokenizer: Any,
    dtype: str,
    endpoint: Endpoint | None,
    conditions: Conditions,
    revision: str,
    reading: backends.Reading,
) -> backends.Backend:
    if endpoint and not (isinstance(endpoint, Endpoint) and isinstance(model, str)):
        raise DisqError('Name the model, and give its server as endpoint=disq.Endpoint("URL").')
    is_named = isinstance(model, str | Path)
    check_revision(
        str(model) if is_named else "a model in memory", revision, is_named and not endpoint
    )
    if is_named:
        if tokenizer is not None:
            raise DisqError("A model given by name brings its own tokenizer. Leave that out.")
        spec = backends.ModelSpec(
            str(model), dtype, revision=revision, endpoint=endpoint, conditions=conditions
        )
        return backends.load(replace(spec, reading=reading))
    if tokenizer is None or dtype != "auto":
        raise DisqError("A model in memory needs `tokenizer=`, and keeps its own dtype.")
    return backends.wrap(model, tokenizer, conditions)
