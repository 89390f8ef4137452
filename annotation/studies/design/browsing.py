"""Lists of studies, of a study's items, and of the pairs that could become gold or practice."""

from collections import Counter
from collections.abc import Iterable

from django.db.models import Count, Exists, OuterRef, Q, QuerySet

from annotation.models import Assignment, Item, Pair, State, Study
from annotation.studies.design.drawing import drawable_pairs, judge_of
from annotation.studies.display import WITH_TEXT
from annotation.studies.slots import KINDS_WITH_SLOTS


def items_of(study: Study, kind: str) -> QuerySet[Item]:
    """A study's items of one kind, or with "excluded" its excluded items."""
    items = study.items.filter(excluded=kind == "excluded")
    items = items if kind == "excluded" else items.filter(kind=kind)
    return items.select_related(*WITH_TEXT).order_by("position")


def item_counts(study: Study) -> dict[str, int]:
    counts = {kind: Count("pk", filter=Q(kind=kind, excluded=False)) for kind in Item.Kind.values}
    counted = study.items.aggregate(**counts, left_out=Count("pk", filter=Q(excluded=True)))
    return {kind: counted[kind] for kind in counts} | {"excluded": counted["left_out"]}


def spare_pairs(study: Study, search: str = "") -> QuerySet[Pair]:
    """The pairs that could become gold or practice items.

    They come from outside the sample, since removing its clear cases would bias it. A draft that
    includes every pair offers its own.
    """
    drawable = drawable_pairs(judge_of(study))
    its_items = study.items.filter(pair=OuterRef("pk"))
    pairs = drawable.exclude(Exists(its_items))
    if study.state == Study.State.DRAFT and not pairs.exists():
        pairs = drawable.exclude(Exists(its_items.exclude(right_answer=None)))
    if search := search.replace("\0", "").strip():
        pairs = pairs.filter(
            Q(event1__text__icontains=search)
            | Q(event2__text__icontains=search)
            | Q(discourse__sense__icontains=search)
        )
    pairs = pairs.select_related("discourse", "event1", "event2")
    return pairs.order_by("discourse__number", "number")


def progress(studies: Iterable[Study]) -> list[tuple[Study, int, int]]:
    """(study, labels given, labels wanted) for each study, without third labels.

    An item whose pair was mended keeps the labels that it has, and wants no more.
    """
    listed = list(studies)
    items = Item.objects.filter(study__in=listed, kind__in=KINDS_WITH_SLOTS, excluded=False)
    items = items.filter(pair__state=State.LIVE)
    sizes = dict(items.values_list("study").annotate(Count("pk")))
    labels = Assignment.objects.counted().filter(
        member__study__in=listed, has_slot=True, third=False
    )
    of_mended = labels.exclude(item__pair__state=State.LIVE)
    given, kept = (
        Counter(dict(some.values_list("member__study").annotate(Count("pk"))))
        for some in (labels, of_mended)
    )
    return [
        (one, given[one.pk], sizes.get(one.pk, 0) * one.overlap + kept[one.pk]) for one in listed
    ]
