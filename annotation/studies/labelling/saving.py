"""Saving an annotator's labels. Each is stored, even one that cannot count."""

from collections.abc import Sequence
from dataclasses import dataclass
from uuid import UUID

from django.core.exceptions import PermissionDenied
from django.db import IntegrityError, transaction
from django.utils import timezone

from annotation.models import Assignment, Item, Label, Member, Study
from annotation.platform.storage.database import execute
from annotation.platform.storage.locks import in_turn, lock, locked
from annotation.studies import slots
from annotation.studies.counting import answer_after
from annotation.studies.labelling import counters, statements
from annotation.studies.labelling.dealing import NeedsStudy, hand_out, items_left, quota_left
from annotation.studies.labelling.entries import Entry
from annotation.studies.labelling.stages import Stage, stage_of
from annotation.studies.labelling.statements import hand_of
from annotation.studies.slots import YES_OR_NO


@dataclass(frozen=True)
class Receipt:
    member: Member  # as they are now, with their counters
    outcomes: list[str]  # for each entry: saved, unknown, or why it was stored but not applied
    stage: Stage
    in_hand: list[Assignment]
    left: int  # an estimate, unless it is 0: other members take some


def exchange(member: Member, entries: Sequence[Entry], sender: str | None = None) -> Receipt:
    """Saves labels in order, ignoring repeats, and hands out the member's next items.

    It locks only the member, unless it finds that it must change someone else's assignment.
    `member` needs only its user and study, and `sender` is the key that the browser gave.
    Raises ObjectDoesNotExist if there is no such member, or the study is being deleted.
    """
    with in_turn():
        try:
            with transaction.atomic():
                return _exchange(member, entries, sender, has_study=False)
        except (NeedsStudy, IntegrityError):  # the second, if a row was deleted meanwhile
            with transaction.atomic():
                locked(member.study)
                return _exchange(member, entries, sender, has_study=True)


def _exchange(
    who: Member, entries: Sequence[Entry], sender: str | None, has_study: bool
) -> Receipt:
    member = statements.locked_member(who.user_id, who.study_id)
    if sender not in (None, browser_key(member)):
        raise PermissionDenied
    if member.done is None:
        counters.recount(member)
    hand = hand_of(member)
    held = {one.token: one for one in hand}
    others = _assignments(member, {entry.token for entry in entries} - held.keys())
    own = held | others
    if not has_study:
        _lock_slots(
            member.study, [(own[one.token], one.action) for one in entries if one.token in own]
        )
    outcomes = [_save(member, own.get(entry.token), entry, has_study) for entry in entries]
    if has_study:
        counters.recount(member)
    # A request without labels comes from a page that has just been opened or returned to.
    member.stocktake_in = max(0, member.stocktake_in - len(entries)) if entries else 0
    stage, left = stage_of(member), 0
    if stage == Stage.LABELLING:
        hand = hand_of(member) if others else [one for one in hand if one.held_until]
        hand = hand_out(member, hand, has_study)
        left = items_left(member, len(hand))
    counters.save(member)
    return Receipt(member, outcomes, stage, hand if stage == Stage.LABELLING else [], left)


def _assignments(member: Member, tokens: set[UUID]) -> dict[UUID, Assignment]:
    if not tokens:
        return {}
    found = member.assignments.filter(token__in=tokens).exclude(item__kind=Item.Kind.PRACTICE)
    return {one.token: one for one in found}


def _lock_slots(study: Study, labelled: list[tuple[Assignment, str]]) -> None:
    """Locks the items whose slots these labels may free. Raises if they may move anyone else's."""
    changing = [(one, action) for one, action in labelled if action not in Label.FLAGGING]
    if not all(one.has_slot or one.held_until for one, _ in changing):
        raise NeedsStudy  # it may take the slot of someone who holds the item
    if study.breaks_ties and len(changing) > 1:  # votes lock items, so take them all in order
        lock(Item.objects.filter(pk__in=[one.item_id for one, _ in changing]).values_list("pk"))
    if freed := [one.item_id for one, action in changing if action not in YES_OR_NO]:
        lock(Item.objects.filter(pk__in=freed).values_list("pk"))
        if slots.beyond_the_overlap().filter(item__in=freed).exists():
            raise NeedsStudy  # the slot goes to someone whose answer came too late


