"""Every route in the URL table, tried by those who must not see verdicts, labels or results."""

import re

import pytest
from django.test import Client
from django.urls import URLResolver, get_resolver, reverse

from annotation.models import Assignment, Invite, Item, Label, User, Verdict
from annotation.platform.accounts.services import create_user
from annotation.studies.design import members
from annotation.studies.design import services as design
from tests.support.installation import PASSWORD
from tests.support.studies import Annotator, add_known, label, make_study

# A new route is closed to annotators and strangers until it is listed here.
FOR_ANYONE = {"healthz", "sign-in", "sign-out", "study-join", "api-unknown", "login"}
FOR_ANY_ACCOUNT = {"home", "account", "own-password", "token-revoke"}
FOR_MEMBERS = {"study-label", "study-labels", "study-guidelines", "study-practice", "study-history"}
SECRETS = ("SECRET-", "peer-name", "counterfactual", "gold", "Contingency.", "Expansion.")


def routes(patterns=None, prefix=""):
    for pattern in get_resolver().url_patterns if patterns is None else patterns:
        if isinstance(pattern, URLResolver):
            yield from routes(pattern.url_patterns, prefix + str(pattern.pattern))
        else:
            yield pattern.name, prefix + str(pattern.pattern)


@pytest.fixture
def study():
    study = make_study(size=4, counterfactuals=2)
    design.change_study(None, study, completion_code="SECRET-code")
    add_known(study, "gold", True)
    Item.objects.filter(kind="gold").update(explanation="SECRET-explanation")
    Verdict.objects.update(reasoning="SECRET-reasoning")
    members.create_invite(None, study, days=1, uses=1)
    peer = Annotator(study, "peer-name")
    peer.send(*(label(one, "flag", comment="SECRET-comment") for one in peer.hand()))
    peer.work()
    return study


def replies(client, study):
    """(route's name, reply) for a GET and a POST, with the ids of records that exist."""
    values = {
        "pk": study.pk,
        "item_pk": study.items.first().pk,
        "member_pk": study.members.first().pk,
        "invite_pk": Invite.objects.get().pk,
        "token": Invite.objects.get().token,
        "file_format": "csv",
        "app_label": "annotation",
    }
    form = {"ruling": "yes", "state": "closed", "action": "remove"}
    query = {"revise": Assignment.objects.first().token, "file": "csv"}
    for name, route in sorted(routes(), key=lambda found: found[0] == "sign-out"):
        parameter = r"\(\?P<(\w+)>[^)]*\)|<(?:\w+:)?(\w+)>"
        filled = re.sub(parameter, lambda found: str(values.get(found[1] or found[2], 1)), route)
        address = "/" + filled.replace("^", "").replace("$", "")
        yield name, client.get(address, query)
        yield name, client.post(address, {} if name == "study-join" else form)


def is_refusal(reply):
    to_sign_in = re.match(rf"({reverse('sign-in')}|/admin/login/)", reply.get("Location", ""))
    return reply.status_code in (401, 403) or bool(to_sign_in)


def assert_nothing_leaked_or_changed(found, study, labels):
    for name, reply in found:
        assert reply.status_code < 500, name
        assert [secret for secret in SECRETS if secret in reply.text] == [], name
    study.refresh_from_db()
    assert study.state == "open"
    assert not study.members.filter(active=False).exists()
    assert not study.items.filter(adjudications__isnull=False).exists()
    assert Label.objects.count() == labels


def test_a_stranger_is_sent_to_sign_in(study):
    labels = Label.objects.count()
    found = list(replies(Client(), study))
    assert len(found) > 100
    assert {name for name, reply in found if not is_refusal(reply)} <= FOR_ANYONE
    assert_nothing_leaked_or_changed(found, study, labels)


def test_an_annotator_reaches_only_their_own_work(study):
    ann = Annotator(study, "ann")
    ann.send(*(label(one, "yes") for one in ann.hand()))
    labels = Label.objects.count()
    found = list(replies(ann.client, study))
    reached = {name for name, reply in found if not is_refusal(reply)}
    assert FOR_MEMBERS <= reached <= FOR_ANYONE | FOR_ANY_ACCOUNT | FOR_MEMBERS | {"logout"}
    assert_nothing_leaked_or_changed(found, study, labels)


@pytest.mark.parametrize("role", ["annotator", "researcher"])
def test_someone_who_was_not_given_a_study_finds_none_of_it(study, role, as_user):
    outsider = create_user(None, "outsider", role, PASSWORD)
    User.objects.filter(pk=outsider.pk).update(limited=True)
    Invite.objects.update(uses_left=0)
    for name, reply in replies(as_user(outsider), study):
        if name == "study-labels" and reply.status_code == 400:  # it reads its body first
            body = {"member": "1-1", "labels": []}
            reply = as_user(outsider).post(reply.wsgi_request.path, body, "application/json")
        if name and name.startswith("study"):
            assert reply.status_code in (403, 404, 405), name


def test_a_researcher_reads_and_adjudicates_but_manages_nothing(study, researcher, as_user):
    Invite.objects.update(uses_left=0)
    found = replies(as_user(researcher), study)
    reached = {name for name, reply in found if reply.status_code < 400 and "stud" in str(name)}
    assert {name for name in reached if not name.startswith("annotation_")} == {
        *("studies", "study", "study-items", "study-item", "study-queue", "study-export"),
        *("study-rulings", "study-import", "api-studies-sheet"),
        *(f"api-studies-{name}" for name in ("list", "detail", "agreement", "export")),
    }
