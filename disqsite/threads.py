"""Keeps slow requests from holding up the web server's quick ones."""

import sys
import threading
from typing import Any

THREADS = 8
MOST_THREADS = 32  # each may have a database connection
CHECK_SECONDS = 0.1
SWITCH_SECONDS = 0.0005


def share_time(pool: Any, stopping: threading.Event) -> None:
    """Adds threads to waitress's pool while its queue stands still, and ends them once idle."""
    # A label waits for Python's lock after every statement: by default 5 ms, beside a busy thread.
    sys.setswitchinterval(SWITCH_SECONDS)
    count, first = THREADS, None
    while not stopping.wait(CHECK_SECONDS):
        with pool.lock:
            busy, waiting = pool.active_count, list(pool.queue)
        if waiting and waiting[0] is first:
            count = min(MOST_THREADS, count + 2)
        else:
            count = max(THREADS, min(count, busy + 2))
        first = waiting[0] if waiting else None
        pool.set_thread_count(count)
