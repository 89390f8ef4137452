"""The job that previews an uploaded file of labels, or imports it."""

from pathlib import Path

from django.db import transaction

from annotation.models import Job
from annotation.platform.jobs.reporting import require_active
from annotation.platform.jobs.sent_files import FIRST_ROWS, Findings, Sent, file_job
from annotation.studies.results.label_imports import import_labels, read_file
from disq.agreement import LabelOptions
from disq.agreement.files import HEADINGS


@file_job
def handle(job: Job, sent: Sent, path: Path) -> Findings:
    assert sent.study
    file = read_file(sent.study, path, sent.upload.title, _options(sent))
    with transaction.atomic():
        done = import_labels(job.created_by, sent.study, file, sent.upload.title, sent.replaces)
        require_active(job)
        transaction.set_rollback(not sent.is_confirmed)  # a preview is the same import, undone
    if sent.is_confirmed:
        return Findings(f"New labels imported: {done.added:,}.", done.warnings)
    counts = [(f"{noun.title()}s", count) for noun, count in file.counts().items()]
    raters = list(dict.fromkeys(label.rater for label in file.labels))
    remark = f"Raters: {', '.join(raters[:30])}{' and others' if raters[30:] else ''}."
    counts.append(("New labels", done.added))
    return Findings(remark, done.warnings, counts, HEADINGS, file.first_rows(FIRST_ROWS))


def _options(sent: Sent) -> LabelOptions:
    """Joins what was typed into the form with the readings that were chosen after it."""
    fields, chosen = sent.fields, sent.chosen
    typed = {key: name for key in ("item", "rater", "label") if (name := fields[f"{key}_column"])}
    return LabelOptions(
        columns=typed | chosen.get("columns", {}),
        rater=fields["rater"],
        leave_out=chosen.get("leave_out") or [*filter(None, fields["leave_out"].splitlines())],
        keep=chosen.get("keep", ()),
        encoding=chosen.get("encoding", ""),
    )
