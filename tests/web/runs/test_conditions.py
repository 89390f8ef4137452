"""A run is asked under the conditions that it names, or stops before its first question."""

import pytest
from django.urls import reverse
from typer.testing import CliRunner

import disq
from annotation.judges.services import Judging, continue_judging, start_judging
from annotation.models import Endpoint, Job
from annotation.platform.endpoints.model_choice import describe_model
from annotation.platform.endpoints.services import edit_endpoint, remove_endpoint
from annotation.platform.jobs.services import resume_job
from annotation.platform.jobs.working import work_until_idle
from disq.backends.endpoint import retries
from disq.errors import DisqError
from disqsite.cli import app
from evaluation.runs.pilots import start_pilots
from tests.support.banks import DEMO
from tests.support.mock_endpoint import MODEL, Fault, mock_endpoint
from tests.web.running import asked, finished, plan_for


@pytest.fixture
def deaf(request):
    """A server that takes every setting and ignores it. Its model thinks if the param says so."""
    with mock_endpoint("llama.cpp") as server:
        server.is_hard = lambda prompt: getattr(request, "param", False)
        server.endpoint = Endpoint.objects.create(name="mock", url=server.url)
        yield server


@pytest.mark.parametrize(
    ("deaf", "reasoning", "cause"),
    [
        (False, "high", "shows no thinking"),
        (True, "off", "thinks whatever it is told"),
        (True, "high", "about as long at low as at high"),
    ],
    indirect=["deaf"],
)
def test_a_condition_with_no_effect_stops_until_the_user_goes_on(
    bank, deaf, reasoning, cause, admin, as_user
):
    (run,) = finished(plan_for(bank, deaf, limit=1, reasonings=[reasoning]))
    client, probes = as_user(admin), len(deaf.requests)
    page = client.get(run.get_absolute_url()).text
    assert all(words in page for words in (cause, "Go on anyway", "is asked through chat"))
    assert not asked(deaf)
    client.post(reverse("job-resume", args=[run.job_id]), {"anyway": "true"})
    work_until_idle()
    run.refresh_from_db()
    assert len(deaf.requests) - probes == len(asked(deaf)) == run.question_count
    assert any(cause in warning for warning in run.marked_warnings)


def test_a_stopped_pilot_does_not_offer_to_limit_the_launch(bank, deaf, admin, as_user):
    start_pilots(admin, plan_for(bank, deaf, reasonings=["high"]))
    work_until_idle()
    page = as_user(admin).get(reverse("jobs")).text
    assert "Cost limit of the pilot" in page and "whole launch" not in page


def test_a_plain_resume_probes_the_mended_server(bank, deaf):
    (run,) = finished(plan_for(bank, deaf, limit=1, reasonings=["high"]))
    with mock_endpoint("vllm") as mended:
        edit_endpoint(None, deaf.endpoint, {"url": mended.url})
        resume_job(run.job)
        work_until_idle()
    run.refresh_from_db()
    assert run.provenance["thought"] == run.question_count


def test_the_command_rest_and_python_stop_and_go_on_alike(bank, deaf, admin, as_user):
    command = f"evaluate {MODEL} --endpoint mock --bank demo --limit 1 --reasoning low".split()
    with pytest.raises(DisqError, match="repeat the command with --anyway"):
        CliRunner().invoke(app, command, catch_exceptions=False)
    sent = {"models": [MODEL], "banks": [bank.pk], "endpoint": "mock", "reasonings": ["low"]}
    client, as_json = as_user(admin), "application/json"
    launched = client.post("/api/v1/experiments/", sent | {"limit": 1}, as_json).json()
    job = f"/api/v1/jobs/{launched['runs'][0]['job']}/"
    work_until_idle()
    options = {"endpoint": disq.Endpoint(deaf.url), "limit": 1, "reasoning": "low"}
    with pytest.raises(DisqError, match="anyway=True"):
        disq.evaluate(MODEL, disq.load_bank(DEMO), **options)
    assert client.get(job).json()["state"] == "cancelled" and not asked(deaf)

    done = CliRunner().invoke(app, [*command, "--anyway"], catch_exceptions=False)
    assert "no thinking seen" in done.output and "is asked through chat" in done.stderr
    client.post(f"{job}resume/", {"anyway": True}, as_json)
    work_until_idle()
    assert client.get(job).json()["state"] == "done"
    assert disq.evaluate(MODEL, disq.load_bank(DEMO), anyway=True, **options).answers


