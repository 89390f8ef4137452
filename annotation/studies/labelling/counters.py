"""The counters on a member's row, which spare each label from counting all the earlier ones.

`done`, `given` and `late` are exact. Whoever changes a member's answers, other than their own
request, empties `done` through `slots`, and their next request then recounts.

The items still to come depend on what everyone else does, so they are counted by a stocktake every
few labels, and estimated in between. Nobody's work ends on an estimate.
"""

from django.db.models import Count, Q

from annotation.models import Item, Member
from annotation.platform.storage.database import execute
from annotation.studies.labelling.statements import GOLD, ORDINARY, count_new
from annotation.studies.slots import KINDS_WITH_SLOTS, YES_OR_NO

# A stocktake reads every item with a free slot, so a larger study has them less often.
ITEMS_A_LABEL = 100
MOST_LABELS_A_STOCKTAKE = 50


def recount(member: Member) -> None:
    """Counts the member's answers, and makes a stocktake due."""
    given = Q(answer__in=YES_OR_NO)
    late = given & Q(has_slot=False, set_aside=False, item__kind__in=KINDS_WITH_SLOTS)
    own = member.assignments.exclude(answer="").exclude(item__kind=Item.Kind.PRACTICE)
    member.done, member.given, member.late = own.aggregate(
        done=Count("pk"), given=Count("pk", filter=given), late=Count("pk", filter=late)
    ).values()
    member.stocktake_in = 0


def take_stock(member: Member, held: int) -> None:
    """Counts the items that the member could still get, and finds the first."""
    member.ordinary_to_come, member.next_position = count_new(member, ORDINARY)
    member.gold_to_come = 0
    if member.ordinary_to_come or held or member.done:  # who comes too late needs no gold check
        member.gold_to_come, _ = count_new(member, GOLD)
    member.stocktake_in = min(MOST_LABELS_A_STOCKTAKE, 1 + member.study.size // ITEMS_A_LABEL)


def note_answer(member: Member, before: str, after: str) -> None:
    member.done = (member.done or 0) + bool(after) - bool(before)
    member.given += (after in YES_OR_NO) - (before in YES_OR_NO)


def save(member: Member) -> None:
    execute(
        "UPDATE annotation_member SET done = %s, given = %s, late = %s, ordinary_to_come = %s, "
        "gold_to_come = %s, next_position = %s, stocktake_in = %s WHERE id = %s",
        *(member.done, member.given, member.late, member.ordinary_to_come),
        *(member.gold_to_come, member.next_position, member.stocktake_in, member.pk),
    )
