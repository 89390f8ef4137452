"""Marks a hidden row as a live process's own. The mark ends with the process, however that ends."""

import zlib
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

from django.conf import settings
from django.db import Error, connection
from django.db.models import Model
from filelock import FileLock, Timeout

from disq.errors import DisqError


def holding(row: Model) -> AbstractContextManager[None]:
    """Holds the row, with a file lock on SQLite and an advisory lock on PostgreSQL."""
    return _file_lock(row) if connection.vendor == "sqlite" else _advisory_lock(row)


def is_held(row: Model) -> bool:
    if connection.vendor == "sqlite":
        try:
            with _file_lock(row, timeout=0):
                return False
        except Timeout:
            return True
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT 1 FROM pg_locks JOIN pg_database ON pg_database.oid = database "
            "WHERE datname = current_database() AND locktype = 'advisory' "
            "AND classid = %s AND objid = %s AND objsubid = 2",
            _numbers(row),
        )
        return cursor.fetchone() is not None


@contextmanager
def _file_lock(row: Model, timeout: float = -1) -> Iterator[None]:
    # Beside the database, which processes with different data folders may share.
    database = Path(connection.settings_dict["NAME"])
    folder = database.parent if database.is_file() else settings.DISQ_HOME
    path = folder / f"{row._meta.model_name}-{row.pk}.lock"
    lock = FileLock(path, timeout=timeout)
    try:
        lock.acquire()
    except Timeout:
        raise
    except OSError as error:
        raise DisqError(f"Cannot write in {folder} ({error.strerror}). Make room there.") from error
    try:
        yield
    finally:
        with suppress(OSError):
            path.unlink()
        lock.release()


@contextmanager
def _advisory_lock(row: Model) -> Iterator[None]:
    numbers = _numbers(row)
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_lock(%s, %s)", numbers)
    try:
        yield
    finally:
        with suppress(Error), connection.cursor() as cursor:  # a lost connection has freed it
            cursor.execute("SELECT pg_advisory_unlock(%s, %s)", numbers)


def _numbers(row: Model) -> list[int]:
    return [zlib.crc32(row._meta.label.encode()) % 2**31, row.pk % 2**31]
