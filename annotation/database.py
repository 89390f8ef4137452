"""The database as a thing that can fail: what it refuses, what to tell people, and its return."""

import time

from django.db import (
    DatabaseError,
    Error,
    InterfaceError,
    InternalError,
    OperationalError,
    connection,
)


def is_outage(error: BaseException) -> bool:
    """As against a fault in our code or data. A damaged SQLite file raises the bare base class."""
    outages = OperationalError | InterfaceError | InternalError
    return isinstance(error, outages) or type(error) is DatabaseError


def explain(error: BaseException) -> str:
    cause = str(error).strip().partition("\n")[0]
    place = connection.settings_dict["NAME"]
    if any(sign in cause for sign in ("disk", "No space", "readonly", "read-only", "too large")):
        remedy = "Its disk may be full or read-only: make room, and try again."
    elif "locked" in cause:
        remedy = "Another process is holding it: try again, or stop that process."
    elif connection.vendor == "sqlite":
        remedy = "Check that the file can be read and written."
    else:
        remedy = "Check that PostgreSQL is running, and that DATABASE_URL is right."
    if "malformed" in cause or "not a database" in cause:
        remedy = "The file is damaged: move it away, and load a backup with `disq restore`."
    return f"The database {place} failed ({cause}). {remedy}"


def reconnect(seconds: float = 120) -> None:
    """Waits out a restart of the server. SQLite has none to wait for."""
    if connection.vendor == "sqlite":
        return
    deadline = time.monotonic() + seconds
    while True:
        connection.close()
        try:
            with connection.cursor() as cursor:
                cursor.execute("SELECT 1")
            return
        except Error:
            if time.monotonic() > deadline:
                raise
        time.sleep(1)


def storable(text: str) -> str:
    """Text from a model, a browser or an error, less NULs and halves of surrogate pairs."""
    return text.replace("\0", "").encode(errors="replace").decode()
