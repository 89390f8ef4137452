"""Limits on guessing passwords, kept in the database so that all web processes share them."""

import hashlib
from datetime import timedelta
from typing import Any

from django.contrib.auth.backends import ModelBackend
from django.db.models import Count, Q
from django.http import HttpRequest
from django.utils import timezone

from annotation.models import SignInAttempt, User
from disq.errors import DisqError

WINDOW_MINUTES = 15
# The first limit is the lowest, so that one stranger cannot lock the account's owner out.
LIMITS = {"name_and_address": 5, "name": 30, "address": 100}


class Throttled(DisqError):
    pass


class ThrottledBackend(ModelBackend):
    """Django's password check, with a limit on failed attempts."""

    def authenticate(
        self,
        request: HttpRequest | None,
        username: str | None = None,
        password: str | None = None,
        **kwargs: Any,
    ) -> User | None:
        address = request.META.get("REMOTE_ADDR", "")[:64] if request else ""
        attempts = _count_attempt(_digest(username or ""), address)
        user = super().authenticate(request, username, password, **kwargs)
        if user:
            SignInAttempt.objects.filter(attempts).delete()
        return user

    def get_user(self, user_id: int) -> User | None:
        """As Django's, in plain SQL, since every request asks it."""
        users = User.objects.raw("SELECT * FROM annotation_user WHERE id = %s", [user_id])
        return next(filter(self.user_can_authenticate, users), None)


def forget_attempts(name: str) -> None:
    SignInAttempt.objects.filter(name_digest=_digest(name)).delete()


def _count_attempt(name_digest: str, address: str) -> Q:
    """Counts an attempt before the password check, so that parallel guesses are limited too."""
    since = timezone.now() - timedelta(minutes=WINDOW_MINUTES)
    SignInAttempt.objects.filter(made_at__lt=since).delete()
    attempt = SignInAttempt.objects.create(name_digest=name_digest, address=address)
    by_name, by_address = Q(name_digest=name_digest), Q(address=address)
    filters = {"name_and_address": by_name & by_address, "name": by_name, "address": by_address}
    counts = SignInAttempt.objects.aggregate(
        **{f"by_{key}": Count("pk", filter=match) for key, match in filters.items()}
    )
    if any(counts[f"by_{key}"] > limit for key, limit in LIMITS.items()):
        attempt.delete()  # so that retrying does not prolong the wait
        raise Throttled(
            f"Too many wrong passwords. Wait {WINDOW_MINUTES} minutes, "
            "or ask an admin for a new password."
        )
    return by_name & by_address


def _digest(name: str) -> str:
    return hashlib.sha256(name.casefold().encode(errors="replace")).hexdigest()
