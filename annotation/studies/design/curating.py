"""Excluding items from a study, and adding gold and practice items."""

from django.db import transaction

from annotation.models import Item, Pair, Study, User
from annotation.platform.accounts.services import audit
from annotation.platform.storage.locks import locked
from annotation.studies.design import drawing
from disq.errors import DisqError


def set_excluded(user: User | None, item: Item, excluded: bool) -> None:
    """Excludes or restores an item, and redraws so that the sample keeps its size."""
    if item.study.is_ceiling:
        raise DisqError("A ceiling study asks whole pairs. Mend a faulty one in review instead.")
    pairs = drawing.candidates(item.study)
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
    pairs = drawing.candidates(study)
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
    pairs = [] if item.study.is_ceiling else drawing.candidates(item.study)
    with transaction.atomic():
        study = locked(item.study)
        if item.has_slots or item.assignments.exists():
            raise DisqError(
                f"Only a gold or practice item that nobody has been given can be removed, "
                f"so {item} stays."
            )
        audit(user, f"Removed the {item.kind} item {item} from the study {study}")
        item.delete()
        if study.state == Study.State.DRAFT and not study.is_ceiling:
            _draw_again(study, pairs)


def forms_for_known_item(study: Study, pair: Pair) -> list[str]:
    """The forms a gold or practice item may ask: only those that would not stand out as a test."""
    pairs = drawing.candidates(study) if study.counterfactuals else []
    false = drawing.counterfactual_forms(pairs, [one for one in pairs if one.pair == pair.pk])
    return [drawing.TARGETED_FORMS[pair.discourse.sense], *false.get(pair.pk, ())]


def _draw_again(study: Study, pairs: list[drawing.Candidate]) -> None:
    wanted = {item.name: item for item in drawing.draw(study, pairs)}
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
    study.save(update_fields=["population", "strata", "suspected"])
