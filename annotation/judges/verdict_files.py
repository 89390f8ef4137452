"""A corpus's pairs as a table to judge elsewhere, and the import of its verdicts as a judge."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path, PurePath
from typing import Any

from django.db import transaction

from annotation.judges.selectors import pairs_to_judge
from annotation.judges.services import corpus_of, same_or_new_judge
from annotation.models import Corpus, Job, Judge, Pair, State, User, Verdict
from annotation.models.verdicts import SAID
from annotation.platform.accounts.services import audit
from annotation.platform.jobs.reporting import require_active
from annotation.platform.jobs.sent_files import Findings, Sent, file_job
from annotation.platform.storage.database import storable
from annotation.platform.storage.locks import locked
from disq.agreement.files import RUNNER_UP
from disq.errors import DisqError, check_choice
from disq.judging import claim_of
from disq.support.asking import FIRST_ROWS, AmbiguityError, Reading
from disq.support.hashing import data_hash
from disq.support.plurals import how_many
from disq.tables import Row, parse_yes_no, read_rows, table_lines
from disq.tables.cells import fits_text, given, probability, whole_number
from disq.tables.writing import unguarded

MAX_ROWS = 200_000
MAX_NAME = 100
BATCH = 2_000  # verdicts in one transaction
REQUIRED = ("discourse", "pair", "verdict")
_DETAILS = ("probability", "reasoning")
_COLUMNS = (
    *("discourse", "pair", "sense", "claim", "arg1", "arg2", "event1", "event2", "verdict"),
    *(*_DETAILS, "licence", "credit"),
)
PROBABILITY_OF = ("yes", "verdict")
HEADINGS = ("Event 1", "Event 2", "Verdict", "Probability of Yes")
_Said = tuple[str, float | None, str]  # verdict, probability and reasoning


@dataclass(frozen=True)
class Import:
    judge: Judge
    warnings: list[str]


def verdict_lines(corpus: Corpus, judge: Judge | None, format: str) -> Iterator[str]:
    """Exports a row for each pair that was or can be judged, with a judge's verdict or none."""
    return table_lines(_COLUMNS, _rows(corpus, judge), format)


def _rows(corpus: Corpus, judge: Judge | None) -> Iterator[dict[str, Any]]:
    stored = Verdict.objects.filter(judge=judge).values_list("pair", SAID, *_DETAILS)
    verdicts = {pair: said for pair, *said in stored}
    judged = Pair.objects.live().filter(pk__in=Verdict.objects.filter(judge=judge).values("pair"))
    pairs = (pairs_to_judge(corpus) | judged).select_related("discourse", "event1", "event2")
    for pair in pairs.order_by("discourse__number", "number").iterator(2_000):
        text = pair.discourse
        cells = (
            *(text.number, pair.number, text.sense, claim_of(text.sense), text.arg1, text.arg2),
            *(pair.event1.text, pair.event2.text, *verdicts.get(pair.pk, ("", None, ""))),
            *(corpus.licence, corpus.credit),
        )
        yield dict(zip(_COLUMNS, cells, strict=True))


def import_verdicts(
    user: User | None,
    corpus: Corpus,
    path: Path,
    file_name: str,
    name: str = "",
    probability_of: str = "",
    job: Job | None = None,
) -> Import:
    """Stores a file's verdicts as a judge. A bad row refuses the file; a repeat adds nothing."""
    file_name = storable(PurePath(file_name).name)
    name = name.strip() or PurePath(file_name).stem[:MAX_NAME]
    if not (0 < len(name) <= MAX_NAME and name.isprintable()):
        raise DisqError(f"A judge's name needs 1 to {MAX_NAME} printable characters.")
    said, warnings = read_verdicts(corpus, path, file_name, probability_of)
    if job:
        require_active(job)
    settings = {"identity": data_hash([name, sorted(said.items())]), "file": file_name}
    new = Judge(corpus=corpus, name=name, mode=Judge.Mode.FILE, settings=settings)
    new.settings["unfinished"] = True  # no bank or study uses it until the last batch is stored
    with transaction.atomic():
        locked(corpus)
        judge = same_or_new_judge(user, new)
    if not judge.settings.get("unfinished"):
        return Import(judge, [*warnings, "These verdicts were imported before, so nothing is new."])
    if judge.name != name:
        warnings.append(f"There is already a judge {name!r}, so this one is {judge}.")
    rows = (
        Verdict(
            judge_id=judge.pk,
            pair_id=pair,
            value=Verdict.Value.NO if word == RUNNER_UP else word,
            runner_up=word == RUNNER_UP,
            probability=of_yes,
            reasoning=reasoning,
        )
        for pair, (word, of_yes, reasoning) in said.items()
    )
    while batch := list(islice(rows, BATCH)):
        Verdict.objects.bulk_create(batch, ignore_conflicts=True)
    del judge.settings["unfinished"]
    judge.save(update_fields=["settings"])
    audit(user, f"Imported the verdicts of {judge} on {corpus}")
    return Import(judge, warnings)


