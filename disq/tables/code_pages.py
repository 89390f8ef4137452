"""Tells which code page a text is in, or which few it may be in."""

import re
import unicodedata
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from itertools import islice, pairwise

# What Excel and Notepad save in each part of the world. Among all that chardet knows, a short
# file often fits a rare one best.
CODE_PAGES = {
    "cp1252": "Western (Windows)",
    "cp1250": "Central European (Windows)",
    "cp1251": "Cyrillic (Windows)",
    "cp1254": "Turkish (Windows)",
    "cp1257": "Baltic (Windows)",
    "cp1253": "Greek (Windows)",
    "cp1255": "Hebrew (Windows)",
    "cp1256": "Arabic (Windows)",
    "cp874": "Thai (Windows)",
    "cp949": "Korean (Windows)",
    "big5hkscs": "Chinese (Big5)",
    "gb18030": "Chinese (GB18030)",
    "cp932": "Japanese (Shift JIS)",
    "mac-roman": "Western (Mac)",
}
WHICH_CODE_PAGE = "is not in UTF-8, and has too few letters to tell its encoding. Which is right?"
# How many times better than another a reading must fit. Most files are ordinary Western text.
LEAD, WESTERN_LEAD = 1.5, 1.1
POOR_FIT = 0.05  # chardet gives as much to nonsense, so below it no lead counts
ENOUGH_BYTES = 200  # outside ASCII. With so many, the best fit is the right one
# In cp1252, signs of another code page: a rare character, or punctuation in a letter's place.
_UNUSUAL = re.compile(
    r"[^\0-\x7f\xa0À-ÏÑ-ÖØ-Üß-ïñ-öø-ü“”‘’„«»–—…£€°¿¡§±©®™•·½×µ]|[a-z]–[a-z]\b|\b[Õç]"
    r"|[a-z]{2}(?<!qu)’(?!(?:s|t|d|ll|re|ve)\b)[a-z]"
)


def likely_code_pages(content: bytes, fits: Mapping[str, float]) -> list[str]:
    """List the likeliest code page, and then any that gives other text and fits nearly as well.

    `fits` has chardet's confidence in each.
    """
    by_fit = sorted(CODE_PAGES, key=lambda page: -fits.get(page, 0))
    if any(islice(re.finditer(rb"[\x80-\xff]", content), ENOUGH_BYTES, None)):
        return by_fit[:1]
    words = b" ".join(re.findall(rb"[a-zA-Z]{0,3}[\x80-\xff]\S{0,999}", content))
    texts: dict[str, str] = {}  # each with the code page that fits it best
    for page in by_fit:
        with suppress(UnicodeError):
            texts.setdefault(words.decode(page), page)
    oddities = {text: _oddities(text) for text in texts}
    best, *others = (text for text in texts if oddities[text] == min(oddities.values()))
    page, rivals = texts[best], [texts[text] for text in others]
    fit = fits.get(page, 0)
    if best == words.decode("cp1252", "replace") and not _UNUSUAL.search(best):
        rivals, least = [other for other in rivals if other != "mac-roman"], fit / WESTERN_LEAD
    else:
        least = fit / LEAD if fit > POOR_FIT else 0
    return [page, *(other for other in rivals if fits.get(other, 0) >= least)]


def _oddities(text: str) -> int:
    """Count the neighbours that no writer means, as in `cafÈ`, `Pada³` and `Zoл`."""
    count = 0
    for (first, second), times in Counter(pairwise(text)).items():
        both = first + second
        if both.isalpha():
            scripts = {unicodedata.name(letter, "?").split()[0] for letter in both}
            is_odd = (first.islower() and second.isupper()) or {"LATIN"} < scripts
        else:
            kinds = {unicodedata.category(each) for each in both if not each.isascii()}
            is_odd = any(map(str.isalpha, both)) and any(k[0] in "NSC" for k in kinds)
        count += times * (is_odd and not both.isascii())
    return count
