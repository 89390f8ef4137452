"""Which migrations a database has had, and bringing it up to date."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from django.conf import settings
from django.core.management import call_command
from django.db import connection, transaction
from django.db.migrations.loader import MigrationLoader
from django.db.models import Model
from django.utils import timezone
from filelock import FileLock

from disq.errors import DisqError
from disq.support.files import written_whole
from disqsite.upkeep.ids import last_ids, skip_used_ids

APPS = ("annotation", "evaluation")
MigrationKey = tuple[str, str]  # an app, and a migration's name
_LOCK_NUMBER = 0x44695351  # "DiSQ" in ASCII: the id of PostgreSQL's advisory lock


def applied_migrations() -> list[MigrationKey]:
    return sorted(key for key in MigrationLoader(connection).applied_migrations if key[0] in APPS)


def known_migrations(applied: Iterable[MigrationKey], holder: str) -> list[MigrationKey]:
    """Sorts the applied migrations. Raises if any is from a newer DiSQ."""
    wanted = set(applied)
    if unknown := wanted - set(MigrationLoader(None).disk_migrations):
        raise DisqError(
            f"{holder} was written by a newer DiSQ (it has the migration "
            f"{'.'.join(max(unknown))}). Nothing was changed. Upgrade DiSQ to use it."
        )
    return sorted(wanted)


def models_at(migrations: list[MigrationKey]) -> list[type[Model]]:
    """Our models as they were after these migrations, with the tables of many-to-many fields."""
    registry = MigrationLoader(None).project_state(migrations).apps
    models = registry.get_models(include_auto_created=True)
    return [model for model in models if model._meta.app_label in APPS]


def upgrade() -> Path | None:
    """Applies new migrations. Copies an SQLite database first, and returns the copy's path."""
    if not _behind():
        return None
    with changing_schema():
        if not _behind():  # another process was first
            return None
        copy = _copy_sqlite() if connection.vendor == "sqlite" and applied_migrations() else None
        migrate()
    return copy


def migrate() -> None:
    """Applies new migrations: on SQLite all or none, and on PostgreSQL one after another."""
    if connection.vendor != "sqlite":
        call_command("migrate", verbosity=0)
        return
    # SQLite alters a table by rebuilding it. For that, foreign keys must be switched off, which
    # cannot be done inside a transaction. Each migration checks them at its end.
    with connection.constraint_checks_disabled(), transaction.atomic():
        used = last_ids(connection.introspection.table_names())
        call_command("migrate", verbosity=0)
        skip_used_ids(used)


@contextmanager
def changing_schema() -> Iterator[None]:
    """Holds a lock, so that only one process on any host changes the schema at a time."""
    if connection.vendor == "sqlite":
        with FileLock(settings.DISQ_HOME / "migrate.lock"):
            yield
        return
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_lock(%s)", [_LOCK_NUMBER])
    try:
        yield
    finally:
        connection.close()  # frees the lock, whatever state the session is in


def _behind() -> bool:
    loader = MigrationLoader(connection)
    ours = [key for key in loader.applied_migrations if key[0] in APPS]
    known_migrations(ours, f"The database {connection.settings_dict['NAME']}")
    return bool(set(loader.graph.nodes) - set(loader.applied_migrations))


def _copy_sqlite() -> Path:
    path = settings.DISQ_HOME / f"before-upgrade-{timezone.now():%Y%m%d-%H%M%S}.sqlite3"
    try:
        with written_whole(path) as unfinished, closing(sqlite3.connect(unfinished)) as copy:
            connection.connection.backup(copy)
    except (DisqError, sqlite3.Error) as error:
        raise DisqError(
            f"Cannot copy the database to {path} before its upgrade ({error.__cause__ or error}). "
            "Nothing was changed. Make room there, and try again."
        ) from error
    return path
