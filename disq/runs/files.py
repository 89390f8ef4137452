"""Writes and reads run files: JSON Lines with a header, a line for each answer, and a checksum.

A run file has no scores and no copy of its bank. Both come from the machine that reads it.
"""

import hashlib
import json
import re
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, JsonValue, ValidationError

from disq.backends.base import Answer, Conditions, Usage
from disq.banks.questionnaire import BankSource, Questionnaire
from disq.errors import DisqError
from disq.questioning.generator import Variant
from disq.questioning.identity import questions_hash
from disq.questioning.protocol import Protocol, load_protocol
from disq.questioning.protocol_checks import Fault, check_shape, check_whole
from disq.questioning.protocol_files import PROTOCOLS, upgraded
from disq.runs.record import MAX_MODEL_NAME, FinishedRun
from disq.support.parsing import check_storable
from disq.tables import jsonl_lines, limits
from disq.tables.text import TextFile, text_file

FORMAT, VERSION = "disq-run", 1
_AGAIN = "Export the run again, and copy the whole file."


def _without_addresses(note: str) -> str:
    """Release 0.2.0 wrote both addresses of an endpoint that moved during a run."""
    moved = r"^The endpoint moved from .+ to .+ during"
    return re.sub(moved, "The endpoint moved to another address during", note)


Count = Annotated[int, Field(ge=0, lt=2**31)]
Probability = Annotated[float, Field(ge=0, le=2)]  # rounded probabilities can add up to over 1
Shape = TypeVar("Shape", bound=BaseModel)


class _Provenance(BaseModel):
    model_config = ConfigDict(extra="allow")

    revision: str
    revision_name: str = ""
    dtype: str
    devices: list[str]
    reads: Literal["probabilities", "text"]
    chat: bool
    extra_fields: str = ""
    outside: str = ""
    notes: list[Annotated[str, AfterValidator(_without_addresses)]]
    packages: dict[str, str]


class _Header(BaseModel):
    model: Annotated[str, Field(min_length=1, max_length=MAX_MODEL_NAME)]
    endpoint: str
    conditions: Conditions
    bank: str
    bank_hash: str
    discourses: list[Count] | None
    scope: str
    variant: Variant
    prompts_hash: str
    provenance: _Provenance
    warnings: list[str]
    protocol_hash: str
    protocol: dict[str, JsonValue]


class _AnswerLine(BaseModel):
    id: str
    answer: bool | None
    p_true: Probability | None = None
    p_false: Probability | None = None
    top: Annotated[tuple[tuple[str, Probability], ...], Field(max_length=100)] = ()
    text: str = ""
    reasoning: str = ""
    finish: str = ""
    usage: tuple[Count, Count, Count] | None = None

    def record(self) -> Answer:
        fields = self.model_dump(exclude={"id", "answer", "usage"})
        return Answer(self.answer, usage=Usage(*self.usage) if self.usage else None, **fields)


def run_lines(run: FinishedRun) -> Iterator[str]:
    checksum = hashlib.sha256()
    for line in jsonl_lines(_records(run)):
        checksum.update(_canonical(json.loads(line)))
        yield line
    yield from jsonl_lines([{"sha256": checksum.hexdigest()}])


def _records(run: FinishedRun) -> Iterator[dict[str, Any]]:
    yield {
        "format": FORMAT,
        "version": VERSION,
        "model": run.model,
        "endpoint": run.endpoint,
        "conditions": asdict(run.conditions),
        "bank": run.asked.bank.name,
        "bank_hash": run.bank_hash,
        "licence": run.asked.bank.licence,
        "credit": run.asked.bank.credit,
        "discourses": run.asked.numbers,
        "scope": run.scope,
        "variant": asdict(run.asked.variant),
        "prompts_hash": run.prompts_hash,
        "provenance": dict(run.provenance),
        "warnings": list(run.warnings),
        "protocol_hash": run.asked.protocol.hash,
        "protocol": dict(run.asked.protocol.data),
    }
    for question, answer in run.answered:
        details = {name: each for name, each in vars(answer).items() if each not in (None, "", ())}
        details.pop("value", None)
        yield {"id": question.id, "answer": answer.value, **details}


def _canonical(record: Any) -> bytes:
    """Serialise a record for the checksum, which so survives new line ends or another encoding."""
    return json.dumps(record, sort_keys=True, allow_nan=False).encode()


