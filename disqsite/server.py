"""The web server, and the workers that it keeps alive."""

import gc
import os
import socket
import subprocess
import sys
import threading
from importlib import import_module
from typing import Any

from django.conf import settings
from waitress import create_server

from annotation.models import Queue
from annotation.platform.accounts.services import create_first_admin
from disq.errors import DisqError
from disqsite.wsgi import application

SERVER_OPTIONS: dict[str, Any] = {
    "threads": 32,  # so that slow pages leave some for labels; each may have a database connection
    "connection_limit": 1000,
    "asyncore_use_poll": True,
    # Keep an unread reply in a temporary file, so that a slow reader holds no thread.
    "outbuf_high_watermark": sys.maxsize,
}
RESTART_SECONDS = 2


def run_server(host: str, port: int, demo: bool, queues: list[str]) -> None:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=1024)
    except OSError as error:
        raise DisqError(
            f"Cannot listen on {host}:{port} ({error.strerror}). Choose another --port or --host."
        ) from error
    if not settings.DISQ_URL.netloc:
        settings.ALLOWED_HOSTS += ["*" if host in ("0.0.0.0", "::") else host]
    password = create_first_admin()
    if password:
        print(f"Sign in as admin with the password {password}", flush=True)
    else:
        print("Forgot your password? `disq user password NAME` makes a new one.")
    if demo:
        from disqsite.demo.setup import add_demo

        add_demo()
    for slow in (settings.ROOT_URLCONF, "scipy.special", "scipy.sparse"):  # for a fast first page
        import_module(slow)
    gc.freeze()  # all that is loaded by now stays, so collections need not look at it
    # A label waits for Python's lock after every statement: by default 5 ms, beside a busy thread.
    sys.setswitchinterval(0.0005)
    server = create_server(application, sockets=[listener], **SERVER_OPTIONS, **_proxy_options())
    shown = f"[{host}]" if family == socket.AF_INET6 else host
    print(f"Your data is in {settings.DISQ_HOME}")
    address = f"http://{shown}:{listener.getsockname()[1]}"
    if settings.DISQ_URL.netloc:
        print(f"Listening on {address}")
        address = settings.DISQ_URL.geturl()
    print(f"DiSQ is at {address}/ (Ctrl-C stops it)", flush=True)

    stopping = threading.Event()
    # Two workers, so that an import never waits for a model.
    groups = [q for q in queues if q == Queue.LIGHT], [q for q in queues if q != Queue.LIGHT]
    keepers = [threading.Thread(target=_keep_worker, args=(g, stopping)) for g in groups if g]
    try:
        for keeper in keepers:
            keeper.start()
        server.run()
    finally:
        stopping.set()


def _proxy_options() -> dict[str, Any]:
    options: dict[str, Any] = {"url_prefix": settings.DISQ_URL.path}
    if settings.DISQ_URL.scheme == "https":  # we serve no TLS, so all requests come from a proxy
        options["trusted_proxy"] = "*"
        options["trusted_proxy_headers"] = {"x-forwarded-for", "x-forwarded-proto"}
    return options


def _keep_worker(queues: list[str], stopping: threading.Event) -> None:
    # -P keeps an evaluation.py in the current folder from shadowing our package.
    command = [sys.executable, "-P", "-m", "disqsite", "worker", "--queues", ",".join(queues)]
    environment = os.environ | {"_DISQ_SUPERVISED": "1"}
    while not stopping.is_set():
        # The worker exits when its standard input closes, even if the server was killed.
        with subprocess.Popen(
            command, stdin=subprocess.PIPE, env=environment, start_new_session=True
        ) as worker:
            while worker.poll() is None and not stopping.wait(RESTART_SECONDS):
                pass
        stopping.wait(RESTART_SECONDS)
