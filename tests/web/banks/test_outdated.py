"""A bank says so when people's work has overtaken it, and its card says only what is true."""

import json
from io import BytesIO
from zipfile import ZipFile

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from annotation.banks.outdating import outdated_warnings
from annotation.banks.services import freeze_bank
from annotation.models import Discourse, Pair
from annotation.review.services import edit
from annotation.review.working_copies import Change
from annotation.studies.design import services as design
from annotation.studies.results import withdrawals
from disqsite.upkeep.deleting import count_peoples_work, delete
from evaluation.models import Run
from tests.support import roads
from tests.support.freezing import command, label, rule
from tests.support.mock_endpoint import MODEL
from tests.support.studies import Annotator
from tests.web.running import finished, plan_for

NOTICE = (
    "c@1 is out of date: it holds 2 pairs that people reject or dispute, "
    "and lacks 1 pair that people have confirmed."
)


@pytest.fixture
def outdated(corpus, study):
    bank = freeze_bank(None, corpus)
    label(study, "ann", a="no", b="yes", d="no", f="yes")
    label(study, "bo", a="no", b="yes", d="no", f="no")
    return bank


def card_of(client, bank):
    packed = client.get(reverse("bank-pairs", args=[bank.pk, "datasets"])).getvalue()
    return " ".join(ZipFile(BytesIO(packed)).read("README.md").decode().split()).replace("\\", "")


def test_every_export_says_so(outdated, researcher, as_user, tmp_path):
    client, address = as_user(researcher), f"/api/v1/banks/{outdated.pk}/"
    assert NOTICE in client.get(outdated.get_absolute_url()).text
    assert NOTICE in card_of(client, outdated)
    assert NOTICE in client.get(address).json()["warnings"][0]
    for route in ("export/", "questions/"):
        assert NOTICE in client.get(address + route)["DiSQ-Warning"]
    assert NOTICE in command("export", "bank", "c").stderr
    assert NOTICE in command("questions", "c").stderr
    command("export", "bank", "c", "--format", "datasets", "-o", tmp_path / "out")
    assert NOTICE in (tmp_path / "out/README.md").read_text()


def test_every_launch_says_so(outdated, admin, as_user, server):
    client, sent = as_user(admin), {"models": ["some/model"], "banks": [outdated.pk]}
    assert NOTICE in command("evaluate", "some/model", "--bank", "c", "--dry-run").stderr
    reply = client.post("/api/v1/experiments/estimate/", sent, content_type="application/json")
    assert NOTICE in " ".join(reply.json()["warnings"])
    sent |= {"models": [MODEL], "endpoint": server.endpoint.name}
    reply = client.post("/api/v1/experiments/", sent, content_type="application/json")
    assert NOTICE in " ".join(reply.json()["warnings"])
    [run] = finished(plan_for(outdated, server))
    assert NOTICE in client.get(run.get_absolute_url()).text


def test_a_new_version_is_up_to_date_and_the_old_one_points_to_it(outdated, admin, as_user):
    new, client = freeze_bank(None, outdated.corpus), as_user(admin)
    assert "out of date" not in client.get(new.get_absolute_url()).text + card_of(client, new)
    assert "There is a later version, c@2." in command("export", "bank", "c@1").stderr


def test_edits_and_true_counterfactuals_outdate_it_too(corpus):
    freeze_bank(None, corpus, policy="all")
    study = design.create_study(
        None, name="s", corpus=corpus, sampling="all", overlap=1, counterfactuals=1
    )
    Annotator(study, "ann").work(lambda item: "yes")
    pair = Pair.objects.exclude(pk=study.items.get(targeted=False).pair_id).first()
    edit(None, corpus, pair.discourse.number, Change("exclude", pair=pair.number, reason="Odd"))
    assert (
        "it holds 1 pair that reviewers have excluded or replaced, "
        "and asks 1 counterfactual that people find true or dispute."
    ) in command("export", "bank", "c").stderr


def test_the_card_claims_no_check_that_nobody_made(corpus, admin, as_user):
    card = card_of(as_user(admin), freeze_bank(None, corpus, policy="corrected"))
    assert "corrected by people" not in card
    assert "no label or ruling for 2 of its 2 pairs" in card


def test_the_card_counts_the_pairs_that_were_rejected_or_refused(corpus, study, admin, as_user):
    rule(study, a=False, f=True)
    bank = freeze_bank(None, corpus, policy="judge", keep_unaccepted=True)
    card = card_of(as_user(admin), bank)
    assert "The judge's Yes pairs, and 2 that the judge did not accept." in card
    assert "People rejected or disputed 1 of its pairs, which its questions expect to be" in card
    assert "no label or ruling for 2 of its 4 pairs" in card


