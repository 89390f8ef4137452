"""Finding a file's encoding, and reading its lines in bounded memory."""

import codecs
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

from disq.errors import DisqError
from disq.tables import limits

GUESSED_ENCODING = "cp1252"
_BLOCK = 1 << 20
# UTF-32's little-endian mark begins with UTF-16's, so it is tried first.
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}
_OTHER_FILES = {
    b"\xd0\xcf\x11\xe0": "an old or password-protected Office file. Save it as XLSX or CSV",
    b"\x1f\x8b": "compressed with gzip. Unpack it first",
    b"%PDF-": "a PDF. Export the table as CSV or XLSX",
    b"PAR1": "a Parquet file. Export it as CSV or JSON Lines",
}
# Accented Latin letters, punctuation and emoji in UTF-8: byte runs that no cp1252 prose has.
_SURELY_UTF8 = re.compile(rb"[\xc3\xc5][\xa0-\xbf]|\xe2\x80[\x80-\xbf]|\xf0\x9f")


@dataclass(frozen=True, slots=True)
class TextFile:
    path: Path
    name: str  # what messages call it
    encoding: str

    def open(self) -> TextIO:
        """The text after any byte-order mark, with its line ends as they are."""
        stream = self.path.open(encoding=self.encoding, newline="")
        if stream.read(1) != "\ufeff":
            stream.seek(0)
        return stream

    def start(self) -> str:
        with self.open() as stream:
            return stream.read(10_000)

    def lines(self) -> Iterator[str]:
        longest = limits.MAX_RECORD_CHARACTERS
        with self.open() as stream:
            for number, line in enumerate(iter(lambda: stream.readline(longest + 1), ""), 1):
                if len(line) > longest:
                    raise DisqError(
                        f"{self.name}, line {number}: over the limit of {longest:,} characters "
                        "for a line. Put each row on a line of its own."
                    )
                yield line


def text_file(path: Path, name: str = "", encoding: str = "") -> TextFile:
    """The file with an encoding in which all of it can be read: the given one, or one found."""
    name = name or str(path)
    limits.check_file(path, name)
    with path.open("rb") as stream:
        start = stream.read(_BLOCK)
    for magic, what in _OTHER_FILES.items():
        if start.startswith(magic):
            raise DisqError(f"{name} is {what}.")
    stated = _marked_encoding(start) or _checked_name(encoding) or _unmarked_utf16(start)
    if not stated and b"\0" in start[:1000]:
        raise DisqError(f"{name} is not a text file. Save it as CSV, TSV, XLSX or JSON.")
    line = _first_bad_line(path, stated or "utf-8")
    if line is None:
        return TextFile(path, name, stated or "utf-8")
    if not stated and not _holds_utf8(path) and _first_bad_line(path, GUESSED_ENCODING) is None:
        return TextFile(path, name, GUESSED_ENCODING)
    raise DisqError(
        f"{name}, line {line}: this is not {stated or 'utf-8'} text. The file is damaged, mixes "
        "encodings or has another one. Save it again as UTF-8."
    )


def _marked_encoding(start: bytes) -> str:
    return next((encoding for mark, encoding in _MARKS.items() if start.startswith(mark)), "")


def _checked_name(encoding: str) -> str:
    if not encoding:
        return ""
    try:
        "a".encode(encoding)
    except (LookupError, ValueError):
        raise DisqError(
            f"There is no encoding {encoding!r}. Use a name such as utf-8, cp1250 or mac-roman."
        ) from None
    return codecs.lookup(encoding).name


def _unmarked_utf16(start: bytes) -> str:
    """A header is mostly ASCII, so in UTF-16 every other byte of it is zero."""
    even, odd = start[0:40:2], start[1:40:2]
    if odd.count(0) > len(odd) / 2 and 0 not in even:
        return "utf-16-le"
    return "utf-16-be" if even.count(0) > len(even) / 2 and 0 not in odd else ""


def _blocks(path: Path) -> Iterator[bytes]:
    with path.open("rb") as stream:
        yield from iter(lambda: stream.read(_BLOCK), b"")


def _holds_utf8(path: Path) -> bool:
    return any(_SURELY_UTF8.search(block) for block in _blocks(path))


def _first_bad_line(path: Path, encoding: str) -> int | None:
    decoder = codecs.getincrementaldecoder(encoding)()
    line = 1
    try:
        for block in _blocks(path):
            line += decoder.decode(block).count("\n")
        decoder.decode(b"", final=True)
    except UnicodeDecodeError as error:
        return line + error.object[: error.start].count(b"\n")
    except UnicodeError:
        return line
    return None
