"""Handing out an annotator's next items, within their quota."""

import random

from django.db.models import QuerySet
from django.utils import timezone

from annotation.models import Assignment, Member, State
from annotation.studies import slots
from annotation.studies.labelling import counters
from annotation.studies.labelling.statements import GOLD, ORDINARY, hand_of, next_new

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
    had = member.assignments.exclude(answer="", held_until=None).values("item")
    lapsed = _lapsed(member).filter(has_slot=True, item__free=0, item__pair__state=State.LIVE)
    # Opening the labelling page would release these, so they are as good as in hand.
    held = len(hand_of(member)) + lapsed.exclude(item__in=had).values("item").distinct().count()
    counters.recount(member)
    counters.take_stock(member, held)
    return member.done or 0, items_left(member, held)


def hand_out(member: Member, hand: list[Assignment], has_study: bool) -> list[Assignment]:
    """Fills the member's hand and returns it. `has_study` says that the whole study is locked."""
    allowed = quota_left(member)
    if allowed is not None and len(hand) > allowed:  # a revised skip may have used their turn
        _release(member, hand[allowed:], has_study)
        hand = hand[:allowed]
    slots.renew(hand)
    wanted = IN_HAND if allowed is None else min(IN_HAND, allowed)
    if member.stocktake_in:
        _deal(member, hand, wanted)
    if not member.stocktake_in or len(hand) < wanted:
        _release(member, list(_lapsed(member)), has_study)
        counters.take_stock(member, len(hand))
        _deal(member, hand, wanted)
    if not has_study and not hand and items_left(member, 0):
        raise NeedsStudy  # others are being dealt the last items, and may leave a slot
    return sorted(hand, key=lambda one: one.pk)


def _lapsed(member: Member) -> QuerySet[Assignment]:
    return Assignment.objects.filter(member__study=member.study_id, held_until__lt=timezone.now())


def _release(member: Member, held: list[Assignment], has_study: bool) -> None:
    if not held:
        return
    if not has_study:
        raise NeedsStudy
    slots.release(held)
    counters.recount(member)  # a slot may have passed to one of their own late answers


def _deal(member: Member, hand: list[Assignment], wanted: int) -> None:
    while len(hand) < wanted and (to_come := member.ordinary_to_come + member.gold_to_come):
        # Mix gold in without a seed, so that nobody can predict its turns.
        gold = member.gold_to_come
        if gold and random.random() < max(LEAST_GOLD_SHARE, gold / to_come):
            if not (found := next_new(member, GOLD)):
                return
            member.gold_to_come -= 1
        else:
            if not (found := next_new(member, ORDINARY, member.next_position)):
                return
            member.ordinary_to_come -= 1
            member.next_position = found.position
        hand.append(slots.hold(member, found))
