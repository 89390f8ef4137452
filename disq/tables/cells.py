"""Reading a missing value, a yes or no, or a probability, as people's programs save them."""

import re

from disq.errors import DisqError
from disq.tables.grid import Row

# What R, pandas, Python and spreadsheets write for a missing value. #NV is German for #N/A.
MISSING = frozenset(("", "-", "na", "n/a", "#n/a", "#nv", "<na>", "nan", "none", "null"))
# A spreadsheet saves true and false in its own language.
_YES = (
    *("true", "yes", "y", "1", "1.0", "wahr", "vrai", "verdadero", "verdadeiro", "vero", "waar"),
    *("prawda", "pravda", "sant", "sann", "sand", "tosi", "igaz", "doğru", "истина"),
)
_NO = (
    *("false", "no", "n", "0", "0.0", "falsch", "faux", "falso", "onwaar", "fałsz", "nepravda"),
    *("falskt", "usann", "falsk", "epätosi", "hamis", "yanliş", "yanlış", "ложь"),
)


def given(row: Row, column: str) -> str:
    """The cell's text, or "" if it stands for a missing value."""
    text = row[column]
    return "" if text[:5].casefold() in MISSING else text


def yes_or_no(text: str) -> bool | None:
    """The text as yes or no, or None if it is neither."""
    word = text.strip().casefold()
    return word in _YES if word in _YES or word in _NO else None


def parse_yes_no(text: str) -> bool:
    if (yes := yes_or_no(text)) is None:
        raise DisqError(f"{text[:40]!r} is neither yes nor no. Write yes/no, true/false or 1/0.")
    return yes


def probability(row: Row, column: str) -> float | None:
    """The cell as a number from 0 to 1, or None if it is missing."""
    if not (text := given(row, column)):
        return None
    found = re.fullmatch(r"\+?([0-9]*[.,]?[0-9]+(?:e[-+]?[0-9]{1,3})?)\s?(%?)", text[:60].lower())
    # No probability has a thousands separator, so a comma is the decimal mark.
    value = float(found[1].replace(",", ".")) / (100 if found[2] else 1) if found else -1
    if not 0 <= value <= 1.001:  # a sum of rounded probabilities may be just over 1
        raise DisqError(f"{column} is {text[:40]!r}. Give a number from 0 to 1, or leave it empty.")
    return min(value, 1.0)


def whole_number(text: str, column: str) -> int:
    # A spreadsheet may add decimals, or group the thousands.
    found = re.fullmatch(r"([0-9]{1,9}|[0-9]{1,3}[, \xa0][0-9]{3})(?:[.,]00?)?", text)
    if not found:
        raise DisqError(f"{column} is {text[:40]!r}. Write a whole number of up to 9 digits.")
    return int(re.sub(r"\D", "", found[1]))


def fits_text(given: str, stored: str) -> bool:
    """Whether a file's cell is empty or has the stored text, in its letters and digits.

    A spreadsheet may change spaces and quotation marks.
    """
    return given in ("", stored) or _plain(given) == _plain(stored)


def _plain(text: str) -> str:
    return re.sub(r"[\W_]", "", text.casefold())
