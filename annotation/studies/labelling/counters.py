"""The counters on a member's row, which spare each label from counting all the earlier ones.

`done`, `given` and `late` are exact. Whoever changes a member's answers, other than their own
request, empties `done` through `slots`, and their next request then recounts.

The items still to come depend on what everyone else does, so they are counted by a survey every
few labels, and estimated in between. Nobody's work ends on an estimate.
"""

from django.db.models import Count, Exists, Min, OuterRef, Q, QuerySet

from annotation.models import Assignment, Item, Member, State
from annotation.prepared import execute, prepared
from annotation.studies.slots import KINDS_WITH_SLOTS, YES_OR_NO

# A survey reads every item with a free slot, so a larger study has them less often.
ITEMS_A_LABEL = 100
MOST_LABELS_A_SURVEY = 50
ORDINARY, GOLD = Q(free__gt=0), Q(kind=Item.Kind.GOLD)


def recount(member: Member) -> None:
    """Counts the member's answers, and makes a survey due."""
    counts = _answers(member.pk)
    _, member.done, member.given, member.late = counts[0] if counts else (None, 0, 0, 0)
    member.survey_in = 0


def survey(member: Member, held: int) -> None:
    """Counts the items that the member could still get, and finds the first."""
    ordinary = _ordinary_to_come(member.study_id, member.pk)
    _, member.ordinary_to_come, member.next_position = ordinary[0] if ordinary else (None, 0, 0)
    # Someone who joins after all slots are taken needs no gold check.
    gold = _gold_to_come(member.study_id, member.pk) if ordinary or held or member.done else []
    member.gold_to_come = gold[0][1] if gold else 0
    member.survey_in = min(MOST_LABELS_A_SURVEY, 1 + member.study.size // ITEMS_A_LABEL)


def note_answer(member: Member, before: str, after: str) -> None:
    member.done = (member.done or 0) + bool(after) - bool(before)
    member.given += (after in YES_OR_NO) - (before in YES_OR_NO)


def save(member: Member) -> None:
    execute(
        "UPDATE annotation_member SET done = %s, given = %s, late = %s, ordinary_to_come = %s, "
        "gold_to_come = %s, next_position = %s, survey_in = %s WHERE id = %s",
        *(member.done, member.given, member.late, member.ordinary_to_come),
        *(member.gold_to_come, member.next_position, member.survey_in, member.pk),
    )


def new_to(study: int, member: int, pool: Q) -> QuerySet[Item]:
    """The pool's live items that the member neither holds nor has answered."""
    own = Assignment.objects.filter(member=member, item=OuterRef("pk"))
    had = own.exclude(answer="", held_until=None)
    return Item.objects.filter(pool, ~Exists(had), study=study, pair__state=State.LIVE)


@prepared
def _answers(member: int) -> QuerySet:
    given = Q(answer__in=YES_OR_NO)
    late = given & Q(has_slot=False, set_aside=False, item__kind__in=KINDS_WITH_SLOTS)
    own = Assignment.objects.filter(member=member).exclude(answer="")
    own = own.exclude(item__kind=Item.Kind.PRACTICE)
    return own.values_list("member").annotate(
        done=Count("pk"), given=Count("pk", filter=given), late=Count("pk", filter=late)
    )


@prepared
def _ordinary_to_come(study: int, member: int) -> QuerySet:
    items = new_to(study, member, ORDINARY)
    return items.values_list("study").annotate(Count("pk"), Min("position"))


@prepared
def _gold_to_come(study: int, member: int) -> QuerySet:
    return new_to(study, member, GOLD).values_list("study").annotate(Count("pk"))
