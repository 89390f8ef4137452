"""Setting aside a person's labels, withdrawing an import, and reversing either.

No label is deleted. Its assignment is marked, and the slots of its item are dealt again.
"""

from collections.abc import Iterable

from django.db import transaction

from annotation.models import Assignment, Label, LabelImport, Member, Study, User
from annotation.models.labels import check_comment
from annotation.platform.accounts.services import audit
from annotation.platform.storage.locks import locked
from annotation.studies import slots
from annotation.studies.counting import follow_imports, follow_member
from disq.errors import DisqError


@transaction.atomic
def set_aside(user: User | None, member: Member, aside: bool = True, reason: str = "") -> None:
    """Stops all of a member's labels from counting, or with False lets them count again."""
    check_comment(reason)
    study = locked(member.study)
    member.set_aside = aside
    if not study.members.filter(pk=member.pk, set_aside=not aside).update(set_aside=aside):
        return
    study.withdrawals.create(created_by=user, member=member, restores=not aside, reason=reason)
    follow_member(member)
    did = "Set aside" if aside else "Restored"
    audit(user, f"{did} the labels of {member.name} in the study {study}")


@transaction.atomic
def withdraw_import(
    user: User | None, record: LabelImport, withdrawn: bool = True, reason: str = ""
) -> None:
    """Stops an import's labels from counting, or with False lets them count again.

    Restoring an import withdraws any that replaced it, or that it replaced.
    """
    check_comment(reason)
    study = locked(record.study)
    record.refresh_from_db()
    if record.withdrawn == withdrawn:
        return
    rivals = [] if withdrawn else rivals_of(record)
    for rival in rivals:
        mark_import(user, rival, True, f"Gave way to {record}.")
    mark_import(user, record, withdrawn, reason)
    deal_slots_again(study, [record, *rivals])


def mark_import(user: User | None, record: LabelImport, withdrawn: bool, reason: str) -> None:
    """Marks an import and its assignments. The caller locks the study and deals the slots again."""
    study = record.study
    record.withdrawn = withdrawn
    record.save(update_fields=["withdrawn"])
    study.withdrawals.create(
        created_by=user, label_import=record, restores=not withdrawn, reason=reason
    )
    if not withdrawn:
        _check_no_contradiction(record)
    follow_imports(Assignment.objects.filter(pk__in=record.labels.values("assignment")))
    did = "Withdrew" if withdrawn else "Restored"
    audit(user, f"{did} the import {record} in the study {study}")


def deal_slots_again(study: Study, records: Iterable[LabelImport]) -> None:
    labels = Label.objects.filter(imported_in__in=records)
    slots.recount(study, study.items.filter(pk__in=labels.values("assignment__item")))


def rivals_of(record: LabelImport) -> list[LabelImport]:
    """The standing imports that are other versions of this one, by a chain of replacements."""
    imports = list(record.study.imports.order_by("pk"))
    original: dict[int | None, int] = {}
    for one in imports:
        original[one.pk] = original.get(one.replaces_id, one.pk)
    versions = [one for one in imports if original[one.pk] == original[record.pk]]
    return [one for one in versions if one != record and not one.withdrawn]


def _check_no_contradiction(record: LabelImport) -> None:
    for said, opposite in (("yes", "no"), ("no", "yes")):
        own = record.labels.filter(action=said).values("assignment")
        others = Label.objects.filter(assignment__in=own, imported_in__withdrawn=False)
        if other := others.filter(action=opposite).first():
            raise DisqError(
                f"In the import {other.imported_in}, {other.assignment.member.name} gave "
                f"{other.assignment.item} the opposite label. Withdraw that import first."
            )
