from django.http import HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_POST

from annotation.jobs.selectors import jobs_for, live_workers, progress_of
from annotation.jobs.services import cancel_job, resume_job
from annotation.pages import Request, admins, go_back, page_of, researchers


@admins
def job_list(request: Request) -> HttpResponse:
    jobs = page_of(request, jobs_for(request.user).order_by("-pk"), size=20)
    return render(request, "jobs/list.html", {"jobs": jobs, "workers": live_workers()})


@researchers
def job_progress(request: Request, pk: int) -> HttpResponse:
    job = get_object_or_404(jobs_for(request.user), pk=pk)
    status = progress_of(job).status
    return JsonResponse(
        {"active": job.active, "done": job.done, "total": job.total, "status": status}
    )


@admins
@require_POST
def job_cancel(request: Request, pk: int) -> HttpResponse:
    cancel_job(get_object_or_404(jobs_for(request.user), pk=pk))
    return go_back(request, "jobs")


@admins
@require_POST
def job_resume(request: Request, pk: int) -> HttpResponse:
    resume_job(get_object_or_404(jobs_for(request.user), pk=pk))
    return go_back(request, "jobs")
