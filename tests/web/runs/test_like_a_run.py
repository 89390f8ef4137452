"""A new model is asked the questions of a stored run, also those of an earlier release."""

import re
from html import unescape

import pytest
from django.urls import reverse
from typer.testing import CliRunner

from annotation.banks.services import freeze_bank
from annotation.platform.accounts.tokens import create_token
from annotation.platform.jobs.working import work_until_idle
from disq.banks.selection import Selection
from disq.errors import DisqError
from disq.questioning.protocol import Protocol
from disqsite.cli import app
from evaluation.models import Run
from evaluation.runs.services import launch
from tests.support.banks import LISTED, rows_of
from tests.support.judging import run
from tests.support.mock_endpoint import MODEL
from tests.support.studies import Annotator, make_study
from tests.web.running import asked, finished, plan_for

OLD_STANDARD = Protocol(LISTED.data | {"name": "standard"})
AS_THEN = {"protocol": OLD_STANDARD, "selection": Selection(sample=3, seed=5), "layouts": ["v2"]}
EVALUATE = ("evaluate", MODEL, "--endpoint", "mock")


def said(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).output


@pytest.fixture
def old(bank, server):
    """A run of another model, with the prompts that it sent. Its bank has a later version."""
    (old,) = finished(plan_for(bank, server, **AS_THEN))
    Run.objects.update(model_name="earlier-model")
    freeze_bank(None, bank.corpus, policy="all")
    old.prompts = sorted(asked(server))
    server.requests.clear()
    return old


def assert_asked_the_same(old, server):
    work_until_idle()
    new = Run.objects.exclude(pk=old.pk).get()
    assert sorted(asked(server)) == old.prompts
    assert (new.leaderboard, new.bank, new.scope) == (old.leaderboard, old.bank, old.scope)


def test_the_leaderboards_command_asks_the_same(old, server):
    advice = re.search(r"disq evaluate MODEL (.*)", said("leaderboard", old.bank))[1]
    assert "new leaderboard" not in said(*EVALUATE, *advice.split())
    assert_asked_the_same(old, server)


def test_the_leaderboards_button_asks_the_same(old, server, admin, as_user):
    client = as_user(admin)
    board = client.get(old.leaderboard_address).text
    assert "under the pre-0.3 standard protocol" in board
    address = re.search(r'href="([^"]*)">Add a model', board)[1]
    form = client.get(address).context["form"]
    sent = {one.name: one.value() for one in form if one.value() is not None}
    sent["models"] = f"{MODEL} at mock"
    review = client.post(address, sent)
    reloaded = client.get(reverse("launch"), {"job": review.context["job"].pk}).text
    address = unescape(re.search(r'id="launch" method="post" action="([^"]*)"', reloaded)[1])
    assert client.post(address, sent | {"change": ""}).context["form"].like == old
    client.post(address, sent | {"launch": ""})
    assert_asked_the_same(old, server)


def test_rest_asks_the_same(old, server, admin, client):
    headers = {"Authorization": f"Bearer {create_token(None, admin, 'script')}"}
    sent = {"models": [MODEL], "endpoint": "mock"}
    for more, status in (({}, 400), ({"like": old.pk}, 201)):
        reply = client.post(
            "/api/v1/experiments/", sent | more, "application/json", headers=headers
        )
        assert reply.status_code == status
    assert_asked_the_same(old, server)


def test_a_runs_protocol_gives_its_questions(old):
    options = ("--sample", 3, "--seed", 5, "--template", "v2", "--protocol", f"run:{old.pk}")
    rows = rows_of(run("questions", old.bank, *options))
    assert sorted({row["prompt"] for row in rows}) == sorted(set(old.prompts))


@pytest.mark.parametrize("own", [("--bank", "demo@2"), ("--sample", 2), ("--protocol", "paper")])
def test_other_questions_are_not_silently_overruled(old, own):
    with pytest.raises(DisqError, match="Leave out your own"):
        run(*EVALUATE, "--like", old.pk, *own)


def test_a_launch_that_would_be_ranked_alone_says_how_to_join(old, admin, as_user):
    assert f"--like {old.pk}" in said(*EVALUATE, "--bank", "demo", "--dry-run")
    form = {"models": f"{MODEL} at mock", "banks": old.bank_id, "seed": 0, "dtype": "auto"}
    form |= {"layouts": "v1", "paraphrases": "plain", "features": "none"}
    assert f"?like={old.pk}" in as_user(admin).post(reverse("launch"), form).text


def test_a_command_of_an_earlier_release_does_not_start_afresh(bank, server, admin, as_user):
    begun = launch(None, plan_for(bank, server, **AS_THEN), foreground=True).runs.get()
    assert "Under way" not in as_user(admin).get(reverse("runs")).text
    command = (*EVALUATE, "--bank", "demo", "--sample", 3, "--seed", 5, "--template", "v2")
    with pytest.raises(DisqError, match=f"disq job resume {begun.job_id}`"):
        run(*command)
    assert not server.requests
    assert "Overall" in run("job", "resume", begun.job_id)
    run(*command)
    rows = as_user(admin).get(reverse("runs")).context["rows"]
    assert [protocol for _, _, protocol in rows] == ["standard", "pre-0.3 standard"]


@pytest.mark.parametrize("small", [0, 5000])
def test_an_outdated_bank_marks_its_leaderboard_and_no_model(
    server, admin, as_user, small, monkeypatch
):
    monkeypatch.setattr("evaluation.results.selectors.SMALL", small)
    study = make_study(size=4, overlap=1)
    Annotator(study, "ann").work(lambda item: "no")
    (new,) = finished(plan_for(study.corpus.banks.get(), server))
    page = as_user(admin).get(new.leaderboard_address).text
    assert page.count("demo@1 is out of date") == 1 and "‡" not in page


def test_the_command_names_its_release():
    assert re.fullmatch(r"DiSQ \d+\.\d+\.\d+\n", run("--version"))
