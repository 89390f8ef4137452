"""Loads a job's model, to be asked in the same way from its first question to its last."""

from dataclasses import replace

from annotation.models import Job
from annotation.platform.endpoints.model_choice import model_spec
from annotation.platform.jobs.leases import Claim
from disq import backends
from disq.backends.base import Unmet


def spec_of(job: Job, reading: backends.Reading, revision: str = "") -> backends.ModelSpec:
    return replace(model_spec(job.params["model"], revision), reading=reading, probe=job.probe)


def load_model(claim: Claim, spec: backends.ModelSpec) -> backends.Backend:
    """Load the model. An endpoint is probed only once, and the job keeps what was found."""
    backend = backends.load(spec)
    if backend.info.probe and not spec.probe:
        with claim.keep():
            Job.objects.filter(pk=claim.job.pk).update(probe=backend.info.probe)
    return backend


def check_conditions(job: Job, info: backends.ModelInfo) -> None:
    if info.unmet and not job.anyway:
        raise Unmet(info.unmet, how_to_go_on(job))


def how_to_go_on(job: Job) -> str:
    return "repeat the command with --anyway" if job.foreground else "choose Go on anyway"
