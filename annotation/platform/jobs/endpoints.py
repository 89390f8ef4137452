"""Links a job to the endpoint that it asks. The job has a copy of that endpoint's settings."""

from dataclasses import asdict
from typing import Any

from annotation.models import Endpoint, Job
from disq.backends.spending import Prices
from disq.errors import DisqError

# The settings that change no answer, so that a job may take new ones halfway.
MENDABLE = ("url", "key_variable", "azure_version", "concurrency")


def endpoint_of(job: Job) -> Endpoint | None:
    """The stored endpoint that a job asks, unless it has been removed."""
    return endpoint_behind(job.params.get("model") or {})


def endpoint_behind(model: dict[str, Any]) -> Endpoint | None:
    """The stored endpoint of a model from `describe_model`, unless it has been removed."""
    if not model.get("endpoint"):
        return None
    return Endpoint.objects.filter(name=model["endpoint_name"]).first()


def unfinished_jobs(endpoint: Endpoint) -> list[Job]:
    jobs = Job.objects.exclude(state=Job.State.DONE).filter(params__has_key="model")
    return [job for job in jobs.order_by("pk") if endpoint_of(job) == endpoint]


def prices_of(job: Job) -> Prices | None:
    endpoint = endpoint_of(job)
    return endpoint.prices_of(job.params["model"]["name"]) if endpoint else None


def no_prices(model: str, endpoint: str) -> str:
    return (
        f"A cost limit needs the prices of {model} at {endpoint}. Set them on the endpoint's page "
        f"(`disq endpoint price {endpoint} {model} --input DOLLARS --output DOLLARS`)."
    )


def require_endpoint(model: dict[str, Any]) -> Endpoint | None:
    """The stored endpoint of a described model, if it has one. Refuses one that was removed."""
    endpoint = endpoint_behind(model)
    if model.get("endpoint") and not endpoint:
        raise DisqError(
            f"The endpoint {model['endpoint_name']} has been removed, so nothing more is sent to "
            "it. To go on, add it again under the same name."
        )
    return endpoint


def at_present_address(model: dict[str, Any]) -> dict[str, Any]:
    """Gives a described model its endpoint's present address, key and concurrency.

    The first copy stays beside them, since a judge's identity is made from it.
    """
    if not (endpoint := require_endpoint(model)):
        return model
    now = {key: getattr(endpoint, key) for key in MENDABLE}
    plain = {key: model[key] for key in model if key != "mended"}
    return plain if now.items() <= model["endpoint"].items() else plain | {"mended": now}


def take_mended_endpoint(job: Job) -> None:
    """Gives a job its endpoint's present settings: all of them, if it has not begun to ask."""
    job.refresh_from_db(fields=["params", "probe", "anyway"])
    if not (endpoint := require_endpoint(job.params.get("model") or {})):
        return
    model = job.params["model"]
    is_settled = job.anyway and job.probe  # the user has accepted what the probe found
    if not (is_settled or job.judge_id or job.chunks.filter(done=True).exists()):
        model["endpoint"], job.probe = asdict(endpoint.as_record()), None
    job.params["model"] = at_present_address(model)
    job.save(update_fields=["params", "probe"])
