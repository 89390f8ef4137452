"""The jobs that pages wait for, when a worker dies, a user cancels or leaves, or a day passes."""

import json
import sys
from datetime import timedelta

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse
from django.utils import timezone

import disq
from annotation.banks.selectors import load_bank
from annotation.banks.services import freeze_bank
from annotation.models import Job, Label, Study, Upload
from annotation.platform.jobs import page_jobs, reporting
from annotation.platform.jobs.leases import Claim, claim_chunk
from annotation.platform.jobs.services import cancel_job, resume_job
from annotation.platform.jobs.working import work_on, work_until_idle
from annotation.studies.design.services import Design, start_drawing
from annotation.studies.results.judge_scores import start_scoring
from evaluation.models import Run
from evaluation.runs.pilots import start_pilots
from evaluation.runs.preparing import Preparing, start_preparing
from tests.support.roads import go_on
from tests.support.studies import make_study
from tests.web.running import plan_for

LONG_AGO = timezone.now() - timedelta(days=2)


@pytest.fixture(autouse=True)
def _no_reports(monkeypatch):
    monkeypatch.setattr(reporting, "REPORT_SECONDS", 60)  # no other thread sees a test's rows


@pytest.fixture
def all_are_large(monkeypatch):
    return lambda: monkeypatch.setattr("annotation.models.jobs.SMALL", -1)


@pytest.fixture
def client(admin, as_user):
    return as_user(admin)


@pytest.fixture
def study():
    return make_study(size=4)


@pytest.fixture
def preview(client, study):
    def preview(rater="Kim"):
        row = {"item": study.items.first().name, "rater": rater, "label": "yes"}
        file = SimpleUploadedFile("sent.jsonl", json.dumps(row).encode())
        return client.post(reverse("study-import", args=[study.pk]), {"file": file})

    return preview


def cancel_while_it_runs(job):
    claim = claim_chunk(Job.objects.filter(pk=job.pk))
    cancel_job(job)
    work_on(claim)


def test_a_launch_whose_worker_dies_at_the_last_moment_is_not_paid_twice(
    bank, server, admin, monkeypatch
):
    job = start_preparing(admin, Preparing(plan_for(bank, server), "launch"))
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(Claim, "commit", lambda *_: sys.exit())
        work_until_idle(["light"])
    work_until_idle(["interrogate"])
    job.chunks.update(lease_until=LONG_AGO)
    work_until_idle()
    job.refresh_from_db()
    assert job.result["value"]["experiment"] == Run.objects.get().experiment_id


def test_a_figure_waits_for_the_small_job_that_another_request_is_doing(
    study, admin, client, monkeypatch
):
    start_scoring(admin, study.corpus)
    other = claim_chunk(Job.objects.all())
    monkeypatch.setattr(page_jobs.time, "sleep", lambda _: work_on(other))
    address = reverse("corpus-judges", args=[study.corpus_id])
    assert client.get(address, {"exhibit": "judges", "format": "csv"}).status_code == 200


def test_a_small_job_that_a_dead_process_holds_gets_the_waiting_page(
    study, admin, client, monkeypatch
):
    monkeypatch.setattr(page_jobs, "WAIT_SECONDS", 0.1)
    job = start_scoring(admin, study.corpus)
    claim_chunk(Job.objects.all())
    address = reverse("corpus-judges", args=[study.corpus_id])
    assert client.get(address).url == f"{address}?job={job.pk}"


def test_cancel_stops_an_import_of_labels_that_has_begun(client, preview, all_are_large):
    page = preview()
    all_are_large()
    job = go_on(client, page, confirm="").context["job"]
    cancel_while_it_runs(job)
    assert not Label.objects.exists()
    resume_job(job)
    work_until_idle()
    assert Label.objects.count() == 1


def test_cancel_stops_an_import_of_verdicts_or_answers(bank, client, all_are_large):
    asked = disq.questions(load_bank(bank), limit=1)
    answers = "id,prediction\n" + "".join(f"{question['id']},True\n" for question in asked)
    form = {"model": "m", "bank": bank.pk, "limit": 1, "template": "v1", "paraphrase": "plain"}
    form |= {"feature": "none", "reasoning": "off"}
    verdicts = SimpleUploadedFile("v.csv", b"discourse,pair,verdict\n0,0,yes")
    pages = [
        client.post(reverse("corpus-import-verdicts", args=[bank.corpus_id]), {"file": verdicts}),
        client.post("/runs/score/", form | {"file": SimpleUploadedFile("a.csv", answers.encode())}),
    ]
    all_are_large()
    for page in pages:
        assert "preview" in page.context
        cancel_while_it_runs(go_on(client, page, confirm="").context["job"])
    assert (bank.corpus.judges.count(), Run.objects.count()) == (1, 0)


