"""Joins the pieces of a streamed reply into the body that an unstreamed one has."""

from collections import defaultdict
from typing import Any

_FACTS = ("model", "provider", "system_fingerprint", "usage")
_TEXTS = ("content", "reasoning_content", "reasoning", "refusal")


def joined(pieces: list[Any]) -> dict[str, Any]:
    """Join a stream's pieces. One that broke off before its finish reason is marked as failed."""
    body: dict[str, Any] = {}
    choice: dict[str, Any] = {"finish_reason": "a connection error"}
    texts: dict[str, list[Any]] = defaultdict(list)
    for piece in pieces:
        body |= {key: piece[key] for key in _FACTS if piece.get(key)}
        for part in piece.get("choices") or ():
            choice |= {key: part[key] for key in ("finish_reason", "error") if part.get(key)}
            if part.get("logprobs"):
                choice.setdefault("logprobs", part["logprobs"])
            delta = part.get("delta") or {"content": part.get("text")}
            for key in filter(delta.get, _TEXTS):
                texts[key].append(delta[key])
    message = {"content": "", **{key: _text(parts) for key, parts in texts.items()}}
    return body | {"choices": [choice | {"message": message}]}


def _text(parts: list[Any]) -> Any:
    if all(isinstance(part, str) for part in parts):
        return "".join(parts)
    # Mistral sends its thoughts as lists of typed parts, and its answer as plain text.
    lists = ([{"type": "text", "text": part}] if isinstance(part, str) else part for part in parts)
    return [each for typed in lists for each in typed]
