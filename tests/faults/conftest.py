"""Real workers and servers, and an endpoint that can hold a request until a fault has struck."""

import json
import threading

import pytest

from tests.support.installation import Installation
from tests.support.lab import tokens_for
from tests.support.mock_endpoint import mock_endpoint
from tests.support.servers import Redis
from tests.support.waiting import wait_for

DISCOURSES = 16  # about four chunks of questions
LEASE_SECONDS = 3


class Gate:
    """Answers as usual, but holds one request until it is opened."""

    def __init__(self, at):
        self.left, self.lock = at, threading.Lock()
        self.reached, self.opened = threading.Event(), threading.Event()

    def __call__(self, prompt):
        with self.lock:
            self.left -= 1
            holding = self.left == 0
        if holding:
            self.reached.set()
            self.opened.wait()
        return tokens_for(prompt)

    def wait(self):
        wait_for(self.reached.is_set)


@pytest.fixture(scope="session")
def endpoint():
    with mock_endpoint() as server:
        server.tokens = tokens_for
        yield server


@pytest.fixture
def gate(endpoint):
    """It stops a run in the middle of a chunk, when an earlier one is saved."""
    endpoint.tokens = gate = Gate(at=200)  # the mock asks it twice for each request
    yield gate
    gate.opened.set()
    endpoint.tokens = tokens_for


@pytest.fixture
def broker():
    with Redis() as server:
        yield server


@pytest.fixture(scope="session")
def _queued(tmp_path_factory, postgres, endpoint):
    """On PostgreSQL, with one run that waits for a worker."""
    site = Installation(tmp_path_factory.mktemp("queued"), postgres)
    site.shell(
        "from tests.support.lab import add_corpus, launch_run\n"
        f"launch_run(add_corpus().banks.get(), {endpoint.url!r}, limit={DISCOURSES})"
    )
    return site


@pytest.fixture
def lab(_queued, broker, tmp_path):
    site = _queued.copy(tmp_path / "home")
    site.variables |= {"CELERY_BROKER_URL": broker.url, "DISQ_LEASE_SECONDS": str(LEASE_SECONDS)}
    yield site
    site.stop()


@pytest.fixture(scope="session")
def assert_undisturbed(_queued, tmp_path_factory):
    """Waits for a site's run to end, and compares it with one that met no fault."""
    calm = _queued.copy(tmp_path_factory.mktemp("calm") / "home")
    calm.shell("from annotation.platform.jobs.working import work_until_idle; work_until_idle()")
    expected = _outcome(calm)
    assert len({answer[-2] for answer in expected["answers"]}) > 150

    def check(site):
        wait_for(lambda: site.query("SELECT state FROM annotation_job")[0][0] in ("done", "failed"))
        assert _outcome(site) == expected

    return check


def _outcome(site):
    question = 'discourse, pair, converse, targeted, "index"'
    [(report,)] = site.query("SELECT CAST(report AS TEXT) FROM evaluation_run")
    return {
        "job": site.query("SELECT state, error, done, total FROM annotation_job"),
        "answers": site.query(
            f"SELECT {question}, value, p_true, p_false FROM evaluation_answer ORDER BY {question}"
        ),
        "report": report and json.loads(report),
    }