def test_cancel_stops_a_study_that_is_being_drawn(bank, admin):
    design = Design("new", bank.corpus.judges.get(), "proportional", 4, 0, 2, 0, [], True, "")
    cancel_while_it_runs(job := start_drawing(admin, bank.corpus, design))
    assert not Study.objects.exists()
    resume_job(job)
    work_until_idle()
    assert Study.objects.get().name == "new"


def test_the_jobs_page_shows_an_import_that_was_refused_after_its_user_left(
    client, study, preview, all_are_large, researcher
):
    page = preview()
    all_are_large()
    job = go_on(client, page, confirm="").context["job"]
    Study.objects.update(state=Study.State.DRAFT)
    work_until_idle()
    listed = client.get(reverse("jobs"))
    assert list(listed.context["jobs"]) == [job]
    assert "Stopped" in listed.text and "Start check first" in listed.text
    assert "Start check" not in Job.objects.get(pk=job.pk).error_for(researcher)


def test_what_a_pilot_cost_stays_on_the_jobs_page(bank, server, admin, client):
    [pilot] = start_pilots(admin, plan_for(bank, server))
    start_scoring(admin, bank.corpus)
    work_until_idle()
    Job.objects.update(finished_at=LONG_AGO)
    client.get(reverse("corpus-judges", args=[bank.corpus_id]))
    assert list(client.get(reverse("jobs")).context["jobs"]) == [pilot]
    assert Job.objects.filter(finished_at=LONG_AGO).count() == 1


@pytest.mark.parametrize("state", ["cancelled", "failed"])
def test_a_job_that_was_given_up_expires_with_its_file(study, admin, preview, state):
    preview("Kim"), preview("Lee")
    old, recent = Job.objects.order_by("pk")
    deletion = Job.objects.create(kind="delete", unit="records")
    Job.objects.update(state=state, result=None, finished_at=LONG_AGO)
    Job.objects.filter(pk=recent.pk).update(finished_at=timezone.now())
    scoring = start_scoring(admin, study.corpus)
    work_until_idle()
    assert {old, recent, deletion, scoring} - set(Job.objects.all()) == {old}
    assert Upload.objects.get().job == recent


def test_a_preview_whose_file_has_expired_leads_back_to_the_form(client, preview):
    page = preview()
    Upload.objects.update(created_at=LONG_AGO)
    preview()
    again = go_on(client, page, confirm="")
    assert again.status_code == 200 and 'type="file"' in again.text


def test_a_file_does_not_expire_while_it_waits_to_be_imported(client, preview, all_are_large):
    page = preview()
    all_are_large()
    go_on(client, page, confirm="")
    Upload.objects.update(created_at=LONG_AGO)
    preview()
    work_until_idle()
    assert Label.objects.count() == 1


def test_scores_that_were_kept_say_how_to_renew_them(study, client, all_are_large):
    address = reverse("corpus-judges", args=[study.corpus_id])
    assert "Score again" not in client.get(address).text
    all_are_large()
    waiting = client.get(address).url
    work_until_idle()
    assert f'<a href="{address}">Score again' in client.get(waiting).text


def test_a_large_comparison_is_downloaded_without_a_second_wait(bank, client, all_are_large):
    new = freeze_bank(None, bank.corpus, policy="all")
    all_are_large()
    address = reverse("bank-changes", args=[new.pk])
    waiting = client.get(address).url
    work_until_idle()
    before, _, _ = client.get(waiting).text.partition('">Download as CSV')
    link = before.rpartition('href="')[2].replace("&amp;", "&")
    assert client.get(address + link)["Content-Type"].startswith("text/csv")


@pytest.mark.parametrize("rater", ["K\0im", "K\ud800im"], ids=["nul", "surrogate"])
def test_text_that_no_database_takes_fails_no_job(client, preview, rater):
    go_on(client, preview(rater), confirm="")
    assert {job.state for job in Job.objects.all()} == {"done"}


def test_a_sample_of_any_size_is_the_whole_bank(client, bank, server):
    form = {"models": "m at mock", "banks": bank.pk, "seed": 0, "sample": 10**400, "dtype": "auto"}
    form |= {"layouts": "v1", "paraphrases": "plain", "features": "none"}
    [part] = client.post(reverse("launch"), form).context["plan"].parts
    assert part.discourse_count == bank.discourse_count
