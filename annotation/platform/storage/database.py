"""Detects, explains and waits out database outages, reads snapshots, and runs plain SQL."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Any
from uuid import UUID

from django import db
from django.db import transaction
from django.db.models import DateTimeField, Field, Model, UUIDField

_FIELDS: dict[type, Field] = {datetime: DateTimeField(), UUID: UUIDField()}


def is_outage(error: BaseException) -> bool:
    """Whether the database failed, rather than our code or data."""
    # A damaged SQLite file raises DatabaseError itself, not a subclass.
    outages = db.OperationalError | db.InterfaceError | db.InternalError
    return isinstance(error, outages) or type(error) is db.DatabaseError


def explain(error: BaseException) -> str:
    cause = str(error).strip().partition("\n")[0]
    name = db.connection.settings_dict["NAME"]
    if any(sign in cause for sign in ("disk", "No space", "readonly", "read-only", "too large")):
        remedy = "Its disk may be full or read-only: make room, and try again."
    elif "locked" in cause:
        remedy = "Another process is holding it: try again, or stop that process."
    elif db.connection.vendor == "sqlite":
        remedy = "Check that the file can be read and written."
    else:
        remedy = "Check that PostgreSQL is running, and that DATABASE_URL is right."
    if "malformed" in cause or "not a database" in cause:
        remedy = "The file is damaged: move it away, and load a backup with `disq restore`."
    return f"The database {name} failed ({cause}). {remedy}"


def reconnect(seconds: float = 120) -> None:
    """Waits for a restarting PostgreSQL server to come back. Does nothing on SQLite."""
    if db.connection.vendor == "sqlite":
        return
    deadline = time.monotonic() + seconds
    while True:
        db.connection.close()
        try:
            with db.connection.cursor() as cursor:
                cursor.execute("SELECT 1")
            return
        except db.Error:
            if time.monotonic() > deadline:
                raise
        time.sleep(1)


@contextmanager
def snapshot() -> Iterator[None]:
    """A transaction that reads a consistent snapshot without blocking writers."""
    connection: Any = db.connection
    connection.ensure_connection()
    if connection.in_atomic_block:  # the caller's transaction decides what is seen
        yield
    elif connection.vendor == "sqlite":
        usual, connection.transaction_mode = connection.transaction_mode, "DEFERRED"
        try:
            with transaction.atomic():
                yield
        finally:
            connection.transaction_mode = usual
    else:
        with transaction.atomic(), connection.cursor() as cursor:
            cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
            yield


def storable(text: str) -> str:
    """Removes NULs and replaces lone surrogates, which a database would refuse."""
    return text.replace("\0", "").encode(errors="replace").decode()


def storable_data(value: Any) -> Any:
    """Makes every key and text of some JSON data storable."""
    if isinstance(value, dict):
        return {storable(key): storable_data(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return list(map(storable_data, value))
    return storable(value) if isinstance(value, str) else value


def execute(statement: str, *values: Any) -> list[tuple]:
    """Runs SQL that both databases understand, with a value for each %s. Returns any rows."""
    with db.connection.cursor() as cursor:
        cursor.execute(statement, list(map(_as_stored, values)))
        return cursor.fetchall() if cursor.description else []


def _as_stored(value: Any) -> Any:
    field = _FIELDS.get(type(value))
    return field.get_db_prep_value(value, db.connection) if field else value


def analyse(model: type[Model]) -> None:
    """Updates PostgreSQL's statistics of a table, which it would do only a minute or so later."""
    if db.connection.vendor == "postgresql":
        execute(f"ANALYZE (SKIP_LOCKED) {model._meta.db_table}")
