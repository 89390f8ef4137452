"""Keeps assignments in step with whose labels count. Call it with the study `locked`."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import groupby

from django.db.models import QuerySet

from annotation.models import Assignment, Label, Member
from annotation.studies import slots

_BATCH = 900  # ids in one query


def follow_member(member: Member) -> None:
    """Marks a member's labels as counting or not, after a change to the member."""
    member.refresh_from_db()
    own = member.assignments.all()
    own.update(set_aside=member.is_left_out)
    if member.is_left_out:
        own.update(held_until=None)
    follow_imports(own)
    slots.recount(member.study, member.study.items.filter(pk__in=own.values("item")))


def follow_imports(assignments: QuerySet[Assignment]) -> None:
    """Sets each imported assignment's answer from its labels, less those that are withdrawn."""
    imported = assignments.filter(labels__imported_in__isnull=False)
    labels = Label.objects.filter(assignment__in=imported).order_by("assignment", "pk")
    rows = labels.values_list(
        "assignment", "assignment__member", "action", "applied", "imported_in__withdrawn"
    )
    members = Member.objects.filter(pk__in=imported.values("member")).in_bulk()
    changes = defaultdict(list)
    for (pk, member), group in groupby(rows, lambda row: row[:2]):
        own = [row[2:] for row in group]
        account, aside = members[member].user_id, members[member].is_left_out
        answer = answer_after((action, applied) for action, applied, gone in own if not gone)
        # Someone with an account may be left with no answer, and be given the item again.
        changes[(answer, aside) if answer or account else (own[-1][0], True)].append(pk)
    for (answer, aside), ids in changes.items():
        for start in range(0, len(ids), _BATCH):
            changed = Assignment.objects.filter(pk__in=ids[start : start + _BATCH])
            changed.update(answer=answer, set_aside=aside, held_until=None)
            if answer not in slots.YES_OR_NO:
                changed.update(has_slot=False)


def answer_after(history: Iterable[tuple[str, bool]]) -> str:
    """Replays an assignment's labels, each as (action, applied), and returns its answer."""
    standing = [""]
    for action, applied in history:
        if action == Label.Action.UNDO:
            standing = (standing[:-1] or [""]) if applied else standing
        elif action not in Label.FLAGGING:
            # A refused answer changed nothing, so neither does taking it back.
            standing.append(action if applied else standing[-1])
    return standing[-1]
