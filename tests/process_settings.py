"""The settings of the processes that tests start: the real ones, with a quick password hash."""

from disqsite.settings import *  # noqa: F403

PASSWORD_HASHERS = [
    "django.contrib.auth.hashers.MD5PasswordHasher",
    "django.contrib.auth.hashers.PBKDF2PasswordHasher",  # for the releases' stored accounts
]
