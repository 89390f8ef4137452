"""The records of a job that previews one uploaded table, or stores it once that is confirmed."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from annotation.models import Job, LabelImport, Study, Upload
from annotation.platform.jobs.leases import Claim
from annotation.platform.jobs.page_jobs import page_job
from annotation.platform.jobs.records import loaded
from annotation.platform.storage.uploads import finish, on_disk
from disq.errors import DisqError

FIRST_ROWS = 5
GONE = "That file is imported already, or too old. Choose it again."


@dataclass(frozen=True)
class Sent:
    upload: Upload
    fields: dict[str, Any]  # of the form, without its file, and with ids in place of rows
    study: Study | None = None  # that labels go to
    replaces: LabelImport | None = None
    chosen: dict[str, Any] = field(default_factory=dict)  # the readings that the user chose
    is_confirmed: bool = False


@dataclass(frozen=True)
class Findings:
    """What a file holds. Once it is stored, only the remark and the warnings."""

    remark: str
    warnings: Sequence[str]
    counts: Sequence[tuple[str, int]] = ()
    columns: Sequence[str] = ()
    rows: Sequence[Sequence[str]] = ()
    made: int | None = None  # the id of what was stored, if that has a page


def file_job(read: Callable[[Job, Sent, Path], Findings]) -> Callable[[Claim], None]:
    """Makes a handler of a function that previews the file at a path, or stores it."""

    def work(claim: Claim, _: object) -> Findings:
        sent = loaded(Sent, claim.job.params)
        if sent.upload.imported:
            raise DisqError(GONE)
        with on_disk(sent.upload) as folder:
            findings = read(claim.job, sent, next(folder.iterdir()))
        if sent.is_confirmed:
            finish(sent.upload)
        return findings

    return page_job(work)
