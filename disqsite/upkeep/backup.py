"""A backup is a zip: a manifest, a JSON Lines file for each table, and any fetched wording."""

import json
from pathlib import Path
from typing import IO, Any
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

from django.conf import settings
from django.db import connection
from django.utils import timezone

from annotation.platform.storage.database import snapshot
from disq.errors import DisqError
from disq.support.files import explaining_write_errors, written_whole
from disqsite.upkeep.ids import last_ids
from disqsite.upkeep.schema import applied_migrations, known_migrations
from disqsite.upkeep.tables import columns_of, kept_tables, read_table

FORMAT = 1
MANIFEST = "disq-backup.json"
WORDING = "paper-wording.toml"


def write_backup(path: Path) -> tuple[Path, int]:
    """Writes a backup atomically, and returns its path and number of rows."""
    with explaining_write_errors(path):
        if path.is_dir():
            path /= f"disq-backup-{timezone.now():%Y%m%d-%H%M%S}.zip"
        if path.exists() and not _replaceable(path):
            raise DisqError(f"{path} exists and is not a DiSQ backup. Choose another name.")
    # Private, since it holds password hashes and licensed text.
    with written_whole(path, private=True) as unfinished, unfinished.open("wb") as file:
        return path, _write(file)


def _write(file: IO[bytes]) -> int:
    with ZipFile(file, "w", ZIP_DEFLATED) as archive, snapshot():
        migrations = applied_migrations()
        if not migrations:
            raise DisqError(
                f"The database {connection.settings_dict['NAME']} is empty, so there is nothing "
                "to back up. Check DISQ_HOME and DATABASE_URL."
            )
        tables: dict[str, dict[str, Any]] = {}
        kept = kept_tables(known_migrations(migrations, "The database"))
        for name, table in kept.items():
            tables[name] = {"columns": columns_of(table), "rows": 0}
            with archive.open(f"{name}.jsonl", "w", force_zip64=True) as member:
                for line in read_table(table):
                    member.write(line)
                    tables[name]["rows"] += 1
        if settings.DISQ_PAPER_WORDING.exists():
            archive.writestr(WORDING, settings.DISQ_PAPER_WORDING.read_bytes())
        manifest = {
            "format": FORMAT,
            "made_at": timezone.now().isoformat(),
            "migrations": migrations,
            "tables": tables,
            "last_ids": last_ids(table._meta.db_table for table in kept.values()),
        }
        archive.writestr(MANIFEST, json.dumps(manifest, indent=1))
    return sum(table["rows"] for table in tables.values())


def _replaceable(path: Path) -> bool:
    if not path.is_file():
        return False
    try:
        with ZipFile(path) as archive:
            return MANIFEST in archive.namelist()
    except BadZipFile:
        return path.stat().st_size == 0
