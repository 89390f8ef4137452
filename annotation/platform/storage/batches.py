"""Writes and deletes many rows in short transactions, so that no label waits long for its turn."""

import gc
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any

from django.db import IntegrityError, connection, models, transaction

ROWS = 500  # in one transaction
_LONGEST_GAP = 0.11  # seconds; a writer that waits for SQLite's lock tries at least every 0.1
_ATTEMPTS = 3


@contextmanager
def short_transaction() -> Iterator[None]:
    """A transaction after which SQLite's write lock stays free for half as long as it was held.

    SQLite has no queue: waiting writers sleep and try again, and would miss a shorter gap.
    """
    collecting = gc.isenabled()
    gc.disable()  # with a corpus in memory, one garbage collection takes half a second
    try:
        with transaction.atomic():
            started = time.monotonic()
            yield
    finally:
        if collecting:
            gc.enable()
    if connection.vendor == "sqlite" and not connection.in_atomic_block:
        time.sleep(min((time.monotonic() - started) / 2, _LONGEST_GAP))


def insert(rows: Iterable[models.Model]) -> None:
    """Saves new rows of one model. Use it for rows that stay hidden until all are there."""
    remaining = iter(rows)
    while batch := list(islice(remaining, ROWS)):
        with short_transaction():
            type(batch[0])._base_manager.bulk_create(batch)


def erase(rows: models.QuerySet) -> Iterator[tuple[type[models.Model], int]]:
    """Deletes the rows and all that depend on them, even through protecting foreign keys.

    It yields each batch's model and size. It can be stopped there, and started again later.
    """
    model, failures = rows.model, 0
    needed, optional = _keys_to(model)
    while keys := list(rows.order_by().values_list("pk", flat=True)[:ROWS]):
        for key in needed:
            yield from erase(_referring(key, keys))
        try:
            with short_transaction():
                for key in optional:
                    _referring(key, keys).update(**{key.name: None})
                _delete(model, keys)
        except IntegrityError:  # a request that was under way has added a row that depends on one
            if (failures := failures + 1) == _ATTEMPTS:
                raise
        else:
            yield model, len(keys)


def _keys_to(model: type[models.Model]) -> tuple[list[Any], list[Any]]:
    """The foreign keys to a model: those whose rows need it, and those that can be null."""
    fields = model._meta.get_fields(include_hidden=True)
    relations = [field for field in fields if isinstance(field, models.ManyToOneRel)]
    return (
        [one.field for one in relations if one.on_delete is not models.SET_NULL],
        [one.field for one in relations if one.on_delete is models.SET_NULL],
    )


def _referring(key: Any, values: list[int]) -> models.QuerySet:
    return key.model._base_manager.filter(**{f"{key.name}__in": values})


def _delete(model: type[models.Model], keys: list[int]) -> None:
    # Django's delete() would load the rows, and look again for dependants, under the lock.
    table, marks = connection.ops.quote_name(model._meta.db_table), ", ".join(["%s"] * len(keys))
    with connection.cursor() as cursor:
        cursor.execute(f"DELETE FROM {table} WHERE id IN ({marks})", keys)
