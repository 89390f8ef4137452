"""What enters a bank when no option is given, by every road."""

import json

import pytest
from django.urls import reverse

from annotation.banks.proposals import propose_bank
from annotation.banks.selectors import load_bank
from annotation.banks.services import freeze_bank
from annotation.corpora.importing.services import import_corpus
from annotation.models import Bank, Item
from annotation.studies.design import services as design
from disq.readers import read_corpus
from tests.support import roads
from tests.support.freezing import command, label, names, origins, rule
from tests.support.studies import Annotator


@pytest.fixture(params=["page", "command", "rest", "python"])
def frozen(request, corpus, admin, as_user):
    """Freezes by one road with no options, and names the pairs that entered."""

    def freeze():
        client, address = as_user(admin), reverse("bank-freeze", args=[corpus.pk])
        if request.param == "page":
            form = client.get(address).context["form"]
            client.post(address, {field.name: field.value() or "" for field in form})
        elif request.param == "command":
            command("freeze", "c")
        elif request.param == "rest":
            client.post("/api/v1/banks/", {"corpus": corpus.pk}, content_type="application/json")
        else:
            freeze_bank(None, corpus)
        return "".join(origins(Bank.objects.latest("version")))

    return freeze


def test_peoples_decisions_correct_the_judge(frozen, study):
    for person in ("ann", "bo"):
        label(study, person, a="no", d="yes")
    assert frozen() == "df"


def test_a_discourse_with_no_accepted_pair_stays_out_unless_asked_for(frozen, corpus):
    assert frozen() == "af"
    assert json.loads(command("freeze", "c", "--keep-unaccepted", "--json").stdout)["pairs"] == 4


def test_a_tie_stays_out_until_someone_decides(frozen, corpus, study):
    label(study, "ann", a="yes")
    label(study, "bo", a="no")
    assert frozen() == "f"
    assert names(corpus, policy="all") == "bcdef"
    assert propose_bank(corpus).reasons_left_out["people's labels are tied"] == 1
    rule(study, a=True)
    assert frozen() == "af"


def test_a_counterfactual_with_a_tie_is_not_asked_as_false(corpus):
    study = design.create_study(
        None, name="s", corpus=corpus, sampling="all", overlap=2, counterfactuals=1
    )
    Annotator(study, "ann").work(lambda item: "yes")
    Annotator(study, "bo").work(lambda item: "yes" if item.targeted else "no")
    pairs = [pair for d in load_bank(freeze_bank(None, corpus)).discourses for pair in d.pairs]
    tied = study.items.get(kind=Item.Kind.COUNTERFACTUAL)
    assert {pair.event2.text: pair.true_forms for pair in pairs if pair.true_forms} == {
        tied.pair.event2.text: (tied.form,)
    }


def test_an_imported_bank_is_whole_and_its_next_version_heeds_its_labels(corpus, study, tmp_path):
    label(study, "ann", a="no")
    bank = freeze_bank(None, corpus, policy="judge", keep_unaccepted=True)
    command("export", "bank", "c", "-o", tmp_path / "old.jsonl")
    copy = import_corpus(None, "copy", read_corpus([tmp_path / "old.jsonl"]))
    assert copy.banks.get().hash == bank.hash
    assert names(copy) == "f"


def test_freezing_an_untouched_import_makes_no_new_version(tmp_path):
    (tmp_path / "own.csv").write_text("arg1,arg2,sense,event1,event2\nA,B,result,x,a")
    corpus = import_corpus(None, "own", read_corpus([tmp_path / "own.csv"]))
    assert freeze_bank(None, corpus).version == 1


def test_with_no_judge_no_road_chooses_a_policy(corpus, admin, as_user):
    corpus.judges.all().delete()
    client = as_user(admin)
    page = client.get(reverse("bank-freeze", args=[corpus.pk]))
    assert "Choose which pairs" in page.text
    assert not page.context["form"].errors
    assert not page.context["form"]["policy"].value()
    assert roads.freeze("page", client, corpus) is roads.freeze("rest", client, corpus) is None
    assert roads.freeze("page", client, corpus, policy="all").pair_count == 6
