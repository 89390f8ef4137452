"""The Build page keeps the last build's choices, and refuses those that it could not honour."""

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from annotation.events.services import Extracting, start_extraction
from annotation.judges.services import Judging, continue_judging, start_judging
from annotation.models import Extraction, Job, Verdict
from annotation.platform.endpoints.services import edit_endpoint
from annotation.platform.jobs.working import work_until_idle
from disq.errors import DisqError
from disq.judging.examples import shipped_text
from disq.questioning.protocol import load_protocol
from tests.support.judging import run
from tests.support.mock_endpoint import MODEL, Fault


@pytest.fixture
def build(corpus, admin, as_user):
    """Opens the page, changes these fields, sends the form, and lets the workers finish."""
    client, address = as_user(admin), reverse("corpus-build", args=[corpus.pk])

    def build(**changes):
        shown = {field.name: field.value() for field in client.get(address).context["form"]}
        sent = {name: value for name, value in (shown | changes).items() if value is not None}
        reply = client.post(address, sent)
        work_until_idle()
        return reply

    return build


@pytest.fixture
def asking(server):
    return {"model": MODEL, "endpoint": server.row.pk}


def own_examples():
    return SimpleUploadedFile("mine.toml", shipped_text().replace("A pipe", "A tank").encode())


def last_judging():
    return Job.objects.filter(kind="judge").latest("pk").params


def test_an_extraction_elsewhere_keeps_the_trial_and_refuses_a_lower_cap(build, asking, corpus):
    build(**asking, sample=1)
    run("extract", corpus.name)
    build()
    assert (last_judging()["sample"], last_judging()["model"]["name"]) == (1, MODEL)
    with pytest.raises(DisqError, match="a lower cap removes none"):
        start_extraction(None, corpus, Extracting(cap=1))


def test_correcting_a_typo_keeps_every_other_choice(build, asking, server):
    server.fault_for = lambda prompt: Fault(404)
    more = {"sample": 1, "protocol": "standard-de", "cap": 2, "examples": own_examples()}
    build(**asking | more | {"model": "typo"})
    failed = Job.objects.get(state="failed").params
    server.fault_for = lambda prompt: None
    edit_endpoint(None, server.row, {"url": f"{server.url}/"})
    build(model=MODEL)
    assert Verdict.objects.count() == 2  # of one discourse, under the cap
    assert last_judging() | {"model": None} == failed | {"model": None}
    assert last_judging()["model"]["endpoint_name"] == "mock"


def test_a_commands_trial_and_protocol_file_are_kept(build, corpus, server):
    run("extract", "weather")
    own = load_protocol("standard-de").data | {"name": "from-a-file"}
    start_judging(None, corpus, Judging(server.model, limit=1, protocol=own))
    work_until_idle()
    continue_judging(None, corpus.judges.get(), only_edited=True)
    build()
    assert (last_judging()["sample"], last_judging()["protocol"]["name"]) == (1, "from-a-file")


def test_kept_choices_can_be_dropped_and_do_not_hinder_the_built_in_judge(build, asking, head):
    build(**asking, sample=1, protocol="standard-de", examples=own_examples())
    build(sample="", keep_examples=None)
    assert (last_judging()["sample"], last_judging()["examples"]) == (None, {})
    build(examples=own_examples())
    build(model="")
    assert (last_judging()["mode"], head.asked) == ("built-in", 6)


def test_a_refused_form_says_that_its_file_must_be_chosen_again(build, asking):
    page = build(**asking, sample=0, examples=own_examples()).text
    assert "Choose mine.toml again" in page


@pytest.mark.parametrize(("first", "then"), [("whole", "roles"), ("roles", "whole")])
def test_another_kind_of_events_is_refused(build, asking, corpus, first, then):
    build(**asking, events=first)
    jobs = Job.objects.count()
    assert "import the corpus again" in build(events=then).text
    with pytest.raises(DisqError, match="import the corpus again"):
        start_extraction(None, corpus, Extracting(events=then))
    assert Job.objects.count() == jobs
    assert build().status_code == 302


def test_our_tagger_is_refused_after_allennlps(build, asking):
    build(**asking, archive="srl.tar.gz")
    Extraction.objects.update(extractor="allennlp@0123")
    assert build().status_code == 302
    assert "has events from allennlp@0123" in build(archive="").text


def test_a_cap_below_the_pairs_that_exist_is_refused(build, asking):
    build(**asking, sample=1)
    assert "already has up to 4 pairs" in build(cap=2, sample="").text
    assert Job.objects.filter(kind="judge").count() == 1
