"""The Celery task that wakes a worker. Its message is empty, so loss or repeats do no harm."""

import logging

from celery import current_app, shared_task
from django.db import Error, connection

from annotation.platform.jobs.working import work_until_idle
from annotation.platform.storage.database import explain

logger = logging.getLogger(__name__)


@shared_task(name="disq.work", ignore_result=True)
def work() -> None:
    """Works through all of this worker's queues, so that a long run cannot delay an import."""
    try:
        work_until_idle(list(current_app.amqp.queues.consume_from))
    except Error as error:
        logger.warning(explain(error))
    finally:
        connection.close()


def wake(queue: str) -> bool:
    """Wakes a worker, and returns whether the broker accepted the message."""
    try:
        work.apply_async(queue=queue)
    except Exception as error:  # each transport has errors of its own
        logger.warning("Cannot reach the broker, so work may start a little late: %s", error)
        return False
    return True
