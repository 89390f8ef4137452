"""A member's counters agree with the rows, and spare a label from counting them."""

import random
from collections import Counter
from contextlib import suppress
from datetime import timedelta
from uuid import uuid4

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from annotation.models import Assignment, Item, Label, Member, Study, User
from annotation.review.services import edit, undo
from annotation.review.working_copies import Change
from annotation.studies.design import members
from annotation.studies.design import services as design
from annotation.studies.labelling import counters, own_labels, saving
from annotation.studies.labelling.entries import Entry
from annotation.studies.results import withdrawals
from annotation.studies.results.corrections import correct_item
from annotation.studies.results.label_imports import import_file
from disq.errors import DisqError
from tests.support.studies import Annotator, add_known, assert_places_add_up, label, make_study


@pytest.fixture
def rare_stocktakes(monkeypatch):
    """A small study then goes as long between stocktakes as a large one."""
    monkeypatch.setattr(counters, "ITEMS_A_LABEL", 1)


def answers_from_rows(member):
    rows = Assignment.objects.filter(member=member).exclude(item__kind="practice")
    rows = list(rows.values_list("answer", "has_slot", "set_aside", "item__kind", named=True))
    given = [one for one in rows if one.answer in ("yes", "no")]
    late = [one for one in given if not (one.has_slot or one.set_aside or one.item__kind == "gold")]
    return sum(one.answer != "" for one in rows), len(given), len(late)


def left_from_rows(member):
    rows = Assignment.objects.filter(member=member)
    answered = {one.item_id for one in rows if one.answer}
    held = {one.item_id for one in rows if one.held_until}
    live = list(Item.objects.filter(study=member.study, pair__state="live"))
    mine = {one.pk for one in live if one.free or one.pk in held} - answered
    if mine or answers_from_rows(member)[0]:
        mine |= {one.pk for one in live if one.kind == "gold"} - answered
    quota = Study.objects.get().quota
    return min(len(mine), max(0, quota - answers_from_rows(member)[1])) if quota else len(mine)


class History:
    """Random events in one study."""

    def __init__(self, seed, folder, tiebreak=True, fixed_overlap=False):
        self.chance, self.sheet = random.Random(seed), folder / "sheet.csv"
        self.study = make_study(size=14, overlap=2, counterfactuals=1, tiebreak=tiebreak)
        self.overlaps = [2] if fixed_overlap else [3, 4]
        self.gold = add_known(self.study, "gold", True, False)
        self.people = [Annotator(self.study, name).member for name in "abcd"]
        self.seen = {member: [] for member in self.people}
        self.hands, self.edits = dict(self.seen), []

    def send(self, member, entries):
        receipt = saving.exchange(member, entries)
        self.hands[member] = [one.token for one in receipt.in_hand]
        self.seen[member] += self.hands[member]
        assert receipt.member.done is not None
        if receipt.stage == "labelling" and not (entries and receipt.in_hand):
            assert receipt.left == left_from_rows(member)
        return receipt

    def answer(self, member):
        tokens = self.hands[member][:1]
        self.send(member, [Entry(uuid4(), t, self.chance.choice(["yes", "no"])) for t in tokens])

    def fumble(self, member):
        tokens = self.chance.choices(self.seen[member], k=3) if self.seen[member] else []
        actions = self.chance.choices(Label.Action.values, k=3)
        pairs = zip(tokens, actions, strict=False)
        entries = [Entry(uuid4(), *pair, self.chance.random() < 0.7) for pair in pairs]
        self.send(member, entries + entries[:1])

    def lapse(self, member):
        held = member.assignments.exclude(held_until=None)
        held.update(held_until=timezone.now() - timedelta(seconds=1))

    def go_offline(self, member):
        self.lapse(member)
        for person in [*(one for one in self.people if one != member), member]:
            if person != member:
                self.send(person, [])
            self.send(person, [Entry(uuid4(), token, "no") for token in self.hands[person]])

    def load(self, member):
        item = self.chance.choice(self.study.items.filter(right_answer=None).order_by("pk"))
        rater = self.chance.choice([member.name, "outsider"])
        self.sheet.write_text(
            f"item,rater,label\n{item},{rater},{self.chance.choice(['yes', 'no'])}"
        )
        import_file(None, self.study, self.sheet)

    def withdraw(self, member):
        if records := list(self.study.imports.order_by("pk")):
            record = self.chance.choice(records)
            withdrawals.withdraw_import(None, record, not record.withdrawn)

    def set_aside(self, member):
        withdrawals.set_aside(None, member, self.chance.random() < 0.4)

    def remove(self, member):
        members.remove_member(None, member)
        members.add_members(None, self.study, [member.user])

    def correct(self, member):
        correct_item(None, self.chance.choice(self.gold), self.chance.random() < 0.5)

    def mend(self, member):
        if self.edits and self.chance.random() < 0.5:
            undo(None, [self.edits.pop()])
        else:
            number = self.chance.choice(self.study.items.order_by("pk")).pair.discourse.number
            self.edits.append(edit(None, self.study.corpus, number, Change("swap")))

    def change(self, member):
        settings = [{"overlap": self.chance.choice(self.overlaps)}, {"quota": 9}, {"quota": None}]
        design.change_study(None, self.study, **self.chance.choice(settings))

    def step(self):
        events = [self.lapse, self.load, self.withdraw, self.set_aside, self.remove, self.correct]
        events += [self.mend, self.change, self.go_offline, *[self.answer, self.fumble] * 4]
        with suppress(DisqError):
            self.chance.choice(events)(self.chance.choice(self.people))


