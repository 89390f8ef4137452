"""Who may read which study, and who labels in it."""

from django.db.models import Q, QuerySet
from django.shortcuts import get_object_or_404

from annotation.corpora.access import corpora_for
from annotation.models import Member, Study, User
from disq.errors import DisqError


def studies_for(user: User) -> QuerySet[Study]:
    """The studies whose labels and verdicts this person may read. To label is not enough."""
    studies = Study.objects.select_related("corpus", "judge")
    if user.sees_all:
        return studies
    if not user.is_researcher:
        return studies.none()
    return studies.filter(Q(corpus__in=corpora_for(user)) | Q(pk__in=user.given_studies.all()))


def study_or_404(user: User, pk: int) -> Study:
    return get_object_or_404(studies_for(user), pk=pk)


def study_named(user: User, name: str) -> Study:
    studies = studies_for(user)
    if study := studies.filter(name=name).first():
        return study
    names = ", ".join(studies.order_by("name").values_list("name", flat=True))
    remedy = f"Choose from: {names}." if names else "An admin makes one on the Studies page."
    raise DisqError(f"There is no study {name!r}. {remedy}")


def memberships_of(user: User) -> QuerySet[Member]:
    return Member.objects.filter(user=user).select_related("study")


def locked(study: Study) -> Study:
    """The study as it is now. Until the transaction ends, nobody else can change its work.

    SQLite ignores the row lock and needs none, since there a transaction excludes all others.
    """
    return Study.objects.select_for_update().get(pk=study.pk)
