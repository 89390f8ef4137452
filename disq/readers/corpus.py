"""Reading a corpus, whatever its format."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from disq.errors import DisqError
from disq.languages import (
    MUCH_FOREIGN,
    foreign_share,
    language_code,
    language_named_by,
    languages_named_by,
    same_language,
)
from disq.readers.collector import Collector
from disq.readers.columns import unknown_column
from disq.readers.content import CorpusContent, ReadOptions
from disq.readers.doubts import open_question
from disq.readers.mining import capped, is_text
from disq.readers.registry import FORMATS, READERS, Reader
from disq.readers.sense_names import is_sense
from disq.readers.sources import COMPANION_FOLDERS, SourceFile, find_files
from disq.support.asking import AmbiguityError, Reading

_RST_TREES = (".rs3", ".rs4", ".rsd", ".dis")
_MINE = Reading("Mine it as plain English text", {"format": "text"})

Paths = str | Path | Sequence[str | Path]


def read_corpus(
    paths: Paths, options: ReadOptions | None = None, *, root: Path | None = None
) -> CorpusContent:
    """Read a corpus from files, folders or zips. Messages give paths relative to `root`."""
    content = preview_corpus(paths, options, root=root)
    if content.problem:
        raise content.question or DisqError(content.problem)
    return content


def preview_corpus(
    paths: Paths,
    options: ReadOptions | None = None,
    *,
    root: Path | None = None,
    report: Callable[[float], None] = lambda share: None,
) -> CorpusContent:
    """Read a corpus for a preview.

    Unlike `read_corpus`, this returns an error that other options could fix as `problem`.
    Mining is slow, and calls `report` with the share that is done.
    """
    options = options or ReadOptions()
    given = [Path(paths)] if isinstance(paths, str | Path) else [Path(path) for path in paths]
    source = ", ".join(str(path.relative_to(root) if root else path) for path in given[:3])
    stated = options.language and language_code(options.language)
    collector = Collector(options)
    with TemporaryDirectory(prefix="disq-") as scratch:
        skip_folders = () if options.format == "text" else COMPANION_FOLDERS
        files = find_files(given, Path(scratch), root, skip_folders)
        reader, chosen = _choose(files, options.format, source)
        if options.labels and reader.name != "rst":
            raise DisqError("Only an RST or dependency corpus can be filtered by its own labels.")
        if options.max_per_sense and reader.name != "text":
            raise DisqError("Only senses that are mined from plain text can be capped.")
        if options.direction and reader.name not in ("rst", "disrpt"):
            raise DisqError("Only a DISRPT .rels file has a direction to state.")
        taken = set(chosen)
        if others := [file.name for file in files if file not in taken]:
            collector.warn(
                f"Files that are not {reader.name} files were not read: {', '.join(others[:5])}"
                + (f" and {len(others) - 5:,} more." if len(others) > 5 else ".")
            )
        for done, file in enumerate(chosen):
            collector.report = partial(lambda n, share: report((n + share) / len(chosen)), done)
            reader.read(file, collector)
            if question := open_question(reader, file, collector):
                asking = replace(collector.content(source), discourses=(), skipped=(), warnings=())
                return replace(asking, imported_rows=0, problem=str(question), question=question)
            collector.doubts.clear()
    collector.problem = unknown_column(source, options, collector.columns) or collector.problem
    names = [file.name for file in chosen]
    if message := _language_warning(stated, languages_named_by(names)):
        collector.warn(message)
    content = collector.content(source)
    if options.max_per_sense:
        content = capped(content, options.max_per_sense)
    content = replace(content, language=stated or content.language or language_named_by(names))
    texts = [f"{one.arg1} {one.arg2}" for one in content.discourses]
    if not content.language and foreign_share(texts) >= MUCH_FOREIGN:
        message = (
            f"{source} does not look English, but is taken for it. State its language, such as de "
            "or zh (--language CODE)."
        )
        return replace(content, warnings=(*content.warnings, message))
    return content


def _language_warning(stated: str, named: list[str]) -> str:
    if len(named) > 1:
        return (
            f"The files' names state several languages ({', '.join(named)}), and a corpus has "
            "one. Import each language on its own."
        )
    if stated and named and not same_language(stated, named[0]):
        return (
            f"The language is given as {stated}, but the file's name states {named[0]}. "
            "If the name is right, import it again with no language."
        )
    return ""


def _choose(files: list[SourceFile], format: str, source: str) -> tuple[Reader, list[SourceFile]]:
    """Return the one reader for a corpus, and the files that it is to read."""
    allowed = [r for r in READERS if format in (r.name, *r.other_names)]
    allowed = allowed if format else [r for r in READERS if not r.only_if_named]
    if not allowed:
        raise DisqError(f"There is no format {format!r}. Choose from {', '.join(FORMATS)}.")
    # A named file that nothing recognises is in the stated format, or else a table.
    default = next((r for r in allowed if r.name == (format or "table")), allowed[-1])
    found: dict[Reader, list[SourceFile]] = {reader: [] for reader in allowed}
    for file in files:
        reader = next((reader for reader in allowed if reader.recognises(file)), None)
        if reader or (file.named and file.suffix not in _RST_TREES):
            found[reader or default].append(file)
    present = [reader for reader in allowed if found[reader]]
    deciding = [r for r in present if not r.generic or any(file.named for file in found[r])]
    if len(deciding) > 1:
        examples = " and ".join(f"{r.name} ({found[r][0].name})" for r in deciding)
        raise DisqError(f"These files mix formats: {examples}. Import each format on its own.")
    if not present:
        raise _no_corpus(files, format, source)
    reader = (deciding or present)[0]
    if not format and reader is default and all(map(_seems_prose, found[reader])):
        readings = [_MINE, Reading("Read it as a table", {"format": "table"})]
        raise AmbiguityError(f"The text of {source} seems to be prose, not a table.", readings)
    return reader, found[reader]


def _seems_prose(file: SourceFile) -> bool:
    """A table has a sense on most lines. Prose has one only by chance, as in “, result,”."""
    text = "\n".join(file.opening)
    if file.suffix not in (".txt", ".md") or text.startswith(("{", "[")):
        return False
    cells = re.split(r'[,;|\t\n"]', text)
    return sum(map(is_sense, cells)) < len(file.opening) / 20


def _no_corpus(files: list[SourceFile], format: str, source: str) -> DisqError:
    if tree := next((file for file in files if file.suffix in _RST_TREES), None):
        return DisqError(
            f"{tree.name} is an RST tree, which is not supported. "
            "Use the corpus's .rels files from the DISRPT shared task."
        )
    if format:
        return DisqError(f"{source} holds no {format} files. Check the path and format.")
    said = (
        f"{source} holds no corpus. It needs PDTB pipe files, DISRPT .rels files, "
        "or tables in CSV, TSV, XLSX, JSON or JSON Lines."
    )
    return AmbiguityError(said, [_MINE]) if any(map(is_text, files)) else DisqError(said)
