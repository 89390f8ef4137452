"""Correcting the right answer of a gold or practice item."""

from django.db import transaction

from annotation.models import Item, Member, User
from annotation.models.labels import check_comment
from annotation.platform.accounts.services import audit
from annotation.platform.storage.locks import locked
from annotation.studies.labelling.stages import mark_again
from annotation.studies.results.adjudication import adjudicate, standing_rulings
from disq.errors import DisqError


@transaction.atomic
def correct_item(
    user: User | None, item: Item, right_answer: bool, explanation: str | None = None
) -> list[Member]:
    """Corrects an item and marks people again. Returns those whose practice result changed."""
    check_comment(explanation or "")
    study = locked(item.study)
    item.refresh_from_db()
    if item.right_answer is None:
        raise DisqError(f"{item} is no gold or practice item. Rule on it instead.")
    ruling = standing_rulings(study).get(item.pk)
    if ruling and ruling.holds != right_answer:  # or the ruling would outrank the correction
        adjudicate(user, item, right_answer, "Corrected the right answer.")
    explanation = item.explanation if explanation is None else explanation
    if (right_answer, explanation) == (item.right_answer, item.explanation):
        return []
    item.corrections.create(
        created_by=user,
        old_answer=item.right_answer,
        new_answer=right_answer,
        old_explanation=item.explanation,
    )
    remark = item.kind == Item.Kind.PRACTICE and right_answer != item.right_answer
    item.right_answer, item.explanation = right_answer, explanation
    item.save(update_fields=["right_answer", "explanation"])
    audit(user, f"Corrected the {item.kind} item {item} in the study {study}")
    return mark_again(study) if remark else []
