"""API tokens. They are long and random, so a fast hash is enough to protect them."""

import hashlib
import secrets
from datetime import timedelta

from django.db import IntegrityError, transaction
from django.utils import timezone

from annotation.models import ApiToken, User
from annotation.platform.accounts.services import audit
from disq.errors import DisqError


def create_token(actor: User | None, owner: User, name: str) -> str:
    """Creates a token and returns it. Only its hash is stored."""
    name = name.strip()
    if not 0 < len(name) <= 100 or not name.isprintable():
        raise DisqError("A token needs a name of 1 to 100 characters, such as 'laptop'.")
    token = "disq_" + secrets.token_urlsafe(32)
    try:
        with transaction.atomic():
            ApiToken.objects.create(user=owner, name=name, digest=_digest(token))
            audit(actor, f"Made the API token {name} for {owner.username}")
    except IntegrityError:
        raise DisqError(
            f"{owner.username} already has a token {name!r}. Revoke it, or choose another name."
        ) from None
    return token


@transaction.atomic
def revoke_token(actor: User | None, owner: User, name: str) -> None:
    tokens = {token.name: token for token in owner.tokens.order_by("name")}
    if name not in tokens:
        known = ", ".join(tokens) or "none"
        raise DisqError(f"{owner.username} has no token {name!r} (their tokens: {known}).")
    tokens[name].delete()
    audit(actor, f"Revoked the API token {name} of {owner.username}")


def user_for_token(presented: str) -> User | None:
    """The token's owner, unless it is unknown or revoked, or their account is switched off."""
    matching = ApiToken.objects.filter(digest=_digest(presented), user__is_active=True)
    token = matching.select_related("user").first()
    if token is None:
        return None
    now = timezone.now()
    if not token.used_at or now - token.used_at > timedelta(minutes=5):  # not a write per request
        ApiToken.objects.filter(pk=token.pk).update(used_at=now)
    return token.user


def _digest(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()
