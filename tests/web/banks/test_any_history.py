"""Random histories of a corpus, after each step of which its bank must follow `BankRules`."""

import json
from collections import Counter
from itertools import count
from uuid import uuid4

from django.db import transaction
from django.urls import reverse
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)
from typer.testing import CliRunner

from annotation.accounts.services import create_user
from annotation.banks.drafts import EmptyBank, draft_bank
from annotation.banks.selectors import load_bank
from annotation.importing.services import import_corpus
from annotation.models import Bank, Event, Item, Member, Pair, Study
from annotation.review import services as review
from annotation.review.drafts import Change
from annotation.studies.design import curating, members
from annotation.studies.design import services as design
from annotation.studies.labelling.saving import Entry, exchange
from annotation.studies.results import adjudication, withdrawals
from annotation.studies.results.label_files import label_rows
from annotation.studies.results.label_imports import import_file
from disq import records
from disq.readers import CorpusContent
from disqsite.cli import app
from disqsite.upkeep.deleting import delete
from tests.support.bank_rules import OVERLAP, BankRules
from tests.support.banks import RESULT
from tests.support.installation import PASSWORD

PAIRS = {0: [("x", "a"), ("x", "b"), ("x", "c")], 1: [("y", "d"), ("y", "e")]}
NEXT_BANKS = [("corrected", False), ("all", True), ("confirmed", False), ("corrected", True)]
ANY = st.integers(0, 59)  # an index, taken modulo the length of a list
VERDICTS = st.lists(st.sampled_from(["no", "yes", "no", "unreadable"]), min_size=5, max_size=5)
PEOPLE = st.sampled_from(["ann", "bo"])
REFEREES = st.sampled_from(["admin", "researcher"])


def pick(options, index):
    options = list(options)
    return options[index % len(options)] if options else None


def texts(pair):
    return pair.event1.text, pair.event2.text


def key_of(item):
    return item.study.name, texts(item.pair)


def origins(discourses):
    return {texts(pair): pair.provenance for d in discourses for pair in d.pairs}


