"""Prices, the cost limit, stopping and resuming, against a mock that bills 100 + 10 tokens."""

import time

import pytest
from django.urls import reverse
from typer.testing import CliRunner

from annotation.judges.services import Judging, start_judging
from annotation.models import Endpoint, Job
from annotation.platform.endpoints.model_choice import describe_model
from annotation.platform.endpoints.services import edit_endpoint, set_price
from annotation.platform.jobs import watching
from annotation.platform.jobs.services import cancel_job, resume_job, set_cost_limit
from annotation.platform.jobs.working import work_until_idle
from disq.backends.endpoint import retries
from disq.errors import DisqError
from disqsite.cli import app
from disqsite.upkeep.deleting import delete
from evaluation.models import Answer, Run
from evaluation.runs.services import launch, launch_once, launch_or_resume
from tests.support.mock_endpoint import MODEL, Fault, mock_endpoint
from tests.web.running import asked, finished, plan_for, questions_of, varied_tokens

EACH = 0.012  # 100 tokens at $100 a million, and 10 at $200
FORM = {"models": f"{MODEL} at MOCK", "protocol": "standard", "seed": 0, "dtype": "auto"}
FORM |= {"layouts": "v1", "paraphrases": "plain", "features": "none", "chat": "on"}


@pytest.fixture
def billing(server):
    usual, server.billed = server.reply, []

    def reply(request):
        status, body = usual(request)
        if status == 200:
            server.billed.append(request)
            body["usage"] = {"prompt_tokens": 100, "completion_tokens": 10}
        return status, body

    server.reply = reply
    set_price(None, server.endpoint, MODEL, 100, 200)
    return server


def test_a_launch_stops_under_its_limit_and_resumes_with_a_higher(bank, billing, admin, as_user):
    (run,) = finished(plan_for(bank, billing, limit=4, max_cost=0.3))
    job, client = run.job, as_user(admin)
    assert (job.state, len(billing.billed)) == ("cancelled", pytest.approx(24.5, abs=0.5))
    assert job.cost == pytest.approx(len(billing.billed) * EACH)
    assert job.done == run.answers.count() == len(asked(billing)) > 0
    assert "of $0.30" in client.get(run.get_absolute_url()).text
    assert ">Stopped</span>" in client.get("/runs/").text
    client.post(reverse("job-resume", args=[job.pk]), {"max_cost": 5})
    work_until_idle()
    job.refresh_from_db()
    assert (job.state, job.done, len(asked(billing))) == ("done", job.total, job.total)
    assert job.cost == pytest.approx(len(billing.billed) * EACH)
    assert f"for {100 * len(billing.billed):,} input" in client.get(run.get_absolute_url()).text


def test_the_job_commands_list_cancel_and_resume(bank, billing):
    job = launch(None, plan_for(bank, billing, reasonings=["off"], max_tokens=77)).runs.get().job

    def command(*arguments):
        return CliRunner().invoke(app, ["job", *map(str, arguments)], catch_exceptions=False)

    command("cancel", job.pk)
    listed = command("list").stdout
    assert listed.startswith(f"{job.pk}\t") and "77" in listed and "Cancelled: 0 of" in listed
    command("resume", job.pk, "--max-cost", 5)
    assert (command("list").stdout, len(asked(billing))) == ("", job.total)


def test_a_limit_needs_prices(bank, server):
    with pytest.raises(DisqError, match="needs the prices"):
        launch(None, plan_for(bank, server, max_cost=1))


def test_the_review_takes_its_tokens_from_a_pilot(bank, billing, admin, as_user):
    client, form = as_user(admin), FORM | {"banks": bank.pk, "sample": 9999}
    review = client.post(reverse("launch"), form)
    assert "9,999 discourses" not in review.text
    assert all(word in review.text for word in ("A guess", "Precision", "Chat template", "Reused"))
    assert not billing.requests
    address = client.post(reverse("launch"), form | {"pilot": ""}).url
    work_until_idle()
    review = client.get(address)
    count = len(questions_of(bank))
    assert (len(asked(billing)), review.context["output_tokens"]) == (12, count * 10)
    assert review.context["cost"] == pytest.approx(count * EACH, rel=0.1)
    assert not Run.objects.exists()


def test_a_launch_under_way_is_not_started_again(bank, server):
    first, _ = launch_once(None, plan_for(bank, server))
    assert launch_once(None, plan_for(bank, server)) == (first, False)
    assert launch_once(None, plan_for(bank, server, limit=3))[1]


