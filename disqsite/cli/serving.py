"""disq serve and disq worker"""

import os
from typing import Annotated

import typer

from disqsite.startup import start_django


def serve(
    demo: Annotated[bool, typer.Option("--demo", help="Add a corpus, a study and a run.")] = False,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes a free one.")] = 8000,
) -> None:
    """Start the web server and its workers. Ctrl-C stops them all."""
    start_django()
    from disqsite.server import run_server

    run_server(host, port, demo)


def worker(
    queues: Annotated[str, typer.Option(help="Those to serve.")] = "light,srl,judge,interrogate",
    device: Annotated[str | None, typer.Option(help="auto, cpu, mps, cuda or cuda:N.")] = None,
) -> None:
    """Start a Celery worker."""
    if device:
        os.environ["DISQ_DEVICE"] = device
    start_django()
    from disqsite.worker import run_worker

    run_worker([queue.strip() for queue in queues.split(",")])
