import csv
import json
from collections import Counter
from importlib import import_module

import pytest
from django.apps import apps
from django.urls import reverse
from sklearn.metrics import cohen_kappa_score, precision_score, recall_score, roc_auc_score

from annotation.banks.proposals import propose_bank
from annotation.models import Corpus, Endpoint, Pair, Verdict
from annotation.platform.jobs.working import work_until_idle
from annotation.studies.design.services import create_study
from annotation.studies.results.judge_scores import flags_of
from annotation.studies.results.label_files import label_lines
from annotation.studies.results.methods import methods_paragraph
from annotation.studies.results.statistics import Results
from disq.agreement.yardstick import EVERY_CANDIDATE, FIRST_EVENTS, STRICT_PROXY
from disq.errors import DisqError
from disq.records import LINKED
from tests.support.judging import run, run_json
from tests.support.mock_endpoint import MODEL, mock_endpoint
from tests.support.studies import Annotator, make_study

FLAG = "no better than taking every candidate"


def add_link(corpus, number, arg1, unit1, same_sentence=False):
    discourse = corpus.discourses.create(
        number=number, arg1=arg1, arg2=f"River{number} rose", sense="Comparison.Contrast"
    )
    one = discourse.events.create(side=1, text=unit1, extractor="imported")
    two = discourse.events.create(side=2, text=discourse.arg2, extractor="imported")
    provenance = {"basis": LINKED, "same_sentence": same_sentence}
    discourse.pairs.create(number=0, event1=one, event2=two, provenance=provenance)


@pytest.fixture
def linked():
    """24 links with two candidates each, of which "Rain fell" is linked. It comes first in six.

    The tagger finds that very unit in half of them. The other half's unit has one more word, and
    outscores the tagger's pairs.
    """
    corpus = Corpus.objects.create(name="linked", ready=True)
    for n in range(24):
        arg1 = "Rain fell. Dogs barked" if n < 6 else "Dogs barked. Rain fell"
        add_link(corpus, n, arg1, "Rain fell" if n % 2 else "Rain fell poured")
    add_link(corpus, 24, "Dogs barked. Rain fell", "Dogs barked", same_sentence=True)
    return corpus


def figures(table):
    return [
        (row["judge"], row["pairs"], *(row[key]["value"] for key in ("precision", "recall", "auc")))
        for row in table["rows"]
    ]


def test_a_judge_is_scored_on_the_taggers_pairs_beside_the_rules(linked, head, admin, as_user):
    run("judge", "linked")
    with pytest.raises(DisqError, match="extract --all"):
        run("judges", "linked")
    linked.judges.all().delete()
    run("extract", "linked", "--all")
    run("judge", "linked")
    found = run_json("judges", "linked")
    assert figures(found["scores"][0]) == [
        ("built-in", 48, 1, 1, 1),
        (FIRST_EVENTS, 48, 0.25, 0.25, 0.25),
        (EVERY_CANDIDATE, 48, 0.5, 1, 0.5),
    ]
    assert (found["warnings"], STRICT_PROXY in found["scores"][0]["note"]) == ([], True)
    client = as_user(admin)
    assert client.get(f"/api/v1/judges/{linked.judges.get().pk}/scores/").json() == found
    page = client.get(reverse("corpus-judges", args=[linked.pk])).text
    assert "strict proxy" in page
    assert f"?job={linked.jobs.get(kind='judge-scores').pk}&amp;exhibit=links" in page


@pytest.fixture
def judged(linked, head):
    """In 12 discourses the linked unit is the likeliest pair, and "Rain fell" only a runner-up."""
    run("extract", "linked", "--all")
    run("judge", "linked")
    return linked


def rows_of(reply):
    return list(csv.DictReader(reply.getvalue().decode("utf-8-sig").splitlines()))


