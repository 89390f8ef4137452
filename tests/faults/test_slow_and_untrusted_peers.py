"""A reader who stalls, and a broker whose certificate nobody vouches for."""

import json
import socket
import subprocess
import threading
from contextlib import ExitStack

import httpx
import pytest
from waitress import create_server

from disqsite.server import SERVER_OPTIONS
from tests.support.installation import Installation
from tests.support.servers import Redis, free_port

pytestmark = pytest.mark.slow


def test_paused_downloads_hold_no_thread():
    def application(environment, start_response):
        start_response("200 OK", [])
        return (b"x" * 2**16 for _ in range(400 if environment["PATH_INFO"] == "/large" else 1))

    server = create_server(application, host="127.0.0.1", port=0, **SERVER_OPTIONS)
    threading.Thread(target=server.run, daemon=True).start()
    with ExitStack() as readers:
        for _ in range(SERVER_OPTIONS["threads"] + 1):
            reader = socket.create_connection(("127.0.0.1", server.effective_port), timeout=30)
            readers.enter_context(reader).sendall(b"GET /large HTTP/1.0\r\n\r\n")
            assert reader.recv(4) == b"HTTP"
        assert httpx.get(f"http://127.0.0.1:{server.effective_port}/", timeout=30).is_success
    server.trigger.pull_trigger(server.close)


class SecureRedis(Redis):
    def prepare(self):
        self.tls_port = free_port()
        making = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=lab -keyout key -out crt"
        command = [*making.split(), "-addext", "subjectAltName=IP:127.0.0.1"]
        subprocess.run(command, cwd=self.folder, capture_output=True, check=True)

    def command(self):
        files = ["--tls-cert-file", f"{self.folder}/crt", "--tls-key-file", f"{self.folder}/key"]
        tls = ["--tls-port", str(self.tls_port), "--tls-auth-clients", "no", *files]
        return [*super().command(), *tls]


def test_rediss_checks_the_certificate(tmp_path):
    def broker(query):
        url = f"rediss://127.0.0.1:{redis.tls_port}/0{query}"
        site = Installation(tmp_path / "home", CELERY_BROKER_URL=url)
        findings = json.loads(site.run("doctor", "--json", fails=not query).stdout)
        return next(finding for finding in findings if finding["check"] == "broker")

    with SecureRedis() as redis:
        assert "certificate verify failed" in broker("")["detail"]
        assert broker(f"?ssl_ca_certs={redis.folder}/crt")["state"] == "ok"
