import re
from urllib.parse import urlsplit

from django.core.exceptions import ValidationError

from annotation.accounts.services import audit
from annotation.models import Endpoint, User
from disq.errors import DisqError

MAX_CONCURRENCY = 256


def save_endpoint(user: User | None, endpoint: Endpoint) -> Endpoint:
    """No message repeats the address or the variable, in case a key was typed there."""
    try:
        address = urlsplit(endpoint.url)
    except ValueError:
        address = urlsplit("")
    if address.scheme not in ("http", "https") or not address.hostname:
        raise DisqError("The address must look like http://localhost:8080/v1.")
    if "@" in address.netloc or address.query or address.fragment:
        raise DisqError("The address must hold no password and no query, since it is stored.")
    if endpoint.key_variable and not re.fullmatch(
        r"[A-Z][A-Z0-9_]*(KEY|TOKEN)", endpoint.key_variable
    ):
        raise DisqError(
            "Give the name of the variable that holds the key, never the key itself. "
            "It is in capitals and ends in KEY or TOKEN, as OPENAI_API_KEY does."
        )
    if endpoint.key_variable.startswith("DISQ_SECRET"):
        raise DisqError("That variable is the server's own secret, and is never sent anywhere.")
    if not 1 <= endpoint.concurrency <= MAX_CONCURRENCY:
        raise DisqError(f"The requests at once must be from 1 to {MAX_CONCURRENCY}.")
    endpoint.created_by = endpoint.created_by or user
    try:
        endpoint.full_clean()
    except ValidationError as error:
        raise DisqError(" ".join(error.messages)) from error
    endpoint.save()
    audit(user, f"Set the endpoint {endpoint} to {endpoint.url}")
    return endpoint


def remove_endpoint(user: User | None, endpoint: Endpoint) -> None:
    """Its runs stay, since each has a copy of what it needs."""
    endpoint.delete()
    audit(user, f"Removed the endpoint {endpoint}")