@dataclass(frozen=True)
class RunFile:
    """A run file that is whole and unchanged, but is not yet matched with a bank."""

    name: str  # in messages
    header: _Header
    protocol: Protocol
    answers: dict[str, Answer]  # by question id

    def on(self, bank: BankSource, bank_hash: str) -> FinishedRun:
        """Join the answers with the bank's questions, or refuse if those were not the questions."""
        header = self.header
        if bank_hash != header.bank_hash:
            raise DisqError(
                f"{self.name} is a run of another bank: {header.bank} (hash "
                f"{header.bank_hash[:12]}), not {bank.name} (hash {bank_hash[:12]}). "
                "Export that bank where the run was made, and use it."
            )
        asked = Questionnaire(bank, self.protocol, header.variant, header.discourses)
        run = FinishedRun(
            model=header.model,
            asked=asked,
            bank_hash=bank_hash,
            answered=[(q, self.answers.get(q.id, Answer(None))) for q in asked.questions()],
            provenance=header.provenance.model_dump(exclude_unset=True),
            conditions=header.conditions,
            endpoint=header.endpoint,
            scope=header.scope,
        )
        same_ids = self.answers.keys() == {question.id for question, _ in run.answered}
        if not same_ids or run.prompts_hash != header.prompts_hash:
            raise DisqError(
                f"{self.name} does not answer the prompts that its protocol, {self.protocol.name}, "
                f"gives here for {bank.name}. Use the same release of DiSQ on both machines."
            )
        return replace(run, warnings=[*header.warnings, *_protocol_warnings(asked)])


def read_run_file(path: Path, name: str = "") -> RunFile:
    """Read a run file. Refuse one that is cut off, edited, or from a later release."""
    name = name or str(path)
    _check_file(file := text_file(path, name))
    records = _records_of(file)
    place, first = next(records)
    check_storable(first, place)  # a model's replies may hold anything, and are cleaned when stored
    header = _parsed(_Header, place, first)
    protocol = Protocol(header.protocol)
    if protocol.hash != header.protocol_hash:
        raise DisqError(f"{name}: its protocol does not match its protocol_hash. {_AGAIN}")
    _check_protocol(protocol, name)
    answers: dict[str, Answer] = {}
    for line in (_parsed(_AnswerLine, *record) for record in records):
        if line.id in answers:
            raise DisqError(f"{name} answers a question twice. {_AGAIN}")
        answers[line.id] = line.record()
    return RunFile(name, header, protocol, answers)


def _records_of(file: TextFile) -> Iterator[tuple[str, Any]]:
    """Yield the place and value of each line before the checksum, and then check that."""
    name, checksum = file.name, hashlib.sha256()
    lines = ((number, line) for number, line in enumerate(file.lines(), 1) if line.strip())
    for count, (number, line) in enumerate(lines, 1):
        try:
            record = dict(json.loads(line))
            canonical = _canonical(record)
        except (ValueError, TypeError, RecursionError):
            if not next(lines, None):
                break
            raise DisqError(f"{name}, line {number}: this is damaged or edited. {_AGAIN}") from None
        if count == 1 and record.get("version") != VERSION:
            raise DisqError(
                f"{name} is a run file of version {str(record.get('version'))[:20]}, and this "
                f"DiSQ reads version {VERSION}. Upgrade DiSQ."
            )
        if "sha256" not in record:
            checksum.update(canonical)
            yield f"{name}, line {number}", record
        elif record["sha256"] != checksum.hexdigest() or count == 1:
            raise DisqError(f"{name} was edited or damaged: its checksum does not match. {_AGAIN}")
        elif next(lines, None):
            raise DisqError(f"{name} goes on after line {number}. Keep each run in its own file.")
        else:
            return
    raise DisqError(f"{name} is cut off: its last line, the checksum, is missing. {_AGAIN}")


def _check_file(file: TextFile) -> None:
    """Check a file's kind, length and checksum, holding only one line at a time."""
    first = ""
    for number, line in enumerate(file.lines(), 1):
        first = first or line.strip()
        if number > limits.MAX_ROWS:
            raise DisqError(
                f"{file.name} is over the limit of {limits.MAX_ROWS:,} lines for a run file. "
                "Run the bank in parts."
            )
    if FORMAT not in first[:100]:
        raise DisqError(
            f"{file.name} is no run file. Make one with `disq export run`; "
            "another tool's answers are scored instead (`disq score --model`)."
        )
    for _ in _records_of(file):
        pass


def _parsed(shape: type[Shape], place: str, record: Any) -> Shape:
    try:
        return shape.model_validate(record)
    except ValidationError as error:
        fault = error.errors()[0]
        key = ".".join(map(str, fault["loc"]))[:80]
        raise DisqError(f"{place}, {key}: {fault['msg']}. {_AGAIN}") from None
    except DisqError as error:
        raise DisqError(f"{place}: {error}") from None


def _check_protocol(protocol: Protocol, name: str) -> None:
    data = dict(upgraded(protocol.data))
    data.pop("as_released", None)
    try:
        check_shape(data)
        check_whole(data | {"name": data.get("name", "").removesuffix(" (edited)")})
    except Fault as fault:
        raise DisqError(f"{name}, protocol.{fault}") from None


def _protocol_warnings(asked: Questionnaire) -> list[str]:
    """Warn if a run has a shipped protocol's name, and other questions than that asks here."""
    theirs = asked.protocol
    if theirs.name not in PROTOCOLS:
        return []
    ours = Protocol(dict(load_protocol(theirs.name).data) | {"wording": theirs["wording"]})
    kinds = asked.kinds
    if questions_hash(ours, kinds) == questions_hash(theirs, kinds):
        return []
    return [
        f"This run's {theirs.name} protocol asks other questions than this release's does, so "
        "new runs do not share its leaderboard."
    ]
