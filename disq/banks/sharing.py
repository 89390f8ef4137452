"""Whether a bank's text may be given to people outside the lab."""

import re

from disq.banks.questionnaire import BankSource
from disq.errors import DisqError

_OPEN = re.compile(
    r"\b(cc[ -]?(by|0)|creative ?commons|public domain|mit\b|apache|bsd|[al]?gpl|gfdl|odbl|odc)",
    re.I,
)
_CLOSED = re.compile(
    r"\bldc|linguistic data consortium|wall street|\bwsj|(?<!un)restricted|proprietary|confidential"
    r"|all rights reserved|\b(no|not|never)\b[^.;]{0,20}(distribut|shar|publish)",
    re.I,
)


class RestrictedText(DisqError):
    """An export would release text that may not be shared, and nobody has chosen that."""

    def __init__(self, reason: str) -> None:
        remedy = "If you may release it, add --restricted-text, or restricted_text=true in REST."
        super().__init__(f"{reason} {remedy}")
        self.reason = reason


def restriction(bank: BankSource) -> str:
    """Say why a bank's text may not be shared, or give "" if nothing recorded forbids it."""
    if bank.licence and (_CLOSED.search(bank.licence) or not _OPEN.search(bank.licence)):
        return (
            f"The licence of {bank.name} is not known to allow sharing its text: “{bank.licence}”."
        )
    # The Penn Discourse Treebank's own files, and the authors' bank of it, state no licence.
    by_name = not bank.licence and re.search("pdtb|wsj", bank.name, re.I)
    if by_name or any(re.search(r"wsj_\d{4}", d.document, re.I) for d in bank.select()):
        return f"{bank.name} seems to hold the Wall Street Journal's text, which the LDC licenses."
    return ""
