"""Parses and checks environment variables. Errors never repeat a URL: it may hold a password."""

import os
import re
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import SplitResult, urlsplit

import dj_database_url
from platformdirs import user_data_path

from disq.errors import DisqError


def data_folder() -> Path:
    """Makes the folder that holds all state that is not on a database server."""
    folder = Path(os.environ.get("DISQ_HOME") or user_data_path("disq")).expanduser().absolute()
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise DisqError(
            f"Cannot create the data folder {folder} ({error.strerror}). "
            "Set DISQ_HOME to a folder that you can write to."
        ) from error
    return folder


def secret_key(folder: Path) -> str:
    path = folder / "secret-key"
    if not path.exists():
        # Link a finished file, so that processes starting together all read the same whole key.
        with tempfile.NamedTemporaryFile("w", dir=folder) as unfinished:
            unfinished.write(secrets.token_urlsafe(50))
            unfinished.flush()
            with suppress(FileExistsError):
                path.hardlink_to(unfinished.name)
    return path.read_text()


def database(url: str, home: Path) -> dict[str, Any]:
    if not url:
        config: dict[str, Any] = {"ENGINE": "django.db.backends.sqlite3"}
        config["NAME"] = home / "disq.sqlite3"
    else:
        try:
            config = dict(dj_database_url.parse(url, conn_max_age=600, conn_health_checks=True))
        except ValueError:
            config = {"ENGINE": ""}
    if config["ENGINE"].endswith("sqlite3"):
        options = {
            "init_command": "PRAGMA journal_mode=WAL",
            "transaction_mode": "IMMEDIATE",
            "timeout": 30,
        }
        return config | {"CONN_MAX_AGE": None, "OPTIONS": options}
    if config["ENGINE"].endswith("postgresql") and config["NAME"]:
        # Without keepalives, a connection to a server that lost power would hang for hours.
        options = {"connect_timeout": 10, "keepalives_idle": 30, "keepalives_interval": 10}
        return config | {"OPTIONS": options | config.get("OPTIONS", {})}
    raise DisqError(
        "DATABASE_URL is not an address like postgresql://USER:PASSWORD@HOST:5432/NAME. "
        "Percent-encode any punctuation in the password, or unset it to use SQLite."
    )


def broker(url: str) -> str:
    """Checks the broker URL. Without one, workers use an in-memory broker and poll the database."""
    if url and not re.match(r"(rediss?|redis\+socket)://", url):
        raise DisqError(
            "CELERY_BROKER_URL is not an address like redis://:PASSWORD@HOST:6379/0. "
            "Correct it, or unset it to work without Redis."
        )
    return url or "memory://localhost"


def public_url(url: str) -> SplitResult:
    """Checks and splits DISQ_URL, without its trailing slash."""
    if url and not re.fullmatch(r"https?://([\w.-]+|\[[\da-f:]+\])(:\d{1,5})?(/[\w.~-]+)*/?", url):
        raise DisqError(
            "DISQ_URL is not an address like https://lab.example.org/disq/. "
            "Set it to what people type to reach DiSQ."
        )
    return urlsplit(url.rstrip("/"))


def lease_seconds(text: str) -> float:
    if not re.fullmatch(r"\d{1,5}(\.\d+)?", text) or float(text) < 1:
        raise DisqError(f"DISQ_LEASE_SECONDS is {text!r}. Give a number of at least 1, such as 30.")
    return float(text)


def api_rate(text: str) -> str:
    if not re.fullmatch(r"[1-9]\d{0,6}", text):
        raise DisqError(f"DISQ_API_RATE is {text!r}. Give the requests a minute, such as 600.")
    return f"{text}/minute"
