"""Offers our tagger's whole events in place of clipped ones, and saves those that are chosen."""

from collections.abc import Sequence
from dataclasses import dataclass

from django.conf import settings

from annotation.banks.selectors import bank_discourses
from annotation.events.languages import require_english
from annotation.models import Bank, Edit, Event, User
from annotation.review import services as review
from annotation.review.working_copies import Change
from disq.audits.flaws import flaw_of, whole_event
from disq.events import extract_events
from disq.srl import load_tagger
from disq.support.grouping import grouped
from evaluation.audits.services import corpus_of


@dataclass(frozen=True)
class Mend:
    discourse: int
    event: int  # its id
    argument: str
    clipped: str
    whole: str


def find_mends(bank: Bank) -> list[Mend]:
    """List a mend for each flawed event of the bank that has one. This loads the tagger."""
    require_english(corpus := corpus_of(bank))
    used = {
        (discourse.number, side, event.text)
        for discourse in bank_discourses(bank)
        for pair in discourse.pairs
        for side, event in enumerate((pair.event1, pair.event2), 1)
    }
    rows = Event.objects.live().filter(discourse__corpus=corpus, discourse__state="live")
    events = list(rows.select_related("discourse").order_by("discourse__number", "pk"))
    taken = {(one.discourse.number, one.side, one.text.casefold()) for one in events}
    flawed = [
        one
        for one in events
        if (one.discourse.number, one.side, one.text) in used and flaw_of(one.text, one.argument)
    ]
    if not flawed:
        return []
    tagged = extract_events([one.argument for one in flawed], load_tagger("", settings.DISQ_DEVICE))
    mends = []
    for one, found in zip(flawed, tagged, strict=True):
        whole = whole_event(one.text, one.argument, [event.text for event in found])
        # An argument cannot have the same event twice.
        if whole and (place := (one.discourse.number, one.side, whole.casefold())) not in taken:
            taken.add(place)
            mends.append(Mend(one.discourse.number, one.pk, one.argument, one.text, whole))
    return mends


def save_mends(user: User | None, bank: Bank, mends: Sequence[Mend]) -> list[Edit]:
    """Reword the events as edits in review, all or none. Their pairs keep their place in a bank."""
    plans = [
        review.Plan(
            number,
            [Change("reword", event=one.event, text=one.whole) for one in own],
            keep_accepted=True,
        )
        for number, own in grouped(mends, lambda mend: mend.discourse).items()
    ]
    return review.save(user, corpus_of(bank), plans, f"Mends of {bank}") if plans else []
