import re

from django import forms
from django.contrib import messages
from django.db import transaction
from django.http import HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_POST

from annotation.models import Job
from annotation.pages.common.helpers import (
    Request,
    admins,
    errors_on,
    go_back,
    page_of,
    researchers,
)
from annotation.platform.access import jobs_for
from annotation.platform.jobs.page_jobs import PASSING
from annotation.platform.jobs.selectors import Activity, queue_states, workers_at_work
from annotation.platform.jobs.services import cancel_job, resume_job, set_cost_limit

_TABS = {"active": Job.ACTIVE, "failed": (Job.State.FAILED,)}


class ResumeForm(forms.Form):
    max_cost = forms.FloatField(required=False)
    anyway = forms.BooleanField(required=False)


@admins
def job_list(request: Request) -> HttpResponse:
    shown = request.GET.get("show")
    jobs = jobs_for(request.user).exclude(PASSING, error="").order_by("-pk")
    if shown in _TABS:
        jobs = jobs.filter(state__in=_TABS[shown])
    context = {
        "jobs": page_of(request, jobs, size=20),
        "shown": shown if shown in _TABS else "",
        "queues": queue_states(),
        "workers": workers_at_work(),
    }
    return render(request, "jobs/list.html", context)


@researchers
def jobs_progress(request: Request) -> HttpResponse:
    """Gives the progress of all the jobs that a page shows, by their ids in `?jobs=1,2,3`."""
    wanted = re.findall("[0-9]{1,9}", request.GET.get("jobs", ""))[:5000]
    jobs = jobs_for(request.user).filter(pk__in=wanted).defer("params", "result")
    activity = Activity()
    return JsonResponse({job.pk: activity.progress_of(job).as_json() for job in jobs})


@admins
@require_POST
def job_cancel(request: Request, pk: int) -> HttpResponse:
    cancel_job(get_object_or_404(jobs_for(request.user), pk=pk))
    return go_back(request, "jobs")


@admins
@require_POST
def job_resume(request: Request, pk: int) -> HttpResponse:
    resume_as_posted(request, [get_object_or_404(jobs_for(request.user), pk=pk)])
    return go_back(request, "jobs")


def resume_as_posted(request: Request, jobs: list[Job]) -> None:
    """Resumes the jobs under the posted cost limit, or none of them, with a message why."""
    form = ResumeForm(request.POST)
    if form.is_valid():
        with errors_on(form), transaction.atomic():
            for job in jobs:
                resume_job(job, anyway=form.cleaned_data["anyway"])
            if (limit := form.cleaned_data["max_cost"]) is not None:
                for job in jobs:  # a deletion, too, locks jobs before their budget
                    set_cost_limit(job, limit)
    for errors in form.errors.values():
        messages.error(request, f"Not resumed. {errors[0]}")
