"""Rows that are hidden while they are written or deleted, and sweeping up those left behind.

Such a row has `ready=False`. It is left over if no live process holds it and no job is deleting it.
"""

import logging
import secrets
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from django.apps import apps
from django.db import Error, IntegrityError, transaction
from django.db.models import Model, QuerySet

from annotation.models import Corpus, Job
from annotation.models.hiding import Hideable
from annotation.platform.storage.batches import erase
from annotation.platform.storage.holds import holding, is_held
from disq.errors import DisqError

DELETE_JOB = "delete"  # its `params["rows"]` has the primary keys to erase, by model
_NAME_LENGTH = 100
logger = logging.getLogger(__name__)


def hidden_name(name: str) -> str:
    """A name for a hidden row, which leaves the real one free for another."""
    return f".{secrets.token_hex(8)} {name}"[:_NAME_LENGTH]


def describe(row: Any) -> str:
    """Names a hidden row by its kind and its real name."""
    name = getattr(row, "name", str(row))
    if name.startswith("."):
        name = name.partition(" ")[2] or name
    return f"the {row._meta.verbose_name} {name!r}"


@contextmanager
def hidden_until_ready(row: Any) -> Iterator[None]:
    """Saves a new row hidden, and erases it unless the block has made it ready."""
    name = row.name
    row.name, row.ready = hidden_name(name), False
    with ExitStack() as stack:
        with transaction.atomic():  # no sweep may see it before it is held
            row.save()
            stack.enter_context(holding(row))
        try:
            yield
        except IntegrityError as error:
            if _still_hidden(row).exists():
                raise
            raise DisqError(f"An admin has deleted {name} meanwhile.") from error
        finally:
            try:
                _discard(row)
            except Error as error:  # it must not hide the block's own error
                logger.warning("The hidden part of %s stays until the next start: %s", name, error)


def leftovers() -> list[Model]:
    """The hidden rows that an interrupted import, freeze or deletion has left."""
    hideable: list[type[Model]] = [
        model for model in apps.get_models() if issubclass(model, (Corpus, Hideable))
    ]
    hidden = [row for model in hideable for row in model._base_manager.filter(ready=False)]
    if not hidden:
        return []
    deleting = {
        (label, pk)
        for job in Job.objects.filter(kind=DELETE_JOB, state__in=Job.ACTIVE)
        for label, keys in job.params["rows"].items()
        for pk in keys
    }
    unowned = (row for row in hidden if (row._meta.label, row.pk) not in deleting)
    # Look again afterwards, since a row is made ready just before it is let go.
    return [row for row in unowned if not is_held(row) and _still_hidden(row).exists()]


def erasable(model: type[Model], keys: list[int]) -> QuerySet:
    """Those of these rows that are hidden, and are held by no live process.

    A key alone proves nothing: after the restore of an old backup, a new row may have it.
    """
    hidden = model._base_manager.filter(pk__in=keys, ready=False)
    unheld = [row.pk for row in hidden.only("pk") if not is_held(row)]
    return model._base_manager.filter(pk__in=unheld, ready=False)


def sweep(row: Model) -> None:
    """Erases one of the `leftovers`."""
    with holding(row):
        _discard(row)


def _discard(row: Model) -> None:
    for _ in erase(_still_hidden(row)):
        pass


def _still_hidden(row: Any) -> QuerySet:
    return type(row)._base_manager.filter(pk=row.pk, ready=False)
