"""Settling the items on which people disagree, or which someone flagged."""

from collections import defaultdict
from collections.abc import Iterable

from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.db.models import Count, Q, QuerySet

from annotation.models import Adjudication, Assignment, Item, State, Study, User, Verdict
from annotation.models.labels import check_comment
from annotation.platform.accounts.services import audit
from annotation.platform.storage.locks import locked
from annotation.studies.staffing import Staffing
from disq.banks.decisions import disputes
from disq.errors import DisqError


def queue(study: Study) -> list[int]:
    """The items that wait for a ruling. A flag raised after a ruling brings its item back."""
    if study.is_ceiling:
        return []
    own = Assignment.objects.filter(item__study=study, item__pair__state=State.LIVE)
    tallies = (
        own.counted()
        .values_list("item", "item__right_answer")
        .annotate(yes=Count("pk", filter=Q(answer="yes")), no=Count("pk", filter=Q(answer="no")))
    )
    settled = standing_rulings(study)
    waiting = {
        item
        for item, right, yes, no in tallies
        if item not in settled and (yes and no if right is None else disputes(right, yes, no))
    }
    if study.breaks_ties:
        decided = own.filter(third=True).values_list("item", flat=True)
        waiting -= {*decided, *awaiting_a_third(study)}
    flagged = own.filter(flagged_at__isnull=False, set_aside=False)
    for item, when in flagged.values_list("item", "flagged_at"):
        if item not in settled or (when and settled[item].created_at < when):
            waiting.add(item)
    return sorted(waiting)


def awaiting_a_third(study: Study) -> list[int]:
    """The tied items that have no ruling, and that some member could still label."""
    tied = study.items.filter(votes__in=("yn", "ny"), pair__state=State.LIVE)
    if not (unsettled := set(tied.values_list("pk", flat=True)) - standing_rulings(study).keys()):
        return []
    return sorted(filter(Staffing(study).people_for, unsettled))


def standing_rulings(*studies: Study) -> dict[int, Adjudication]:
    """The ruling that stands on each item of these studies: the latest that is not withdrawn."""
    kept = _not_withdrawn(Adjudication.objects.filter(item__study__in=studies))
    return {item: rulings[-1] for item, rulings in kept.items() if rulings}


def with_statuses(rulings: Iterable[Adjudication]) -> list[tuple[Adjudication, str]]:
    """Pairs each ruling with "stands", "overruled" (by a later one) or "withdrawn"."""
    rulings = list(rulings)
    kept = _not_withdrawn(Adjudication.objects.filter(item__in={one.item_id for one in rulings}))
    statuses = {one: "overruled" for own in kept.values() for one in own}
    statuses |= {own[-1]: "stands" for own in kept.values() if own}
    return [(one, statuses.get(one, "withdrawn")) for one in rulings]


def rulings_of(study: Study) -> QuerySet[Adjudication]:
    """A study's rulings, newest first, without the rows that only withdraw one."""
    rulings = Adjudication.objects.filter(item__study=study, holds__isnull=False)
    return rulings.select_related("created_by", "item").order_by("-pk")


def last_ruling_by(user: User, study: Study) -> Adjudication | None:
    """This person's latest ruling that is not withdrawn, for them to undo."""
    kept = _not_withdrawn(Adjudication.objects.filter(item__study=study))
    own = [one for rulings in kept.values() for one in rulings if one.created_by_id == user.pk]
    return max(own, key=lambda ruling: ruling.pk, default=None)


def labels_on(item: Item) -> QuerySet[Assignment]:
    said = Assignment.objects.with_status().filter(
        ~Q(answer="") | Q(flagged_at__isnull=False), item=item
    )
    return said.select_related("member").order_by("member")


def verdict_on(item: Item) -> Verdict | None:
    """The judge's verdict on an item. A counterfactual has none, since it was never judged."""
    verdicts = Verdict.objects.filter(judge=item.study.judge_id, pair=item.pair_id)
    return verdicts.first() if item.targeted else None


@transaction.atomic
def adjudicate(
    user: User | None, item: Item, holds: bool, comment: str = "", seen: str | None = None
) -> None:
    """Rules on an item. Nobody's label changes.

    `seen` is the id of the ruling that a page showed as standing, or empty if it showed none.
    """
    if item.study.is_ceiling:
        raise DisqError("Nobody rules in a ceiling study, since it measures people's own answers.")
    if item.kind == Item.Kind.PRACTICE or item.excluded or item.study.state == Study.State.DRAFT:
        raise DisqError(f"{item} has not been handed out, so there is nothing to settle.")
    check_comment(comment)
    locked(item.study)
    if Item.objects.filter(pk=item.pk, pair__state=State.RETIRED).exists():
        raise DisqError(
            f"The ruling is not saved: the pair of {item} was replaced or removed in review. "
            "Accept or exclude any new pair there."
        )
    for other in _not_withdrawn(item.adjudications.all())[item.pk][-1:]:
        if seen not in (None, str(other.pk)) and other.holds != holds:
            raise DisqError(
                f"Your ruling is not saved: {other.created_by or 'someone'} has just ruled "
                f"{'Yes' if other.holds else 'No'}. Rule again to overrule that, or skip the item."
            )
    item.adjudications.create(created_by=user, holds=holds, comment=comment)
    audit(user, f"Ruled on {item} in the study {item.study}")


def check_may_withdraw(user: User, ruling: Adjudication) -> None:
    if not user.is_admin and ruling.created_by_id != user.pk:
        raise PermissionDenied("Only an admin can withdraw someone else's ruling.")


@transaction.atomic
def withdraw_ruling(user: User | None, ruling: Adjudication, comment: str = "") -> None:
    """Withdraws one ruling, so that the one before it stands again. A repeat changes nothing."""
    item = ruling.item
    locked(item.study)
    if ruling in _not_withdrawn(item.adjudications.all())[item.pk]:
        item.adjudications.create(created_by=user, withdraws=ruling, comment=comment)
        audit(user, f"Withdrew a ruling on {item} in the study {item.study}")


def _not_withdrawn(rows: QuerySet[Adjudication]) -> dict[int, list[Adjudication]]:
    """Replays the rows, and returns each item's remaining rulings, oldest first."""
    kept: dict[int, list[Adjudication]] = defaultdict(list)
    for row in rows.order_by("pk"):
        own = kept[row.item_id]
        if row.holds is not None:
            own.append(row)
        else:
            own[:] = [one for one in own if row.withdraws_id not in (None, one.pk)]
    return kept
