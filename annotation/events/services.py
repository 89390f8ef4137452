"""Starts the job that finds events, which a judging job may follow."""

from dataclasses import dataclass, replace
from pathlib import Path

from annotation.events import selectors
from annotation.events.languages import EVENTS, WHOLE, refuse_foreign_text, require_english
from annotation.judges.kinds import Judging
from annotation.judges.services import check_judging, start_judging, start_once
from annotation.models import Corpus, Job, Queue, User
from annotation.models.corpora import WHOLE_EXTRACTOR
from disq.errors import DisqError, check_choice
from disq.events import MAX_PAIRS

HIGHEST_CAP = 10_000
_ALLENNLP = "allennlp@"  # how the name of a tagger from an archive begins


@dataclass(frozen=True)
class Extracting:
    archive: str = ""  # path of AllenNLP's SRL archive; empty for our own tagger
    cap: int = MAX_PAIRS
    beside_imported: bool = False  # also in discourses that came with pairs
    events: str = "roles"  # one of EVENTS
    then: Judging | None = None  # the judge to ask afterwards


def build_bank(user: User | None, corpus: Corpus, extracting: Extracting, judging: Judging) -> Job:
    """Starts extraction followed by judging, or only judging if nothing is left to extract."""
    check_judging(corpus, judging)
    _check_extracting(corpus, extracting)
    if (
        extracting.archive
        or selectors.to_extract(corpus, extracting.cap, extracting.beside_imported).exists()
    ):
        return start_extraction(user, corpus, replace(extracting, then=judging))
    return start_judging(user, corpus, judging)


def start_extraction(
    user: User | None,
    corpus: Corpus,
    extracting: Extracting,
    foreground: bool = False,
) -> Job:
    _check_extracting(corpus, extracting)
    if extracting.archive:  # a worker may have another working directory
        archive = Path(extracting.archive).expanduser().resolve()
        extracting = replace(extracting, archive=str(archive))
    then = extracting.then
    title = f"Events of {corpus}" + (f", for {then.model['name']} to judge" if then else "")
    job = Job(kind="extract", title=title, queue=Queue.SRL, unit="discourses")
    return start_once(user, corpus, job, extracting, foreground)


def mixed_events(corpus: Corpus, used: str, chosen: str) -> DisqError:
    return DisqError(
        f"{corpus} has events from {used}, and these would be from {chosen}. Use the same tagger "
        "or kind of events, or import the corpus again under another name."
    )


def _check_extracting(corpus: Corpus, extracting: Extracting) -> None:
    if not 1 <= extracting.cap <= HIGHEST_CAP:
        raise DisqError(f"The cap on pairs is {extracting.cap}. Choose 1 to {HIGHEST_CAP:,}.")
    if extracting.cap < (most := selectors.most_pairs_kept(corpus)):
        raise DisqError(
            f"{corpus} already has up to {most:,} pairs for a discourse, and a lower cap removes "
            f"none. Set it to {most:,} or more, or import the corpus again under another name."
        )
    check_choice("kind of events", extracting.events, EVENTS)
    is_whole = extracting.events == WHOLE
    if not is_whole:
        require_english(corpus)
        refuse_foreign_text(corpus)
    elif extracting.archive:
        raise DisqError("Whole arguments need no tagger. Leave out the SRL archive.")
    # Two archives are told apart by the job, which loads them.
    used = selectors.extractor_of(corpus)
    if used and is_whole != (used == WHOLE_EXTRACTOR):
        raise mixed_events(corpus, used, WHOLE_EXTRACTOR if is_whole else "the tagger")
    if used.startswith(_ALLENNLP) and not extracting.archive:
        raise mixed_events(corpus, used, "the built-in tagger")
