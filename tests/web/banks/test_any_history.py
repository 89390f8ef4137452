"""Random histories of a corpus, after each step of which its bank must follow `BankRules`.

Each step goes by a random road. A few fixed histories cover turns that chance seldom takes.
"""

from collections import Counter
from contextlib import nullcontext
from functools import cache
from itertools import count
from uuid import uuid4

import pytest
from django.core.management.color import no_style
from django.db import connection, transaction
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from annotation.banks.outdating import outdated_warnings
from annotation.banks.proposals import EmptyBank, propose_bank
from annotation.banks.selectors import load_bank
from annotation.corpora.importing.services import import_corpus
from annotation.models import Bank, Event, Item, Job, Member, Pair, Study
from annotation.platform.accounts.services import create_user
from annotation.platform.jobs.leases import claim_chunk
from annotation.platform.jobs.working import work_on, work_until_idle
from annotation.studies.design import curating, members
from annotation.studies.design import services as design
from annotation.studies.labelling.saving import Entry, exchange
from annotation.studies.results import withdrawals
from annotation.studies.results.label_files import label_rows
from disq import records
from disq.readers import CorpusContent
from disqsite.upkeep import deleting, schema, tables
from disqsite.upkeep.backup import write_backup
from disqsite.upkeep.restore import restore_backup
from tests.support import roads
from tests.support.bank_rules import AGAINST, OVERLAP, BankRules
from tests.support.banks import CONTRAST, RESULT
from tests.support.installation import PASSWORD
from tests.support.studies import Annotator

PAIRS = {
    0: [("x", "a"), ("x", "b"), ("x", "c")],
    1: [("y", "d"), ("y", "e")],
    2: [("z", "f")],  # the practice item's
}
OTHER_BANKS = [
    {"policy": "all", "leave_out_unfinished": True},
    {"policy": "confirmed"},
    {"keep_unaccepted": True, "leave_out_unfinished": True},
]
MOST_STUDIES = 3
ANY = st.integers(0, 59)  # an index, taken modulo the length of a list
VERDICTS = st.lists(st.sampled_from(["no", "yes", "no", "unreadable"]), min_size=6, max_size=6)
PEOPLE = st.sampled_from(["ann", "bo"])
REFEREES = st.sampled_from(["admin", "researcher"])
FREEZING_ROADS = ["page", "command", "rest", "python"]
EDITING_ROADS = st.sampled_from(["sheet", "page", "rest", "python"])
RULING_ROADS = st.sampled_from(["page", "rest", "python"])
EDITS = ["full stop", "reword", "punctuate", "sense", "exclude", "remove"]


def pick(options, index):
    options = list(options)
    return options[index % len(options)] if options else None


def name_of(pair):
    return f"D-{pair.discourse.number}-e-{pair.number}"


def key_of(item):
    return item.study.name, name_of(item.pair)


def origins(discourses):
    return {f"D-{d.number}-e-{p.number}": p.provenance for d in discourses for p in d.pairs}


def bases(found):
    return {pair: origin["basis"] for pair, origin in found.items()}


def new_corpus(name):
    discourses = []
    for number, pairs in PAIRS.items():
        own = (records.Pair(n, *map(records.Event, pair), False) for n, pair in enumerate(pairs))
        arguments = f"first {number}", f"second {number}"
        discourses.append(records.Discourse(number, str(number), *arguments, RESULT, pairs=(*own,)))
    return import_corpus(None, name, CorpusContent("csv", tuple(discourses)))


