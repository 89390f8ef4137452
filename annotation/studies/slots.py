"""Gives each item exactly its overlap of labels, by one slot per label: free, held or filled.

Only this module changes slots. Call it in a transaction that has `locked` the study. To change
only one member's assignments, it is enough to have locked that member and the items.
"""

import math
from collections.abc import Iterable
from datetime import datetime, timedelta
from uuid import UUID, uuid4

from django.db import DEFAULT_DB_ALIAS
from django.db.models import F, Min, Q, QuerySet
from django.utils import timezone

from annotation.models import Assignment, Item, Member, Study
from annotation.prepared import analyse, execute

HOLD = timedelta(minutes=20)
_SPARE = timedelta(minutes=1)  # on top, so that a hold is not renewed with every label
YES_OR_NO = ("yes", "no")
KINDS_WITH_SLOTS = (Item.Kind.SAMPLE, Item.Kind.COUNTERFACTUAL)


def hold_ends() -> datetime:
    return timezone.now() + HOLD + _SPARE


def add_slots(study: Study, count: int) -> None:
    study.items.filter(kind__in=KINDS_WITH_SLOTS, excluded=False).update(free=F("free") + count)
    for assignment in beyond_the_overlap().filter(member__study=study):
        if _take_free(assignment.item_id):
            Assignment.objects.filter(pk=assignment.pk).update(has_slot=True)
    _have_recounted(study.members.all())
    analyse(Item)  # or finding the next item may sort them all


def hold(member: Member, item: Item) -> Assignment:
    """Gives a member an item that has a free slot, or that needs none."""
    # An item that this member abandoned keeps its token, since a label may still arrive.
    [(pk, token)] = execute(
        "INSERT INTO annotation_assignment (member_id, item_id, token, held_until, has_slot, "
        "answer, comment) VALUES (%s, %s, %s, %s, %s, '', '') ON CONFLICT (member_id, item_id) "
        "DO UPDATE SET held_until = excluded.held_until, has_slot = excluded.has_slot "
        "RETURNING id, token",
        *(member.pk, item.pk, uuid4(), hold_ends(), item.has_slots and _take_free(item.pk)),
    )
    return Assignment.from_db(DEFAULT_DB_ALIAS, ["id", "token"], [pk, UUID(str(token))])


def renew(held: list[Assignment]) -> None:
    soon = timezone.now() + HOLD
    if due := [one.pk for one in held if one.held_until and one.held_until < soon]:
        Assignment.objects.filter(pk__in=due).update(held_until=hold_ends())


def take_if_free(assignment: Assignment) -> None:
    assignment.has_slot = assignment.has_slot or _take_free(assignment.item_id)


def fill(assignment: Assignment) -> None:
    """Gives an answer a slot. If the item is full, takes that of someone who has not answered."""
    was_held, assignment.held_until = assignment.held_until, None
    if was_held:  # so it has its slot, or needs none
        return
    take_if_free(assignment)
    if assignment.has_slot:
        return
    holders = Assignment.objects.filter(item=assignment.item_id, has_slot=True, answer="")
    if holder := holders.order_by("held_until").first():
        holders.filter(pk=holder.pk).update(has_slot=False, held_until=None)
        assignment.has_slot = True


def recount(items: QuerySet[Item]) -> None:
    """Deals the slots of these items afresh, after many answers came or went at once.

    The earliest answers come first, and last the people who only hold the item.
    """
    _have_recounted(Member.objects.filter(study__in=items.values("study")))
    overlaps = list(
        items.filter(kind__in=KINDS_WITH_SLOTS, excluded=False)
        .exclude(study__state=Study.State.DRAFT)
        .values_list("pk", "study__overlap")
    )
    for start in range(0, len(overlaps), 900):
        free = dict(overlaps[start : start + 900])
        rows = Assignment.objects.filter(item__in=list(free))
        claims = rows.filter(Q(answer__in=YES_OR_NO) | Q(has_slot=True), set_aside=False)
        first_label = Min("labels", filter=Q(labels__action__in=YES_OR_NO, labels__applied=True))
        ranked = claims.values_list("pk", "item", "answer").annotate(first=first_label)
        winners = set()
        for *_, pk, item in sorted(
            (not answer, first or math.inf, pk, item) for pk, item, answer, first in ranked
        ):
            if free[item]:
                free[item] -= 1
                winners.add(pk)
        before = set(rows.filter(has_slot=True).values_list("pk", flat=True))
        Assignment.objects.filter(pk__in=winners - before).update(has_slot=True)
        Assignment.objects.filter(pk__in=before - winners).update(has_slot=False, held_until=None)
        for count in set(free.values()):
            Item.objects.filter(pk__in=[pk for pk in free if free[pk] == count]).update(free=count)


def give_up(assignment: Assignment) -> None:
    """Frees an assignment's slot, or passes it to an answer that came too late for one."""
    assignment.held_until = None
    if not assignment.has_slot:
        return
    assignment.has_slot = False
    if late := beyond_the_overlap().filter(item=assignment.item_id).first():
        Assignment.objects.filter(pk=late.pk).update(has_slot=True)
        _have_recounted(Member.objects.filter(pk=late.member_id))
    else:
        Item.objects.filter(pk=assignment.item_id).update(free=F("free") + 1)


def release(held: Iterable[Assignment]) -> None:
    for assignment in held:
        give_up(assignment)
        assignment.save(update_fields=["held_until", "has_slot"])


def _take_free(item: int) -> bool:
    take = "UPDATE annotation_item SET free = free - 1 WHERE id = %s AND free > 0 RETURNING id"
    return bool(execute(take, item))


def _have_recounted(members: QuerySet[Member]) -> None:
    """Marks these members' counters as outdated, after a change to their answers."""
    members.update(done=None)


def beyond_the_overlap() -> QuerySet[Assignment]:
    """Answers that came when their item had all its labels, earliest first."""
    late = Assignment.objects.filter(has_slot=False, answer__in=YES_OR_NO, set_aside=False)
    return late.filter(item__kind__in=KINDS_WITH_SLOTS).order_by("answered_at", "pk")
