"""Making a study, changing its settings, and opening and closing it."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from django.core.exceptions import ValidationError
from django.db import IntegrityError, transaction
from django.db.models import Model
from django.utils import timezone

from annotation.judges.selectors import finished_judge
from annotation.judges.services import corpus_of
from annotation.models import Corpus, Item, Job, Judge, Study, User
from annotation.platform.accounts.services import audit
from annotation.platform.jobs.leases import Claim
from annotation.platform.jobs.page_jobs import page_job, start_page_job
from annotation.platform.jobs.records import loaded
from annotation.platform.jobs.reporting import Report
from annotation.platform.protocols.selectors import has_statements, protocol_for, protocol_named
from annotation.platform.storage.batches import insert
from annotation.platform.storage.hidden import hidden_until_ready
from annotation.platform.storage.locks import locked
from annotation.studies import slots
from annotation.studies.design.drawing import Candidate, candidates, draw, drawable_pairs
from annotation.studies.design.guidelines import default_guidelines
from annotation.studies.design.members import add_members
from annotation.studies.labelling.stages import mark_again
from disq.errors import DisqError
from disq.questioning.protocol import Statements

MAX_ITEMS = 100_000
MAX_OVERLAP = 100
MAX_GUIDELINES = 40_000  # characters; they are sent with every labelling page
SETTINGS = (
    "name",
    "overlap",
    "quota",
    "pass_mark",
    "completion_code",
    "screen_out_code",
    "guidelines",
)


def default_size(judge: Judge) -> int:
    """Up to 100 pairs, leaving a fifth of a small corpus for gold and practice items."""
    return max(1, min(100, drawable_pairs(judge).count() * 4 // 5))


def create_study(
    user: User | None,
    *,
    name: str,
    corpus: Corpus,
    judge: Judge | None = None,
    sampling: str = Study.Sampling.PROPORTIONAL,
    size: int | None = None,
    seed: int = 0,
    overlap: int = 2,
    tiebreak: bool = True,
    counterfactuals: int | None = None,
    annotators: Iterable[User] = (),
    start: bool = True,
    protocol: str = "",
    report: Report = lambda share: None,
) -> Study:
    """Creates a study of a judge's verdicts, by default those of the corpus's latest judge.

    Its statements are those of the named protocol, by default one in the corpus's language.
    By default it has a counterfactual for every five pairs, or as many as there are.
    """
    study = Study(
        created_by=user,
        name=name,
        corpus=corpus,
        judge=finished_judge(corpus, judge),
        sampling=sampling,
        seed=seed,
        overlap=overlap,
        tiebreak=tiebreak,
        counterfactuals=counterfactuals or 0,
        statements=_statements(corpus, protocol),
    )
    pairs = candidates(study)
    study.size = _checked_size(study, pairs, size)
    study.guidelines = default_guidelines({one.sense for one in pairs}, study.statements)
    if counterfactuals is None:
        study.counterfactuals = min(study.size // 5, MAX_ITEMS - study.size)
    items = draw(study, pairs)
    study.counterfactuals = len(items) - study.size
    if study.counterfactuals < (counterfactuals or 0):
        raise DisqError(
            f"The salient pairs of {corpus} have only {study.counterfactuals:,} counterfactuals. "
            "Ask for fewer."
        )
    report(1)
    return store_study(user, study, items, annotators, start)


@dataclass(frozen=True)
class Design:
    """The arguments of `create_study` that a page chooses."""

    name: str
    judge: Judge
    sampling: str
    size: int | None
    seed: int
    overlap: int
    counterfactuals: int | None
    annotators: list[int]
    start: bool
    protocol: str
    tiebreak: bool = True


def start_drawing(user: User, corpus: Corpus, design: Design) -> Job:
    """Starts the job that makes a study. Its result is the study."""
    title, records = f"Making the study {design.name}", drawable_pairs(design.judge).count()
    return start_page_job(user, "study", design, title=title, records=records, corpus=corpus)


@page_job
def handle(claim: Claim, report: Report) -> Study:
    job, design = claim.job, loaded(Design, claim.job.params)
    chosen = dict(vars(design))
    chosen["annotators"] = User.objects.filter(pk__in=design.annotators).order_by("username")
    return create_study(job.created_by, corpus=corpus_of(job), report=report, **chosen)


def store_study(
    user: User | None,
    study: Study,
    items: list[Item],
    annotators: Iterable[User],
    start: bool,
    along: Iterable[Model] = (),
) -> Study:
    """Saves a new study, hidden until its items, members and the rows `along` with it are there."""
    _validate(study)
    name = study.name
    with hidden_until_ready(study):
        insert(items)
        insert(along)
        study.name, study.ready = name, True
        with transaction.atomic():
            _save(study)
            audit(user, f"Made the study {study}")
            add_members(user, study, annotators)
            return open_study(user, study) if start else study


@transaction.atomic
def change_study(user: User | None, study: Study, **settings: Any) -> Study:
    """Changes any of SETTINGS. A new pass mark also applies to those who have had the practice."""
    if unknown := settings.keys() - set(SETTINGS):
        raise DisqError(f"{', '.join(sorted(unknown))} cannot be changed. Make a new study.")
    study = locked(study)
    old_overlap, old_mark, broke_ties = study.overlap, study.pass_mark, study.breaks_ties
    for name, value in settings.items():
        setattr(study, name, value)
    _validate(study)
    if study.state != Study.State.DRAFT and study.overlap != old_overlap:
        if study.overlap < old_overlap:
            raise DisqError(
                f"Once a study has started, its labels for each item can only rise from "
                f"{old_overlap}. Close the study to stop the labelling."
            )
        slots.add_slots(study, study.overlap - old_overlap)
        if broke_ties or study.breaks_ties:
            slots.recount(study, study.items.all())
    _save(study)
    if study.pass_mark != old_mark:
        mark_again(study)
    audit(user, f"Changed the settings of the study {study}")
    return study


@transaction.atomic
def open_study(user: User | None, study: Study) -> Study:
    study = locked(study)
    if study.state == Study.State.DRAFT:
        slots.add_slots(study, study.overlap)
    study.state, study.closed_at = Study.State.OPEN, None
    study.save(update_fields=["state", "closed_at"])
    audit(user, f"Opened the study {study}")
    return study


@transaction.atomic
def close_study(user: User | None, study: Study) -> Study:
    study = locked(study)
    if study.state == Study.State.DRAFT:
        raise DisqError(f"{study} has not started, so it cannot be closed.")
    study.state, study.closed_at = Study.State.CLOSED, study.closed_at or timezone.now()
    study.save(update_fields=["state", "closed_at"])
    audit(user, f"Closed the study {study}")
    return study


def _statements(corpus: Corpus, name: str) -> Statements:
    protocol = protocol_named(name) if name else protocol_for(corpus.language, has_statements)
    if not has_statements(protocol):
        raise DisqError(f"The protocol {name} has no statements for annotators. Choose another.")
    return protocol.statements


def _checked_size(study: Study, pairs: list[Candidate], size: int | None) -> int:
    available = len(pairs)
    if not available:
        raise DisqError(f"{study.corpus} has no judged pair whose sense has a question.")
    if study.sampling == Study.Sampling.UNCERTAIN:
        available = sum(one.probability_of_yes is not None for one in pairs)
        if not available:
            raise DisqError(
                f"{study.judge} gave no probabilities, so none of its verdicts is less sure than "
                "another. Choose a stratified sample."
            )
    if study.sampling == Study.Sampling.MENDED:
        available = sum(one.mended for one in pairs)
        if not available:
            raise DisqError(
                f"Review has made no new pair in {study.corpus}. Choose another sample."
            )
    if study.sampling in (Study.Sampling.ALL, Study.Sampling.MENDED):
        size = available
    if size is None or not 1 <= size <= available:
        raise DisqError(f"Choose a size from 1 to {available:,}, the pairs that can be drawn.")
    if size + study.counterfactuals > MAX_ITEMS:
        raise DisqError(f"A study can have {MAX_ITEMS:,} items at most. Draw a smaller sample.")
    return size


def _validate(study: Study) -> None:
    if not 1 <= study.overlap <= MAX_OVERLAP:
        raise DisqError(f"Choose from 1 to {MAX_OVERLAP} labels for each item.")
    if not 0 <= study.pass_mark <= 100:
        raise DisqError("The pass mark is a percentage, from 0 to 100.")
    if len(study.guidelines) > MAX_GUIDELINES:
        raise DisqError(f"Guidelines can have {MAX_GUIDELINES:,} characters at most. Shorten them.")
    codes = study.completion_code + study.screen_out_code
    if not study.name.isprintable() or "\0" in study.guidelines + codes:
        raise DisqError("The text holds a control character. Take it out.")
    try:
        study.full_clean(validate_unique=False)
    except ValidationError as error:
        problems = (f"{name}: {' '.join(said)}" for name, said in error.message_dict.items())
        raise DisqError(" ".join(problems)) from error


def _save(study: Study) -> None:
    try:
        study.save()
    except IntegrityError as error:
        raise DisqError(f"There is already a study {study.name!r}. Choose another name.") from error