class History(RuleBasedStateMachine):
    def __init__(self, users, clients, folder):
        super().__init__()
        self.users, self.clients, self.client, self.folder = (
            users,
            clients,
            clients["admin"],
            folder,
        )
        self.rules, self.serial = BankRules(), count()
        self.studies, self.edits, self.imports, self.frozen, self.removed = [], [], [], {}, set()
        self.start = transaction.savepoint()

    def teardown(self):
        work_until_idle()
        kept = {bank.version: load_bank(bank) for bank in Bank.objects.all()}
        studies = list(Study.objects.order_by("pk"))
        transaction.savepoint_rollback(self.start)
        assert studies == self.studies
        assert all(kept[n] == as_frozen for n, (_, as_frozen) in self.frozen.items() if n in kept)

    @initialize(verdicts=VERDICTS, gold=ANY, right=st.booleans())
    def begin(self, verdicts, gold, right):
        self.corpus = new_corpus("c")
        self.note_new_pairs()
        self.judge = self.corpus.judges.create(name="scripted", mode="direct")
        self.give_verdicts(["no", *verdicts[1:]] if set(verdicts) == {"unreadable"} else verdicts)
        study, (*others, last) = self.new_study(start=False), self.live_pairs()
        curating.add_known_item(None, study, pick(others, gold), kind="gold", right_answer=right)
        self.practice = curating.add_known_item(
            None, study, last, kind="practice", right_answer=True, explanation="Why."
        )
        design.open_study(None, study)
        self.rules.gold[study.name, name_of(pick(others, gold))] = right
        self.rules.gold[key_of(self.practice)] = True
        for name in ("ann", "bo"):
            Annotator(study, name).practise("yes")

    def pairs(self):
        return Pair.objects.filter(discourse__corpus=self.corpus).order_by("pk")

    def live_pairs(self):
        return self.pairs().live()

    def note_new_pairs(self):
        """Tells the rules of the pairs that an import or an edit made, and returns their names."""
        new = {name_of(p): p for p in self.pairs() if name_of(p) not in self.rules.state}
        for name, pair in new.items():
            events = pair.event1.text, pair.event2.text.rstrip(".")
            self.rules.claim[name] = pair.discourse.number, pair.discourse.sense, *events
            self.rules.discourse[name], self.rules.state[name] = pair.discourse_id, "live"
        return list(new)

    def new_study(self, start):
        people = [self.users["ann"], self.users["bo"]]
        choices = {"sampling": "all", "overlap": OVERLAP, "annotators": people, "start": start}
        choices["counterfactuals"] = 0  # the rules know only items about a pair's own relation
        name = f"s{len(self.studies)}"
        self.studies.append(design.create_study(None, name=name, corpus=self.corpus, **choices))
        self.studies[-1].members.update(read_guidelines=True)
        self.follow_set_aside()
        return self.studies[-1]

    @rule(verdicts=VERDICTS, then_study=st.booleans())
    def judge_new_pairs(self, verdicts, then_study):
        self.give_verdicts(verdicts)
        if then_study:
            self.another_study()

    def another_study(self):
        if len(self.studies) < MOST_STUDIES and self.live_pairs():
            self.new_study(start=True)

    def give_verdicts(self, verdicts):
        for n, pair in enumerate(self.live_pairs().exclude(verdicts__judge=self.judge)):
            self.judge.verdicts.create(pair=pair, value=pick(verdicts, n))
            self.rules.verdict[name_of(pair)] = pick(verdicts, n)

    def member(self, name, study):
        return Member.objects.get(study=pick(self.studies, study), user=self.users[name])

    @rule(
        name=PEOPLE,
        study=ANY,
        clicks=st.lists(
            st.tuples(ANY, st.sampled_from(["no", "yes", "no", "yes", "skip", "undo"])),
            min_size=1,
            max_size=6,
        ),
    )
    def label(self, name, study, clicks):
        member = self.member(name, study)
        exchange(member, [])
        barred = {name, (name, member.study.name)} & self.rules.ignored or member.pk in self.removed
        for index, action in clicks:
            own = member.assignments.filter(item__pair__state="live").exclude(item=self.practice)
            if dealt := pick(own.order_by("item__pair"), index):
                exchange(member, [Entry(uuid4(), dealt.token, action, revises=True)])
                if not barred:
                    self.rules.answer(name, key_of(dealt.item), action)

    @rule(name=PEOPLE)
    def set_aside_or_restore(self, name):
        self.rules.ignored ^= {name}
        self.follow_set_aside()

    def follow_set_aside(self):
        for name in ("ann", "bo"):
            for member in Member.objects.filter(user=self.users[name]):
                withdrawals.set_aside(None, member, name in self.rules.ignored)

    @rule(name=PEOPLE, study=ANY)
    def remove_or_add_back(self, name, study):
        member = self.member(name, study)
        if member.pk in self.removed:
            members.add_members(None, member.study, [member.user])
        else:
            members.remove_member(None, member)
        self.removed ^= {member.pk}

    @precondition(lambda self: self.rules.state[name_of(self.practice.pair)] == "live")
    @rule()
    def correct_the_practice_item(self):
        """Everyone answered Yes, so each correction fails them or lets them pass again."""
        right = self.rules.gold[key_of(self.practice)] = not self.rules.gold[key_of(self.practice)]
        roads.rest(self.client, f"items/{self.practice.pk}/correct", right_answer=right)
        self.rules.ignored ^= {("ann", "s0"), ("bo", "s0")}

    def open_items(self):
        items = Item.objects.filter(study__in=self.studies, pair__state="live")
        return items.exclude(kind="practice").order_by("study", "pair")

    @rule(
        index=ANY,
        answer=st.sampled_from(["no", "yes"]),
        road=st.sampled_from(["page", "command", "rest"]),
    )
    def import_a_label(self, index, answer, road):
        items = self.open_items().exclude(kind="gold")
        if item := pick((i for i in items if ("cy", key_of(i)) not in self.rules.answers), index):
            record = roads.import_label(road, self.client, self.folder, item, "cy", answer)
            self.imports.append((record, ("cy", key_of(item))))
            self.rules.answer("cy", key_of(item), answer)

    @precondition(lambda self: self.imports)
    @rule(index=ANY)
    def withdraw_or_restore_an_import(self, index):
        record, label = pick(self.imports, index)
        self.rules.ignored ^= {label}
        withdrawals.withdraw_import(None, record, label in self.rules.ignored)

    @rule(name=REFEREES, index=ANY, holds=st.booleans(), road=RULING_ROADS)
    def rule_on(self, name, index, holds, road):
        if item := pick(self.open_items(), index):
            roads.rule_on(road, self.clients[name], self.users[name], item, holds)
            self.rules.rulings.append((name, key_of(item), holds))

    @precondition(lambda self: self.rules.rulings)
    @rule(index=ANY, road=RULING_ROADS)
    def undo_own_last_ruling(self, index, road):
        rulings = self.rules.rulings
        name, key, _ = pick(rulings, index)
        if item := next((item for item in self.open_items() if key_of(item) == key), None):
            roads.withdraw_last_ruling(road, self.clients[name], self.users[name], item)
            del rulings[max(n for n, made in enumerate(rulings) if made[:2] == (name, key))]

    @rule(index=ANY, kind=st.sampled_from(EDITS), accept=st.booleans(), road=EDITING_ROADS)
    def edit(self, index, kind, accept, road):
        pair = pick(self.live_pairs(), index)
        if pair is None or (kind == "remove" and self.is_last_event(pair.event2)):
            return
        state, touched = self.rules.state, [name_of(pair)]
        if kind in ("full stop", "sense"):
            touched = [name_of(one) for one in pair.discourse.pairs.current().order_by("pk")]
        self.save_edit(road, pair, **self.change_of(pair, kind))
        made = self.note_new_pairs()
        assert len(made) == (0 if kind in ("exclude", "remove") else len(touched))
        state |= {new: state[old] for old, new in zip(touched, made, strict=False)}
        state |= dict.fromkeys(touched, "excluded" if kind == "exclude" else "retired")
        if accept and made:
            new = next(p for p in self.pairs() if name_of(p) == made[touched.index(name_of(pair))])
            self.save_edit(road, new, action="accept", cells={"accepted": "yes"})
            self.rules.accepted.add(name_of(new))

    def change_of(self, pair, kind):
        """The fields of a change, and the cells that make it in a sheet."""
        match kind:
            case "full stop":
                cells = {"arg1": f"{pair.discourse.arg1}."}
                return {"action": "arguments", "cells": cells, **cells}
            case "sense":
                cells = {"sense": CONTRAST if pair.discourse.sense == RESULT else RESULT}
                return {"action": "sense", "cells": cells, **cells}
            case "exclude":
                return {"action": "exclude", "reason": "Odd", "cells": {"exclude": "Odd"}}
            case "remove":
                return {"action": "remove", "event": pair.event2_id}
        text = f"{pair.event2.text}." if kind == "punctuate" else f"mended {next(self.serial)}"
        return {
            "action": "reword",
            "event": pair.event2_id,
            "text": text,
            "cells": {"event2": text},
        }

    def is_last_event(self, event):
        return Event.objects.live().filter(discourse=event.discourse, side=2).count() == 1

    def save_edit(self, road, pair, **change):
        before = dict(self.rules.state), set(self.rules.accepted)
        number = pair.discourse.number
        made = roads.edit(road, self.client, self.corpus, number, pair=pair.number, **change)
        self.edits.append((made, *before))

    @rule(index=ANY, road=EDITING_ROADS)
    def exclude_a_pair_with_its_discourse_and_include_the_discourse(self, index, road):
        if pair := pick(self.live_pairs(), index):
            self.save_edit("sheet", pair, cells={"exclude": "Odd", "exclude_discourse": "Double"})
            number, cells = pair.discourse.number, {"exclude_discourse": ""}
            roads.edit(road, self.client, self.corpus, number, cells, action="include")
            self.rules.state[name_of(pair)] = "excluded"
            self.edits.clear()

    @precondition(lambda self: self.edits)
    @rule(road=EDITING_ROADS)
    def undo_the_last_edit(self, road):
        edit, state, self.rules.accepted = self.edits.pop()
        number = edit.discourse_number
        roads.edit(road, self.client, self.corpus, number, action="undo", edit=edit.pk)
        self.rules.state = dict.fromkeys(self.rules.state, "retired") | state

    @precondition(lambda self: self.frozen)
    @rule()
    def delete_the_latest_bank(self):
        if latest := Bank.objects.order_by("version").last():
            deleting.delete(None, latest, agreed=0)

    @rule(deleting_first=st.booleans(), then_study=st.booleans())
    def back_up_and_restore(self, deleting_first, then_study):
        if deleting_first:
            self.half_delete_another_corpus()
        path, rows = write_backup(self.folder / "backup.zip")
        names = [table._meta.db_table for table in tables.models_at(None)]
        connection.check_constraints()
        as_new = connection.ops.sql_flush(
            no_style(), names, reset_sequences=True, allow_cascade=True
        )
        connection.ops.execute_sql_flush(as_new)
        assert restore_backup(path) == rows
        if then_study:
            self.another_study()

    def half_delete_another_corpus(self):
        """Leaves a job waiting, which has erased the latest study but not yet its corpus."""
        other = new_corpus(f"other {next(self.serial)}")
        study = design.create_study(None, name=other.name, corpus=other, sampling="all")
        job = deleting.delete(None, other, agreed=0)
        while Study._base_manager.filter(pk=study.pk).exists():
            work_on(claim_chunk(Job.objects.filter(pk=job.pk)))

    @precondition(lambda self: Job.objects.filter(state__in=Job.ACTIVE).exists())
    @rule()
    def let_the_workers_finish(self):
        work_until_idle()

    @rule(order=st.permutations(FREEZING_ROADS))
    def freeze_with_no_options(self, order):
        if bank := self.freeze(order):
            assert outdated_warnings(bank) == []

    @rule(
        policy=st.sampled_from(["corrected", "confirmed", "all", "judge"]),
        keep=st.booleans(),
        leave_out=st.booleans(),
        order=st.permutations(FREEZING_ROADS),
    )
    def freeze_with_options(self, policy, keep, leave_out, order):
        order = [road for road in order if (road, policy) != ("page", "judge")]
        self.freeze(order, policy=policy, keep_unaccepted=keep, leave_out_unfinished=leave_out)

    def freeze(self, order, **choices):
        """The first road freezes what the rules say, and the others find nothing changed."""
        [bank] = {roads.freeze(road, self.client, self.corpus, **choices) for road in order}
        found = origins(load_bank(bank).discourses) if bank else {}
        assert bases(found) == self.rules.bank(**choices)
        if bank and bank.version not in self.frozen:
            assert bank.version > max(self.frozen, default=0)
            self.frozen[bank.version] = bank.created_at, load_bank(bank)
        assert not bank or self.frozen[bank.version][0] == bank.created_at
        if choices.get("policy") != "judge":
            self.compare_with_the_labels_export(found)
        return bank

    def compare_with_the_labels_export(self, found):
        for study in self.studies:
            rows = (row for row in label_rows(study) if row["status"] in ("counts", "tie-break"))
            given = Counter((row["item"], row["label"]) for row in rows)
            for pair, origin in found.items():
                if origin.get("studies", study.name) == study.name:
                    counts = origin["yes_labels"], origin["no_labels"]
                    assert counts == (given[pair, "yes"], given[pair, "no"])

    @invariant()
    def the_next_bank_follows_the_rules(self):
        for choices in ({}, pick(OTHER_BANKS, next(self.serial))):
            try:
                found = origins(propose_bank(self.corpus, **choices).discourses)
            except EmptyBank:
                found = {}
            assert bases(found) == self.rules.bank(**choices)
            for pair, origin in found.items():
                assert (origin["yes_labels"], origin["no_labels"]) == self.rules.votes({pair})
                assert origin.get("ruling") == self.rules.ruling({pair})
                assert origin.get("verdict") == self.rules.verdict.get(pair)

    @invariant()
    def the_latest_bank_counts_its_pairs_that_people_no_longer_back(self):
        if bank := Bank.objects.order_by("version").last():
            pairs = origins(self.frozen[bank.version][1].discourses)
            against = sum(self.rules.people_say(pair) in AGAINST for pair in pairs)
            said = "".join(outdated_warnings(bank))
            assert (
                f"holds {against} pair{'s' * (against > 1)} that people" in said
                if against
                else "reject" not in said
            )
            unbacked = (p for p in pairs if not self.rules.people_say(p))
            lapsed = sum(
                pairs[p]["basis"] == "confirmed by people"
                or (pairs[p]["basis"] == "accepted in review" and p not in self.rules.accepted)
                for p in unbacked
                if self.rules.state[p] == "live"
            )
            assert (
                f"holds {lapsed} pair{'s' * (lapsed > 1)} whose" in said
                if lapsed
                else "whose" not in said
            )


