"""What a freeze shows beforehand, what it refuses, and what an exported bank still says."""

import json
from importlib import import_module

import pytest
from django.apps import apps
from django.urls import reverse

from annotation.banks.proposals import propose_bank
from annotation.banks.services import freeze_bank, store_bank_file
from annotation.corpora.importing.services import import_corpus
from annotation.models import Bank, Pair, Verdict
from annotation.review.services import edit
from annotation.review.working_copies import Change
from annotation.studies.design import curating
from annotation.studies.design import services as design
from annotation.studies.results.adjudication import queue
from disq.errors import DisqError
from disq.readers import ReadOptions, read_corpus
from disqsite.cli.asking import stored_bank
from disqsite.upkeep.deleting import delete
from tests.support.freezing import VERDICTS, add_judge, command, label, names, origins, rule


def test_rejecting_the_judges_only_yes_brings_in_none_of_its_noes(corpus, study):
    rule(study, a=False, d=False)
    assert names(corpus, keep_unaccepted=True) == "ef"
    assert names(corpus, policy="all") == "bcef"


@pytest.mark.parametrize("action", ["exclude", "remove", "reword"])
def test_nor_does_editing_it_away(corpus, action):
    pair = Pair.objects.get(event2__text="a")
    edit(None, corpus, 0, Change(action, pair.event2_id, pair.number, text="z", reason="Odd."))
    assert names(corpus, keep_unaccepted=True) == "def"


def test_the_policy_all_needs_no_judge(corpus, admin, as_user):
    corpus.judges.all().delete()
    address, client = reverse("bank-freeze", args=[corpus.pk]), as_user(admin)
    assert address in client.get(corpus.get_absolute_url()).text
    assert "c@1: 6 pairs from 3 discourses" in client.get(address, {"policy": "all"}).text
    assert names(corpus, policy="all") == "abcdef"


def test_the_policy_that_ignores_people_warns_and_is_on_no_page(corpus, study, admin, as_user):
    rule(study, a=False, f=False)
    client, address = as_user(admin), reverse("bank-freeze", args=[corpus.pk])
    client.post(address, {"policy": "judge"})
    assert not corpus.banks.exists()
    sent = {"corpus": corpus.pk, "policy": "judge"}
    reply = client.post("/api/v1/banks/", sent, content_type="application/json")
    assert reply.json()["pairs"] == 2
    assert "takes 2 that they reject" in reply.json()["warnings"][0]
    assert "takes 2 that they reject" in command("freeze", "c", "--policy", "judge").stderr


def test_a_gold_answer_that_people_contradict_waits_for_a_ruling(corpus):
    study = design.create_study(None, name="s", corpus=corpus, size=2, start=False)
    pair = Pair.objects.get(event2__text="f")
    gold = curating.add_known_item(None, study, pair, kind="gold", right_answer=True)
    study = design.open_study(None, study)
    for person in ("ann", "bo"):
        label(study, person, f="no", **dict.fromkeys("abcde", "yes"))
    assert gold.pk in queue(study)
    for policy in ("corrected", "confirmed", "all"):
        assert "f" not in names(corpus, policy=policy)
    rule(study, f=True)
    origin = origins(freeze_bank(None, corpus, policy="confirmed"))["f"]
    assert (origin["yes_labels"], origin["no_labels"], origin["ruling"]) == (0, 2, True)


def test_a_version_number_is_never_used_twice(corpus, tmp_path):
    delete(None, freeze_bank(None, corpus), agreed=0)
    assert freeze_bank(None, corpus).version == 2
    delete(None, corpus, agreed=0)
    again = import_corpus(None, "c", read_corpus([tmp_path / "c.csv"]))
    assert freeze_bank(None, again, policy="all").version == 3


def test_nor_is_one_that_the_first_release_deleted(corpus):
    freeze_bank(None, corpus).delete()  # as that release did, leaving only the activity log
    import_module("annotation.migrations.0005_bank_provenance").note_deleted_banks(apps, None)
    assert freeze_bank(None, corpus).version == 2


@pytest.mark.parametrize("verdicts", [dict.fromkeys(VERDICTS, "unreadable"), {"b": "yes"}, {}])
def test_a_failed_judge_is_refused_and_is_not_the_default(corpus, verdicts, admin, as_user):
    failed = add_judge(corpus, "failed", verdicts)
    corpus.jobs.create(kind="judge", judge=failed, params={"model": {}}, state="failed")
    with pytest.raises(DisqError, match=r"No reply of failed|failed has not judged"):
        freeze_bank(None, corpus, judge=failed)
    assert freeze_bank(None, corpus).judge_name == "small"
    page = as_user(admin).get(reverse("bank-freeze", args=[corpus.pk]))
    assert "so the verdicts are those of small" in page.text


def test_a_message_names_a_policy_by_its_value(corpus):
    Verdict.objects.update(value="no")
    with pytest.raises(DisqError, match=r"The policy 'corrected' takes no pair"):
        freeze_bank(None, corpus, policy=Bank.Policy.CORRECTED)


def test_the_preview_says_what_enters_what_changes_and_what_is_unfinished(corpus, study):
    freeze_bank(None, corpus, keep_unaccepted=True)
    label(study, "ann", a="yes", b="yes", c="yes", d="no")
    label(study, "bo", a="no", b="yes", d="no")
    shown = json.loads(command("freeze", "c", "--keep-unaccepted", "--dry-run", "--json").stdout)
    assert corpus.banks.count() == 1
    assert shown["version"] == 2
    assert shown["left_out"] == {"rejected by people": 1, "people's labels are tied": 1}
    assert shown["unfinished"] == {"waiting": 1, "partly_labelled": 1, "entering": 1}
    assert [(one["event2"], one["kind"], one["detail"]) for one in shown["changes"]["pairs"]] == [
        ("a", "removed", "people's labels are tied"),
        ("b", "added", "confirmed by people"),
        ("c", "added", "confirmed by people"),
        ("d", "removed", "rejected by people"),
    ]
    assert names(corpus, leave_out_unfinished=True) == "bf"


