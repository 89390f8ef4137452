"""Making a study, choosing its items, and opening and closing it."""

from collections.abc import Iterable
from typing import Any

from django.core.exceptions import ValidationError
from django.db import IntegrityError, transaction

from annotation.accounts.services import audit
from annotation.models import Corpus, Item, Judge, Pair, Study, User
from annotation.studies import places
from annotation.studies.access import locked
from annotation.studies.drawing import (
    COUNTERFACTUAL_FORMS,
    TARGETED_FORMS,
    Candidate,
    candidates,
    draw,
)
from annotation.studies.guidelines import default_guidelines
from annotation.studies.people import add_members
from disq.errors import DisqError

MAX_ITEMS = 100_000
MAX_OVERLAP = 100
MAX_GUIDELINES = 40_000  # characters; they travel with the labelling page
SETTINGS = ("name", "overlap", "quota", "pass_mark", "completion_code", "guidelines")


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
    counterfactuals: int = 0,
    annotators: Iterable[User] = (),
    start: bool = True,
) -> Study:
    """Draws a study of the judge's verdicts; by default of the corpus's latest judge."""
    study = Study(
        created_by=user,
        name=name,
        corpus=corpus,
        judge=_finished_judge(corpus, judge),
        sampling=sampling,
        seed=seed,
        overlap=overlap,
        counterfactuals=counterfactuals,
    )
    pairs = candidates(study)
    study.size = _checked_size(study, pairs, size)
    study.guidelines = default_guidelines({one.sense for one in pairs})
    _validate(study)
    items = draw(study, pairs)
    if len(items) < study.size + counterfactuals:
        raise DisqError(
            f"The salient pairs of {corpus} have only {len(items) - study.size:,} counterfactuals. "
            "Ask for fewer."
        )
    with transaction.atomic():
        _save(study)
        Item.objects.bulk_create(items, batch_size=2000)
        audit(user, f"Made the study {name}")
        add_members(user, study, annotators)
        return open_study(user, study) if start else study


@transaction.atomic
def change_study(user: User | None, study: Study, **settings: Any) -> Study:
    """Changes any of SETTINGS. The design of the sample is fixed."""
    if unknown := settings.keys() - set(SETTINGS):
        raise DisqError(f"{', '.join(sorted(unknown))} cannot be changed. Make a new study.")
    study = locked(study)
    old_overlap = study.overlap
    for name, value in settings.items():
        setattr(study, name, value)
    _validate(study)
    if study.state != Study.State.DRAFT and study.overlap != old_overlap:
        if study.overlap < old_overlap:
            raise DisqError(
                f"Once a study has started, its labels for each item can only rise from "
                f"{old_overlap}. Close the study to stop the work."
            )
        places.add_places(study, study.overlap - old_overlap)
    _save(study)
    audit(user, f"Changed the settings of the study {study}")
    return study


@transaction.atomic
def open_study(user: User | None, study: Study) -> Study:
    study = locked(study)
    if study.state == Study.State.DRAFT:
        places.add_places(study, study.overlap)
    study.state = Study.State.OPEN
    study.save(update_fields=["state"])
    audit(user, f"Opened the study {study}")
    return study


@transaction.atomic
def close_study(user: User | None, study: Study) -> Study:
    study = locked(study)
    if study.state == Study.State.DRAFT:
        raise DisqError(f"{study} has not started, so it cannot be closed.")
    study.state = Study.State.CLOSED
    study.save(update_fields=["state"])
    audit(user, f"Closed the study {study}")
    return study


def set_excluded(user: User | None, item: Item, excluded: bool) -> None:
    """The next pair in the seeded order takes an excluded one's place, so the size stays."""
    pairs = candidates(item.study)
    with transaction.atomic():
        study = locked(item.study)
        if study.state != Study.State.DRAFT:
            raise DisqError("Items can be excluded only before the study starts.")
        study.items.filter(pk=item.pk, right_answer=None).update(excluded=excluded)
        _draw_again(study, pairs)
        audit(user, f"{'Excluded' if excluded else 'Restored'} {item} in the study {study}")


def add_known_item(
    user: User | None,
    study: Study,
    pair: Pair,
    *,
    kind: str,
    right_answer: bool,
    form: str | None = None,
    explanation: str = "",
) -> Item:
    """Adds a gold or practice item: a pair that the admin has labelled."""
    pairs = candidates(study)
    candidate = next((one for one in pairs if one.pair == pair.pk), None)
    if candidate is None or kind not in (Item.Kind.GOLD, Item.Kind.PRACTICE):
        raise DisqError(
            f"A gold or practice item must be one of the judged pairs of {study.corpus}."
        )
    form = form or candidate.form
    if form not in forms_for_known_item(study, pair):
        raise DisqError(f"This study does not ask {form!r} of {candidate.name}.")
    item = candidate.item(study, form, kind)
    item.right_answer, item.explanation = right_answer, explanation
    with transaction.atomic():
        study = locked(study)
        same = study.items.filter(pair=pair, form=form)
        if study.state == Study.State.DRAFT:
            same.delete()
        elif same.exists():
            raise DisqError(f"{item} is already in this study, which has started. Pick another.")
        item.save()
        if study.state == Study.State.DRAFT:
            _draw_again(study, pairs)
        audit(user, f"Added the {kind} item {item} to the study {study}")
    return item


def remove_known_item(user: User | None, item: Item) -> None:
    pairs = candidates(item.study)
    with transaction.atomic():
        study = locked(item.study)
        if item.has_places or item.assignments.exists():
            raise DisqError(
                f"Only a gold or practice item that nobody has been given can be removed, "
                f"so {item} stays."
            )
        audit(user, f"Removed the {item.kind} item {item} from the study {study}")
        item.delete()
        if study.state == Study.State.DRAFT:
            _draw_again(study, pairs)


def forms_for_known_item(study: Study, pair: Pair) -> list[str]:
    """Where the page shows the sense, any other relation would stand out as a test."""
    sense = pair.discourse.sense
    return [TARGETED_FORMS[sense], *(COUNTERFACTUAL_FORMS[sense] if study.counterfactuals else [])]


def _draw_again(study: Study, pairs: list[Candidate]) -> None:
    wanted = {item.name: item for item in draw(study, pairs)}
    current = study.items.filter(excluded=False, right_answer=None)
    for pk, name in current.values_list("pk", "name"):
        if name in wanted:
            wanted[name].pk = pk
        else:
            current.filter(pk=pk).delete()
    odds = {(item.relation, item.verdict, item.kind, item.probability) for item in wanted.values()}
    for relation, verdict, kind, probability in odds:
        current.filter(relation=relation, verdict=verdict, kind=kind).update(
            probability=probability
        )
    Item.objects.bulk_create(item for item in wanted.values() if item.pk is None)
    study.save(update_fields=["population", "strata"])


def _finished_judge(corpus: Corpus, judge: Judge | None) -> Judge:
    judge = judge or corpus.judges.order_by("pk").last()
    if judge is None or judge.corpus_id != corpus.pk:
        raise DisqError(f"{corpus} has no such verdicts to verify. Have its pairs judged first.")
    if judge.mode != Judge.Mode.IMPORTED:
        unjudged = Pair.objects.filter(discourse__corpus=corpus).count() - judge.verdicts.count()
        if unjudged > 0:
            raise DisqError(f"{judge} has {unjudged:,} pairs still to judge. Let it finish first.")
    return judge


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
    if study.sampling == Study.Sampling.ALL:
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
    if not study.name.isprintable() or "\0" in study.guidelines + study.completion_code:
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
