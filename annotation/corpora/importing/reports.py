"""The warnings and skipped rows of an import, kept for as long as its corpus."""

import zlib
from collections.abc import Iterable

from annotation.models import Corpus, ImportReport
from disq.errors import DisqError
from disq.readers import CorpusContent, Skipped
from disq.readers.content import skipped_lines

_MOST_WARNINGS = 100


def packed(rows: Iterable[Skipped]) -> bytes:
    packer = zlib.compressobj()
    pieces = [packer.compress(line.encode()) for line in skipped_lines(rows)]
    return b"".join([*pieces, packer.flush()])


def save_report(corpus: Corpus, content: CorpusContent) -> None:
    """Keeps the first report of a corpus, provided that it fits the counts on its page."""
    if content.skipped_counts != corpus.skipped:
        return
    warnings = list(content.warnings[:_MOST_WARNINGS])
    if more := len(content.warnings) - len(warnings):
        warnings.append(f"There were {more:,} more warnings.")
    fields = {"warnings": warnings, "skipped_rows": packed(content.skipped)}
    ImportReport.objects.get_or_create(corpus=corpus, defaults=fields)


def skipped_csv(corpus: Corpus) -> str:
    report = ImportReport.objects.filter(corpus=corpus).first()
    if report is None:
        raise DisqError(
            f"{corpus.name} was imported before skipped rows were kept. "
            "To have them, import its files again under the same name."
        )
    return zlib.decompress(report.skipped_rows).decode()