def test_a_runner_up_is_called_no_nowhere(judged, admin, as_user, tmp_path):
    client, judge = as_user(admin), judged.judges.get()
    export = client.get(reverse("corpus-verdicts-file", args=[judged.pk]), {"judge": judge.pk})
    (tmp_path / "copy.csv").write_bytes(content := export.getvalue())
    rows = list(csv.DictReader(content.decode("utf-8-sig").splitlines()))
    said = Counter(row["verdict"] for row in rows)
    assert all(float(row["probability"]) < 0.6 for row in rows if row["verdict"] == "no")
    assert said["runner-up"] == 12
    printed = run("import-verdicts", "linked", tmp_path / "copy.csv")
    assert f"{said['yes']} yes, 12 runners-up, {said['no']} no" in printed
    assert "12 pairs: passed over" in run("freeze", "linked", "--judge", "built-in", "--dry-run")
    exhibits = client.get(reverse("corpus-judges", args=[judged.pk])).context["exhibits"]
    for row in exhibits["judges"].rows:
        shown = dict(zip(exhibits["judges"].columns, row, strict=True))
        assert [shown[word.capitalize()] for word in said] == list(said.values())
        assert shown["Share of Yes"] == said["yes"] / len(rows)
    assert exhibits["agreement"].rows[0][2] == len(rows) - 12
    assert (
        "Runner-up</strong> 0.81"
        in client.get(reverse("review-discourse", args=[judged.pk, 0])).text
    )
    sheet = rows_of(client.get("/api/v1/reviews/export/", {"corpus": judged.pk, "format": "csv"}))
    assert Counter(row["verdict"] for row in sheet) == said
    for show in said:
        page = client.get(reverse("corpus-verdicts", args=[judged.pk]), {"show": show})
        assert page.context["page"].paginator.count == said[show]
    listed = client.get("/api/v1/verdicts/", {"judge": judge.pk, "page_size": 100}).json()
    assert sum(one["runner_up"] for one in listed["results"]) == 12


def test_the_export_has_every_verdict_that_the_page_counts(judged):
    unasked = "Contingency.Cause.NegResult"
    judged.discourses.filter(number=0).update(sense=unasked)
    rows = run("export", "verdicts", "linked", "--judge", "built-in").splitlines()
    assert len(rows) == Verdict.objects.count()


def test_an_upgrade_finds_the_stored_runners_up(judged):
    runners_up = Verdict.objects.filter(runner_up=True).values_list("pk", flat=True)
    before = set(runners_up.all())
    Verdict.objects.update(runner_up=False)
    import_module("annotation.migrations.0019_labels_that_count").find_runners_up(apps, None)
    assert set(runners_up.all()) == before != set()


def study_of_the_rain(corpus, **design):
    """One person says Yes to each pair about the rain, and so to every runner-up."""
    study = create_study(None, name="rain", corpus=corpus, overlap=1, counterfactuals=0, **design)
    Annotator(study, "ann").work(lambda item: "yes" if "Rain" in item.pair.event1.text else "no")
    return study


def test_kappa_leaves_out_the_runners_up_and_recall_misses_them(judged, admin, as_user, tmp_path):
    study, client = study_of_the_rain(judged, sampling="all"), as_user(admin)
    said = list(Verdict.objects.values_list("pair__event1__text", "value", "probability"))
    clear = [
        ("Rain" in text, value == "yes") for text, value, p in said if value == "yes" or p < 0.6
    ]
    found = client.get(f"/api/v1/studies/{study.pk}/agreement/").json()
    assert found["pairs"][0]["kappa"] == pytest.approx(cohen_kappa_score(*zip(*clear, strict=True)))
    assert found["recall"] == pytest.approx(25 / (25 + 12))  # one Yes in each discourse
    assert (found["pairs"][0]["n"], found["runners_up"]) == (len(said) - 12, 12)
    (tmp_path / "labels.csv").write_text("".join(label_lines(study, "csv")), "utf-8")
    assert run_json("agreement", tmp_path / "labels.csv", "--judge", "judge") == found
    assert "12 runners-up" in methods_paragraph(Results(study))
    assert "12 runners-up" in client.get(study.get_absolute_url()).text


def test_every_score_follows_from_the_download_of_the_scored_pairs(judged, admin, as_user):
    study_of_the_rain(judged, sampling="even", size=20)
    client, judge = as_user(admin), judged.judges.get()
    page = client.get(reverse("corpus-judges", args=[judged.pk]))
    assert "12 of the pairs that built-in accepts here are runners-up" in page.text
    rows = rows_of(client.get(reverse("corpus-scored-pairs", args=[judged.pk])))
    route = f"/api/v1/judges/{judge.pk}/scored-pairs/"
    assert rows_of(client.get(route, {"format": "csv"})) == rows
    rows = list(map(json.loads, run("export", "scored-pairs", "linked").splitlines()))
    tables = run_json("judges", "linked")["scores"]
    assert [table["study"] for table in tables] == [None, "rain"]
    for table in tables:
        own = [row for row in rows if row["study"] == table["study"]]
        true, accepted, first, probability, weight = (
            [row[column] for row in own]
            for column in ("true", "accepted", "first", "probability", "weight")
        )
        by_judge, by_rule, _ = figures(table)
        for shown, taken, score in ((by_judge, accepted, probability), (by_rule, first, first)):
            assert shown[1:] == pytest.approx(
                (
                    len(own),
                    precision_score(true, taken, sample_weight=weight),
                    recall_score(true, taken, sample_weight=weight),
                    roc_auc_score(true, score, sample_weight=weight),
                )
            )
    assert not [row for row in rows if row["accepted"] and row["verdict"] == "no"]


