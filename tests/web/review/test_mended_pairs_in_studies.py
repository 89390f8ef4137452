"""What people can say about mended pairs, and what they said about the pairs before."""

import pytest
from django.urls import reverse

from annotation.banks.selectors import load_bank
from annotation.banks.services import freeze_bank
from annotation.review.services import edit
from annotation.review.working_copies import Change
from annotation.studies.design.services import create_study
from annotation.studies.results.adjudication import adjudicate
from annotation.studies.results.label_files import label_rows
from annotation.studies.results.label_imports import import_file
from annotation.studies.results.methods import latex_report
from annotation.studies.results.statistics import Results
from disq.errors import DisqError
from tests.support.review import ARG1, RESULT, event_id, pairs_of, small_corpus
from tests.support.studies import Annotator


@pytest.fixture
def corpus():
    return small_corpus()


def reword(corpus, old="it rained", new="It poured"):
    return edit(None, corpus, 0, Change("reword", event=event_id(old), text=new))


def test_people_confirm_mended_pairs_that_no_judge_has_seen(corpus, admin, as_user):
    with pytest.raises(DisqError, match="no new pair"):
        create_study(None, name="s", corpus=corpus, counterfactuals=0, sampling="mended")
    reword(corpus)
    study = create_study(None, name="s", corpus=corpus, counterfactuals=0, sampling="mended")
    for name in ("ann", "bo"):
        Annotator(study, name).work(lambda item: "yes" if item.name == "D-0-e-4" else "no")
    [discourse] = load_bank(freeze_bank(None, corpus, policy="confirmed")).discourses
    [pair] = discourse.pairs
    assert (pair.event1.text, pair.event2.text) == ("It poured", "we stayed in")
    assert pair.provenance["yes_labels"] == 2
    assert "verdict" not in pair.provenance
    assert {row["rater"] for row in label_rows(study)} == {"A1", "A2"}
    assert "We took all 2 event pairs of small that we had mended" in latex_report(Results(study))
    assert "not asked about 2 mended pairs" in as_user(admin).get(study.get_absolute_url()).text


def test_the_list_and_the_dashboard_keep_counting_a_mended_pairs_labels(corpus, admin, as_user):
    study = create_study(
        None, name="s", corpus=corpus, counterfactuals=0, sampling="all", overlap=2
    )
    Annotator(study, "ann").work(lambda item: "yes")
    reword(corpus)  # two of the six pairs keep their one label, and want no second
    client = as_user(admin)
    assert "6 of 10" in client.get(reverse("studies")).text
    assert "6 of the 10 labels" in client.get(study.get_absolute_url()).text


def test_a_pair_without_a_verdict_is_in_none_of_the_judges_figures(corpus):
    reword(corpus)
    study = create_study(
        None, name="s", corpus=corpus, counterfactuals=0, sampling="all", overlap=1
    )
    Annotator(study, "ann").work(lambda item: "yes")
    results = Results(study)
    assert results.labels_given == 6
    # Of the four pairs that still have a verdict, the judge accepted two.
    assert results.in_sample().recall.value == results.in_corpus().recall.value == 0.5


@pytest.mark.parametrize(
    "there_and_back",
    [
        lambda: [Change("swap"), Change("swap")],
        lambda: [Change("sense", sense="Comparison.Contrast"), Change("sense", sense=RESULT)],
        lambda: [Change("arguments", arg1="it hailed"), Change("arguments", arg1=ARG1)],
        lambda: [Change("remove", event_id("it rained")), Change("add", side=1, text="it  rained")],
    ],
)
def test_two_edits_cannot_bring_back_a_rejected_pair(corpus, there_and_back):
    study = create_study(None, name="s", corpus=corpus, counterfactuals=0, sampling="all")
    adjudicate(None, study.items.get(name="D-0-e-0"), False)
    rejected, *others = pairs_of(corpus).values()
    for change in there_and_back():
        edit(None, corpus, 0, change)
    assert rejected in pairs_of(corpus).values()
    taken = load_bank(freeze_bank(None, corpus, policy="all")).discourses[0].pairs
    assert {(pair.event1.text, pair.event2.text) for pair in taken} == set(others)


def test_work_on_a_pair_that_a_colleague_has_just_replaced_is_not_silently_lost(
    corpus, researcher, as_user, tmp_path
):
    study = create_study(None, name="s", corpus=corpus, counterfactuals=0, sampling="all")
    item = study.items.get(name="D-0-e-0")
    reword(corpus)
    reply = as_user(researcher).post(
        reverse("study-item", args=[study.pk, item.pk]), {"ruling": "no"}
    )
    assert "The ruling is not saved" in reply.text
    assert not item.adjudications.exists()
    (tmp_path / "l.csv").write_text("item,rater,label\nD-0-e-0,cy,no\nD-0-e-3,cy,no\n")
    [warning] = import_file(None, study, tmp_path / "l.csv").warnings
    assert warning.endswith("replaced or removed in review: 1.")
