"""Write files atomically."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from disq.errors import DisqError


@contextmanager
def written_whole(path: Path, private: bool = False) -> Iterator[Path]:
    """Yield a temporary file, which replaces `path` if the block ends without an error."""
    target = path.resolve()
    unfinished = target.parent / f".disq-{secrets.token_hex(4)}"
    with explaining_write_errors(path):
        unfinished.touch(0o600 if private else 0o666, exist_ok=False)
        try:
            yield unfinished
            with unfinished.open("rb") as written:
                os.fsync(written)
            unfinished.replace(target)
        finally:
            unfinished.unlink(missing_ok=True)


@contextmanager
def explaining_write_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise DisqError(
            f"{path}: cannot write ({error.strerror}). Make room, or choose another path."
        ) from error