def _save(member: Member, assignment: Assignment | None, entry: Entry, has_study: bool) -> str:
    """Stores a label, applies it if it may count, and returns the outcome."""
    if assignment is None:
        return "unknown"
    answer = _answer_before(assignment) if entry.action == Label.Action.UNDO else entry.action
    refusal = _refusal(member, assignment, entry, answer)
    is_new = execute(
        'INSERT INTO annotation_label (assignment_id, "key", action, comment, milliseconds, '
        "applied, created_at) VALUES (%s, %s, %s, %s, %s, %s, %s) "
        'ON CONFLICT ("key") DO NOTHING RETURNING id',
        *(assignment.pk, entry.key, entry.action, entry.comment, entry.milliseconds),
        *(not refusal, timezone.now()),
    )
    if not is_new:  # its reply was lost
        label = Label.objects.get(key=entry.key)
        if label.assignment_id != assignment.pk:
            return "unknown"
        return "saved" if label.applied else refusal or "superseded"
    if not refusal:
        before = assignment.answer
        _apply(assignment, entry, answer)
        counters.note_answer(member, before, assignment.answer)
        if member.study.breaks_ties and entry.action not in Label.FLAGGING:
            _follow_tie(member.study, assignment, before, has_study)
    return refusal or "saved"


def _follow_tie(study: Study, assignment: Assignment, before: str, has_study: bool) -> None:
    """Opens or closes the item's third slot, after an answer that was `before` has changed."""
    if has_study:
        if assignment.item.has_slots:
            slots.deal_afresh(study, [assignment.item_id])
            assignment.refresh_from_db(fields=["has_slot", "held_until"])
    elif before in YES_OR_NO:
        raise NeedsStudy  # a third person may lose their slot
    elif assignment.has_slot and assignment.answer in YES_OR_NO:
        is_third = slots.vote(assignment)
        if is_third and assignment.labels.filter(action__in=YES_OR_NO).count() > 1:
            raise NeedsStudy  # they answered once before, so they may be one of the first two


def _refusal(member: Member, assignment: Assignment, entry: Entry, answer: str) -> str | None:
    """Why a label cannot change its assignment, if it cannot."""
    if member.may_label and member.qualified is False:
        return "failed"
    if not member.may_label or assignment.set_aside:
        return "removed"
    if entry.action in Label.FLAGGING:
        return None
    # Accept a first answer however late it comes: the browser may have been offline for days.
    if assignment.answer and _is_final(assignment, entry, member.study):
        return "closed"
    if assignment.answer and not (entry.revises or entry.action == Label.Action.UNDO):
        return "answered"
    if answer in YES_OR_NO and assignment.answer not in YES_OR_NO and quota_left(member) == 0:
        return "quota"
    return None


def _is_final(assignment: Assignment, entry: Entry, study: Study) -> bool:
    """Whether the study had this answer when it closed, and the change was made only after that.

    An answer that arrived later may be followed by the rest of what an offline page did.
    """
    if not (study.closed_at and assignment.answered_at):
        return False
    return assignment.answered_at <= study.closed_at <= timezone.now() - entry.age


def _answer_before(assignment: Assignment) -> str:
    """The answer that stands once the member's latest one is taken back. It may be empty."""
    labels = assignment.labels.exclude(imported_in__withdrawn=True).order_by("pk")
    return answer_after([*labels.values_list("action", "applied"), (Label.Action.UNDO, True)])


def _apply(assignment: Assignment, entry: Entry, answer: str) -> None:
    if entry.action in Label.FLAGGING:
        flag = (timezone.now(), entry.comment) if entry.action == Label.Action.FLAG else (None, "")
        assignment.flagged_at, assignment.comment = flag
        assignment.save(update_fields=["flagged_at", "comment"])
        return
    if answer in YES_OR_NO:
        slots.fill(assignment)
        if assignment.milliseconds is None:
            assignment.milliseconds = entry.milliseconds
    elif answer:
        slots.give_up(assignment)
    else:
        slots.take_if_free(assignment)
        if assignment.has_slot or not assignment.item.has_slots:
            assignment.held_until = slots.hold_ends()
    assignment.answer, assignment.answered_at = answer, timezone.now() if answer else None
    execute(
        "UPDATE annotation_assignment SET answer = %s, answered_at = %s, milliseconds = %s, "
        "held_until = %s, has_slot = %s WHERE id = %s",
        *(answer, assignment.answered_at, assignment.milliseconds),
        *(assignment.held_until, assignment.has_slot, assignment.pk),
    )


def browser_key(member: Member) -> str:
    """The key of a member's labels in browser storage, unique across users and installations."""
    return f"{member.pk}-{member.study.created_at.timestamp():.0f}"
