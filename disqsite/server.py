"""The web server, and the workers that it keeps alive."""

import os
import signal
import socket
import subprocess
import sys
import threading

from django.conf import settings
from waitress import create_server

from annotation.accounts.services import create_first_admin
from disq.errors import DisqError
from disqsite.wsgi import application

# Two workers, so that an import never waits for a model.
WORKER_QUEUES = ("light", "srl,judge,interrogate")
RESTART_SECONDS = 2


def run_server(host: str, port: int, demo: bool) -> None:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise DisqError(
            f"Cannot listen on {host}:{port} ({error.strerror}). Choose another --port or --host."
        ) from error
    settings.ALLOWED_HOSTS += [host, socket.gethostname()]
    password = create_first_admin()
    if password:
        print(f"Sign in as admin with the password {password}", flush=True)
    else:
        print("Forgot your password? `disq user password NAME` makes a new one.")
    if demo:
        from evaluation.demo import add_demo

        add_demo()
    server = create_server(
        application, sockets=[listener], threads=8, connection_limit=1000, asyncore_use_poll=True
    )
    shown = f"[{host}]" if family == socket.AF_INET6 else host
    print(f"Your data is in {settings.DISQ_HOME}")
    print(f"DiSQ is at http://{shown}:{listener.getsockname()[1]}/ (Ctrl-C stops it)", flush=True)

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    stopping = threading.Event()
    keepers = [threading.Thread(target=_keep_worker, args=(q, stopping)) for q in WORKER_QUEUES]
    try:
        for keeper in keepers:
            keeper.start()
        server.run()
    finally:
        stopping.set()


def _keep_worker(queues: str, stopping: threading.Event) -> None:
    command = [sys.executable, "-m", "disqsite", "worker", "--queues", queues]
    environment = os.environ | {"_DISQ_SUPERVISED": "1"}
    while not stopping.is_set():
        # The worker ends when its standard input closes, so it outlives not even a killed server.
        with subprocess.Popen(
            command, stdin=subprocess.PIPE, env=environment, start_new_session=True
        ) as worker:
            while worker.poll() is None and not stopping.wait(RESTART_SECONDS):
                pass
        stopping.wait(RESTART_SECONDS)
