"""The page of a launch's runs, and cancelling or resuming them all."""

from django.db import transaction
from django.http import Http404, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from annotation.models import Job
from annotation.pages.common.helpers import Request, admins, researchers
from annotation.pages.jobs import resume_as_posted
from annotation.platform.jobs.services import cancel_job
from evaluation.access import listed_runs
from evaluation.models import Run
from evaluation.pages.runs import gone
from evaluation.runs.labels import labelled


@researchers
def experiment(request: Request, pk: int) -> HttpResponse:
    if not (runs := list(listed_runs(request.user).filter(experiment=pk))):
        return gone(request, "Every run of this launch")
    jobs = _unfinished_jobs(runs)
    context = {
        "runs": runs,
        "rows": labelled(runs),
        "jobs": jobs,
        "active": [job for job in jobs if job.active],
        "stopped": [job for job in jobs if not job.active],
        "paid": next((job for job in jobs if job.params["model"]["endpoint"]), None),
        "boards": {run.leaderboard: run for run in reversed(runs) if run.report}.values(),
    }
    return render(request, "runs/experiment.html", context)


@admins
@require_POST
def cancel_all(request: Request, pk: int) -> HttpResponse:
    jobs = _jobs_or_404(request, pk)
    with transaction.atomic():  # or a worker would start the next as each is cancelled
        for job in jobs:
            cancel_job(job)
    return redirect("experiment", pk)


@admins
@require_POST
def resume_all(request: Request, pk: int) -> HttpResponse:
    jobs = _jobs_or_404(request, pk)
    resume_as_posted(request, [job for job in jobs if not job.active])
    return redirect("experiment", pk)


def _jobs_or_404(request: Request, pk: int) -> list[Job]:
    if runs := list(listed_runs(request.user).filter(experiment=pk)):
        return _unfinished_jobs(runs)
    raise Http404


def _unfinished_jobs(runs: list[Run]) -> list[Job]:
    return [job for job in dict.fromkeys(run.job for run in runs) if job.state != Job.State.DONE]
