"""Runs a Celery worker, and a thread that sends heartbeats and polls for work."""

import logging
import os
import sys
import threading
import time
import warnings
from contextlib import suppress
from typing import NoReturn

from celery.signals import worker_shutting_down
from django.conf import settings
from django.db import Error, connection

from annotation.models import Queue
from annotation.platform.jobs import presence
from annotation.platform.jobs.working import gpu_lost
from annotation.platform.storage.database import explain
from disq.backends.local.gpus import unusable_gpu
from disqsite.celery import app
from disqsite.one_host import marks

LOOK_SECONDS = 0.5
REPORT_SECONDS = 5
logger = logging.getLogger(__name__)


def run_worker(queues: list[str]) -> None:
    if settings.DISQ_DEVICE not in ("auto", "cpu"):
        from disq.backends.local.devices import choose_device

        choose_device(settings.DISQ_DEVICE)  # fail now on a bad device, not in every job
    elif settings.DISQ_DEVICE == "auto" and queues != [Queue.LIGHT] and (unused := unusable_gpu()):
        print(f"Warning: {unused} Models will run on the CPU.", file=sys.stderr)
    os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    # Root is usual in a container, and safe here since our messages carry no data.
    warnings.filterwarnings("ignore", "You're running the worker with superuser")
    worker_shutting_down.connect(_leave)
    app.amqp.queues.select(queues)
    connection.close()  # this thread has no more use for it
    threading.Thread(target=_watch, args=(queues,), daemon=True).start()
    if os.environ.get("_DISQ_SUPERVISED"):
        threading.Thread(target=_follow_server, daemon=True).start()
    else:
        print(f"Serving {', '.join(queues)} on the device {settings.DISQ_DEVICE}", file=sys.stderr)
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


def _watch(queues: list[str]) -> None:
    next_report = 0.0
    while not gpu_lost.is_set():
        try:
            if time.monotonic() > next_report:
                presence.report(queues)
                next_report = time.monotonic() + REPORT_SECONDS
            presence.look_for_work(queues)
            time.sleep(LOOK_SECONDS)
        except Error as error:
            logger.warning(explain(error))
            connection.close()
            time.sleep(REPORT_SECONDS)
    _leave(status=1)


def _follow_server() -> None:
    sys.stdin.read()
    _leave()


def _leave(status: int = 0, **_: object) -> NoReturn:
    """Releases the chunk and exits at once, since a thread in a model cannot be interrupted."""

    def say_farewell() -> None:
        with suppress(Error):  # the lease will run out instead
            presence.leave()

    farewell = threading.Thread(target=say_farewell, daemon=True)
    farewell.start()
    farewell.join(timeout=5)
    marks.close()
    os._exit(status)
