"""Keeps uploaded files in the database until they are imported, since workers share no folder."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

from django.core.files import File
from django.utils import timezone

from annotation.models import Job, Upload, UploadPart
from disq.errors import DisqError
from disq.tables import limits

KEPT_FOR = timedelta(days=1)
PART_BYTES = 2 * limits.MB
BYTES_A_RECORD = 200  # to estimate a job's size


def check_size(files: Iterable[File]) -> None:
    if sum(file.size for file in files) > limits.MAX_FILE_BYTES:
        raise DisqError(
            f"The upload is over the limit of {limits.MAX_FILE_BYTES // limits.MB} MB. Split it."
        )


def keep_files(upload: Upload, files: Mapping[str, File]) -> None:
    """Saves a new upload with its files, by their names, and forgets old uploads."""
    check_size(files.values())
    old = Upload.objects.filter(created_at__lt=timezone.now() - KEPT_FOR)
    old.exclude(job__state__in=Job.ACTIVE).delete()
    upload.save()
    for name, file in files.items():
        file.seek(0)
        while data := file.read(PART_BYTES):
            UploadPart.objects.create(upload=upload, file_name=name, data=data)


@contextmanager
def on_disk(upload: Upload) -> Iterator[Path]:
    """Yields a temporary folder that holds the upload's files."""
    with TemporaryDirectory(prefix="disq-") as scratch:
        (folder := Path(scratch, "upload")).mkdir()
        for part in upload.parts.order_by("pk").iterator(chunk_size=4):
            with (folder / Path(part.file_name).name).open("ab") as file:
                file.write(part.data)
        yield folder


def finish(upload: Upload) -> None:
    """Marks an upload as imported, and drops its files."""
    Upload.objects.filter(pk=upload.pk).update(imported=True, preview=None, skipped_rows=b"")
    upload.parts.all().delete()
