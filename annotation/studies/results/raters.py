"""Matching the raters that a file names to a study's members, so that nobody counts twice."""

import re
from collections.abc import Collection, Sequence

from annotation.models import Assignment, Member, Study, User
from annotation.platform.access import corpora_for, studies_for
from annotation.studies.design.members import new_member
from disq.agreement import rater_key
from disq.agreement.table import LabelRow
from disq.errors import DisqError

_ONLY_IN_EXPORTS = {"counted", "inclusion_probability"}


class Raters:
    """The members behind a file's `names`. The caller must have locked the study."""

    def __init__(self, study: Study, names: Sequence[str], columns: Collection[str]) -> None:
        self._study = study
        self._is_export = _ONLY_IN_EXPORTS.issubset(columns)
        members = list(study.members.select_related("user").order_by("pk"))
        self._by_pseudonym = {rater_key(one.pseudonym): one for one in members}
        self._by_name = {rater_key(one.outside_id): one for one in members if one.outside_id}
        self._by_name |= {rater_key(one.name): one for one in members if one.user}
        # Release 0.1.0 told `Kim` from `kim`, so an exact spelling comes first.
        self._exactly = {one.name: one for one in members if not one.user}
        for name in names:
            key = rater_key(name)
            known = key in self._by_name or key in self._by_pseudonym
            # A new rater called A2 is given that pseudonym, so that it never means anyone else.
            if not known and _is_pseudonym(name):
                self._by_name[key] = new_member(study, None, name, pseudonym=key.upper())

    def behind_pseudonym(self, name: str) -> Member | None:
        """The member who has this name as their pseudonym, but not as their own name."""
        member = self._by_pseudonym.get(rater_key(name))
        return None if member == self._named(name) else member

    def member_for(self, name: str) -> Member:
        """The member of this name or participant id, who is created if need be."""
        member = self._named(name)
        if self.behind_pseudonym(name) and (self._is_export or not member):
            raise DisqError(
                f"{name} is a pseudonym in this study, and these are not the labels that it has. "
                "Give that rater their own name."
            )
        return member or new_member(self._study, None, name)

    def _named(self, name: str) -> Member | None:
        member = self._by_name.get(rater_key(name))
        return member if member and member.user else self._exactly.get(name, member)


def with_own_names(
    user: User, study: Study, rows: list[LabelRow], columns: Collection[str]
) -> list[LabelRow]:
    """Replaces pseudonyms by people's names, if another study that the user may read exported them.

    A bank pools the studies of its corpus by name, and would otherwise count these labels twice.
    """
    is_export = _ONLY_IN_EXPORTS.issubset(columns) and all(_is_pseudonym(row.rater) for row in rows)
    if not rows or not is_export or _has_all(study, rows):
        return rows
    others = studies_for(user).filter(corpus=study.corpus).exclude(pk=study.pk).order_by("pk")
    readings = {source: _named_as_in(source, rows) for source in others if _has_all(source, rows)}
    if len({tuple(rater_key(row.rater) for row in named) for named in readings.values()}) > 1:
        raise DisqError(
            f"These labels could be the export of {' or '.join(map(str, readings))}, where the "
            "pseudonyms stand for different people. Put their own names in the rater column."
        )
    # Refused whatever the other studies hold, so that the reply tells nothing about them.
    if not readings and not corpora_for(user).filter(pk=study.corpus_id).exists():
        raise DisqError(
            "This looks like the export of a study that you were not given, whose raters must not "
            "count twice. Ask an admin to import it, or put their own names in the rater column."
        )
    return next(iter(readings.values()), rows)


def _is_pseudonym(name: str) -> bool:
    return bool(re.fullmatch(r"a[1-9][0-9]{0,5}", rater_key(name)))


def _has_all(study: Study, rows: list[LabelRow]) -> bool:
    given = Assignment.objects.filter(member__study=study)
    in_file = {(row.rater, row.item, "yes" if row.yes else "no") for row in rows}
    return in_file <= set(given.values_list("member__pseudonym", "item__name", "answer"))


def _named_as_in(study: Study, rows: list[LabelRow]) -> list[LabelRow]:
    names = {one.pseudonym: one.name for one in study.members.select_related("user")}
    return [row._replace(rater=names[row.rater]) for row in rows]


def member_called(study: Study, name: str) -> Member:
    """The one member who has this name, participant id or pseudonym."""
    members = list(study.members.select_related("user").order_by("pk"))
    found = [
        one
        for one in members
        if name and rater_key(name) in map(rater_key, (one.name, one.outside_id, one.pseudonym))
    ]
    if len(found) == 1:
        return found[0]
    choices = ", ".join(f"{one.name} ({one.pseudonym})" for one in (found or members)[:50])
    raise DisqError(
        f"In {study}, {name!r} fits {len(found) or 'no'} raters. Choose from: {choices or 'none'}."
    )