@pytest.mark.parametrize("how", ["set aside", "study", "import", "ruling"])
def test_a_confirmation_that_stops_counting_outdates_it(corpus, study, admin, as_user, how):
    client, item = as_user(admin), study.items.get(pair__event2__text="b")
    if how in ("set aside", "study"):
        label(study, "ann", b="yes")
    elif how == "import":
        roads.import_label("rest", client, None, item, "cy", "yes")
    else:
        rule(study, b=True)
    bank = freeze_bank(None, corpus)
    assert outdated_warnings(bank) == []
    if how == "set aside":
        withdrawals.set_aside(None, study.members.get(), True)
    elif how == "study":
        delete(None, study, agreed=count_peoples_work(study))
    elif how == "import":
        withdrawals.withdraw_import(None, study.imports.get(), True)
    else:
        rule(study, b=None)
    assert "1 pair whose confirmation or acceptance no longer counts" in card_of(client, bank)
    assert outdated_warnings(freeze_bank(None, corpus)) == []


def test_so_does_an_acceptance_that_is_withdrawn(corpus):
    edit(None, corpus, 0, Change("arguments", arg1="First"))
    edit(None, corpus, 0, Change("accept", pair=3))
    bank = freeze_bank(None, corpus)
    edit(None, corpus, 0, Change("unaccept", pair=3))
    assert "1 pair whose confirmation or acceptance" in "".join(outdated_warnings(bank))


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (Change("sense", connective="so"), "has an old connective or other senses in 1 "),
        (Change("sense", other_senses="contrast"), "has an old connective or other senses in 1 "),
        (Change("arguments", context="In May."), "1 pair that reviewers have excluded"),
    ],
)
def test_a_corrected_detail_outdates_it(corpus, change, said):
    bank = freeze_bank(None, corpus)
    edit(None, corpus, 0, change)
    assert said in "".join(outdated_warnings(bank))
    assert outdated_warnings(freeze_bank(None, corpus)) == []


def test_so_does_a_new_sense_for_the_same_arguments_in_another_discourse(corpus):
    Discourse.objects.filter(number=1).update(arg2="1", sense="Comparison.Contrast")
    edit(None, corpus, 0, Change("sense", connective="so"))
    bank = freeze_bank(None, corpus)
    assert outdated_warnings(bank) == []
    edit(None, corpus, 1, Change("sense", sense="reason"))
    assert "other senses in 1 " in "".join(outdated_warnings(bank))


@pytest.fixture
def answers(outdated, tmp_path):
    ids = [json.loads(line)["id"] for line in command("questions", "c").stdout.splitlines()]
    (path := tmp_path / "a.csv").write_text("id,answer\n" + "".join(f"{i},True\n" for i in ids))
    return path


def test_outside_answers_say_so(outdated, answers, admin, as_user):
    assert NOTICE in command("score", answers, "--bank", "c").stderr
    assert NOTICE in command("score", answers, "--bank", "c", "--model", "one").stderr
    file, client = SimpleUploadedFile("a.csv", answers.read_bytes()), as_user(admin)
    reply = client.post("/api/v1/runs/score/", {"file": file, "bank": outdated.pk, "model": "two"})
    assert NOTICE in " ".join(reply.json()["warnings"])
    assert NOTICE in client.get(Run.objects.last().get_absolute_url()).text


def test_imported_runs_say_so_once(answers, admin, as_user, tmp_path):
    command("score", answers, "--bank", "c", "--model", "one")
    run = Run.objects.get()
    for name, then in {"two": ["c@1 is out of date: long ago."], "three": []}.items():
        Run.objects.filter(pk=run.pk).update(model_name=name, warnings=then)
        command("export", "run", run.pk, "-o", tmp_path / name)
        said = command("import-run", tmp_path / name).stderr
        assert NOTICE in said
        assert said.count("out of date") == 1
    files = [SimpleUploadedFile(name, (tmp_path / name).read_bytes()) for name in ("two", "three")]
    page = as_user(admin).post("/runs/import/", {"files": files}, follow=True)
    assert page.text.count(NOTICE) == 1


def test_the_leaderboard_says_so(corpus, study, server, admin, as_user):
    [run] = finished(plan_for(freeze_bank(None, corpus), server))
    rule(study, a=False)
    assert command("leaderboard", "c").stderr.count("c@1 is out of date") == 1
    assert "c@1 is out of date" in as_user(admin).get(f"/leaderboards/{run.leaderboard}/").text
