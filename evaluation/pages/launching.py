"""The pages of a launch: its form, and the review of its size and cost."""

from contextlib import suppress
from dataclasses import replace
from typing import Literal

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse

from annotation.models import Job
from annotation.pages.common.helpers import Request, admins, asked_id, errors_on
from annotation.pages.common.waiting import asked_job, waiting_page
from annotation.platform.jobs.page_jobs import result_of
from annotation.platform.jobs.records import loaded, stored
from disq.errors import DisqError
from evaluation.access import run_numbered
from evaluation.pages.launch_form import LaunchForm
from evaluation.runs.estimates import estimate
from evaluation.runs.pilots import QUESTIONS
from evaluation.runs.plans import Plan
from evaluation.runs.preparing import Prepared, Preparing, start_preparing
from evaluation.runs.selectors import whole_runs


@admins
def launch_runs(request: Request) -> HttpResponse:
    """The first press says how large the experiment is; the second launches it."""
    job, sent = asked_job(request, "launch"), request.POST or None
    number = request.GET.get("like")
    try:
        like = run_numbered(request.user, number) if number else None
        if job:
            plan = loaded(Preparing, job.params).plan
            sent, like = LaunchForm.values_of(plan), plan.like
    except DisqError as error:
        messages.error(request, str(error))
        return redirect(request.path)
    linked = {key: request.GET[key] for key in ("protocol", "sample", "seed") if key in request.GET}
    initial = linked | {"banks": request.GET.getlist("bank")}
    if like:  # in every layout of its leaderboard, since ranks use only those that all models have
        alike = {name: getattr(like, name) for name in ("leaderboard", "paraphrase", "feature")}
        layouts = {
            like.layout,
            *whole_runs(request.user).filter(**alike).values_list("layout", flat=True),
        }
        initial = {
            "layouts": [*layouts],
            "paraphrases": [like.paraphrase],
            "features": [like.feature],
        }
    form = LaunchForm(request.user, like, sent, initial=initial)
    if form.is_valid() and "change" not in request.POST:
        with errors_on(form):
            job = job or start_preparing(request.user, _asked(request, form.plan()))
            return waiting_page(request, job, reverse("runs")) or _show(request, form, job)
    return render(request, "runs/launch.html", {"form": form})


def _asked(request: Request, plan: Plan) -> Preparing:
    """What the pressed button asks for. A plan that was just reviewed is not read again."""
    reviewed = Job.objects.filter(pk=asked_id(request, "job") or 0, kind="launch").first()
    if reviewed and reviewed.params.get("plan", {}) | {"findings": []} == stored(plan):
        with suppress(DisqError):
            plan = replace(plan, findings=result_of(reviewed, Prepared).findings)
    steps: list[Literal["launch", "pilot"]] = ["launch", "pilot"]
    return Preparing(plan, next((step for step in steps if step in request.POST), "review"))


def _show(request: Request, form: LaunchForm, job: Job) -> HttpResponse:
    prepared = result_of(job, Prepared)
    if experiment := prepared.experiment:
        if not prepared.is_new:
            messages.info(request, "This launch is under way already.")
        runs = list(experiment.runs.all()[:2])
        return redirect(runs[0] if len(runs) == 1 else experiment)
    if "pilot" in request.POST:  # the review needs an address, to reload when a pilot ends
        return redirect(f"{request.path}?job={job.pk}")
    plan = replace(loaded(Preparing, job.params).plan, findings=prepared.findings)
    estimated = estimate(plan)
    context = {"form": form, "plan": plan, "estimate": estimated, "asks": QUESTIONS, "job": job}
    return render(request, "runs/review.html", estimated.as_json() | context)
