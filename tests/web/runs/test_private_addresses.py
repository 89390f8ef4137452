"""Only admins see an endpoint's address."""

import re
from importlib import import_module

import pytest
from django.apps import apps

import disq
from annotation.banks.selectors import load_bank
from annotation.banks.services import freeze_bank
from annotation.judges.services import Judging, start_judging
from annotation.models import Job
from annotation.platform.accounts.services import limit_user
from annotation.platform.endpoints.model_choice import describe_model
from annotation.platform.endpoints.services import edit_endpoint
from annotation.platform.jobs.services import resume_job
from annotation.platform.jobs.working import work_until_idle
from disq.backends.endpoint import retries
from tests.support.crawling import crawl
from tests.support.mock_endpoint import MODEL, Fault
from tests.web.running import asked, finished, plan_for, varied_tokens

HOSTS = re.compile(r"127\.0\.0\.1|localhost")
STORED_NOTE = (
    "The endpoint moved from http://localhost:1/v1 to http://localhost:2/v1 during this run. "
    "Its scores hold only if both served the same model."
)


@pytest.fixture
def used(bank, server, monkeypatch):
    """A run whose endpoint moved, a failed run, a judge with its bank, and a failed judge."""
    monkeypatch.setattr(retries, "RETRIES", 0)
    server.fault_for = lambda prompt: Fault(503) if len(asked(server)) > 10 else None
    moved, failed = (finished(plan_for(bank, server, limit))[0] for limit in (1, 2))
    server.fault_for = lambda prompt: None
    edit_endpoint(None, server.endpoint, {"url": f"{server.url}/"})
    resume_job(moved.job)
    work_until_idle()
    server.tokens = lambda prompt: varied_tokens(prompt) if "True" in prompt else [("Yes", 0.9)]
    model = describe_model(MODEL, "auto", server.endpoint)
    start_judging(None, bank.corpus, Judging(model))
    work_until_idle()
    freeze_bank(None, bank.corpus)
    server.fault_for = lambda prompt: Fault(400)
    start_judging(None, bank.corpus, Judging(model, "reasoned"))
    work_until_idle()
    assert Job.objects.filter(state="failed").count() == 2
    return moved, failed


def test_no_page_route_or_download_shows_a_researcher_one(used, bank, researcher, admin, as_user):
    limit_user(None, researcher, limited=True, corpora=[bank.corpus])
    client, (moved, failed) = as_user(researcher), used

    def get(address):
        reply = client.get(address, follow=True)
        return reply.status_code, reply.getvalue().decode(errors="replace")

    def kind_of(address):
        if address.startswith(("/manual/", "/static/")) or "exhibit=" in address:
            return None
        return re.sub(r"(?<!runs/)(?<!banks/)\b\d+", "", address.partition("?")[0])

    routes = [f"/api/v1/{name}/" for name in ("jobs", "runs", "judges", "banks")]
    replies = crawl(get, ["/", *routes, f"/api/v1/runs/{moved.pk}/report/"], kind_of)
    assert {moved.get_absolute_url(), failed.get_absolute_url()} <= replies.keys()
    assert any("The endpoint moved" in text and "disq-run" in text for _, text in replies.values())
    assert [address for address, (_, text) in replies.items() if HOSTS.search(text)] == []
    for address in (failed.get_absolute_url(), "/api/v1/jobs/"):
        assert "An admin can see why" in replies[address][1]
        assert "The endpoint http://127.0.0.1:" in as_user(admin).get(address).text


def test_an_upgrade_takes_them_out_of_stored_runs(bank, server, researcher, as_user):
    (run,) = finished(plan_for(bank, server))
    run.provenance["notes"].append(STORED_NOTE)
    run.report["warnings"].append(STORED_NOTE)
    run.save()
    import_module("evaluation.migrations.0004_private_addresses").hide_addresses(apps, None)
    report = as_user(researcher).get(f"/api/v1/runs/{run.pk}/report/").text
    assert report.count("The endpoint moved to another address during this run. Its scores") == 2
    assert not HOSTS.search(report)


def test_a_run_file_from_python_has_none(bank, server, tmp_path):
    result = disq.evaluate(MODEL, load_bank(bank), endpoint=disq.Endpoint(server.url), limit=1)
    result.save(tmp_path / "run")
    assert not HOSTS.search((tmp_path / "run").read_text())
