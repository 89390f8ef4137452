"""No label counts while its author has failed the practice round."""

from importlib import import_module

import pytest
from django.apps import apps
from django.urls import reverse

from annotation.models import Assignment
from annotation.studies.design import members
from annotation.studies.design import services as design
from annotation.studies.results import adjudication, label_files, withdrawals
from annotation.studies.results.corrections import correct_item
from annotation.studies.results.decisions import Evidence
from annotation.studies.results.label_imports import import_file
from annotation.studies.results.methods import methods_paragraph
from annotation.studies.results.statistics import Results
from tests.support.studies import Annotator, add_known, assert_places_add_up, label, make_study


@pytest.fixture
def study(db):
    study = make_study(size=4, overlap=1)
    yield study
    assert_places_add_up(study)


@pytest.fixture
def practice(study):
    return add_known(study, "practice", True)[0]


@pytest.fixture
def ann(study, practice):
    """Passed the practice round as it first was, then flagged one item and labelled all four."""
    ann = Annotator(study, "ann")
    ann.practise("yes")
    ann.send(label(ann.hand()[0], "flag"))
    ann.work()
    return ann


def statuses(study, rater="A1"):
    return [row["status"] for row in label_files.label_rows(study) if row["rater"] == rater]


def votes(study):
    return sum(one.yes + one.no for one in Evidence(study.corpus).decisions().values())


@pytest.mark.parametrize("road", ["page", "REST"])
def test_a_correction_takes_their_labels_out(road, study, practice, ann, admin, as_user):
    client = as_user(admin)
    assert (votes(study), len(adjudication.queue(study))) == (4, 1)
    if road == "page":
        address = reverse("study-item-correct", args=[study.pk, practice.pk])
        page = client.post(address, {"right_answer": "no"}, follow=True)
        assert "ann. Their labels no longer count" in page.text
    else:
        address = f"/api/v1/items/{practice.pk}/correct/"
        client.post(address, {"right_answer": False}, content_type="application/json")
    assert (votes(study), adjudication.queue(study)) == (0, [])
    assert statuses(study) == ["failed practice"] * 4
    assert "A1 (failed practice)" in client.get(study.get_absolute_url()).text
    assert "4 labels by 1 further annotator who failed" in methods_paragraph(Results(study))
    assert ann.client.get(ann.url("study-history")).text.count("did not pass the practice") == 4
    bob = Annotator(study, "bob")
    bob.practise("no")
    assert len(bob.hand()) == 4


@pytest.mark.parametrize("how", ["corrected again", "admitted"])
def test_their_labels_count_again_once_they_are_in(how, study, practice, ann):
    correct_item(None, practice, False)
    for aside in (True, False):
        withdrawals.set_aside(None, ann.member, aside)
    assert votes(study) == 0
    if how == "admitted":
        members.waive_practice(None, ann.member)
    else:
        correct_item(None, practice, True)
    assert (votes(study), statuses(study)) == (4, ["counts"] * 4)


def test_passing_does_not_undo_being_set_aside(study, practice, ann):
    withdrawals.set_aside(None, ann.member)
    for right_answer in (False, True):
        correct_item(None, practice, right_answer)
    assert statuses(study) == ["set aside"] * 4


def test_failing_a_round_that_was_added_later(study):
    ann = Annotator(study, "ann")
    first, second, *_ = ann.hand()
    ann.send(label(first, "yes"))
    add_known(study, "practice", True)
    assert "did not pass" in ann.practise("no").text
    assert list(ann.send(label(second, "yes"))["outcomes"].values()) == ["failed"]
    assert (votes(study), Assignment.objects.filter(has_slot=True).count()) == (0, 0)


def test_a_sheet_is_no_way_round_the_practice(study, practice, tmp_path):
    ann = Annotator(study, "ann")
    ann.practise("no")
    item = study.items.filter(kind="sample").first()
    (tmp_path / "sheet.csv").write_text(f"item,rater,label\n{item},ann,yes")
    imported = import_file(None, study, tmp_path / "sheet.csv")
    assert statuses(study) == ["failed practice"]
    assert "failed the practice" in imported.warnings[-1]
    for withdrawn in (True, False):
        withdrawals.withdraw_import(None, imported.record, withdrawn)
    assert votes(study) == 0


def test_an_upgrade_stops_counting_the_labels_of_those_who_had_failed(study, ann):
    bob = Annotator(study, "bob")
    bob.member.assignments.create(item=study.items.filter(kind="sample").first(), answer="no")
    study.members.filter(user=ann.user).update(qualified=False)
    upgrade = import_module("annotation.migrations.0019_labels_that_count")
    upgrade.leave_out_failed_members(apps, None)
    assert (statuses(study), statuses(study, "A2")) == (["failed practice"] * 4, ["counts"])
    assert sorted(study.items.filter(kind="sample").values_list("free", flat=True)) == [0, 1, 1, 1]


@pytest.mark.parametrize(
    ("how", "said"),
    [
        ("admitted", "we admitted 1 who had not passed"),
        ("added later", "1 did not take it"),
        ("item added", "1 passed an earlier version of it"),
    ],
)
def test_the_methods_give_a_pass_mark_only_with_those_who_reached_it(how, said):
    study = make_study(size=4)
    ann = Annotator(study, "ann")
    if how == "added later":
        ann.work()
    add_known(study, "practice", True, True, False)
    if how != "added later":
        design.change_study(None, study, pass_mark=60 if how == "item added" else 80)
        ann.practise("yes")
        members.waive_practice(None, ann.member)
        ann.work()
    if how == "item added":
        add_known(study, "practice", True)
    study.refresh_from_db()
    paragraph = methods_paragraph(Results(study))
    assert said in paragraph and "pass mark" not in paragraph
    bob = Annotator(study, "bob")
    for item in study.items.filter(kind="practice"):
        bob.member.assignments.create(item=item, answer="yes" if item.right_answer else "no")
    bob.practise("yes")
    bob.work()
    assert f"1 reached the pass mark of {study.pass_mark}%; {said}." in methods_paragraph(
        Results(study)
    )


def test_a_new_pass_mark_marks_everyone_again(study, admin, as_user):
    add_known(study, "practice", True, True, False)
    client, address = as_user(admin), reverse("study-settings", args=[study.pk])

    def set_mark(mark):
        return client.post(address, {"name": "s", "overlap": 1, "pass_mark": mark}, follow=True)

    set_mark(60)
    ann, bob = Annotator(study, "ann"), Annotator(study, "bob")
    ann.practise("yes")  # two of three
    ann.work()
    members.waive_practice(None, bob.member)
    assert "Now failing the practice: ann." in set_mark(80).text
    assert statuses(study) == ["failed practice"] * 4
    assert "Now passing the practice: ann." in set_mark(66).text
    assert statuses(study) == ["counts"] * 4
    assert study.members.get(user=bob.user).admitted  # he took no practice, so he passed none
