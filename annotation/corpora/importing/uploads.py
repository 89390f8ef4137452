"""Receives an uploaded corpus, and has a job preview it and then import it."""

import zipfile
import zlib
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from django.core.files.uploadedfile import UploadedFile
from django.db import transaction

from annotation.corpora.importing.previews import preview_of
from annotation.corpora.importing.reports import packed
from annotation.corpora.importing.services import import_corpus, imported_before
from annotation.models import Corpus, Job, Queue, Upload, User
from annotation.platform.jobs.leases import Claim
from annotation.platform.jobs.page_jobs import do_if_small, page_job, start_page_job
from annotation.platform.jobs.records import loaded, stored
from annotation.platform.jobs.reporting import Report
from annotation.platform.jobs.services import cancel_job
from annotation.platform.storage.database import storable_data
from annotation.platform.storage.locks import lock
from annotation.platform.storage.uploads import (
    BYTES_A_RECORD,
    check_size,
    finish,
    keep_files,
    on_disk,
)
from disq.backends.stopping import Stopped
from disq.errors import DisqError
from disq.readers import CorpusContent, ReadOptions, preview_corpus, read_corpus
from disq.support.asking import AmbiguityError
from disq.tables import limits

_MAX_FILE_NAME = 200  # bytes


@dataclass(frozen=True)
class Step:
    upload: Upload
    imports: bool  # or else it only previews


def receive(user: User, files: Sequence[UploadedFile], format: str = "") -> Upload:
    """Keeps the files and previews them. No corpus exists until `confirm`."""
    names = _checked_names(files)
    title = names[0] + (f" and {len(names) - 1} more" if len(names) > 1 else "")
    upload = Upload(created_by=user, title=title, size=sum(map(_unpacked_size, files)))
    keep_files(upload, dict(zip(names, files, strict=True)))
    make_preview(user, upload, ReadOptions(format=format))
    return upload


def import_at_once(
    user: User,
    name: str,
    files: Sequence[UploadedFile],
    options: ReadOptions,
    licence: str,
    credit: str,
) -> Corpus:
    """Imports files within the request, without a preview. The API uses it."""
    with TemporaryDirectory(prefix="disq-") as scratch:
        paths = [Path(scratch, Path(name).name) for name in _checked_names(files)]
        for path, file in zip(paths, files, strict=True):
            with path.open("wb") as copy:
                copy.writelines(file.chunks())
        read = partial(read_corpus, sorted(paths), options, root=Path(scratch))
        if options.format == "text":  # it needs the tagger, and the web process never imports torch
            with ProcessPoolExecutor(1, get_context("spawn")) as pool:
                content = pool.submit(read).result()
        else:
            content = read()
    return import_corpus(user, name, content, licence=licence, credit=credit)


def options_of(upload: Upload) -> ReadOptions:
    options: dict[str, Any] = {
        k: tuple(v) if isinstance(v, list) else v for k, v in upload.options.items()
    }
    return ReadOptions(**options)


@transaction.atomic
def remember(upload: Upload, name: str, licence: str, credit: str) -> None:
    _check_waiting(upload)
    upload.name, upload.licence, upload.credit = name, licence, credit
    upload.save(update_fields=["name", "licence", "credit"])


def make_preview(user: User, upload: Upload, options: ReadOptions) -> None:
    with transaction.atomic():
        _check_waiting(upload)
        upload.options, upload.preview = stored(options), None
        job = _start(user, upload, imports=False)
    do_if_small(job)
    upload.refresh_from_db()


def confirm(user: User, upload: Upload) -> None:
    """Imports the previewed upload under the name that `remember` saved."""
    with transaction.atomic():
        _check_waiting(upload)
        if not upload.preview or upload.preview["problem"]:
            raise DisqError("Nothing can be imported yet. Mend what the preview reports.")
        imported_before(upload.name, upload.preview["checksum"])
        job = _start(user, upload, imports=True)
    do_if_small(job)


def discard(upload: Upload) -> None:
    if upload.job:
        cancel_job(upload.job)
    upload.delete()


def skipped_csv(upload: Upload) -> bytes:
    return zlib.decompress(upload.skipped_rows) if upload.skipped_rows else b""


def _checked_names(files: Sequence[UploadedFile]) -> list[str]:
    names = [file.name or "" for file in files]
    if len({name.casefold() for name in names}) < len(names):
        raise DisqError("Two of the files have the same name. Zip their folders, and upload that.")
    if any(len(name.encode()) > _MAX_FILE_NAME for name in names):
        raise DisqError("A file's name is too long. Shorten it.")
    check_size(files)
    return names


def _check_waiting(upload: Upload) -> None:
    """Locks the upload, and raises if a job is reading it or it is already imported."""
    lock(Upload.objects.filter(pk=upload.pk).only("pk"))
    waiting = Upload.objects.filter(pk=upload.pk, imported=False)
    if not waiting.exclude(job__state__in=Job.ACTIVE).exists():
        raise DisqError("This upload is being read, or is imported already. Open it again.")


def _unpacked_size(file: UploadedFile) -> int:
    try:
        with zipfile.ZipFile(file) as archive:
            unpacked = sum(member.file_size for member in archive.infolist())
    except (zipfile.BadZipFile, OSError, ValueError, NotImplementedError):
        return file.size or 0
    return min(unpacked, limits.MAX_UNPACKED_BYTES)


def _start(user: User, upload: Upload, imports: bool) -> Job:
    title = f"Importing {upload.name}" if imports else f"Reading {upload.title}"
    needs_tagger = options_of(upload).format == "text"
    queue = Queue.SRL if needs_tagger else Queue.LIGHT
    size = upload.size // BYTES_A_RECORD + 1
    upload.job = start_page_job(
        user, "import", Step(upload, imports), title=title, records=size, queue=queue
    )
    upload.save(update_fields=["options", "preview", "job"])
    return upload.job


@page_job
def handle(claim: Claim, report: Report) -> None:
    step = loaded(Step, claim.job.params)
    upload, user = step.upload, claim.job.created_by
    if upload.job != claim.job:
        raise DisqError("This upload has been changed since. Open it again.")
    content = _read(upload, report)
    if not step.imports:
        preview, skipped = storable_data(preview_of(content)), packed(content.skipped)
        Upload.objects.filter(job=claim.job).update(preview=preview, skipped_rows=skipped)
        return
    if content.problem:
        raise DisqError(content.problem)
    terms, size = {"licence": upload.licence, "credit": upload.credit}, len(content.discourses)
    content = replace(content, licence="", credit="")  # the form showed them, and may be emptied
    import_corpus(user, upload.name, content, lambda written: report(written / size), **terms)
    finish(upload)


def _read(upload: Upload, report: Report) -> CorpusContent:
    with on_disk(upload) as folder:
        try:
            return preview_corpus(
                sorted(folder.iterdir()), options_of(upload), root=folder, report=report
            )
        except Stopped:
            raise
        except DisqError as error:
            question = error if isinstance(error, AmbiguityError) else None
            return CorpusContent(format="", discourses=(), problem=str(error), question=question)
