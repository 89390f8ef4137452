"""Reading and checking the labels that a browser sends."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Any
from uuid import UUID

from annotation.models import Label
from annotation.models.labels import MAX_COMMENT
from annotation.platform.storage.database import storable
from disq.errors import DisqError

MAX_BATCH = 100
_DAY = 86_400_000  # milliseconds


@dataclass(frozen=True)
class Entry:
    """A label as the browser sends it."""

    key: UUID
    token: UUID
    action: str
    revises: bool = False  # the annotator saw their earlier answer, and means to replace it
    comment: str = ""
    milliseconds: int | None = None
    age: timedelta = timedelta()  # how long it waited in the browser


def parse_entries(sent: Any) -> list[Entry]:
    if not isinstance(sent, list) or len(sent) > MAX_BATCH:
        raise DisqError(f"Send a list of up to {MAX_BATCH} labels.")
    try:
        return [_entry(**one) for one in sent]
    except (TypeError, ValueError, AttributeError, OverflowError) as error:
        raise DisqError(
            f"A label needs a key, a token and an action ({', '.join(Label.Action.values)}), and "
            f"may have a comment of up to {MAX_COMMENT:,} characters."
        ) from error


def parse_known(sent: Any) -> set[str]:
    """The tokens of the items whose text the browser has already."""
    if not isinstance(sent, list) or not all(isinstance(token, str) for token in sent):
        raise DisqError("Send known as a list of tokens, or leave it out.")
    return set(sent)


def _entry(
    key: str,
    token: str,
    action: str,
    revises: bool = False,
    comment: str = "",
    milliseconds: float | None = None,
    age: float = 0,
) -> Entry:
    if action not in Label.Action.values or len(comment) > MAX_COMMENT:
        raise ValueError
    # Clean a bad comment or duration instead of refusing the label.
    comment = storable(comment)
    on_screen = None if milliseconds is None else min(max(int(milliseconds), 0), _DAY)
    waited = timedelta(milliseconds=min(max(age, 0), 365 * _DAY))
    return Entry(UUID(key), UUID(token), action, revises is True, comment, on_screen, waited)