def test_a_model_that_fails_its_trial_is_flagged_on_another_corpus_too(linked, admin, as_user):
    run("extract", "linked", "--all")
    own = Corpus.objects.create(name="own", ready=True)
    own.discourses.create(number=0, arg1="Dogs barked", arg2="Cy woke", sense="Comparison.Contrast")
    client, build = as_user(admin), reverse("corpus-build", args=[own.pk])
    with mock_endpoint() as server:
        server.tokens = lambda p: [("Yes" if "Event 1: Dogs barked" in p else "No", 0.9)]
        endpoint = Endpoint.objects.create(name="mock", url=server.url)
        trial = ("judge", "linked", "--model", MODEL, "--endpoint", "mock", "--sample")
        assert FLAG not in run(*trial, 5, "--json")  # too few to tell
        assert FLAG in run_json(*trial, 21)["warnings"][-1]
        form = {"model": MODEL, "endpoint": endpoint.pk, "mode": "direct", "dtype": "auto"}
        client.post(build, form | {"cap": 36})
        work_until_idle()
    row = run_json("judges", "linked")["scores"][0]["rows"][0]
    assert (row["discourses"], row["precision"]["value"]) == (21, 0)
    assert FLAG in client.get(build).text
    assert FLAG in client.get(reverse("bank-freeze", args=[own.pk])).text
    assert "21 discourses of linked" in propose_bank(own).warnings[0]


def test_a_trial_that_is_too_small_to_tell_says_so_and_hides_no_verdict(judged, admin, as_user):
    # It is right in 16 discourses of 24, which chance could explain.
    trial = judged.judges.create(name="small", mode="direct", model_name="small")
    for pair in Pair.objects.filter(event1__text__in=["Rain fell", "Dogs barked"]):
        taken = "Rain fell" if pair.discourse.number < 16 else "Dogs barked"
        value = "yes" if pair.event1.text == taken else "no"
        trial.verdicts.create(pair=pair, value=value)
    [warning] = run_json("judges", "linked")["warnings"]
    assert "too early to tell whether small" in warning
    other = Corpus.objects.create(name="own", ready=True)
    assert flags_of(other.judges.create(name="small", mode="direct", model_name="small")) == []

    with mock_endpoint() as server:
        Endpoint.objects.create(name="mock", url=server.url)
        server.tokens = lambda prompt: [("Yes", 0.9)]
        run("judge", "linked", "--model", MODEL, "--endpoint", "mock", "--sample", 2)
    assert as_user(admin).get(judged.get_absolute_url()).context["judge"] == trial


def test_poor_verdicts_from_a_file_are_flagged_at_build(linked, head, admin, as_user, tmp_path):
    run("extract", "linked", "--all")
    run("judge", "linked")
    pairs = linked.judges.get().verdicts.values_list("pair__discourse__number", "pair__number")
    rows = "".join(f"{discourse},{pair},yes\n" for discourse, pair in pairs)
    (tmp_path / "all.csv").write_text(f"discourse,pair,verdict\n{rows}")
    run("import-verdicts", "linked", tmp_path / "all.csv")
    assert f"all is {FLAG}" in as_user(admin).get(reverse("corpus-build", args=[linked.pk])).text


def test_an_even_samples_labels_are_weighted_back_to_the_corpus():
    study = make_study(size=40, sampling="even", overlap=1)

    # People agree with each Yes, and say Yes to every refused pair of one class of senses.
    def holds(verdict, sense):
        return verdict == "yes" or sense.startswith("Contingency")

    Annotator(study, "ann").work(lambda item: "yes" if holds(item.verdict, item.relation) else "no")
    everything = list(study.judge.verdicts.values_list("value", "pair__discourse__sense"))
    true = sum(holds(*pair) for pair in everything)
    [table] = run_json("judges", "demo")["scores"]
    judge, _, every = figures(table)
    assert judge[1:4] == pytest.approx((40, 1, 35 / true))
    assert every[2] == pytest.approx(true / 68)
    assert (table["study"], "weighted back" in table["note"]) == ("check", True)


def test_a_judge_that_people_contradict_is_flagged_unless_the_sample_is_one_sided():
    study = make_study(size=68, overlap=1)
    Annotator(study, "ann").work(lambda item: "no" if item.verdict == "yes" else "yes")
    assert FLAG in propose_bank(study.corpus, policy="corrected").warnings[0]
    study.members.get().assignments.filter(item__verdict="no").update(answer="skip")
    assert run_json("judges", "demo")["warnings"] == []
