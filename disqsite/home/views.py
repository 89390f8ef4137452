"""The home page, with each corpus's progress, and the redirect from a job to its page."""

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse

from annotation.access import corpora_for, jobs_for, uploads_for
from annotation.models import Job
from annotation.web.pages import Request, page_of, researchers
from disqsite.home.steps import with_counts


def home(request: Request) -> HttpResponse:
    corpora = with_counts(corpora_for(request.user)).order_by("-pk")
    jobs = jobs_for(request.user).filter(state__in=Job.ACTIVE).order_by("pk")[:5]
    return render(request, "home.html", {"corpora": page_of(request, corpora, 10), "jobs": jobs})


@researchers
def job_page(request: Request, pk: int) -> HttpResponse:
    """Redirects to the page that shows a job's progress or result."""
    job = get_object_or_404(jobs_for(request.user), pk=pk)
    if runs := list(job.runs.all()[:2]):
        return redirect(runs[0] if len(runs) == 1 else runs[0].experiment)
    if request.user.is_admin and (address := _own_page(job)):
        return redirect(address)
    if job.kind == "pilot":
        return redirect("jobs" if request.user.is_admin else "runs")
    if job.corpus:
        return redirect("corpus-build" if request.user.is_admin else "corpus-judges", job.corpus.pk)
    return redirect(uploads_for(request.user).filter(job=job, imported=False).first() or "corpora")


def _own_page(job: Job) -> str | None:
    if job.kind == "delete":
        return reverse("deletion", args=[job.pk])
    if job.kind == "freeze":
        return f"{reverse('bank-freeze', args=[job.corpus_id])}?job={job.pk}"
    return f"{reverse('launch')}?job={job.pk}" if job.kind == "launch" else None
