"""Handing out an annotator's next items, within their quota."""

import random
from datetime import datetime

from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone

from annotation.models import Assignment, Item, Member, Pair, State
from annotation.prepared import prepared
from annotation.studies import slots
from annotation.studies.labelling import counters

IN_HAND = 5  # items that the browser fetches ahead
LEAST_GOLD_SHARE = 0.1


class NeedsStudy(Exception):
    """The request must start again with the whole study locked, and not only its member."""


def quota_left(member: Member) -> int | None:
    """How many more items the member may answer Yes or No. None means any number."""
    return max(0, member.study.quota - member.given) if member.study.quota else None


def items_left(member: Member, held: int) -> int:
    """How many more items the member may get, with those in their hand."""
    left, allowed = held + member.ordinary_to_come + member.gold_to_come, quota_left(member)
    return left if allowed is None else min(left, allowed)


def progress_of(member: Member) -> tuple[int, int]:
    """Counts the items that the member has dealt with, and how many more they may get."""
    held = len(hand_of(member))
    counters.recount(member)
    counters.survey(member, held)
    return member.done or 0, items_left(member, held)


def hand_of(member: Member) -> list[Assignment]:
    """The items that the member holds, oldest first. A hold on a pair that was edited lapses."""
    # Sort here: ORDER BY would tempt the database to read all the member's assignments.
    return sorted(_held(member.pk), key=lambda one: one.pk)


def hand_out(member: Member, hand: list[Assignment], has_study: bool) -> list[Assignment]:
    """Fills the member's hand and returns it. `has_study` says that the whole study is locked."""
    allowed = quota_left(member)
    if allowed is not None and len(hand) > allowed:  # a revised skip may have used their turn
        _release(hand[allowed:], has_study)
        hand = hand[:allowed]
        member.survey_in = 0
    slots.renew(hand)
    wanted = IN_HAND if allowed is None else min(IN_HAND, allowed)
    if member.survey_in:
        _deal(member, hand, wanted)
    if not member.survey_in or len(hand) < wanted:
        _release(_lapsed(member.study_id, timezone.now()), has_study)
        counters.survey(member, len(hand))
        _deal(member, hand, wanted)
    if not has_study and not hand and items_left(member, 0):
        raise NeedsStudy  # others are being dealt the last items, and may leave a slot
    return sorted(hand, key=lambda one: one.pk)


def _release(held: list[Assignment], has_study: bool) -> None:
    if held and not has_study:
        raise NeedsStudy
    slots.release(held)


def _deal(member: Member, hand: list[Assignment], wanted: int) -> None:
    while len(hand) < wanted and (to_come := member.ordinary_to_come + member.gold_to_come):
        # Mix gold in without a seed, so that nobody can predict its turns.
        gold = member.gold_to_come
        if gold and random.random() < max(LEAST_GOLD_SHARE, gold / to_come):
            if not (found := _next_gold(member.study_id, member.pk)):
                return
            member.gold_to_come -= 1
        else:
            if not (found := _next_ordinary(member.study_id, member.pk, member.next_position)):
                return
            member.ordinary_to_come -= 1
            member.next_position = found[0].position
        hand.append(slots.hold(member, found[0]))


@prepared
def _held(member: int) -> QuerySet[Assignment]:
    live = Pair.objects.filter(items=OuterRef("item"), state=State.LIVE)
    return Assignment.objects.filter(Exists(live), member=member, held_until__isnull=False)


@prepared
def _lapsed(study: int, now: datetime) -> QuerySet[Assignment]:
    return Assignment.objects.filter(member__study=study, held_until__lt=now)


@prepared
def _next_ordinary(study: int, member: int, position: int) -> QuerySet[Item]:
    """Locks the item. It passes over those that others have locked, so dealing never waits."""
    items = counters.new_to(study, member, counters.ORDINARY).filter(position__gte=position)
    items = items.select_for_update(of=["self"], no_key=True, skip_locked=True)
    return items.only("kind", "position").order_by("position")[:1]


@prepared
def _next_gold(study: int, member: int) -> QuerySet[Item]:
    return counters.new_to(study, member, counters.GOLD).only("kind").order_by("position")[:1]
