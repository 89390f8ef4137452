"""Discursive Socratic Questioning. Only the names in `__all__` are public."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from disq.errors import DisqError

if TYPE_CHECKING:
    from disq.api import (
        Endpoint,
        Evaluation,
        compare,
        evaluate,
        load_bank,
        load_run,
        questions,
        score,
    )

__all__ = [
    "DisqError",
    "Endpoint",
    "Evaluation",
    "compare",
    "evaluate",
    "load_bank",
    "load_run",
    "questions",
    "score",
]


def __getattr__(name: str) -> Any:
    """Imports the API on first use, so that the command line starts without NumPy."""
    if name in __all__:
        return getattr(import_module("disq.api"), name)
    raise AttributeError(f"module 'disq' has no attribute {name!r}")
