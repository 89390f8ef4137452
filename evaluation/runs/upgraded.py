"""Takes over an endpoint's run that began under a release which stored no probe."""

from dataclasses import replace

from annotation.banks.selectors import bank_discourses
from annotation.models import Job
from annotation.platform.jobs.leases import Claim
from disq import backends
from disq.backends.base import Unmet
from evaluation.models import Answer, Run
from evaluation.runs.loading import check_conditions, how_to_go_on
from evaluation.runs.selectors import questionnaire_of

_DIFFERS = "An earlier release began this run with other settings, or with another model's replies"


class WouldMix(Unmet):
    def __init__(self, remedy: str) -> None:
        self.args = (
            f"{_DIFFERS}, so nothing more was asked. Launch it anew (a command needs --no-resume). "
            f"To mix both kinds of answer in one score, {remedy}.",
        )


def take_over(claim: Claim, run: Run, spec: backends.ModelSpec, info: backends.ModelInfo) -> None:
    """Record the new probe with the job's runs, or stop if their answers so far do not fit it."""
    job, notes = claim.job, [*run.provenance["notes"], *info.notes]
    if not (first := Answer.objects.filter(run__job=job).order_by("pk").first()):
        check_conditions(job, info)
    elif not _is_asked_alike(job, first, replace(spec, probe=info.probe)):
        if not job.anyway:
            raise WouldMix(how_to_go_on(job))
        notes.append(f"{_DIFFERS}, so its score mixes two kinds of answer.")
    provenance = run.provenance | {"probe": info.probe, "notes": list(dict.fromkeys(notes))}
    with claim.keep():
        Job.objects.filter(pk=job.pk).update(probe=info.probe)
        Run.objects.filter(job=job).update(provenance=provenance)


def _is_asked_alike(job: Job, answer: Answer, spec: backends.ModelSpec) -> bool:
    """An answer's key is a hash of its prompt, address, settings and the name of its model."""
    assert spec.endpoint
    discourses = list(bank_discourses(answer.run.bank, [answer.discourse]))
    prompts = [each.prompt for each in questionnaire_of(answer.run).questions(discourses)]
    addresses = {spec.endpoint.url, job.params["model"]["endpoint"]["url"]}
    specs = (replace(spec, endpoint=replace(spec.endpoint, url=url)) for url in addresses)
    return any(answer.key in backends.load(one).answer_keys(prompts, spec.reading) for one in specs)
