"""Studies of the demo corpus, and annotators who work through the labelling page's own address."""

import uuid

from django.test import Client
from django.urls import reverse

from annotation.corpora.importing.services import import_corpus
from annotation.models import Assignment, Corpus, Item, Label, User
from annotation.platform.accounts.services import create_user
from annotation.studies.design import browsing, curating, members
from annotation.studies.design import services as design
from annotation.studies.labelling import stages
from annotation.studies.labelling.saving import browser_key
from disq.readers import read_corpus
from tests.support.banks import DEMO
from tests.support.installation import PASSWORD


def demo_corpus():
    """68 pairs, of which the judge accepts 35, in 22 strata."""
    return Corpus.objects.filter(name="demo").first() or import_corpus(
        None, "demo", read_corpus([DEMO])
    )


def make_study(name="check", size=22, **options):
    options.setdefault("counterfactuals", 0)
    return design.create_study(None, name=name, corpus=demo_corpus(), size=size, **options)


def add_known(study, kind, *answers):
    pairs = list(browsing.spare_pairs(study))
    return [
        curating.add_known_item(
            None, study, pair, kind=kind, right_answer=answer, explanation="Why."
        )
        for pair, answer in zip(pairs, answers, strict=False)
    ]


def item_of(shown):
    return Assignment.objects.get(token=shown["token"]).item


def like_the_judge(item):
    return "yes" if item.targeted and item.verdict == "yes" else "no"


def label(shown, action, **more):
    return {"key": uuid.uuid4().hex, "token": shown["token"], "action": action, **more}


class Annotator:
    def __init__(self, study, name):
        self.user = User.objects.filter(username=name).first() or create_user(
            None, name, "annotator", PASSWORD
        )
        members.add_members(None, study, [self.user])
        self.member = study.members.get(user=self.user)
        stages.confirm_guidelines(self.member)
        self.study, self.client = study, Client()
        self.client.force_login(self.user)

    def url(self, name):
        return reverse(name, args=[self.study.pk])

    def post(self, labels, member=None, **more):
        body = {"member": member or browser_key(self.member), "labels": labels, **more}
        return self.client.post(self.url("study-labels"), body, content_type="application/json")

    def send(self, *labels, **more):
        reply = self.post(labels, **more)
        assert reply.status_code == 200, reply.text
        return reply.json()

    def hand(self):
        return self.send()["items"]

    def practise(self, answer):
        """Gives this answer to every practice item, and returns the page with the result."""
        address = self.url("study-practice")
        while "item" in (page := self.client.get(address)).context:
            self.client.post(address, {"token": page.context["item"]["token"], "answer": answer})
        return page

    def work(self, answer=like_the_judge):
        """Labels all that there is, and gives the last reply."""
        reply = self.send()
        while reply["items"]:
            reply = self.send(
                *(label(one, answer(item_of(one)), milliseconds=2000) for one in reply["items"])
            )
        return reply


def in_order_given(item):
    """The assignments with a Yes or No that may count, in the order of their first such label."""
    labels = Label.objects.filter(assignment__item=item, action__in=["yes", "no"], applied=True)
    given = dict.fromkeys(
        one.assignment for one in labels.select_related("assignment").order_by("pk")
    )
    return [one for one in given if one.answer in ("yes", "no") and not one.set_aside]


def assert_places_add_up(study):
    study.refresh_from_db()
    for item in study.items.filter(kind__in=["sample", "counterfactual"], excluded=False):
        placed = list(item.assignments.filter(has_slot=True))
        wanted = study.overlap
        if study.tiebreak and study.overlap == 2 and not study.bank_id:
            answers = in_order_given(item)
            wanted += len({one.answer for one in answers[:2]}) == 2
            assert {one for one in placed if one.answer} == set(answers[:wanted])
            assert list(item.assignments.filter(third=True)) == answers[2:wanted]
            assert sorted(item.votes) == sorted(one.answer[0] for one in answers[:wanted])
        else:
            assert not item.votes
            assert not item.assignments.filter(third=True)
        assert item.free + len(placed) == wanted
        assert all(one.answer in ("yes", "no") or one.held_until for one in placed)
        if item.assignments.filter(has_slot=False, answer__in=["yes", "no"], set_aside=False):
            assert not item.free
    assert not Item.objects.filter(right_answer__isnull=False, free__gt=0).exists()
