"""Restores a backup into the schema that it was made with, and then migrates it."""

import json
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.management import call_command
from django.core.management.color import no_style
from django.db import DataError, IntegrityError, connection, transaction
from django.db.migrations.executor import MigrationExecutor

from annotation.platform.accounts.services import audit
from disq.errors import DisqError
from disqsite.upkeep import schema
from disqsite.upkeep.backup import FORMAT, MANIFEST, WORDING
from disqsite.upkeep.ids import skip_used_ids
from disqsite.upkeep.rescoring import rescore_outdated_runs
from disqsite.upkeep.tables import fill_table, kept_tables


def restore_backup(path: Path) -> int:
    """Restores a backup and returns its number of rows. A failure leaves the database empty."""
    with _reading(path), ZipFile(path) as archive:
        manifest = json.loads(archive.read(MANIFEST))
        if manifest["format"] > FORMAT:
            raise DisqError(f"{path} was written by a newer DiSQ. Upgrade DiSQ to restore it.")
        listed = [(app, name) for app, name in manifest["migrations"]]
        migrations = schema.known_migrations(listed, str(path))
        wording = archive.read(WORDING) if WORDING in archive.namelist() else None
        with schema.changing_schema():
            _empty_tables_at(migrations)
            with transaction.atomic():
                rows = _load(archive, manifest, migrations)
                if wording:
                    settings.DISQ_PAPER_WORDING.write_bytes(wording)
            schema.migrate()
        audit(None, f"Restored a backup made at {manifest['made_at'][:16].replace('T', ' ')} UTC")
    rescore_outdated_runs()
    return rows


def _empty_tables_at(migrations: list[schema.MigrationKey]) -> None:
    database = f"The database {connection.settings_dict['NAME']}"
    present = schema.known_migrations(schema.applied_migrations(), database)
    if present and any(table._base_manager.exists() for table in kept_tables(present).values()):
        raise DisqError(
            f"{database} is not empty, and a restore never replaces data. Point DISQ_HOME at a new "
            "folder, or DATABASE_URL at a new database, and restore before the first `disq serve`."
        )
    if set(present) - set(migrations):
        for app in reversed(schema.APPS):
            call_command("migrate", app, "zero", verbosity=0)
    executor = MigrationExecutor(connection)
    missing = [key for key in migrations if key not in executor.loader.applied_migrations]
    executor.migrate(list(missing))


def _load(archive: ZipFile, manifest: dict[str, Any], migrations: list[schema.MigrationKey]) -> int:
    """Fills the tables, in any order: both databases check foreign keys only at commit."""
    tables, total = kept_tables(migrations), 0
    if set(tables) != set(manifest["tables"]):
        raise ValueError("its tables are not those of its migrations")
    for name, listed in manifest["tables"].items():
        with archive.open(f"{name}.jsonl") as lines:
            try:
                rows = fill_table(tables[name], listed["columns"], lines)
            except (DataError, IntegrityError, ValidationError, ValueError) as error:
                raise ValueError(f"in the table {name}: {error}") from error
        if rows != listed["rows"]:
            raise ValueError(f"the table {name} has {rows} rows, not {listed['rows']}")
        total += rows
    connection.check_constraints()
    with connection.cursor() as cursor:
        for statement in connection.ops.sequence_reset_sql(no_style(), list(tables.values())):
            cursor.execute(statement)
    used = dict(manifest.get("last_ids", {}))  # releases up to 0.2.0 did not record them
    names = [table._meta.db_table for table in tables.values()]
    skip_used_ids({name: used[name] for name in names if name in used})
    return total


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise DisqError(
            f"{error.filename or path}: {error.strerror}. Give a file from `disq backup`."
        ) from error
    except (BadZipFile, EOFError, IntegrityError, KeyError, TypeError, ValueError, zlib.error) as e:
        cause = str(e).strip().partition("\n")[0]
        raise DisqError(
            f"{path} is damaged, or is not from `disq backup` ({cause}). "
            "Nothing was restored. Try another copy."
        ) from e