class History(RuleBasedStateMachine):
    def __init__(self, users, client, folder):
        super().__init__()
        self.users, self.client, self.folder = users, client, folder
        self.rules, self.serial = BankRules(), count()
        self.edits, self.imports, self.frozen, self.removed = [], [], {}, set()
        self.start = transaction.savepoint()

    def teardown(self):
        kept = {bank.version: load_bank(bank) for bank in Bank.objects.all()}
        transaction.savepoint_rollback(self.start)
        assert all(kept[n] == as_frozen for n, (_, as_frozen) in self.frozen.items() if n in kept)

    @initialize(verdicts=VERDICTS, gold=ANY, right=st.booleans())
    def begin(self, verdicts, gold, right):
        discourses = []
        for number, pairs in PAIRS.items():
            own = tuple(
                records.Pair(n, *map(records.Event, pair), False) for n, pair in enumerate(pairs)
            )
            arguments = f"first {number}", f"second {number}"
            discourses.append(records.Discourse(number, str(number), *arguments, RESULT, pairs=own))
            self.rules.discourse |= dict.fromkeys(pairs, number)
            self.rules.state |= dict.fromkeys(pairs, "live")
        self.corpus = import_corpus(None, "c", CorpusContent("csv", tuple(discourses)))
        self.judge = self.corpus.judges.create(name="scripted", mode="direct")
        self.give_verdicts(["no", *verdicts[1:]] if set(verdicts) == {"unreadable"} else verdicts)
        study, pair = self.new_study(start=False), pick(self.live_pairs(), gold)
        curating.add_known_item(None, study, pair, kind="gold", right_answer=right)
        design.open_study(None, study)
        self.rules.gold[study.name, texts(pair)] = right

    def live_pairs(self):
        return Pair.objects.live().order_by("pk")

    def new_study(self, start):
        people = [self.users["ann"], self.users["bo"]]
        choices = {"sampling": "all", "overlap": OVERLAP, "annotators": people, "start": start}
        name = f"s{Study.objects.count()}"
        study = design.create_study(None, name=name, corpus=self.corpus, **choices)
        study.members.update(read_guidelines=True)
        self.follow_set_aside()
        return study

    @rule(verdicts=VERDICTS, then_study=st.booleans())
    def judge_new_pairs(self, verdicts, then_study):
        self.give_verdicts(verdicts)
        if then_study and Study.objects.count() < 2 and self.live_pairs():
            self.new_study(start=True)

    def give_verdicts(self, verdicts):
        for n, pair in enumerate(self.live_pairs().exclude(verdicts__judge=self.judge)):
            self.judge.verdicts.create(pair=pair, value=pick(verdicts, n))
            self.rules.verdict[texts(pair)] = pick(verdicts, n)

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
        member = pick(Study.objects.order_by("pk"), study).members.get(user=self.users[name])
        exchange(member, [])
        for index, action in clicks:
            own = member.assignments.filter(item__pair__state="live").order_by("pk")
            if dealt := pick(own, index):
                exchange(member, [Entry(uuid4(), dealt.token, action, revises=True)])
                if name not in self.rules.ignored and member.pk not in self.removed:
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
        member = pick(Study.objects.order_by("pk"), study).members.get(user=self.users[name])
        if member.pk in self.removed:
            members.add_members(None, member.study, [member.user])
        else:
            members.remove_member(None, member)
        self.removed ^= {member.pk}

    def open_items(self):
        return Item.objects.filter(pair__state="live").order_by("study", "pair")

    @rule(index=ANY, answer=st.sampled_from(["no", "yes"]))
    def import_a_sheet(self, index, answer):
        items = self.open_items().exclude(kind="gold")
        if item := pick((i for i in items if ("cy", key_of(i)) not in self.rules.answers), index):
            (self.folder / "cy.csv").write_text(f"item,rater,label\n{item.name},cy,{answer}\n")
            record = import_file(None, item.study, self.folder / "cy.csv").record
            self.imports.append((record, ("cy", key_of(item))))
            self.rules.answer("cy", key_of(item), answer)

    @precondition(lambda self: self.imports)
    @rule(index=ANY)
    def withdraw_or_restore_an_import(self, index):
        record, label = pick(self.imports, index)
        self.rules.ignored ^= {label}
        withdrawals.withdraw_import(None, record, label in self.rules.ignored)

    @rule(name=REFEREES, index=ANY, holds=st.booleans())
    def rule_on(self, name, index, holds):
        if item := pick(self.open_items(), index):
            adjudication.adjudicate(self.users[name], item, holds)
            self.rules.rulings.append((name, key_of(item), holds))

    @precondition(lambda self: self.rules.rulings)
    @rule(index=ANY)
    def undo_own_last_ruling(self, index):
        rulings = self.rules.rulings
        name, key, _ = pick(rulings, index)
        if item := next((item for item in self.open_items() if key_of(item) == key), None):
            adjudication.adjudicate(self.users[name], item, None)
            del rulings[max(n for n, made in enumerate(rulings) if made[:2] == (name, key))]

    @rule(index=ANY, action=st.sampled_from(["reword", "exclude", "remove"]), accept=st.booleans())
    def edit(self, index, action, accept):
        rules, pair = self.rules, pick(self.live_pairs(), index)
        if pair is None or (action != "exclude" and self.is_last_event(pair.event2)):
            return
        old, new = texts(pair), (pair.event1.text, f"mended {next(self.serial)}")
        change = Change(action, pair.event2_id, pair.number, text=new[1], reason="Odd.")
        self.save_edit(pair, change)
        rules.state[old] = "excluded" if action == "exclude" else "retired"
        if action == "reword":
            rules.discourse[new], rules.state[new] = rules.discourse[old], "live"
        if action == "reword" and accept:
            made = self.live_pairs().get(event2__text=new[1])
            self.save_edit(made, Change("accept", pair=made.number))
            rules.accepted.add(new)

    def is_last_event(self, event):
        return Event.objects.live().filter(discourse=event.discourse, side=2).count() == 1

    def save_edit(self, pair, change):
        before = dict(self.rules.state), set(self.rules.accepted)
        self.edits.append((review.edit(None, self.corpus, pair.discourse.number, change), *before))

    @precondition(lambda self: self.edits)
    @rule()
    def undo_the_last_edit(self):
        edit, state, self.rules.accepted = self.edits.pop()
        review.undo(None, [edit])
        self.rules.state = dict.fromkeys(self.rules.state, "retired") | state

    @precondition(lambda self: self.frozen)
    @rule()
    def delete_the_latest_bank(self):
        if latest := Bank.objects.order_by("version").last():
            delete(None, latest, agreed=0)

    @rule(
        policy=st.sampled_from(["corrected", "confirmed", "all", "judge"]),
        keep=st.booleans(),
        leave_out=st.booleans(),
        order=st.permutations(["page", "command", "rest"]),
    )
    def freeze_in_three_ways(self, policy, keep, leave_out, order):
        """The first way freezes what the rules say, and the others find nothing changed."""
        choices = {"policy": policy, "keep_unaccepted": keep, "leave_out_unfinished": leave_out}
        ways = [way for way in order if (way, policy) != ("page", "judge")]
        [bank] = {getattr(self, f"freeze_by_{way}")(choices) for way in ways}
        found = origins(load_bank(bank).discourses) if bank else {}
        assert {p: origin["basis"] for p, origin in found.items()} == self.rules.bank(**choices)
        if bank and bank.version not in self.frozen:
            assert bank.version > max(self.frozen, default=0)
            self.frozen[bank.version] = bank.created_at, load_bank(bank)
        assert not bank or self.frozen[bank.version][0] == bank.created_at
        self.compare_with_the_labels_export(found)

    def freeze_by_page(self, choices):
        address = reverse("bank-freeze", args=[self.corpus.pk])
        ticked = {name: value or "" for name, value in choices.items()}
        preview = self.client.get(address, ticked).context.get("preview")
        if not preview:
            return None
        sent = ticked | {"judge": self.judge.pk, "fingerprint": preview["fingerprint"]}
        bank = self.client.post(address, sent, follow=True).context["bank"]
        assert (bank.version, bank.hash) == (preview["version"], preview["hash"])
        return bank

    def freeze_by_command(self, choices):
        words = ["freeze", "c", "--json", "--policy", choices["policy"]]
        words += ["--drop-unaccepted"] * (not choices["keep_unaccepted"])
        words += ["--leave-out-unfinished"] * choices["leave_out_unfinished"]
        result = CliRunner().invoke(app, words)
        if isinstance(result.exception, EmptyBank):
            return None
        return Bank.objects.get(version=json.loads(result.stdout)["version"])

    def freeze_by_rest(self, choices):
        sent = choices | {"corpus": self.corpus.pk}
        reply = self.client.post("/api/v1/banks/", sent, content_type="application/json")
        return None if reply.status_code == 400 else Bank.objects.get(pk=reply.json()["id"])

    def compare_with_the_labels_export(self, found):
        for study in Study.objects.all():
            rows = (row for row in label_rows(study) if row["status"] == "counts")
            given = Counter((row["event1"], row["event2"], row["label"]) for row in rows)
            for pair, origin in found.items():
                if origin.get("studies", study.name) == study.name:
                    counts = origin["yes_labels"], origin["no_labels"]
                    assert counts == (given[*pair, "yes"], given[*pair, "no"])

    @invariant()
    def the_next_bank_follows_the_rules(self):
        policy, leave_out = pick(NEXT_BANKS, next(self.serial))
        try:
            draft = draft_bank(self.corpus, policy=policy, leave_out_unfinished=leave_out)
        except EmptyBank:
            draft = None
        found = origins(draft.discourses) if draft else {}
        bases = {pair: origin["basis"] for pair, origin in found.items()}
        assert bases == self.rules.bank(policy, leave_out_unfinished=leave_out)
        for pair, origin in found.items():
            assert self.rules.people_say(pair) != "no"
            assert (origin["yes_labels"], origin["no_labels"]) == self.rules.votes(pair)
            assert origin.get("ruling") == self.rules.ruling(pair)
            assert origin.get("verdict") == self.rules.verdict.get(pair)


def test_any_history_gives_the_bank_that_the_rules_say(admin, researcher, as_user, tmp_path):
    users = {name: create_user(None, name, "annotator", PASSWORD) for name in ("ann", "bo")}
    users |= {"admin": admin, "researcher": researcher}
    client = as_user(admin)
    run_state_machine_as_test(
        lambda: History(users, client, tmp_path),
        settings=settings(
            max_examples=20, stateful_step_count=25, suppress_health_check=list(HealthCheck)
        ),
    )