def test_off_is_minimal_for_a_model_that_has_no_none(bank):
    with mock_endpoint("reasoning") as server:
        server.efforts = ("minimal", *server.efforts)
        server.endpoint = Endpoint.objects.create(name="mock", url=server.url)
        (run,) = finished(plan_for(bank, server, limit=1))
    assert server.requests[-1].body["reasoning_effort"] == "minimal"
    assert (run.job.state, run.provenance["thought"]) == ("done", 0)


def test_answers_of_another_model_are_never_mixed_in(bank, server):
    def swap(prompt):
        server.served_as = "other-model" if len(asked(server)) > 5 else MODEL

    edit_endpoint(None, server.endpoint, {"concurrency": 1})
    server.fault_for = swap
    (run,) = finished(plan_for(bank, server))
    for _ in range(2):
        assert "first answered as mock-model, and now as other-model" in run.job.error
        assert run.answers.count() == 5
        resume_job(run.job)
        work_until_idle()
        run.job.refresh_from_db()


@pytest.mark.parametrize("served_as", [MODEL, "other-model"])
def test_a_run_with_no_stored_probe_goes_on_only_as_it_began(bank, server, served_as):
    server.fault_for = lambda prompt: Fault(402) if len(asked(server)) > 5 else None
    (run,) = finished(plan_for(bank, server))
    Job.objects.update(probe=None)  # as release 0.2.0 left it
    del run.provenance["probe"]
    run.save()
    with mock_endpoint("openai") as moved:
        moved.served_as = served_as
        edit_endpoint(None, server.endpoint, {"url": moved.url})
        resume_job(run.job)
        work_until_idle()
        if served_as != MODEL:
            run.job.refresh_from_db()
            assert "Launch it anew" in run.job.error and not asked(moved)
            resume_job(run.job, anyway=True)
            work_until_idle()
    run.refresh_from_db()
    assert run.provenance["probe"]["served_model"] == served_as
    assert any("mixes" in each for each in run.report["warnings"]) == (served_as != MODEL)


def test_nothing_is_sent_to_a_removed_endpoint(bank, server, monkeypatch):
    monkeypatch.setattr(retries, "RETRIES", 0)
    server.fault_for = lambda prompt: Fault(503) if asked(server) else None
    (run,) = finished(plan_for(bank, server))
    remove_endpoint(None, server.endpoint)
    with pytest.raises(DisqError, match="mock has been removed"):
        resume_job(run.job)
    run.job.refresh_from_db()
    assert run.job.state == "failed"


def test_judging_the_rest_goes_to_the_present_address_without_a_probe(bank, server):
    server.tokens = lambda prompt: [("Yes", 0.9)]
    start_judging(
        None, bank.corpus, Judging(describe_model(MODEL, "auto", server.endpoint), limit=1)
    )
    work_until_idle()
    judge, sent = bank.corpus.judges.get(model_name=MODEL), len(server.requests)
    with mock_endpoint("openai") as moved:
        moved.tokens = server.tokens
        edit_endpoint(None, server.endpoint, {"url": moved.url})
        job = continue_judging(None, judge)
        work_until_idle()
    job.refresh_from_db()
    assert (job.state, len(server.requests)) == ("done", sent)
    assert job.probe["served_model"] == MODEL
    assert len(moved.requests) == len(asked(moved)) == job.total > 0
    remove_endpoint(None, server.endpoint)
    with pytest.raises(DisqError, match="has been removed"):
        continue_judging(None, judge)
