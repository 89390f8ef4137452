"""Turkish connectives that are suffixes. Treebanks mark the whole verb, which must not be cut."""

import re

VERB_KEPT = (
    "A Turkish connective is the suffix of a verb, so it stays in its argument, where it gives "
    "the answer away. To avoid that, import only the implicit relations."
)
_TURKISH_NAME = re.compile(r"\btur\.pdtb\.|talk_\d+_tr(?![a-z])")
# -(y)Ip, -(y)ArAk, -ken, -(y)IncA, -mAdAn, -DIğIndA, the conditional -sA, and -mAktAnsA.
_SUFFIXED = re.compile(
    r"\b(?!(?:oysa|yoksa|neyse|öyleyse|sahip|derken)\b)(?<!son )\w{2,40}"
    r"(?:[ıiuü]p|arak|erek|ken|[ıiuü]nc[ae]|m[ae]d[ae]n|[dt][ıiuü]ğ\w{1,8}d[ae]n?"
    r"|s[ae](?:yd[ıi])?(?:[mnk]|n[ıi]z|l[ae]r)?)\b"
)


def is_suffixed_verb(connective: str, language: str, file: str) -> bool:
    """Whether a connective has such a verb. A corpus is Turkish by its stated language or name."""
    turkish = language.lower().partition("-")[0] in ("tr", "tur") or _TURKISH_NAME.search(file)
    return bool(turkish and _SUFFIXED.search(connective.lower()))
