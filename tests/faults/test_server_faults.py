"""Faults of `disq serve`, of `disq evaluate`, and of the disk and database under them."""

import re
import resource
import shlex
import signal
import socket
import subprocess
import sys
from urllib.parse import urlsplit

import psutil
import pytest
import yaml

from tests.faults.conftest import DISCOURSES
from tests.support.crowd import assert_each_label_once, labelling
from tests.support.installation import ROOT, Installation
from tests.support.lab import DEMO
from tests.support.mock_endpoint import MODEL
from tests.support.waiting import wait_for

pytestmark = pytest.mark.slow

EVALUATE = ["evaluate", MODEL, "--endpoint", "mock", "--bank", "demo", "--limit", str(DISCOURSES)]


@pytest.fixture(scope="module")
def _imported(tmp_path_factory, endpoint):
    site = Installation(tmp_path_factory.mktemp("imported"))
    site.run("import", DEMO, "--name", "demo")
    site.run("endpoint", "add", "mock", endpoint.url)
    return site


@pytest.fixture
def laptop(_imported, tmp_path):
    """SQLite and no broker."""
    site = _imported.copy(tmp_path / "laptop")
    yield site
    site.stop()
    assert site.query("PRAGMA integrity_check") == [("ok",)]


def limit_files(process, size):
    """With a size of 0, the system refuses each write that the process makes to any file."""
    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))


def wait_for_more_labels(crowd):
    before = [len(annotator.acknowledged) for annotator in crowd]
    wait_for(lambda: all(len(a.acknowledged) > n + 2 for a, n in zip(crowd, before, strict=True)))


def ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize("where", ["laptop", "lab"])
def test_serve_killed_while_people_label(where, request):
    site = request.getfixturevalue(where)
    server = site.serve("--queues", "none")
    with labelling(site, [site.url], people=6, thinking=0.05) as crowd:
        wait_for_more_labels(crowd)
        server.kill()
        server.wait()
        site.serve("--queues", "none", "--port", urlsplit(site.url).port)
        wait_for_more_labels(crowd)
    assert set(crowd.errors) == {"no reply"}
    assert_each_label_once(site, crowd)


def test_postgresql_restarted_while_people_label(lab, postgres):
    lab.serve("--queues", "none")
    with labelling(lab, [lab.url], people=6, thinking=0.05) as crowd:
        wait_for_more_labels(crowd)
        postgres.stop()
        try:
            wait_for(lambda: crowd.errors.total() > 12)
        finally:
            postgres.start()
        wait_for_more_labels(crowd)
    assert set(crowd.errors) == {503}
    assert_each_label_once(lab, crowd)


def test_a_disk_that_refuses_labels(laptop):
    server = laptop.serve("--queues", "none")
    with labelling(laptop, [laptop.url], people=6, thinking=0.05) as crowd:
        wait_for_more_labels(crowd)
        limit_files(server, 0)
        wait_for(lambda: crowd.errors.total() > 12)
        limit_files(server, resource.RLIM_INFINITY)
        wait_for_more_labels(crowd)
    assert set(crowd.errors) == {503}
    assert_each_label_once(laptop, crowd)


def test_a_disk_that_refuses_answers(assert_undisturbed, laptop, gate):
    command = [sys.executable, "-m", "disqsite", *EVALUATE]
    with subprocess.Popen(
        command, env=laptop.environment, stderr=subprocess.PIPE, text=True
    ) as run:
        laptop.processes.append(run)
        gate.wait()
        limit_files(run, 0)
        gate.opened.set()
        told = run.communicate(timeout=180)[1]
    assert run.returncode == 1
    assert "Its disk may be full" in told.splitlines()[-1] and "Traceback" not in told
    laptop.run(*EVALUATE)
    assert_undisturbed(laptop)


@pytest.mark.parametrize("blow", [signal.SIGKILL, signal.SIGINT])
def test_evaluate_killed_and_repeated(assert_undisturbed, laptop, gate, blow):
    run = laptop.start(*EVALUATE)
    gate.wait()
    run.send_signal(blow)
    gate.opened.set()
    assert run.wait(180) != 0
    assert "Traceback" not in run.log.read_text()
    saved = laptop.query("SELECT * FROM evaluation_answer ORDER BY id")
    laptop.run(*EVALUATE)
    assert_undisturbed(laptop)
    assert (
        saved and laptop.query("SELECT * FROM evaluation_answer ORDER BY id")[: len(saved)] == saved
    )


def test_serve_replaces_a_killed_worker_and_leaves_none(assert_undisturbed, laptop, gate, endpoint):
    server = laptop.serve("--queues", "interrogate", DISQ_LEASE_SECONDS="3")
    laptop.shell(
        "from annotation.models import Bank; from tests.support.lab import launch_run\n"
        f"launch_run(Bank.objects.get(), {endpoint.url!r}, limit={DISCOURSES})"
    )
    gate.wait()
    [worker] = psutil.Process(server.pid).children()
    worker.kill()
    assert_undisturbed(laptop)
    [replacement] = psutil.Process(server.pid).children()
    server.kill()
    wait_for(lambda: ended(replacement))


def test_the_compose_files_commands_do_a_run(assert_undisturbed, lab):
    """Without an engine: the same commands and variables, on the tests' own servers."""
    services = yaml.safe_load((ROOT / "compose.yaml").read_text())["services"]
    web, worker = services["web"], services["worker"]
    assert set(web["environment"]) == set(worker["environment"]) < set(lab.variables)
    serve, *options = shlex.split(web["command"])
    assert serve == "serve"
    lab.serve(*options, "--host", "127.0.0.1", "--port", "0")
    _, *check = web["healthcheck"]["test"]
    subprocess.run(
        [sys.executable, check[1], check[2].replace("http://127.0.0.1:8000", lab.url)], check=True
    )
    lab.start(*shlex.split(re.sub(r"\$\{\w+:-(.*?)\}", r"\1", worker["command"])))
    assert_undisturbed(lab)
    wait_for(lambda: len(lab.query("SELECT id FROM annotation_worker")) == 2)
    served = lab.query("SELECT jsonb_array_elements_text(queues) FROM annotation_worker")
    assert sorted(queue for (queue,) in served) == ["interrogate", "judge", "light", "srl"]


def test_a_head_request_gets_no_body(laptop):
    laptop.serve("--queues", "none")
    with socket.create_connection(("127.0.0.1", urlsplit(laptop.url).port)) as connection:
        connection.sendall(b"HEAD /healthz HTTP/1.0\r\nHost: localhost\r\n\r\n")
        reply = connection.makefile("rb").read()
    assert reply.startswith(b"HTTP/1.0 200") and reply.endswith(b"\r\n\r\n")
