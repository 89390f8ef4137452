"""Scores a stored run from its answers, and scores again those that another release scored."""

from django.db.models import QuerySet

from disq.scoring.ranking import pack_resamples
from disq.scoring.report import REPORT_VERSION, make_report
from disq.scoring.warnings import thinking_warnings
from evaluation.models import Run
from evaluation.runs.selectors import questionnaire_of, run_couples

SCORED_FIELDS = ["provenance", "report", "resampled"]


def score_run(run: Run) -> None:
    """Set a whole run's SCORED_FIELDS from its stored answers. The caller saves them."""
    couples = run_couples(run)
    warnings = [
        *run.warnings,
        *run.provenance["notes"],
        *thinking_warnings(couples, run.conditions),
    ]
    run.provenance["thought"] = couples.thought
    run.provenance["reused"] = run.answers.filter(reused=True).count()
    asked = questionnaire_of(run).discourses()
    run.report = make_report(couples, run.protocol, warnings, asked)
    run.resampled = pack_resamples(couples, run.protocol)


def outdated_runs() -> QuerySet[Run]:
    """List the finished runs whose report has another version than REPORT_VERSION."""
    current = Run.objects.filter(report__version=REPORT_VERSION)
    return Run.objects.filter(report__isnull=False).exclude(pk__in=current).order_by("pk")


def rescore(pk: int) -> None:
    """Score a run again, unless another process has done so or has deleted it."""
    if run := outdated_runs().filter(pk=pk).first():
        score_run(run)
        Run.objects.filter(pk=pk).update(**{name: getattr(run, name) for name in SCORED_FIELDS})
