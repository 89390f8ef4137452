"""Sends a batch's requests several at once, and stops them together."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextvars import copy_context
from typing import TypeVar

from disq.backends.stopping import TICK_SECONDS, Stop, look_for_stop, obeying
from disq.support.grouping import grouped

Result = TypeVar("Result")


def each(
    prompts: Sequence[str], work: Callable[[str], Result], concurrency: int
) -> Iterator[tuple[list[int], Result]]:
    """Run `work` concurrently on each distinct prompt, and yield (its indexes, the result).

    After a failure or a stop, send nothing more, yield the requests in flight, and then raise.
    """
    indexes = grouped(range(len(prompts)), prompts.__getitem__)
    waiting = sorted(indexes, reverse=True)  # sorted, to use the server's prefix cache
    running: dict[Future[Result], str] = {}
    failure, stop = None, Stop()

    def obediently(prompt: str) -> Result:
        with obeying(stop):
            return work(prompt)

    pool = ThreadPoolExecutor(concurrency)
    try:
        while running or waiting:
            look_for_stop()  # some stops can be looked for only in this thread
            while waiting and len(running) < concurrency:
                prompt = waiting.pop()
                running[pool.submit(copy_context().run, obediently, prompt)] = prompt
            for done in wait(running, TICK_SECONDS, FIRST_COMPLETED).done:
                prompt = running.pop(done)
                if error := done.exception():
                    failure, waiting = failure or error, []
                    stop.request()
                else:
                    yield indexes[prompt], done.result()
    finally:
        stop.request(grace=0)  # after Ctrl-C, nothing would read the replies
        pool.shutdown(wait=False)
    if failure:
        raise failure
