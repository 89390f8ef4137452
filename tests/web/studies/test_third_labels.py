"""Tied items go to a third person, and the dashboard says what needs doing."""

import pytest
from django.urls import reverse
from sklearn.metrics import cohen_kappa_score

from annotation.banks.proposals import propose_bank
from annotation.models import Assignment, Study
from annotation.studies.design import services as design
from annotation.studies.labelling.own_labels import progress_by_study
from annotation.studies.results import adjudication
from annotation.studies.results.dashboard import doubtful_members
from annotation.studies.results.decisions import Evidence
from annotation.studies.results.label_imports import import_file
from annotation.studies.results.statistics import Results
from annotation.studies.staffing import Staffing
from disq.errors import DisqError
from tests.support.studies import (
    Annotator,
    add_known,
    assert_places_add_up,
    demo_corpus,
    item_of,
    label,
    like_the_judge,
    make_study,
)

ANN, BOB = "yynnyn", "ynnyyn"  # they differ on the second item and the fourth


def in_order(study):
    return list(study.items.order_by("position").values_list("pk", flat=True))


def work(study, name, letters):
    order, person = in_order(study), Annotator(study, name)
    person.work(lambda item: "yes" if letters[order.index(item.pk)] == "y" else "no")
    return person


@pytest.fixture
def tied():
    """A study of six items that two people have labelled, and its two tied items."""
    study = make_study(size=6)
    work(study, "ann", ANN)
    work(study, "bob", BOB)
    return study, sorted(in_order(study)[at] for at in (1, 3))


def test_a_third_person_decides_and_no_figure_moves(tied, admin, as_user):
    study, ties = tied
    before = Results(study).in_sample()
    assert adjudication.queue(study) == ties  # there is no third member
    cy = Annotator(study, "cy")
    assert (adjudication.queue(study), adjudication.awaiting_a_third(study)) == ([], ties)
    assert sorted(item_of(one).pk for one in cy.hand()) == ties
    assert cy.work(lambda item: "no")["not_counted"] == 0
    assert (adjudication.queue(study), adjudication.awaiting_a_third(study)) == ([], [])
    decided = Evidence(study.corpus).decisions()
    holds = [decided[item.pair_id].holds for item in study.items.order_by("position")]
    assert holds == [True, False, False, False, True, False]
    results = Results(study)
    assert results.kappa.value == pytest.approx(cohen_kappa_score(list(ANN), list(BOB)))
    assert (results.in_sample(), results.labels_given, results.labels_wanted) == (before, 12, 12)
    assert "kappa among people</dt><dd>0.333" in as_user(admin).get(study.get_absolute_url()).text
    assert Annotator(study, "dee").hand() == []
    assert_places_add_up(study)


def test_a_tie_that_nobody_can_break_goes_to_the_researcher(tied):
    study, ties = tied
    cy = Annotator(study, "cy")
    skipped = cy.hand()[0]
    cy.send(label(skipped, "skip"))
    assert adjudication.queue(study) == [item_of(skipped).pk]
    assert adjudication.queue(design.close_study(None, study)) == ties


def test_a_freeze_says_whom_a_tie_waits_for(tied):
    study, _ = tied
    assert propose_bank(study.corpus).reasons_unfinished == {"waiting for a ruling": 2}
    Annotator(study, "cy")
    proposal = propose_bank(study.corpus)
    assert proposal.reasons_unfinished == {"tied, and waiting for a third person": 2}
    assert proposal.unfinished_counts == {"waiting": 0, "partly_labelled": 2, "entering": 0}


def test_a_revision_closes_the_third_slot_and_its_undo_opens_it(tied):
    study, ties = tied
    bob, cy = Annotator(study, "bob"), Annotator(study, "cy")
    own = bob.member.assignments.get(item=in_order(study)[1])
    assert len(cy.hand()) == 2
    bob.send(label({"token": str(own.token)}, "yes", revises=True))
    assert [item_of(one).pk for one in cy.hand()] == [in_order(study)[3]]
    bob.send(label({"token": str(own.token)}, "undo"))
    assert sorted(item_of(one).pk for one in cy.hand()) == ties
    assert_places_add_up(study)


def test_whoever_answers_again_after_an_undo_is_still_one_of_the_first_two(tied):
    study, _ = tied
    item = in_order(study)[1]
    work(study, "cy", "yyyyyy")
    ann = Annotator(study, "ann")
    own = {"token": str(ann.member.assignments.get(item=item).token)}
    ann.send(label(own, "undo"))
    ann.send(label(own, "yes"))
    assert Assignment.objects.get(item=item, third=True).member.name == "cy"
    assert_places_add_up(study)