@pytest.fixture
def new_history(admin, researcher, as_user, tmp_path, monkeypatch):
    # A deletion erases one batch at a time, as if its corpus were large.
    monkeypatch.setattr(deleting, "do_if_small", lambda job: None)
    monkeypatch.setattr(deleting, "CHUNK_SECONDS", 0)
    # A history lives in one transaction, and its schema never changes.
    monkeypatch.setattr(schema, "changing_schema", nullcontext)
    monkeypatch.setattr(schema, "migrate", lambda: None)
    models = cache(lambda: schema.models_at(schema.applied_migrations()))
    monkeypatch.setattr(tables, "models_at", lambda migrations: models())
    monkeypatch.setattr("disqsite.cli.labels.start_django", lambda: None)
    users = {name: create_user(None, name, "annotator", PASSWORD) for name in ("ann", "bo")}
    users |= {"admin": admin, "researcher": researcher}
    clients = {name: as_user(users[name]) for name in ("admin", "researcher")}
    return lambda: History(users, clients, tmp_path)


@pytest.mark.slow
def test_any_history_gives_the_bank_that_the_rules_say(new_history):
    run_state_machine_as_test(
        new_history,
        settings=settings(
            max_examples=15,
            stateful_step_count=25,
            suppress_health_check=list(HealthCheck),
            phases=[Phase.generate],  # shrinking a failure would take far longer than the test
        ),
    )


