import json

import pytest
from django.urls import reverse

from annotation.banks import policies
from annotation.banks.selectors import load_bank
from annotation.banks.services import freeze_bank
from annotation.corpora.importing.services import import_corpus
from annotation.models import Discourse, Judge, Pair, Verdict
from annotation.platform.access import bank_named
from annotation.studies.results.decisions import Evidence
from disq.banks.decisions import Decision
from disq.errors import DisqError
from disq.readers import read_corpus
from disq.records import CONFIRMED, UNACCEPTED
from tests.support.banks import rows_of

# Each pair's second event is its name. The judge accepts a and b, and no pair of discourse 1.
VERDICTS = {"a": "yes", "b": "yes", "c": "no", "d": "unreadable", "e": "no", "f": "no"}


@pytest.fixture
def corpus(tmp_path):
    rows = [f"first,{'one' if name < 'e' else 'two'},result,x,{name}" for name in VERDICTS]
    (tmp_path / "c.csv").write_text("\n".join(["arg1,arg2,sense,event1,event2", *rows]))
    corpus = import_corpus(None, "c", read_corpus([tmp_path / "c.csv"]))
    judge = Judge.objects.create(corpus=corpus, name="small", mode="direct", model_name="m")
    for pair in Pair.objects.all():
        Verdict.objects.create(judge=judge, pair=pair, value=VERDICTS[pair.event2.text])
    return corpus


@pytest.fixture
def people_say(monkeypatch):
    def say(true_forms=(), **holds):
        pairs = {pair.event2.text: pair.pk for pair in Pair.objects.all()}
        decided = {
            pairs[name]: Decision(1, 1, value, studies=("s",), true_forms=true_forms)
            for name, value in holds.items()
        }
        monkeypatch.setattr(Evidence, "decisions", lambda self: decided)

    return say


def pairs_in(bank):
    return {pair.event2.text: pair for d in load_bank(bank).discourses for pair in d.pairs}


@pytest.mark.parametrize(
    ("policy", "keep", "expected"),
    [
        ("judge", True, "abef"),
        ("judge", False, "ab"),
        ("corrected", True, "cf"),
        ("corrected", False, "c"),
        ("confirmed", True, "c"),
    ],
)
def test_policies(corpus, people_say, policy, keep, expected):
    people_say(a=False, b=None, c=True, e=False)
    bank = freeze_bank(None, corpus, policy=policy, keep_unaccepted=keep)
    assert ("".join(pairs_in(bank)), bank.pair_count) == (expected, len(expected))


def test_pairs_keep_their_numbers_and_say_why_they_are_there(corpus, people_say):
    people_say(true_forms=("contrast",), a=False, c=True)
    pairs = pairs_in(freeze_bank(None, corpus, keep_unaccepted=True))
    assert {name: (pair.number, pair.provenance["basis"]) for name, pair in pairs.items()} == {
        "b": (1, policies.ACCEPTED),
        "c": (2, CONFIRMED),
        "e": (0, UNACCEPTED),
        "f": (1, UNACCEPTED),
    }
    assert (pairs["c"].provenance["verdict"], pairs["c"].true_forms) == ("no", ("contrast",))


def test_a_frozen_version_never_changes(corpus, admin):
    second = freeze_bank(admin, corpus)
    assert freeze_bank(admin, corpus) == second
    Discourse.objects.update(arg1="edited")
    assert load_bank(second).hash == second.hash
    third = freeze_bank(admin, corpus)
    assert (bank_named(admin, "c"), bank_named(admin, "c@2"), third.version) == (third, second, 3)
    with pytest.raises(DisqError, match="Choose from: c@3, c@2, c@1"):
        bank_named(admin, "c@9")


def test_a_judge_that_is_still_at_work_is_not_frozen(corpus):
    Verdict.objects.filter(value="unreadable").delete()
    with pytest.raises(DisqError, match="has not judged 1 pair"):
        freeze_bank(None, corpus)


def test_the_page_explains_a_policy_that_takes_nothing(corpus, admin, as_user):
    page = as_user(admin).post(
        reverse("bank-freeze", args=[corpus.pk]), {"policy": "confirmed"}, follow=True
    )
    assert "Have people label some" in page.text


def test_downloads_carry_provenance(corpus, researcher, as_user):
    bank, client = freeze_bank(None, corpus, keep_unaccepted=True), as_user(researcher)
    pairs = rows_of(client.get(reverse("bank-pairs", args=[bank.pk, "jsonl"])).getvalue().decode())
    assert [(row["judge"], row["verdict"]) for row in pairs][1:3] == [
        ("small", "yes"),
        ("small", "no"),
    ]
    authors = json.loads(client.get(reverse("bank-pairs", args=[bank.pk, "json"])).getvalue())
    assert authors["0"]["events"] == [["x", "a"], ["x", "b"]]
    choice = {"protocol": "standard", "layout": "v2", "paraphrase": "p1", "format": "jsonl"}
    address = reverse("bank-questions", args=[bank.pk])
    asked = rows_of(client.get(address, choice | {"feature": "none"}).getvalue().decode())
    assert (len(asked), asked[-1]["basis"]) == (8, UNACCEPTED)  # one sense, so none is false
    assert "needs a context" in client.get(address, choice | {"feature": "context"}).text
