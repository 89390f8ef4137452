"""disq job"""

from typing import TYPE_CHECKING, Annotated

import typer

from disq.errors import DisqError
from disqsite.cli.asking import Anyway
from disqsite.cli.output import say, work_with_progress
from disqsite.cli.runs import present_runs
from disqsite.startup import start_django

if TYPE_CHECKING:
    from annotation.models import Job

app = typer.Typer(help="List, cancel and resume jobs.", no_args_is_help=True)
JobId = Annotated[int, typer.Argument(metavar="JOB", max=2**31, help="An id from `disq job list`.")]


@app.command("list")
def list_jobs() -> None:
    """List the unfinished jobs, with their progress and spend."""
    start_django()
    from annotation.models import Job
    from annotation.platform.jobs.selectors import progress_of

    for job in Job.objects.exclude(state=Job.State.DONE).order_by("pk"):
        progress = progress_of(job)
        print(job.pk, job.title, progress.status, progress.spend, sep="\t")


@app.command()
def cancel(number: JobId) -> None:
    """Stop a job, and keep its work so far."""
    start_django()
    from annotation.platform.jobs.services import cancel_job

    cancel_job(job := _job(number))
    say(f"{job}: {job.state}.")


@app.command()
def resume(
    number: JobId,
    max_cost: Annotated[
        float | None, typer.Option(help="A new limit for its whole launch, in US dollars.")
    ] = None,
    anyway: Anyway = False,
) -> None:
    """Finish a job in this terminal, with its endpoint's present address, key and concurrency."""
    start_django()
    from annotation.platform.jobs.services import resume_job, set_cost_limit

    job = _job(number)
    if max_cost is not None:
        set_cost_limit(job, max_cost)
    resume_job(job, foreground=True, anyway=anyway)
    work_with_progress(job)
    present_runs(job.runs.order_by("pk"))


def _job(number: int) -> "Job":
    from annotation.models import Job

    if job := Job.objects.filter(pk=number).first():
        return job
    raise DisqError(f"There is no job {number}. `disq job list` shows the unfinished ones.")
