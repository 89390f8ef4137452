"""The only Celery task. Its message carries no work, so losing or repeating it does no harm."""

import logging

from celery import shared_task

logger = logging.getLogger(__name__)


@shared_task(name="disq.work", ignore_result=True)
def work(queue: str) -> None:
    from annotation.jobs.working import work_until_idle

    work_until_idle([queue])


def wake(queue: str) -> None:
    try:
        work.apply_async([queue], queue=queue)
    except Exception as error:  # each transport has errors of its own
        logger.warning("Cannot reach the broker; the job starts when it is back: %s", error)