@pytest.mark.parametrize("deleting", [False, True])
def test_stopping_a_job_hangs_up_on_a_silent_server(bank, server, monkeypatch, deleting):
    run, look = launch(None, plan_for(bank, server)).runs.get(), watching._Watch._read_state
    server.fault_for = lambda prompt: Fault(seconds=3600) if len(asked(server)) > 5 else None
    server.block_on_close = False
    stop = [lambda: delete(None, run, agreed=0) if deleting else cancel_job(run.job)]

    def stop_and_look(watch):  # only this thread can see the test's database
        if len(asked(server)) == 5 + 4 and stop:
            stop.pop()()
        look(watch)

    monkeypatch.setattr(watching._Watch, "_read_state", stop_and_look)
    monkeypatch.setattr(watching, "GRACE_SECONDS", 0.2)
    work_until_idle()
    time.sleep(0.2)
    assert len(asked(server)) == 5 + 4
    assert Answer.objects.count() == (0 if deleting else 5)
    assert list(Job.objects.filter(kind="run").values_list("state", "done")) == (
        [] if deleting else [("cancelled", 5)]
    )


@pytest.mark.parametrize("by_command", [False, True])
def test_a_server_that_moves_is_asked_nothing_twice(bank, server, monkeypatch, by_command):
    monkeypatch.setattr(retries, "RETRIES", 0)
    monkeypatch.setenv("NEW_KEY", "sk-new-key")
    server.fault_for = lambda prompt: Fault(503) if len(asked(server)) > 10 else None
    (run,) = finished(plan_for(bank, server))
    assert (run.job.state, run.job.done, run.answers.count()) == ("failed", 10, 10)
    with mock_endpoint("openai", "sk-new-key") as moved:
        moved.tokens = varied_tokens
        mended = {"url": moved.url, "key_variable": "NEW_KEY", "concurrency": 1}
        edit_endpoint(None, server.endpoint, mended)
        if by_command:
            assert launch_or_resume(plan_for(bank, server)) == run.experiment
        resume_job(run.job)
        work_until_idle()
    run.refresh_from_db()
    assert (len(asked(moved)), moved.most_at_once) == (run.question_count - 10, 1)
    assert not set(asked(moved)) & set(asked(server)[:10])
    assert any("moved to another address" in warning for warning in run.report["warnings"])


@pytest.mark.parametrize(
    ("name", "cause"),
    [("~nobody/x", "no folder"), ("x" * 300, "too long"), ("m at nowhere", "no endpoint")],
)
def test_a_bad_model_name_is_explained(bank, admin, as_user, name, cause):
    page = as_user(admin).post(reverse("launch"), FORM | {"banks": bank.pk, "models": name})
    assert cause in page.text


def test_an_endpoint_keeps_what_was_typed_and_is_edited_priced_and_removed(admin, as_user):
    client, form = as_user(admin), {"url": "localhost:81/v1", "concurrency": 2}
    assert "localhost:81/v1" in client.post(reverse("endpoints"), form | {"name": "lab"}).text
    endpoint = Endpoint.objects.create(name="lab", url="http://localhost/v1")
    page, removal = (reverse(name, args=[endpoint.pk]) for name in ("endpoint", "endpoint-remove"))
    assert "localhost:81/v1" in client.post(page, form).text
    client.post(page, form | {"url": "http://localhost:81/v1"})
    client.post(page, {"model": "m", "input": 0.4, "output": 1.6})
    assert "Remove the endpoint lab?" in client.get(removal).text
    endpoint.refresh_from_db()
    assert (endpoint.url, endpoint.prices_of("m")) == ("http://localhost:81/v1", (0.4, 1.6, None))
    client.post(removal)
    assert not Endpoint.objects.exists()


def test_a_judge_stops_and_resumes_at_a_mended_address_as_the_same_judge(bank, server, monkeypatch):
    judging = Judging(describe_model(MODEL, "auto", server.endpoint))
    job, look = start_judging(None, bank.corpus, judging), watching._Watch._read_state
    server.tokens, server.block_on_close = lambda prompt: [("Yes", 0.9)], False
    server.fault_for = lambda prompt: Fault(seconds=3600) if len(prompt) > 500 else None

    def cancel_and_look(watch):
        if server.at_once and watch.claim.chunk.stage:
            cancel_job(job)
        look(watch)

    with monkeypatch.context() as patch:
        patch.setattr(watching._Watch, "_read_state", cancel_and_look)
        patch.setattr(watching, "GRACE_SECONDS", 0)
        work_until_idle()
    assert (job.state, job.done) == ("cancelled", 0)
    with mock_endpoint("openai") as moved:
        moved.tokens = server.tokens
        edit_endpoint(None, server.endpoint, {"url": moved.url})
        resume_job(job)
        work_until_idle()
    assert bank.corpus.judges.get(model_name=MODEL).verdicts.count() == job.total > 0