def test_a_stored_study_sends_its_ties_to_the_researcher():
    study = make_study(size=6, tiebreak=Study._meta.get_field("tiebreak").db_default)
    work(study, "ann", ANN)
    work(study, "bob", BOB)
    assert (Annotator(study, "cy").hand(), len(adjudication.queue(study))) == ([], 2)


def test_an_import_has_room_for_a_third_label_only_on_a_tie(tied, tmp_path):
    (study, _), path = tied, tmp_path / "third.csv"
    agreed, split = study.items.order_by("position")[:2]
    path.write_text(f"item,rater,label\n{agreed},Kim,no")
    with pytest.raises(DisqError, match="has all its 2 labels"):
        import_file(None, study, path)
    path.write_text(f"item,rater,label\n{split},Kim,no")
    import_file(None, study, path)
    assert Assignment.objects.get(third=True).item == split


def test_by_default_a_study_checks_some_counterfactuals(admin, as_user):
    corpus = demo_corpus()
    design.create_study(None, name="python", corpus=corpus, size=20)
    client, address = as_user(admin), reverse("study-new")
    form = client.get(address).context["form"]
    sent = {field.name: field.value() for field in form if field.value() is not None}
    client.post(address, sent | {"size": 20})
    body = {"name": "rest", "corpus": corpus.pk, "size": 20}
    client.post("/api/v1/studies/", body, content_type="application/json")
    made = [
        (s.breaks_ties, s.items.filter(kind="counterfactual").count()) for s in corpus.studies.all()
    ]
    assert made == [(True, 4)] * 3


def test_the_dashboard_names_who_says_only_yes_or_fails_gold(admin, as_user):
    study = make_study(size=22, overlap=3)
    add_known(study, "gold", True, False, False)
    Annotator(study, "fair").work(
        lambda item: (
            "no"
            if item.right_answer is False
            else "yes"
            if item.right_answer
            else like_the_judge(item)
        )
    )
    Annotator(study, "keen").work(lambda item: "yes")
    [(member, reason)] = doubtful_members(Results(study))
    assert (member.name, reason) == (
        "keen",
        "said Yes to 25 of 25 items, and got 2 of 3 gold items wrong",
    )
    page = as_user(admin).get(study.get_absolute_url()).text
    assert reason in page
    assert "Nobody is left to give 22 of the labels" in page


def test_the_labels_that_the_members_cannot_give():
    study = make_study(size=6)
    assert Staffing(study).shortfall() == 12
    ann, _ = Annotator(study, "ann"), Annotator(study, "bob")
    assert Staffing(study).shortfall() == 0
    ann.send(label(ann.hand()[0], "skip"))
    assert Staffing(study).shortfall() == 1
    assert Staffing(design.change_study(None, study, quota=4)).shortfall() == 4


def test_a_flag_is_taken_back():
    study = make_study(size=4)
    ann = Annotator(study, "ann")
    item = ann.hand()[0]
    ann.send(label(item, "flag", comment="Odd"), label(item, "yes"))
    assert adjudication.queue(study) == [item_of(item).pk]
    ann.send(label(item, "unflag"))
    assert adjudication.queue(study) == []
    assert Assignment.objects.counted().values_list("answer", "comment").get() == ("yes", "")


def test_a_colleagues_new_ruling_is_shown_before_it_is_overruled(tied, admin, as_user):
    study, ties = tied
    client, address = as_user(admin), reverse("study-item", args=[study.pk, ties[0]])
    adjudication.adjudicate(None, study.items.get(pk=ties[0]), True, "Clearly.")
    theirs = adjudication.standing_rulings(study)[ties[0]]
    page = client.post(address, {"ruling": "no", "seen": "", "comment": "Mine."}).text
    for text in ("has just ruled Yes", "Clearly.", "Mine.", f'name="seen" value="{theirs.pk}"'):
        assert text in page
    assert adjudication.standing_rulings(study)[ties[0]] == theirs
    client.post(address, {"ruling": "no", "seen": theirs.pk})
    assert adjudication.standing_rulings(study)[ties[0]].holds is False


def test_an_annotator_lands_on_their_work_and_lapsed_holds_are_part_of_it():
    study = make_study(size=8, overlap=1)
    ann, bob = Annotator(study, "ann"), Annotator(study, "bob")
    bob.hand()
    ann.work()
    assert "3 of 3 done" in ann.client.get("/").text
    bob.member.assignments.update(held_until=study.created_at)
    assert progress_by_study(ann.user)[0][2:] == (3, 8)
    assert ann.client.get("/")["Location"] == ann.url("study-label")
    assert "3 of 8 done" in ann.client.get("/?studies").text
    assert len(ann.hand()) == 5