def labels(**answers):
    return [("label", name, 0, [(0, answer)]) for name, answer in answers.items()]


JUDGED_AGAIN = ("judge_new_pairs", ["yes"], False)
FIXED_HISTORIES = {
    "a deletion outlives a restore": [
        ("back_up_and_restore", True, True),
        ("label", "ann", 1, [(0, "no")]),
        ("let_the_workers_finish",),
    ],
    "a rejection": labels(ann="no", bo="no"),
    "a withdrawn ruling": [
        ("rule_on", "admin", 0, False, "rest"),
        ("undo_own_last_ruling", 0, "page"),
    ],
    "a tie": labels(ann="yes", bo="no"),
    "a failed practice round": [*labels(ann="no", bo="no"), ("correct_the_practice_item",)],
    "a full stop": [
        *labels(ann="no", bo="no"),
        ("edit", 0, "full stop", True, "page"),
        JUDGED_AGAIN,
    ],
    "an untouched cell": [
        ("edit", 1, "reword", True, "rest"),
        ("edit", 0, "sense", False, "sheet"),
    ],
    "two exclusions": [("exclude_a_pair_with_its_discourse_and_include_the_discourse", 0, "page")],
}


@pytest.mark.parametrize("steps", FIXED_HISTORIES.values(), ids=FIXED_HISTORIES)
def test_a_fixed_history(new_history, steps):
    history = new_history()
    history.begin(["yes", "yes", "no", "no", "no", "yes"], gold=2, right=False)
    for name, *arguments in steps:
        getattr(history, name)(*arguments)
        history.freeze_with_no_options(FREEZING_ROADS)
    history.teardown()
