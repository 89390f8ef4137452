"""Limits on input size. For scale, PDTB-3 has about 54,000 relations in 2,200 documents."""

import zipfile
from pathlib import Path

from disq.errors import DisqError

MB = 1_000_000
MAX_FILE_BYTES = 500 * MB
MAX_UNPACKED_BYTES = 1000 * MB
MAX_FILES = 50_000
MAX_ROWS = 1_000_000
MAX_COLUMNS = 1_000
MAX_FIELD_CHARACTERS = 100_000
MAX_RECORD_CHARACTERS = 4_000_000  # one line, one JSON record or one raw text
MAX_JSON_VALUES = 20_000_000  # in one document; JSON Lines is parsed a record at a time


def check_file(path: Path, name: str) -> None:
    try:
        if path.is_dir():
            raise DisqError(f"{name} is a folder. Name a file in it.")
        if path.exists() and not path.is_file():
            raise DisqError(f"{name} is a pipe or a device. Save the data as a file, and name it.")
        with path.open("rb"):
            size = path.stat().st_size
    except OSError as error:
        raise DisqError(f"{name} cannot be read: {error.strerror}. Check the path.") from None
    if size > MAX_FILE_BYTES:
        raise DisqError(f"{name} is over the limit of {MAX_FILE_BYTES // MB} MB. Split the file.")


def check_row_count(count: int, name: str) -> None:
    if count > MAX_ROWS:
        raise DisqError(f"{name} is over the limit of {MAX_ROWS:,} rows. Split the data.")


def check_column_count(count: int, where: str) -> None:
    if count > MAX_COLUMNS:
        raise DisqError(f"{where}: over the limit of {MAX_COLUMNS:,} columns. Delete spare ones.")


def field_too_long(where: str) -> DisqError:
    return DisqError(
        f"{where}: a field is over the limit of {MAX_FIELD_CHARACTERS:,} characters. "
        "Shorten it, or look for a quotation mark that is never closed."
    )


def check_archive(archive: zipfile.ZipFile, name: str) -> None:
    """Refuse an oversized zip by its declared sizes. zipfile never unpacks more than those."""
    members = archive.infolist()
    if len(members) > MAX_FILES:
        raise DisqError(f"{name} is over the limit of {MAX_FILES:,} files. Pack only the corpus.")
    sizes = [member.file_size for member in members]
    if sum(sizes) > MAX_UNPACKED_BYTES or max(sizes, default=0) > MAX_FILE_BYTES:
        raise DisqError(
            f"{name} unpacks to more than the limit of {MAX_UNPACKED_BYTES // MB:,} MB, or "
            f"{MAX_FILE_BYTES // MB} MB for one file. Split the data."
        )
