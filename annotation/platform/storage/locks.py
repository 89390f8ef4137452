"""Row locks, which last until the transaction ends.

SQLite ignores them and needs none: there, each of our transactions excludes all other writers.
"""

import threading
from contextlib import AbstractContextManager, nullcontext
from typing import TypeVar

from django.db import connection
from django.db.models import Model, QuerySet

from annotation.models import Study

Row = TypeVar("Row", bound=Model)
Read = TypeVar("Read")
_sqlite_writer = threading.Lock()


def lock(rows: QuerySet[Row, Read]) -> list[Read]:
    """Locks the rows and reads them. The fixed order avoids deadlocks."""
    return list(rows.select_for_update(no_key=True).order_by("pk"))


def locked(row: Row) -> Row:
    """Locks one row, and returns it as it is now.

    A study is locked with all its members, since an ordinary label locks only its member.
    """
    row = type(row)._base_manager.select_for_update(no_key=True).get(pk=row.pk)
    if isinstance(row, Study):
        lock(row.members.values_list("pk"))
    return row


def in_turn() -> AbstractContextManager:
    """Queues this process's writers on SQLite, whose own lock makes them sleep and retry."""
    return nullcontext() if connection.features.has_select_for_update else _sqlite_writer
