"""Takes a deleted run's share out of the job that it had with other runs."""

from django.db.models import Count, F, Sum

from annotation.models import Job
from annotation.platform.jobs.endpoints import prices_of
from disq.backends.spending import Prices
from evaluation.models import Run


def take_out_of_job(run: Run) -> float:
    """Lower the job's questions and spend by the run's own, and return what the run cost.

    The run is hidden already, and the caller holds the job's lock.
    """
    job = Job.objects.get(pk=run.job_id)
    if not (others := Run.objects.filter(job=job).count()):
        return 0
    own = run.answers.aggregate(
        answers=Count("pk"), input=Sum("input_tokens"), output=Sum("output_tokens")
    )
    share, cost = own["answers"] / max(job.done, 1), 0.0
    # Where the server gave no counts, each answer has an equal share.
    sent, written = (
        min(total, round(total * share) if tokens is None else tokens)
        for total, tokens in ((job.input_tokens, own["input"]), (job.output_tokens, own["output"]))
    )
    prices = prices_of(job) or Prices(1, 1)
    if job.cost and (whole := prices.of(job.input_tokens, job.output_tokens)):
        cost = job.cost * prices.of(sent, written) / whole
    Job.objects.filter(pk=job.pk).update(
        total=job.total - run.question_count,
        done=max(0, job.done - own["answers"]),
        input_tokens=F("input_tokens") - sent,
        output_tokens=F("output_tokens") - written,
        cost=F("cost") - cost,
    )
    job.chunks.filter(done=False).update(size=F("size") * others / (others + 1))
    return cost