def test_nothing_is_frozen_if_a_colleague_rules_after_the_preview(corpus, study, admin, as_user):
    client, address = as_user(admin), reverse("bank-freeze", args=[corpus.pk])
    seen = propose_bank(corpus, policy="corrected", keep_unaccepted=False).fingerprint
    rule(study, a=False)
    page = client.post(address, {"policy": "corrected", "fingerprint": seen}, follow=True)
    assert "Nothing was frozen" in page.text
    assert "c@1: 1 pair from" in page.text  # the unticked box stays so
    sent = {"corpus": corpus.pk, "policy": "corrected", "fingerprint": seen}
    assert client.post("/api/v1/banks/", sent, content_type="application/json").status_code == 400
    assert not corpus.banks.exists()


def test_two_versions_compare_alike_everywhere(corpus, study, researcher, as_user):
    old = freeze_bank(None, corpus)
    rule(study, a=False, b=True)
    new, client = freeze_bank(None, corpus, policy="corrected"), as_user(researcher)
    changes = client.get(f"/api/v1/banks/{new.pk}/changes/").json()
    assert [changes[key] for key in ("added", "removed", "changed", "unchanged")] == [1, 1, 0, 1]
    assert json.loads(command("diff", "c@1", "c@2", "--json").stdout) == changes
    assert client.get(f"/api/v1/banks/{old.pk}/changes/").status_code == 400
    for bank in (old, new):
        page = client.get(reverse("bank-changes", args=[bank.pk]))
        assert page.context["changes"].as_json() == changes
    sheet = client.get(reverse("bank-changes", args=[new.pk]), {"format": "csv"}).getvalue()
    assert b"removed,0,0,Contingency.Cause.Result,x,a,rejected by people" in sheet
    assert client.get(reverse("bank-changes", args=[new.pk]), {"from": "x"}).status_code == 404


@pytest.mark.parametrize("kind", ["jsonl", "csv", "json", "datasets"])
def test_provenance_survives_an_export_and_an_import(corpus, study, kind, admin, as_user, tmp_path):
    label(study, "ann", b="yes", f="yes")
    label(study, "bo", b="yes")
    rule(study, c=True, d=False)
    bank = freeze_bank(None, corpus, keep_unaccepted=True)
    path = tmp_path / f"bank.{kind.replace('datasets', 'zip')}"
    path.write_bytes(as_user(admin).get(reverse("bank-pairs", args=[bank.pk, kind])).getvalue())
    copy = import_corpus(None, "copy", read_corpus([path]))
    for again in (copy.banks.get(), store_bank_file(path)):
        assert (origins(again), again.hash, again.language) == (origins(bank), bank.hash, "de")
    assert names(copy, policy="confirmed") == "bcf"
    assert names(copy) == "abcf"


def test_a_file_without_provenance_is_given_none(tmp_path):
    (tmp_path / "own.csv").write_text("arg1,arg2,sense,event1,event2,basis\nA,B,result,x,a,mine")
    bank = import_corpus(None, "own", read_corpus([tmp_path / "own.csv"])).banks.get()
    assert origins(bank)["a"]["basis"] == "listed in the file"
    assert bank.description == "The pairs that its file lists"


def test_a_datasets_folder_is_a_bank_unless_a_stored_one_has_its_name(
    corpus, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    freeze_bank(None, corpus)
    first = command("export", "bank", "c").stdout
    command("export", "bank", "c", "--format", "datasets", "-o", "c")
    freeze_bank(None, corpus, policy="all")
    assert command("export", "bank", "./c").stdout == first
    assert len(command("export", "bank", "c").stdout.splitlines()) == 6
    command("evaluate", "some/model", "--bank", "c/", "--dry-run")
    assert not Bank.objects.filter(name="file/c").exists()
    assert stored_bank("c/").hash == corpus.banks.get(version=1).hash


def test_an_export_of_a_bank_that_is_being_deleted_fails_and_is_not_short(corpus, admin, as_user):
    bank = freeze_bank(None, corpus)
    reply = as_user(admin).get(reverse("bank-pairs", args=[bank.pk, "jsonl"]))
    bank.discourses.first().delete()
    with pytest.raises(DisqError, match="was deleted while it was being read"):
        reply.getvalue()


def test_a_judge_on_trial_does_not_displace_the_pairs_of_a_file(tmp_path, admin, as_user):
    (tmp_path / "c.csv").write_text("arg1,arg2,sense,event1,event2\nfirst,1,result,x,a\n")
    corpus = import_corpus(None, "c", read_corpus([tmp_path / "c.csv"], ReadOptions(language="de")))
    listed, tried = corpus.judges.get(), corpus.judges.create(name="tried", mode="direct")
    corpus.jobs.create(kind="judge", judge=tried, params={"model": {}, "sample": 1})
    page = as_user(admin).get(reverse("bank-freeze", args=[corpus.pk]))
    assert (page.context["form"]["judge"].value(), page.context["preview"]["pairs"]) == (
        listed.pk,
        1,
    )
    assert "tried was only tried" in propose_bank(corpus).warnings[0]
