"""The pages of a launch: its form, and the review of its size and cost."""

from django.contrib import messages
from django.http import HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse

from annotation.access import jobs_for
from annotation.models import Job
from annotation.web.pages import Request, admins, asked_id, errors_on
from evaluation.models import Experiment
from evaluation.runs import preparing
from evaluation.runs.estimates import estimate
from evaluation.runs.forms import LaunchForm
from evaluation.runs.pilots import QUESTIONS, start_pilots
from evaluation.runs.services import launch_once
from evaluation.runs.surveys import LAUNCH_JOB


@admins
def launch_runs(request: Request) -> HttpResponse:
    """The first press says how large the experiment is; the second launches it."""
    if request.method == "GET" and (number := asked_id(request, "job")):
        jobs = jobs_for(request.user).filter(kind=LAUNCH_JOB)
        return _follow(request, get_object_or_404(jobs, pk=number))
    return _launch_page(request, request.POST or (request.GET if "review" in request.GET else None))


def _launch_page(request: Request, sent: QueryDict | None) -> HttpResponse:
    linked = {
        name: request.GET[name] for name in ("protocol", "sample", "seed") if name in request.GET
    }
    form = LaunchForm(request.user, sent, initial=linked | {"banks": request.GET.getlist("bank")})
    if sent and form.is_valid() and "change" not in request.POST:
        with errors_on(form):
            plan, launches = form.plan(), "launch" in request.POST
            if preparing.is_large(plan):
                job = preparing.start_preparing(request.user, plan, _query(sent), launches=launches)
                return redirect(f"{reverse('launch')}?job={job.pk}")
            if launches:
                return _show_launched(request, *launch_once(request.user, plan))
            if "pilot" in request.POST:
                start_pilots(request.user, plan)
                # The review gets an address, so that it can reload itself when a pilot ends.
                return redirect(f"{reverse('launch')}?review&{_query(sent)}")
            estimated = estimate(plan)
            context = {"form": form, "plan": plan, "estimate": estimated, "asks": QUESTIONS}
            return render(request, "runs/review.html", estimated.as_json() | context)
    return render(request, "runs/launch.html", {"form": form})


def _follow(request: Request, job: Job) -> HttpResponse:
    """Shows the progress of the job that reads a large launch's banks, and then its result."""
    sent, launches = QueryDict(job.params["form"]), job.params["launches"]
    if job.state == Job.State.FAILED:
        form = LaunchForm(request.user, sent)
        form.add_error(None, job.error)
        return render(request, "runs/launch.html", {"form": form})
    if job.state != Job.State.DONE:
        then = "the runs start" if launches else "you see its size and cost, and can launch it"
        context = {
            "job": job,
            "title": "Preparing the launch",
            "lead": f"This launch is large, so a worker counts its questions. Then {then}.",
            "back": reverse("runs"),
            "back_label": "Go to the runs",
        }
        return render(request, "jobs/waiting.html", context)
    if not launches:
        return _launch_page(request, sent)
    result = preparing.launched_by(job)
    experiment = get_object_or_404(Experiment, pk=result["experiment"])
    return _show_launched(request, experiment, bool(result["is_new"]))


def _show_launched(request: Request, experiment: Experiment, is_new: bool) -> HttpResponse:
    if not is_new:
        messages.info(request, "This launch is under way already.")
    runs = list(experiment.runs.all()[:2])
    return redirect(runs[0] if len(runs) == 1 else experiment)


def _query(sent: QueryDict) -> str:
    """The values of a LaunchForm, without its buttons."""
    query = sent.copy()
    for name in query.keys() - LaunchForm.base_fields.keys():
        del query[name]
    return query.urlencode()
