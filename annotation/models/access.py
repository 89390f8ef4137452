from django.db import models

from annotation.models.people import User


class ApiToken(models.Model):
    """An API token, stored as a hash. Revoking it deletes the row."""

    user = models.ForeignKey(User, models.CASCADE, related_name="tokens")
    name = models.CharField(max_length=100)
    digest = models.CharField(max_length=64, unique=True)
    created_at = models.DateTimeField(auto_now_add=True)
    used_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        constraints = [models.UniqueConstraint("user", "name", name="one_token_a_user_and_name")]

    def __str__(self) -> str:
        return self.name


class SignInAttempt(models.Model):
    """A recent failed sign-in."""

    name_digest = models.CharField(max_length=64)  # hashed: people type passwords here
    address = models.CharField(max_length=64)
    made_at = models.DateTimeField(auto_now_add=True, db_index=True)


class Submission(models.Model):
    """A form that was sent lately, and where its reply led. See `pages/common/once.py`."""

    key = models.CharField(max_length=64, unique=True)
    user = models.ForeignKey(User, models.CASCADE, related_name="+")
    location = models.TextField(blank=True)  # empty until its view has finished
    made_at = models.DateTimeField(auto_now_add=True)
