"""Reads and fills tables for backups. A row is a JSON list, the same from any database."""

import base64
import datetime
import json
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from django.db import connection, models

from annotation.platform.storage.database import storable_data
from disqsite.upkeep.schema import APPS, MigrationKey, models_at

Table = type[models.Model]
_PASSING = {"annotation.signinattempt", "annotation.worker"}  # too short-lived to back up


def kept_tables(migrations: list[MigrationKey]) -> dict[str, Table]:
    """The tables to back up, by name, without links to Django's groups and permissions."""
    return {
        table._meta.label_lower: table
        for table in models_at(migrations)
        if table._meta.label_lower not in _PASSING
        and all(
            field.related_model._meta.app_label in APPS  # type: ignore[union-attr]
            for field in table._meta.concrete_fields
            if field.is_relation
        )
    }


def columns_of(table: Table) -> list[str]:
    return [field.attname for field in table._meta.concrete_fields]


def read_table(table: Table) -> Iterator[bytes]:
    rows = table._base_manager.order_by("pk").values_list(*columns_of(table))
    for row in rows.iterator(_batch_size(table)):
        yield json.dumps(row, default=_as_text, separators=(",", ":")).encode() + b"\n"


def fill_table(table: Table, columns: list[str], lines: Iterable[bytes]) -> int:
    """Inserts rows and returns their count. It alters `table`, a model copy from `kept_tables`."""
    by_name: dict[str, Any] = {field.attname: field for field in table._meta.concrete_fields}
    if set(columns) != set(by_name):
        raise ValueError("its columns are not those of its migrations")
    for field in by_name.values():
        field.auto_now = field.auto_now_add = False  # the rows keep their own times
    is_strict = connection.vendor == "postgresql"  # SQLite may hold what it refuses
    rows = (
        table(
            **{
                name: by_name[name].to_python(storable_data(value) if is_strict else value)
                for name, value in zip(columns, json.loads(line), strict=True)
            }
        )
        for line in lines
    )
    count = 0
    while batch := list(islice(rows, _batch_size(table))):
        count += len(table._base_manager.bulk_create(batch))
    return count


def _batch_size(table: Table) -> int:
    large = any(isinstance(field, models.BinaryField) for field in table._meta.concrete_fields)
    return 5 if large else 1000


def _as_text(value: object) -> str:
    if isinstance(value, bytes | memoryview):
        return base64.b64encode(value).decode()
    return value.isoformat() if isinstance(value, datetime.date) else str(value)
