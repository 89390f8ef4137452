"""The home page, with each corpus's progress, and the redirect from a job to its page."""

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from annotation.models import Job
from annotation.pages.common.helpers import Request, page_of, researchers
from annotation.platform.access import corpora_for, jobs_for, uploads_for
from annotation.studies.labelling.own_labels import progress_by_study
from disqsite.home.steps import with_counts


def home(request: Request) -> HttpResponse:
    """Takes an annotator straight to their work, unless they ask for the list with `?studies`."""
    if not request.user.is_researcher and "studies" not in request.GET:
        for one in progress_by_study(request.user):
            if one.has_work:
                return redirect("study-label", one.study.pk)
    corpora = with_counts(corpora_for(request.user)).order_by("-pk")
    jobs = jobs_for(request.user).filter(state__in=Job.ACTIVE).order_by("pk")[:5]
    return render(request, "home.html", {"corpora": page_of(request, corpora, 10), "jobs": jobs})


@researchers
def job_page(request: Request, pk: int) -> HttpResponse:
    """Redirects to the page that shows a job's progress or result."""
    job = get_object_or_404(jobs_for(request.user), pk=pk)
    if runs := list(job.runs.all()[:2]):
        return redirect(runs[0] if len(runs) == 1 else runs[0].experiment)
    if job.page and (request.user.is_admin or job.created_by == request.user):
        return redirect(job.page)
    if job.kind == "pilot":
        return redirect("jobs" if request.user.is_admin else "runs")
    if job.corpus:
        return redirect("corpus-build" if request.user.is_admin else "corpus-judges", job.corpus.pk)
    return redirect(uploads_for(request.user).filter(job=job, imported=False).first() or "corpora")
