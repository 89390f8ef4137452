"""Adding, changing and removing endpoints and their prices."""

from collections.abc import Mapping
from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction

from annotation.models import Endpoint, Price, User
from annotation.platform.accounts.services import audit
from annotation.platform.endpoints.model_choice import check_model_name, find_endpoint
from annotation.platform.jobs.endpoints import unfinished_jobs
from annotation.platform.jobs.services import cancel_job
from disq.errors import DisqError

HIGHEST_PRICE = 100_000


@transaction.atomic
def save_endpoint(user: User | None, endpoint: Endpoint) -> Endpoint:
    """Adds or changes an endpoint, once it has passed its checks."""
    endpoint.created_by = endpoint.created_by or user
    try:
        endpoint.full_clean()
    except ValidationError as error:
        raise DisqError(" ".join(error.messages)) from error
    if not endpoint.pk and (other := find_endpoint(endpoint.name)):
        raise DisqError(f"The endpoint {other} already exists. Edit it, or choose another name.")
    endpoint.save()
    audit(user, f"Set the endpoint {endpoint} to {endpoint.url}")
    return endpoint


def edit_endpoint(user: User | None, endpoint: Endpoint, changes: Mapping[str, Any]) -> Endpoint:
    for name, value in changes.items():
        setattr(endpoint, name, value)
    return save_endpoint(user, endpoint)


@transaction.atomic
def remove_endpoint(user: User | None, endpoint: Endpoint) -> None:
    """Deletes an endpoint, and cancels the jobs that ask it. Its runs stay."""
    for job in unfinished_jobs(endpoint):
        cancel_job(job)
    endpoint.delete()
    audit(user, f"Removed the endpoint {endpoint}")


def set_price(
    user: User | None,
    endpoint: Endpoint,
    model: str,
    input: float,
    output: float,
    cached_input: float | None = None,
) -> Price:
    """Sets what a model costs, in US dollars for a million tokens."""
    check_model_name(model)
    if not all(0 <= price <= HIGHEST_PRICE for price in (input, output, cached_input or 0)):
        raise DisqError(f"A price is from 0 to {HIGHEST_PRICE:,} US dollars for a million tokens.")
    prices = {"input": input, "output": output, "cached_input": cached_input}
    price, _ = endpoint.prices.update_or_create(model=model, defaults=prices)
    audit(user, f"Set the prices of {price} to ${input:g} and ${output:g}")
    return price


def remove_price(user: User | None, endpoint: Endpoint, model: str) -> None:
    if endpoint.prices.filter(model=model).delete()[0]:
        audit(user, f"Removed the prices of {model} at {endpoint}")