@pytest.mark.parametrize("seed", range(6))
def test_the_counters_equal_a_recount_after_any_history(seed, tmp_path, rare_stocktakes):
    history = History(seed, tmp_path, tiebreak=seed % 6 > 1, fixed_overlap=seed % 6 > 2)
    study = history.study
    history.answer(history.people[0])
    history.go_offline(history.people[0])
    for _ in range(60):
        history.step()
        if history.overlaps == [2]:
            assert_places_add_up(study)
        for member in study.members.exclude(done=None):
            assert (member.done, member.given, member.late) == answers_from_rows(member)
    assert_places_add_up(study)

    # Whatever the estimates have become, working to the end gives each item its overlap.
    design.change_study(None, study, quota=None)
    for name in "wxyz":
        history.people.append(Annotator(study, name).member)
        history.seen[history.people[-1]] = []
    for member in history.people:
        history.lapse(member)
    for member in history.people:
        history.send(member, [])
        while history.hands[member]:
            history.answer(member)
    wanted = study.items.filter(right_answer=None, pair__state="live")
    counted = Assignment.objects.counted().filter(item__in=wanted)
    first = counted.filter(third=False).values_list("item", flat=True)
    assert Counter(first) == {item.pk: study.overlap for item in wanted}
    assert_places_add_up(study)
    assert not wanted.filter(free__gt=0)
    assert counted.filter(third=True).exists() == (history.overlaps == [2])


def test_a_late_label_counts_at_once_when_its_sender_frees_a_slot_for_it():
    study = make_study(size=1, overlap=1)
    ann, bob = Annotator(study, "ann"), Annotator(study, "bob")
    held = Assignment.objects.exclude(held_until=None)
    [hers] = ann.hand()
    held.update(held_until=timezone.now())
    [his] = bob.hand()
    bob.send(label(his, "yes"))
    assert ann.send(label(hers, "no"))["not_counted"] == 1
    bob.send(label(his, "undo"))
    held.update(held_until=timezone.now())
    assert ann.send()["not_counted"] == 0
    assert Assignment.objects.counted().get().member == ann.member


def test_a_lone_annotators_estimate_is_exact(rare_stocktakes):
    study = make_study(size=12)
    add_known(study, "gold", True, True)
    ann = Annotator(study, "ann")
    reply = ann.send()
    for done in range(1, 15):
        reply = ann.send(label(reply["items"][0], "yes" if done % 3 else "skip"))
        assert (reply["done"], reply["left"]) == (done, 14 - done)


@pytest.mark.parametrize("tiebreak", [False, True])
def test_an_ordinary_label_counts_nothing(rare_stocktakes, tiebreak):
    ann = Annotator(make_study(tiebreak=tiebreak), "ann")
    hand = ann.hand()
    for _ in range(2):  # the first prepares the statements
        known = [one["token"] for one in hand]
        with CaptureQueriesContext(connection) as queries:
            hand = ann.send(label(hand[0], "yes"), known=known)["items"]
    statements = [one["sql"] for one in queries if "SAVEPOINT" not in one["sql"]]
    assert len(statements) == 13 + tiebreak
    assert not [one for one in statements if "COUNT(" in one]


def test_only_the_text_of_unknown_items_is_sent():
    ann = Annotator(make_study(), "ann")
    first, *rest = ann.hand()
    known = [one["token"] for one in (first, *rest)]
    *old, new = ann.send(label(first, "yes"), known=known)["items"]
    assert old == [{"token": one["token"]} for one in rest]
    assert ann.hand() == [*rest, new]
    for wrong in ("x", [1], [[]], None):
        assert "list of tokens" in ann.post([], known=wrong).json()["error"]


def test_a_hold_lasts_twenty_minutes_from_the_last_request():
    ann = Annotator(make_study(), "ann")
    ann.hand()
    Assignment.objects.update(held_until=timezone.now() + timedelta(minutes=19))
    ann.hand()
    later = timezone.now() + timedelta(minutes=20)
    assert Assignment.objects.filter(held_until__gt=later).count() == 5


def test_a_switched_off_account_and_an_ended_session_save_nothing():
    study = make_study()
    ann, bob = Annotator(study, "ann"), Annotator(study, "bob")
    labels = {person: [label(person.hand()[0], "yes")] for person in (ann, bob)}
    User.objects.filter(username="ann").update(is_active=False)
    session = bob.client.session
    session.set_expiry(-1)
    session.save()
    assert [person.post(own).status_code for person, own in labels.items()] == [302, 302]
    assert not Label.objects.exists()


@pytest.mark.parametrize(("module", "moment"), [(saving, "exchange"), (own_labels, "receipt_json")])
def test_a_study_that_is_deleted_during_a_request_is_said_to_be_gone(module, moment, monkeypatch):
    ann = Annotator(make_study(), "ann")
    item, go_on = ann.hand()[0], getattr(module, moment)

    def delete_first(*arguments, **named):
        for model in (Label, Assignment, Member, Study):
            model.objects.all().delete()
        return go_on(*arguments, **named)

    monkeypatch.setattr(module, moment, delete_first)
    reply = ann.post([label(item, "yes")])
    assert (reply.status_code, reply.json()["gone"]) == (404, True)


def test_a_study_with_an_impossible_number_is_not_found():
    ann = Annotator(make_study(), "ann")
    reply = ann.client.post(
        f"/studies/{2**63}/labels/",
        {"member": "1-1", "labels": []},
        content_type="application/json",
    )
    assert (reply.status_code, reply.json()["gone"]) == (404, True)