def test_rest_adds_prices_edits_and_removes_an_endpoint(admin, researcher, as_user):
    client, root, as_json = as_user(admin), "/api/v1/endpoints/", "application/json"
    made = client.post(root, {"name": "lab", "url": "http://127.0.0.1:1/v1"}, as_json).json()
    address, price = f"{root}{made['id']}/", {"model": "m", "input": 1, "output": 2}
    price["cached_input"] = 0.1
    assert client.post(f"{address}prices/", price, as_json).json()["prices"] == [price]
    assert client.post(f"{address}prices/", price | {"input": -1}, as_json).status_code == 400
    assert client.patch(address, {"concurrency": 2}, as_json).json()["concurrency"] == 2
    assert client.patch(address, {"url": "nowhere"}, as_json).status_code == 400
    assert as_user(researcher).get(root).status_code == 403
    assert (client.delete(address).status_code, Endpoint.objects.count()) == (204, 0)


def test_all_jobs_of_a_launch_are_cancelled_and_resumed_at_once(bank, billing, admin, as_user):
    plan = plan_for(bank, billing, limit=1, reasonings=["off", "low"], max_cost=0.1)
    experiment, client = launch(None, plan), as_user(admin)
    page = client.get(experiment.get_absolute_url()).text
    assert (page.count(">Under way<"), "Cancel all" in page, "Resume all" in page) == (
        2,
        True,
        False,
    )
    states = Job.objects.filter(kind="run").values_list("state", "budget__limit")
    page = client.post(reverse("experiment-cancel", args=[experiment.pk]), follow=True).text
    assert ("Cancel all" in page, "Resume all" in page) == (False, True)
    resume = reverse("experiment-resume", args=[experiment.pk])
    assert "Not resumed" in client.post(resume, {"max_cost": 0}, follow=True).text
    assert list(states.all()) == [("cancelled", 0.1)] * 2
    client.post(resume, {"max_cost": 5})
    assert list(states.all()) == [("queued", 5)] * 2


def test_deleting_a_run_frees_no_money_for_the_rest_of_its_launch(bank, billing):
    plan = plan_for(bank, billing, limit=4, max_cost=0.3)
    (first,) = finished(plan)
    other = launch(None, plan_for(bank, billing, limit=3)).runs.get().job
    Job.objects.filter(pk=other.pk).update(budget=first.job.budget)
    delete(None, first, agreed=0)
    work_until_idle()
    assert len(billing.billed) * EACH <= 0.3 + EACH


def test_a_launchs_later_jobs_send_nothing_once_its_limit_has_no_room(bank, billing):
    finished(plan_for(bank, billing, limit=4, reasonings=["off", "low"], max_cost=0.295))
    assert len(billing.billed) == 24  # a 25th would make $0.30


def test_cached_input_has_its_own_price(bank, server):
    usual = server.reply

    def reply(request):
        status, body = usual(request)
        cached = {"prompt_tokens_details": {"cached_tokens": 80}}
        return status, body | {"usage": {"prompt_tokens": 100, "completion_tokens": 10, **cached}}

    server.reply = reply
    set_price(None, server.endpoint, MODEL, 100, 200, cached_input=10)
    (run,) = finished(plan_for(bank, server, limit=1))
    each = (20 * 100 + 80 * 10 + 10 * 200) / 1e6
    assert run.job.cost == pytest.approx(run.job.output_tokens / 10 * each)


@pytest.mark.parametrize("max_cost", [0.4, 9])
def test_a_deleted_run_takes_its_questions_and_spend_out_of_its_job(bank, billing, max_cost):
    gone, kept = finished(plan_for(bank, billing, layouts=["v1", "v2"], max_cost=max_cost))
    lost = gone.answers.count() * EACH
    delete(None, gone, agreed=0)
    job = Job.objects.get(pk=kept.job_id)
    assert (job.total, job.done) == (kept.question_count, kept.answers.count())
    assert job.cost == pytest.approx(len(billing.billed) * EACH - lost)
    assert job.budget.limit == pytest.approx(max_cost - lost)
    set_cost_limit(job, 9)
    resume_job(job)
    work_until_idle()
    job.refresh_from_db()
    assert (job.state, job.done, kept.answers.count()) == ("done", job.total, job.total)


def test_a_cancelled_launch_can_be_given_one_limit(bank, billing, admin, as_user):
    experiment = launch(None, plan_for(bank, billing, max_tokens=99))
    other = launch(None, plan_for(bank, billing)).runs.get()
    Run.objects.filter(pk=other.pk).update(experiment=experiment)
    client = as_user(admin)
    client.post(reverse("experiment-cancel", args=[experiment.pk]))
    assert 'name="max_cost"' in client.get(other.get_absolute_url()).text
    client.post(reverse("experiment-resume", args=[experiment.pk]), {"max_cost": 0.3})
    work_until_idle()
    assert 0.2 < len(billing.billed) * EACH <= 0.3
