"""A Celery worker, with the thread that reports on it and finds work whose message was lost."""

import logging
import os
import sys
import threading
import time
import warnings
from typing import NoReturn

from celery.signals import worker_shutting_down
from django.db import Error, connection

from annotation.jobs import presence
from annotation.models import Queue
from disq.errors import DisqError
from disqsite.celery import app

logger = logging.getLogger(__name__)


def run_worker(queues: list[str]) -> None:
    for queue in queues:
        if queue not in Queue.values:
            raise DisqError(f"There is no queue {queue!r}. Choose from {', '.join(Queue.values)}.")
    os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    # In a container root is usual, and our messages hold nothing but a queue's name.
    warnings.filterwarnings("ignore", "You're running the worker with superuser")
    worker_shutting_down.connect(_leave)
    threading.Thread(target=_report, args=(queues,), daemon=True).start()
    if os.environ.get("_DISQ_SUPERVISED"):
        threading.Thread(target=_follow_server, daemon=True).start()
    # One thread and no fork: a forked child cannot use CUDA, and the solo pool stalls the broker.
    app.Worker(
        queues=queues,
        pool_cls="threads",
        concurrency=1,
        quiet=True,
        without_gossip=True,
        without_heartbeat=True,
        without_mingle=True,
    ).start()


def _report(queues: list[str]) -> None:
    while True:
        try:
            presence.report(queues)
        except Error as error:
            logger.warning("Cannot reach the database, and will try again: %s", error)
            connection.close()
        time.sleep(presence.REPORT_SECONDS)


def _follow_server() -> None:
    sys.stdin.read()
    _leave()


def _leave(**_: object) -> NoReturn:
    """Hands the chunk back and ends at once: a thread cannot be interrupted in a model."""
    farewell = threading.Thread(target=presence.leave, daemon=True)
    farewell.start()
    farewell.join(timeout=5)
    os._exit(0)