def read_verdicts(
    corpus: Corpus, path: Path, name: str, probability_of: str = ""
) -> tuple[dict[int, _Said], list[str]]:
    """The file's verdicts, by the keys of their pairs, and warnings about it."""
    warnings: list[str] = []
    stored = Pair.objects.filter(discourse__corpus=corpus).values_list(
        "discourse__number", "number", "pk", "state", "event1__text", "event2__text"
    )
    pairs = {row[:2]: row[2:] for row in stored.order_by("pk")}
    found: dict[int, _Said] = {}
    places: dict[int, str] = {}
    retired = unchecked = 0
    rows = read_rows(
        path, REQUIRED, (*_DETAILS, "event1", "event2"), name=name, warn=warnings.append
    )
    for count, row in enumerate(rows, 1):
        if count > MAX_ROWS:
            raise DisqError(f"{name} has over {MAX_ROWS:,} rows, which is the limit.")
        if not (given(row, "verdict") or given(row, "probability")):
            continue
        try:
            numbers = tuple(whole_number(row[name], name) for name in ("discourse", "pair"))
            if numbers not in pairs:
                raise DisqError(
                    f"{corpus} has no pair {numbers[1]} in discourse {numbers[0]}. "
                    "Take the numbers from its exported pairs."
                )
            key, state, *events = pairs[numbers]
            _check_events(row, events)
            reasoning = storable(unguarded(given(row, "reasoning")))
            said = _verdict(row), probability(row, "probability"), reasoning
            if found.setdefault(key, said)[:2] != said[:2]:
                raise DisqError(f"{places[key]} gives this pair another verdict. Keep one.")
        except DisqError as error:
            raise DisqError(f"{name}, {row.place}: {error}") from None
        places[key] = row.place
        retired += state == State.RETIRED
        unchecked += not (row["event1"] or row["event2"])
    if not found:
        raise DisqError(f"{name} has no verdicts. Write yes or no in its column verdict.")
    if unchecked:
        warnings.append(
            f"{how_many(unchecked, 'row has', 'rows have')} no event1 or event2, so only the "
            f"numbers show which pairs of {corpus} are meant."
        )
    if retired:
        warnings.append(f"Review has since replaced the pair of {how_many(retired, 'verdict')}.")
    if lacking := len(set(pairs_to_judge(corpus).values_list("pk", flat=True)) - set(found)):
        warnings.append(
            f"{how_many(lacking, 'pair has', 'pairs have')} no verdict in {name}, and will stay "
            "out of its banks."
        )
    return _with_probability_of_yes(found, name, probability_of), warnings


def shown_verdicts(said: dict[int, _Said], count: int) -> list[tuple[str, ...]]:
    """The first verdicts, as rows under HEADINGS."""
    pairs = Pair.objects.select_related("event1", "event2").in_bulk(list(said)[:count])
    return [
        (pairs[key].event1.text, pairs[key].event2.text, word, "" if p is None else f"{p:.3g}")
        for key, (word, p, _) in islice(said.items(), count)
    ]


def _with_probability_of_yes(said: dict[int, _Said], name: str, of: str) -> dict[int, _Said]:
    """Ask if the probabilities look like a judge's confidence in its own verdicts."""
    turned = {
        key: (word, round(1 - p, 12) if word == "no" and p is not None else p, reasoning)
        for key, (word, p, reasoning) in said.items()
    }
    if of:
        check_choice("kind of probability", of, PROBABILITY_OF)
        return said if of == "yes" else turned
    noes = [p for word, p, _ in said.values() if word == "no" and p is not None]
    if not noes or min(noes) < 0.5 or max(noes) == 0.5:
        return said
    readings = []
    for label, of, each in (("Of Yes", "yes", said), ("Of its own verdict", "verdict", turned)):
        rows = shown_verdicts({key: one for key, one in each.items() if one[0] == "no"}, FIRST_ROWS)
        readings.append(Reading(label, {"probability_of": of}, HEADINGS, rows))
    raise AmbiguityError(
        f"{name}: no verdict of No has a probability under 0.5. What is it the probability of?",
        readings,
    )


def _check_events(row: Row, events: list[str]) -> None:
    for column, text in zip(("event1", "event2"), events, strict=True):
        if not fits_text(row[column], text):
            raise DisqError(
                f"its {column} is {row[column][:60]!r}, but this pair's is {text[:60]!r}. A "
                "verdict must be about the stored text, so export this corpus's pairs again."
            )


def _verdict(row: Row) -> str:
    if (word := row["verdict"].casefold()) in (Verdict.Value.UNREADABLE, RUNNER_UP):
        return word
    if not given(row, "verdict"):
        raise DisqError("it has a probability but no verdict. Write yes or no.")
    return (Verdict.Value.YES if parse_yes_no(row["verdict"]) else Verdict.Value.NO).value


@file_job
def handle(job: Job, sent: Sent, path: Path) -> Findings:
    corpus, name = corpus_of(job), sent.upload.title
    if sent.is_confirmed:
        done = import_verdicts(
            job.created_by, corpus, path, name, job=job, **sent.fields, **sent.chosen
        )
        return Findings(
            f"{done.judge} has {how_many(done.judge.verdicts.count(), 'verdict')}.", done.warnings
        )
    said, warnings = read_verdicts(corpus, path, name, **sent.chosen)
    words = Counter(word.capitalize() for word, *_ in said.values())
    counts = {"Verdicts": len(said), "Yes": 0, "No": 0} | words
    return Findings("", warnings, [*counts.items()], HEADINGS, shown_verdicts(said, FIRST_ROWS))
