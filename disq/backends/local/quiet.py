"""Keeps the model libraries' progress bars, reports and warnings off the user's terminal."""

import logging
import os
import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import transformers

_LIBRARIES = ("transformers", "huggingface_hub", "accelerate", "peft", "torch")


class _Quiet:
    """Silences the libraries from when the first thread enters until the last one leaves."""

    def __init__(self) -> None:
        self._lock, self._inside, self._restore = threading.Lock(), 0, ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if not self._inside and not os.environ.get("TRANSFORMERS_VERBOSITY"):
                self._restore.enter_context(_silence())
            self._inside += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._inside -= 1
            if not self._inside:
                self._restore.close()


@contextmanager
def _silence() -> Iterator[None]:
    with warnings.catch_warnings(), ExitStack() as restore:
        warnings.filterwarnings("ignore", module=rf"({'|'.join(_LIBRARIES)})\b")
        for logger in map(logging.getLogger, _LIBRARIES):
            restore.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.ERROR)
        if transformers.logging.is_progress_bar_enabled():
            restore.callback(transformers.logging.enable_progress_bar)
            transformers.logging.disable_progress_bar()
        yield


quietly = _Quiet()
