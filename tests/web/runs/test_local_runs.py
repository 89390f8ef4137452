"""Runs of local checkpoints, with their revisions and their reasoning."""

from dataclasses import replace

import pytest

from annotation.platform.jobs.working import work_until_idle
from disq.banks.selection import Selection
from disq.errors import DisqError
from disq.questioning.protocol import load_protocol
from evaluation.runs.plans import Plan
from evaluation.runs.services import launch_once
from tests.support.judging import run_json
from tests.support.mock_hub import commit_of, mock_hub
from tests.support.tiny_models import write_thinking_model, write_tiny_model
from tests.web.running import finished, plan_for


def plan_of(bank, model, **options):
    return Plan([str(model)], [bank], load_protocol(), selection=Selection(1), **options)


def test_a_revision_is_launched_by_command_and_rest_and_named(
    bank, tmp_path, admin, as_user, monkeypatch
):
    monkeypatch.setattr("disqsite.cli.runs.start_django", lambda: None)
    branches = {
        name: write_tiny_model(tmp_path / name, seed=seed)
        for seed, name in enumerate(("main", "step1000"))
    }
    with mock_hub(tmp_path / "cache", {"lab/model": branches}):
        run_json("evaluate", "lab/model", "--bank", "demo", "--limit", 1, "--revision", "step1000")
        sent = {"models": ["lab/model"], "banks": [bank.pk], "limit": 1, "revision": "main"}
        assert (
            as_user(admin).post("/api/v1/experiments/", sent, "application/json").status_code == 201
        )
        work_until_idle()
    for run, name in zip(bank.runs.order_by("pk"), ("step1000", "main"), strict=True):
        assert run.report and run.short_name == f"model ({name})"
        page = as_user(admin).get(run.get_absolute_url()).text
        assert f"{name}, <code>{commit_of(branches[name])}" in page


def test_a_revision_needs_a_hub_model(bank, server, tmp_path):
    on_hub = plan_of(bank, "lab/model", revision="step1000")
    latest = replace(on_hub, revision="")
    assert [launch_once(None, plan)[1] for plan in (on_hub, latest, on_hub)] == [True, True, False]
    for plan, message in (
        (plan_for(bank, server, revision="step1000"), "Only a hub model"),
        (plan_of(bank, tmp_path, revision="step1000"), "Only a hub model"),
        (replace(on_hub, revision="../other"), "branch, tag or commit"),
    ):
        with pytest.raises(DisqError, match=message):
            plan.check()


def test_a_model_that_always_thinks_is_labelled_and_its_replies_are_stored(bank, tmp_path):
    plan = plan_of(bank, write_thinking_model(tmp_path / "r1", "False"), reasonings=["off", "low"])
    assert [run.job.state for run in finished(plan)] == ["done", "cancelled"]  # it has no levels
    plan = replace(plan, anyway=True, reuse=False)
    off, low = finished(plan)
    assert (off.short_name, low.short_name) == ("r1 (thinks regardless)", "r1 (reasoning low)")
    assert off.provenance["reads"] == low.provenance["reads"] == "text"
    facts = ("value", "text", "reasoning", "finish", "output_tokens", "reasoning_tokens")
    assert set(off.answers.values_list(*facts)) == {(False, "False", "It is true.", "stop", 4, 1)}
    assert all(answer.reused for answer in finished(replace(plan, reuse=None))[0].answers.all())
    (short,) = finished(replace(plan, reasonings=["low"], max_tokens=1))
    assert short.report["outcomes"]["cut_off"] == short.question_count
