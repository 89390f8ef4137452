"""Whether a study's members can give the labels that it still wants."""

import math
from collections import Counter

from django.db.models import Count, Q

from annotation.models import Assignment, Item, State, Study
from annotation.studies.slots import KINDS_WITH_SLOTS, YES_OR_NO


class Staffing:
    """The members who may still label, and the items that they have dealt with."""

    def __init__(self, study: Study) -> None:
        self.study = study
        working = study.members.filter(active=True, set_aside=False, user__is_active=True)
        kinds = (*KINDS_WITH_SLOTS, Item.Kind.GOLD)
        given = Q(assignments__answer__in=YES_OR_NO, assignments__item__kind__in=kinds)
        counts = working.exclude(qualified=False).values_list("pk")
        self.allowed = {
            member: (study.quota or math.inf) - count
            for member, count in counts.annotate(count=Count("assignments", filter=given))
            if study.state == Study.State.OPEN and count < (study.quota or math.inf)
        }
        done = Assignment.objects.filter(member__in=self.allowed).exclude(answer="")
        self._done = Counter(done.values_list("item", flat=True))

    def people_for(self, item: int) -> int:
        """How many members could still be given this item."""
        return len(self.allowed) - self._done[item]

    def shortfall(self) -> int:
        """How many of the labels wanted cannot be given, at least. Third labels are optional."""
        counted = Assignment.objects.counted().filter(item__study=self.study, third=False)
        given = Counter(counted.values_list("item", flat=True))
        items = self.study.items.filter(
            kind__in=KINDS_WITH_SLOTS, excluded=False, pair__state=State.LIVE
        )
        wanted = {pk: self.study.overlap - given[pk] for pk in items.values_list("pk", flat=True)}
        possible = sum(min(count, self.people_for(item)) for item, count in wanted.items())
        return sum(wanted.values()) - int(min(possible, sum(self.allowed.values())))
