"""The choices of a corpus's last build, so that trying again changes only what is retyped."""

from annotation.events import selectors
from annotation.events.languages import WHOLE, tagger_warnings
from annotation.events.services import Extracting
from annotation.judges.services import Judging
from annotation.models import Corpus
from annotation.platform.jobs.records import loaded


def last_extracting(corpus: Corpus) -> Extracting:
    """The last extraction's choices, or the defaults, as far as the corpus's events allow them."""
    job = corpus.jobs.filter(kind="extract").order_by("pk").last()
    last = loaded(Extracting, job.params) if job else Extracting()
    if corpus.has_whole_events() or not corpus.is_english:
        events = WHOLE
    elif selectors.extractor_of(corpus):
        events = "roles"
    else:
        events = last.events if job else WHOLE if tagger_warnings(corpus) else "roles"
    archive = "" if events == WHOLE else last.archive
    cap = max(last.cap, selectors.most_pairs_kept(corpus))
    return Extracting(archive, cap, last.beside_imported, events)


def last_judging(corpus: Corpus) -> Judging | None:
    """The last choice of a judge, if there was one. Letting a judge go on is no choice."""
    for job in corpus.jobs.filter(kind__in=("extract", "judge")).order_by("-pk"):
        is_judging = job.kind == "judge"
        chosen = loaded(Judging, job.params) if is_judging else loaded(Extracting, job.params).then
        if chosen and not chosen.goes_on:
            return chosen
    return None
