"""Gives each item exactly its overlap of labels, by one slot per label: free, held or filled.

In a study that breaks ties, an item has a third slot while its two earliest answers differ.

Only this module changes slots. Call it in a transaction that has `locked` the study. To change
only one member's assignments, it is enough to have locked that member and the items.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from uuid import UUID, uuid4

from django.db import DEFAULT_DB_ALIAS
from django.db.models import F, Min, Q, QuerySet
from django.utils import timezone

from annotation.models import Assignment, Item, Member, Study
from annotation.platform.storage.database import analyse, execute

HOLD = timedelta(minutes=20)
_SPARE = timedelta(minutes=1)  # on top, so that a hold is not renewed with every label
YES_OR_NO = ("yes", "no")
KINDS_WITH_SLOTS = (Item.Kind.SAMPLE, Item.Kind.COUNTERFACTUAL)


def hold_ends() -> datetime:
    return timezone.now() + HOLD + _SPARE


def slots_for(study: Study, answers: Sequence[str]) -> int:
    """How many slots an item has, given its answers, earliest first."""
    return study.overlap + (study.breaks_ties and len(set(answers[:2])) == 2)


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


def vote(assignment: Assignment) -> bool:
    """Notes a held item's answer, and opens a third slot if it makes a tie.

    Returns whether it is the third. One statement does it all, so that two people who answer at
    once cannot miss each other.
    """
    own, opposite = ("y", "n") if assignment.answer == "yes" else ("n", "y")
    [(votes,)] = execute(
        "UPDATE annotation_item SET votes = votes || %s, "
        "free = free + CASE WHEN votes = %s THEN 1 ELSE 0 END WHERE id = %s RETURNING votes",
        *(own, opposite, assignment.item_id),
    )
    if len(votes) == 3:
        Assignment.objects.filter(pk=assignment.pk).update(third=True)
    return len(votes) == 3


def recount(study: Study, items: QuerySet[Item]) -> None:
    """Deals the slots of these items afresh, after many answers came or went at once."""
    _have_recounted(study.members.all())
    if study.state == Study.State.DRAFT:
        return
    ids = list(items.filter(kind__in=KINDS_WITH_SLOTS, excluded=False).values_list("pk", flat=True))
    for start in range(0, len(ids), 900):
        deal_afresh(study, ids[start : start + 900])


def deal_afresh(study: Study, items: list[int]) -> None:
    """Gives slots to the earliest answers first, and last to the people who only hold the item."""
    rows = Assignment.objects.filter(item__in=items)
    claims = rows.filter(Q(answer__in=YES_OR_NO) | Q(has_slot=True), set_aside=False)
    first_label = Min("labels", filter=Q(labels__action__in=YES_OR_NO, labels__applied=True))
    ranked = claims.values_list("pk", "item", "answer").annotate(first=first_label)
    by_item: dict[int, dict[int, str]] = {item: {} for item in items}
    for pk, item, answer, _ in sorted(ranked, key=lambda r: (not r[2], r[3] or math.inf, r[0])):
        by_item[item][pk] = answer
    winners, thirds, alike = set[int](), set[int](), defaultdict(list)
    for item, own in by_item.items():
        room = slots_for(study, [answer for answer in own.values() if answer])
        placed = list(own)[:room]
        winners.update(placed)
        thirds.update(pk for pk in placed[study.overlap :] if own[pk])
        votes = "".join(own[pk][:1] for pk in placed) if study.breaks_ties else ""
        alike[room - len(placed), votes].append(item)
    before = set(rows.filter(has_slot=True).values_list("pk", flat=True))
    _have_recounted(study.members.filter(assignments__in=winners ^ before))
    Assignment.objects.filter(pk__in=winners - before).update(has_slot=True)
    Assignment.objects.filter(pk__in=before - winners).update(has_slot=False, held_until=None)
    rows.filter(third=True).update(third=False)
    Assignment.objects.filter(pk__in=thirds).update(third=True)
    for (free, votes), same in alike.items():
        Item.objects.filter(pk__in=same).update(free=free, votes=votes)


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
