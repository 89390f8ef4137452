"""Jobs in the shapes that releases 0.1.0 and 0.2.0 stored go on after their migration."""

from dataclasses import asdict
from importlib import import_module

from django.apps import apps

from annotation.judges.selectors import is_trial
from annotation.models import Chunk, Job
from annotation.platform.jobs.working import work_until_idle
from evaluation.runs.services import launch
from tests.support.lab import add_corpus
from tests.support.mock_endpoint import MODEL
from tests.web.running import asked, plan_for


def migrate():
    import_module("annotation.migrations.0023_jobs_of_earlier_releases").upgrade(apps, None)


def test_a_build_of_the_first_release_goes_on_and_stops_for_review(bank, server):
    corpus, server.tokens = bank.corpus, lambda prompt: [("Yes", 0.9)]
    plan = plan_for(bank, server)
    model = {"name": MODEL, "dtype": "auto", "endpoint": asdict(plan.endpoint.as_record())}
    params = {"model": model, "mode": "direct", "limit": 2, "freeze": True, "keep_unaccepted": True}
    job = corpus.jobs.create(kind="judge", queue="judge", params=params)
    job.chunks.create(payload={"step": "plan"})
    migrate()
    work_until_idle()
    job.refresh_from_db()
    assert (job.state, corpus.banks.count()) == ("done", 1)
    assert job.judge.verdicts.count() == job.total > 0 and is_trial(job.judge)


def test_a_job_with_only_its_freeze_left_is_done_and_knows_its_judge():
    judge = add_corpus().judges.get()
    job = judge.corpus.jobs.create(kind="judge", stage=2, params={"model": {}, "freeze": True})
    job.chunks.create(payload={"step": "plan", "judge": judge.pk}, done=True)
    job.chunks.create(stage=2, payload={"step": "freeze", "judge": judge.pk})
    migrate()
    assert list(Job.objects.values_list("state", "judge")) == [("done", judge.pk)]


def test_a_run_that_had_all_its_chunks_before_it_began_asks_each_question_once(bank, server):
    run = launch(None, plan_for(bank, server)).runs.get()
    Chunk.objects.create(job=run.job, stage=1, payload={"numbers": run.numbers}, size=run.job.total)
    migrate()
    work_until_idle()
    run.job.refresh_from_db()
    assert len(asked(server)) == run.answers.count() == run.job.done == run.question_count


def test_a_launch_that_was_being_counted_says_that_it_launched_nothing(bank, admin, as_user):
    job = Job.objects.create(kind="launch", queue="light", params={"form": "", "launches": True})
    job.chunks.create(payload={"bank": bank.pk})
    migrate()
    client = as_user(admin)
    assert "Launch it again" in client.get("/jobs/").text
    form = {"models": "m", "banks": bank.pk, "seed": 0, "dtype": "auto", "launch": ""}
    form |= {"layouts": "v1", "paraphrases": "plain", "features": "none", "sample": 2}
    assert client.post(f"/runs/new/?job={job.pk}", form).status_code == 302
