"""No fault of a server, at any request of a job, changes a run's conditions or answers."""

import json
import random
import re
import ssl
from functools import cache

import pytest

from annotation.models import Endpoint
from annotation.platform.jobs.services import resume_job
from annotation.platform.jobs.working import work_until_idle
from disq.backends.endpoint import connection, retries
from evaluation.runs import work
from tests.support.mock_endpoint import Fault, mock_endpoint
from tests.web.running import asked, finished, plan_for, varied_tokens

pytestmark = pytest.mark.slow

FRAGMENT = {"message": {"content": "The statement is true"}}
# Each kind of fault, in its several forms, with the words that a job which it stops must show.
FAULTS = {
    "500": ([Fault(500), Fault(502, b"<html>Bad gateway</html>"), Fault(503)], "keeps failing"),
    "429": ([Fault(429), Fault(429, headers={"Retry-After": "0.001"})], "limiting the rate"),
    "error in a 200": (
        [Fault(200, {"error": {"code": code, "message": "Upstream"}}) for code in (429, 502, None)],
        "Upstream",
    ),
    "abort": (
        [
            Fault(200, {"choices": [FRAGMENT | {"finish_reason": reason}]})
            for reason in ("abort", "error", "insufficient_system_resource")
        ],
        "the reply ended with",
    ),
    "hang": ([Fault(seconds=1, drops=True)], "timed out"),
    "dropped connection": ([Fault(drops=True)], "hangs up|a connection error"),
    "stray refusal": ([Fault(400), Fault(404)], "refused a request"),
}


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    monkeypatch.setattr(retries, "_backoff", lambda state: 0.001)
    for name, value in {"RETRIES": 1, "FIRST_RETRIES": 1, "QUOTA_SECONDS": 0.001}.items():
        monkeypatch.setattr(retries, name, value)
    monkeypatch.setattr(work, "score_run", lambda run: None)  # it is most of a small job's time
    monkeypatch.setattr(ssl, "create_default_context", cache(ssl.create_default_context))


def outcome(run):
    """What was recorded of a run, and each answer with the hash of its request."""
    run.refresh_from_db()
    answers = run.answers.values_list("key", "value", "p_true", "text", "reasoning", "finish")
    return run.provenance, sorted(answers)


def questions_sent(server):
    prompts = set(asked(server))
    return {json.dumps(r.body, sort_keys=True) for r in server.requests if r.prompt in prompts}


@pytest.mark.parametrize("kind", FAULTS)
@pytest.mark.parametrize(("style", "reasoning"), [("openai", "off"), ("reasoning", "high")])
def test_a_fault_at_each_request(bank, style, reasoning, kind, monkeypatch):
    draw, (forms, words) = random.Random(f"{style} {kind}"), FAULTS[kind]
    with mock_endpoint(style) as server:
        server.tokens, server.block_on_close = varied_tokens, False
        server.text = lambda prompt: max(varied_tokens(prompt), key=lambda token: token[1])[0]
        server.endpoint = Endpoint.objects.create(name="mock", url=server.url, concurrency=1)
        plan = plan_for(bank, server, limit=1, reasonings=[reasoning])
        (calm,) = finished(plan)
        expected, sent, count = outcome(calm), questions_sent(server), len(server.requests)
        assert len(expected[1]) == calm.question_count < count - 5
        if kind == "hang":
            monkeypatch.setattr(connection, "SILENT_SECONDS", 0.1)
            monkeypatch.setattr(connection, "SLOWEST_TOKENS_A_SECOND", 10**6)
        # The six faults that pass are retried alike, so they take turns. Only a refusal can
        # change a setting, so that meets every request.
        places = range(count) if kind == "stray refusal" else range([*FAULTS].index(kind), count, 6)
        resumed = 0
        for at in places:
            for length in (1, draw.randint(2, 4)):  # the longer one outlasts the retries
                server.requests.clear()
                server.faults.clear()
                server.faults.extend([None] * at + [draw.choice(forms)] * length)
                (run,) = finished(plan)
                job = run.job
                while job.state != "done":
                    assert re.search(words, job.error), (at, length, job.error)
                    probe, before = job.probe, len(server.requests) - len(asked(server))
                    has_begun, resumed = job.chunks.filter(done=True).exists(), resumed + 1
                    resume_job(job)
                    work_until_idle()
                    job.refresh_from_db()
                    if has_begun:
                        assert (probe, before) == (
                            job.probe,
                            len(server.requests) - len(asked(server)),
                        )
                assert (outcome(run), questions_sent(server)) == (expected, sent), (at, length)
        assert resumed >= len(places) // 2
