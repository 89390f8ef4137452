"""The one page that waits for a job."""

from typing import Any

from django.http import HttpResponse
from django.shortcuts import redirect, render

from annotation.models import Corpus, Job
from annotation.pages.common.helpers import Request, asked_id
from annotation.platform.access import jobs_for
from annotation.platform.jobs.page_jobs import do_if_small


def asked_job(request: Request, kind: str, corpus: Corpus | None = None) -> Job | None:
    """The job that the address names with `?job=`, if it is still there."""
    jobs = jobs_for(request.user).filter(pk=asked_id(request, "job") or 0, kind=kind, corpus=corpus)
    return jobs.first() if request.method == "GET" else None


def waiting_page(request: Request, job: Job, back: str, **extras: Any) -> HttpResponse | None:
    """Shows a job's progress, or returns None once it is done, as a small job is at once.

    The page names the job in its address and reloads when it ends, so the view must accept that.
    `extras` may be a `note`, and a `button` that posts a `form` in place of waiting.
    """
    do_if_small(job)
    if job.state == Job.State.DONE:
        return None
    if request.method != "GET" or asked_id(request, "job") != job.pk:
        query = request.GET.copy()
        query["job"] = str(job.pk)
        address = f"{request.path}?{query.urlencode()}"
        Job.objects.filter(pk=job.pk, page="").update(page=address)
        return redirect(address)
    return render(request, "jobs/waiting.html", {"job": job, "back": back, **extras})
