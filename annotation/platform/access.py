"""Who may see what. A page, route or command fetches its root record through this module."""

from typing import TypeVar

from django.db.models import Model, Q, QuerySet
from django.shortcuts import get_object_or_404

from annotation import models
from annotation.models import Bank, Corpus, Study, User
from annotation.models.studies import Studies
from disq.errors import DisqError

Named = TypeVar("Named", bound=Model)


def operator() -> User:
    """The user that commands act as: an admin, since anyone who runs one can read the database."""
    return User(username="command line", role=models.Role.ADMIN)


def corpora_for(user: User) -> QuerySet[Corpus]:
    """The corpora that this user may read. Access to anything made from a corpus follows this."""
    ready = Corpus.objects.filter(ready=True)
    if user.sees_all:
        return ready
    return ready.filter(readers=user) if user.is_researcher else ready.none()


def corpus_or_404(user: User, pk: int) -> Corpus:
    return get_object_or_404(corpora_for(user), pk=pk)


def corpus_named(user: User, name: str) -> Corpus:
    return _named(corpora_for(user), name, "Add one with `disq import` or `disq fetch`.")


def discourses_for(user: User) -> QuerySet[models.Discourse]:
    return models.Discourse.objects.filter(corpus__in=corpora_for(user))


def pairs_for(user: User) -> QuerySet[models.Pair]:
    pairs = models.Pair.objects.filter(discourse__corpus__in=corpora_for(user))
    return pairs.select_related("event1", "event2")


def edits_for(user: User) -> QuerySet[models.Edit]:
    return models.Edit.objects.filter(corpus__in=corpora_for(user)).select_related("created_by")


def judges_for(user: User) -> QuerySet[models.Judge]:
    return models.Judge.objects.filter(corpus__in=corpora_for(user))


def verdicts_for(user: User) -> QuerySet[models.Verdict]:
    return models.Verdict.objects.filter(judge__in=judges_for(user))


def screenings_for(user: User) -> QuerySet[models.Screening]:
    return models.Screening.objects.filter(pair__discourse__corpus__in=corpora_for(user))


def jobs_for(user: User) -> QuerySet[models.Job]:
    jobs = models.Job.objects.all()
    if user.sees_all:
        return jobs
    return jobs.filter(Q(corpus__in=corpora_for(user)) | Q(created_by=user))


def uploads_for(user: User) -> QuerySet[models.Upload]:
    """An admin's own uploads of corpora. Any other upload names the page that it waits on."""
    uploads = models.Upload.objects.select_related("job").defer("skipped_rows")
    uploads = uploads.exclude(options__has_key="page")
    return uploads.filter(created_by=user) if user.is_admin else uploads.none()


def banks_for(user: User) -> QuerySet[Bank]:
    banks = Bank.objects.order_by("name", "-version")
    if user.sees_all:
        return banks.exclude(corpus__ready=False)
    return banks.filter(corpus__in=corpora_for(user))


def bank_named(user: User, reference: str) -> Bank:
    """The bank that `name` (its latest version) or `name@N` stands for."""
    name, at, version = reference.partition("@")
    for bank in banks_for(user).filter(name=name):
        if not at or version == str(bank.version):
            return bank
    if not at and corpora_for(user).filter(name=name).exists():
        raise DisqError(f"The corpus {name} has no bank yet. Build one, and `disq freeze` it.")
    known = ", ".join(map(str, banks_for(user)))
    remedy = f"Choose from: {known}." if known else "Make one with `disq import` or `disq freeze`."
    raise DisqError(f"There is no bank and no file named {reference!r}. {remedy}")


def studies_for(user: User) -> Studies:
    """The studies whose labels and verdicts this user may read. Membership is not enough."""
    studies = Study.objects.select_related("corpus", "judge")
    if user.sees_all:
        return studies
    if not user.is_researcher:
        return studies.none()
    return studies.filter(Q(corpus__in=corpora_for(user)) | Q(pk__in=user.given_studies.all()))


def study_or_404(user: User, pk: int) -> Study:
    return get_object_or_404(studies_for(user), pk=pk)


def verifying_or_404(user: User, pk: int) -> Study:
    """Get a study for a page that only a study of a judge's verdicts has."""
    return get_object_or_404(studies_for(user).verifying(), pk=pk)


def study_named(user: User, name: str) -> Study:
    return _named(studies_for(user), name, "An admin makes one on the Studies page.")


def items_for(user: User) -> QuerySet[models.Item]:
    return models.Item.objects.filter(study__in=studies_for(user), excluded=False)


def labels_for(user: User) -> QuerySet[models.Assignment]:
    """Each member's latest answer on each item, except in practice."""
    own = models.Assignment.objects.with_status().filter(member__study__in=studies_for(user))
    own = own.exclude(answer="")
    return own.exclude(item__kind=models.Item.Kind.PRACTICE).select_related("member")


def members_for(user: User) -> QuerySet[models.Member]:
    return models.Member.objects.filter(study__in=studies_for(user)).select_related("user")


def imports_for(user: User) -> QuerySet[models.LabelImport]:
    return models.LabelImport.objects.filter(study__in=studies_for(user))


def rulings_for(user: User) -> QuerySet[models.Adjudication]:
    rulings = models.Adjudication.objects.filter(item__study__in=studies_for(user))
    return rulings.filter(holds__isnull=False).select_related("created_by")


def memberships_of(user: User) -> QuerySet[models.Member]:
    return models.Member.objects.filter(user=user).select_related("study")


def _named(visible: QuerySet[Named], name: str, if_none: str) -> Named:
    if found := visible.filter(name=name).first():
        return found
    names = ", ".join(visible.order_by("name").values_list("name", flat=True))
    remedy = f"Choose from: {names}." if names else if_none
    raise DisqError(f"There is no {visible.model._meta.verbose_name} {name!r}. {remedy}")
