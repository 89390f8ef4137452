"""Who may see which runs and answers: those who may see their bank."""

from django.db.models import F, QuerySet

from annotation.models import User
from annotation.platform.access import banks_for, corpora_for
from disq.errors import DisqError
from evaluation.models import IMPORT_JOB, Answer, Audit, Run


def runs_for(user: User) -> QuerySet[Run]:
    runs = Run.objects.filter(bank__in=banks_for(user)).select_related("bank", "job")
    runs = runs.exclude(job__kind=IMPORT_JOB, report__isnull=True)  # hidden until it is whole
    return runs.defer("resampled").order_by("pk")


def listed_runs(user: User) -> QuerySet[Run]:
    """The runs, each with whether its bank is `mined`, so that a table needs no query a row."""
    return runs_for(user).annotate(mined=F("bank__summary__mined"))


def run_numbered(user: User, number: str) -> Run:
    runs = runs_for(user)
    if number.isdecimal() and (run := runs.filter(pk=int(number)).first()):
        return run
    latest = ", ".join(str(pk) for pk in runs.reverse().values_list("pk", flat=True)[:10])
    raise DisqError(f"There is no run {number!r}. The latest runs: {latest or 'none yet'}.")


def answers_for(user: User) -> QuerySet[Answer]:
    return Answer.objects.filter(run__in=runs_for(user))


def audits_for(user: User) -> QuerySet[Audit]:
    """An audit rests on a corpus's runs and on all its studies, so its own study is not enough."""
    audits = Audit.objects.filter(study__ready=True, study__corpus__in=corpora_for(user))
    return audits.select_related("study__corpus", "bank")
