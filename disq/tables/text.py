"""Detecting a file's encoding, and reading its lines."""

import codecs
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

import chardet

from disq.errors import DisqError
from disq.tables import limits
from disq.tables.code_pages import CODE_PAGES, likely_code_pages

_BOM_ENCODINGS = ("utf-8-sig", "utf-16", "utf-32")
_ENCODINGS = (*_BOM_ENCODINGS, "ascii", "utf-8", "utf-16-le", "utf-16-be", *CODE_PAGES)
# A curly quote, a dash or an accented letter in UTF-8, which means nothing in a code page.
_PARTLY_UTF8 = re.compile(rb"\xe2\x80[\x93\x94\x98\x99\x9c\x9d]|[a-z]\xc3[\xa0-\xbf]")
_OTHER_FILES = {
    b"\xd0\xcf\x11\xe0": "an old or password-protected Office file. Save it as XLSX or CSV",
    b"\x1f\x8b": "compressed with gzip. Unpack it first",
    b"%PDF-": "a PDF. Export the table as CSV or XLSX",
    b"PAR1": "a Parquet file. Export it as CSV or JSON Lines",
}


@dataclass(frozen=True, slots=True)
class TextFile:
    path: Path
    name: str  # the file's name in messages
    encoding: str
    has_bom: bool
    rivals: Sequence[str] = ()  # other code pages that it may be in

    def open(self, newline: str | None = "") -> TextIO:
        """Open the text after any byte-order mark. By default, line ends are kept as they are."""
        codec = "utf-8-sig" if self.encoding == "utf-8" else self.encoding
        return self.path.open(encoding=codec, newline=newline)

    def read(self, size: int = -1) -> str:
        with self.open() as stream:
            return stream.read(size)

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
    """Check that a whole file decodes. A byte-order mark overrides the given `encoding`.

    So does plain UTF-8 override a code page, which may be meant for another file of its folder.
    """
    name = name or str(path)
    limits.check_file(path, name)
    content = path.read_bytes()
    for magic, what in _OTHER_FILES.items():
        if content.startswith(magic):
            raise DisqError(f"{name} is {what}.")
    guesses = chardet.detect_all(
        content,
        ignore_threshold=True,
        max_bytes=len(content) + 1,  # the only accent may be on the last line
        include_encodings=_ENCODINGS,
        no_match_encoding="utf-8",
        compat_names=False,
    )
    found, rivals = guesses[0]["encoding"], list[str]()
    has_bom = found in _BOM_ENCODINGS
    if encoding and not has_bom:
        named = _checked_name(encoding)
        found = found if found == "utf-8" and named in CODE_PAGES else named
    elif str(found).startswith(("cp125", "mac")) and _PARTLY_UTF8.search(content):
        found = "utf-8"  # and is refused at the first line that is not
    elif found in CODE_PAGES:
        fits = {str(guess["encoding"]): guess["confidence"] for guess in guesses}
        found, *rivals = likely_code_pages(content, fits)
    codec = "utf-8" if found in (None, "ascii", "utf-8-sig") else str(found)
    try:
        codecs.getincrementaldecoder(codec)().decode(content, final=True)
    except UnicodeError as error:
        if found is None:
            raise DisqError(
                f"{name} is not a text file. Save it as CSV, TSV, XLSX or JSON, in UTF-8."
            ) from None
        line = content.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise DisqError(
            f"{name}, line {line}: this is not {codec} text. The file is damaged, mixes "
            "encodings or has another one. Save it again as UTF-8."
        ) from None
    return TextFile(path, name, codec, has_bom, rivals)


def _checked_name(encoding: str) -> str:
    try:
        "a".encode(encoding)
    except (LookupError, ValueError):
        raise DisqError(
            f"There is no encoding {encoding!r}. Use a name such as utf-8, cp1250 or mac-roman."
        ) from None
    return codecs.lookup(encoding).name
