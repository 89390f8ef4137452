"""The handler of jobs that extract events and candidate pairs."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from django.conf import settings

from annotation.events import selectors
from annotation.events.languages import WHOLE, require_english
from annotation.events.selectors import next_pair_number
from annotation.events.services import Extracting, mixed_events
from annotation.judges.services import corpus_of, start_judging
from annotation.models import Chunk, Corpus, Discourse, Event, Extraction, Pair, State
from annotation.models.corpora import WHOLE_EXTRACTOR
from annotation.platform.jobs.leases import Claim
from annotation.platform.jobs.records import loaded
from annotation.platform.jobs.services import add_chunks
from annotation.platform.storage.locks import locked
from disq import records
from disq.events import candidate_pairs, extract_events
from disq.events.spans import whole_argument
from disq.srl import load_tagger

CHUNK_DISCOURSES = 64


class Extractor(NamedTuple):
    name: str
    events_of: Callable[[Sequence[str]], list[list[records.Event]]]  # for each argument


def handle(claim: Claim) -> None:
    job, corpus = claim.job, corpus_of(claim.job)
    chosen = loaded(Extracting, job.params)
    if claim.payload["step"] == "judge" and chosen.then:
        with claim.commit():
            start_judging(job.created_by, corpus, chosen.then)
    elif claim.payload["step"] == "plan":
        _plan(claim, corpus, chosen)
    else:
        _extract(claim, corpus, chosen)


def _extractor(corpus: Corpus, chosen: Extracting) -> Extractor:
    if chosen.events == WHOLE:
        return Extractor(WHOLE_EXTRACTOR, lambda arguments: list(map(whole_argument, arguments)))
    require_english(corpus)  # its language may have been corrected since the job began
    tagger = load_tagger(chosen.archive, settings.DISQ_DEVICE)
    return Extractor(tagger.name, partial(extract_events, tagger=tagger))


def _check_one_extractor(corpus: Corpus, extractor: Extractor) -> None:
    done = Extraction.objects.filter(discourse__corpus=corpus)
    if other := done.exclude(extractor=extractor.name).first():
        raise mixed_events(corpus, other.extractor, extractor.name)


def _plan(claim: Claim, corpus: Corpus, chosen: Extracting) -> None:
    _check_one_extractor(corpus, _extractor(corpus, chosen))
    waiting = selectors.to_extract(corpus, chosen.cap, chosen.beside_imported)
    keys = list(waiting.order_by("number").values_list("pk", flat=True))
    blocks = [keys[at : at + CHUNK_DISCOURSES] for at in range(0, len(keys), CHUNK_DISCOURSES)]
    chunks = [
        Chunk(stage=1, payload={"step": "extract", "discourses": block}, size=len(block))
        for block in blocks
    ]
    if chosen.then:
        chunks.append(Chunk(stage=2, payload={"step": "judge"}))
    with claim.commit():
        add_chunks(claim.job, chunks)


def _extract(claim: Claim, corpus: Corpus, chosen: Extracting) -> None:
    extractor = _extractor(corpus, chosen)
    waiting = selectors.to_extract(corpus, chosen.cap, chosen.beside_imported).filter(
        pk__in=claim.payload["discourses"]
    )
    # Fix the set now: an undo may bring a discourse back while the tagger works.
    waiting = waiting.filter(pk__in=list(waiting.values_list("pk", flat=True)))
    arguments = sorted({text for both in waiting.values_list("arg1", "arg2") for text in both})
    found = dict(zip(arguments, extractor.events_of(arguments), strict=True))
    with claim.commit():
        locked(corpus)
        _check_one_extractor(corpus, extractor)
        for discourse in waiting.order_by("number").prefetch_related("events", "pairs"):
            _store(discourse, found[discourse.arg1], found[discourse.arg2], extractor, chosen.cap)


def _store(
    discourse: Discourse,
    found1: Sequence[records.Event],
    found2: Sequence[records.Event],
    extractor: Extractor,
    cap: int,
) -> None:
    """Adds new events and pairs. Existing ones stay, and what a reviewer removed stays out."""
    stored = sorted(discourse.events.all(), key=lambda event: event.state == State.LIVE)
    events = {(event.side, event.text.casefold()): event for event in stored}
    sides: list[list[Event]] = [[], []]
    for side, found in enumerate((found1, found2), 1):
        for event in found:
            new = Event(
                discourse=discourse,
                side=side,
                text=event.text,
                spans=event.spans,
                predicate=event.predicate,
                extractor=extractor.name,
            )
            sides[side - 1].append(events.setdefault((side, event.text.casefold()), new))
    Event.objects.bulk_create([event for event in events.values() if event.pk is None])

    indexes = candidate_pairs(len(found1), len(found2), cap)
    candidates = [(sides[0][m].pk, sides[1][n].pk) for m, n in indexes]
    removed = {event.pk for event in stored if event.state != State.LIVE}
    known = {(pair.event1_id, pair.event2_id) for pair in discourse.pairs.all()}
    new_pairs = [both for both in candidates if both not in known and removed.isdisjoint(both)]
    Pair.objects.bulk_create(
        Pair(discourse=discourse, number=number, event1_id=one, event2_id=two)
        for number, (one, two) in enumerate(new_pairs, next_pair_number(discourse))
    )
    counts = {"candidates": len(found1) * len(found2), "kept": len(candidates)}
    rows = Pair.objects.current().filter(discourse=discourse)
    numbers = {(one, two): n for one, two, n in rows.values_list("event1", "event2", "number")}
    proposed = [numbers[both] for both in candidates if both in numbers]
    Extraction.objects.update_or_create(
        discourse=discourse, defaults={"extractor": extractor.name, "pairs": proposed, **counts}
    )
