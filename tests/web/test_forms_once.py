"""Every form survives a double click, a reload, a colleague's edit and an ended sign-in."""

import re
from html import unescape

import pytest
from django.test import Client
from django.urls import reverse

from annotation.models import ApiToken, Invite, Study, Submission, User
from annotation.pages.common import once
from annotation.platform.accounts.services import change_account, limit_user
from annotation.platform.accounts.tokens import user_for_token
from annotation.studies.design import services as design
from tests.support.installation import PASSWORD
from tests.support.studies import demo_corpus, make_study


def opened(client, address, **values):
    """What a browser sends from this page: its hidden fields, and these values."""
    page = client.get(address).text
    hidden = re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', page)
    return {name: unescape(value) for name, value in hidden} | values


def secret_in(reply):
    return re.search('id="(?:password|token)">(.*?)<', reply.text)[1]


def test_a_double_click_makes_one_study_and_leads_to_it(admin, as_user):
    client, address = as_user(admin), f"{reverse('study-new')}?corpus={demo_corpus().pk}"
    form = opened(client, address, name="pilot", judge=demo_corpus().judges.get().pk, size=9)
    form |= {"sampling": "proportional", "counterfactuals": 0, "seed": 1, "overlap": 2}
    replies = [client.post(address, form) for _ in range(2)]
    assert [reply.url for reply in replies] == [Study.objects.get().get_absolute_url()] * 2
    again = form | opened(client, address)
    assert "already a study" in client.post(address, again).text


def test_a_form_is_meant_again_after_another_or_from_a_new_page(admin, as_user):
    client, study = as_user(admin), make_study()
    address = reverse("study-people", args=[study.pk])
    invite = opened(client, address, action="invite", days=1, uses=1)
    for form in (invite, invite, invite | opened(client, address, action="invite")):
        client.post(address, form)
    assert Invite.objects.count() == 2
    for state in ("closed", "open", "closed"):
        client.post(reverse("study-state", args=[study.pk]), invite | {"state": state})
        assert Study.objects.get().state == state


def test_a_repeat_of_an_unfinished_form_does_nothing(admin, as_user, monkeypatch):
    client, address = as_user(admin), reverse("study-people", args=[make_study().pk])
    form = opened(client, address, action="invite", days=1, uses=1)
    client.post(address, form)
    Submission.objects.update(location="")
    monkeypatch.setattr(once, "WAIT_SECONDS", 0.05)
    assert (client.post(address, form).status_code, Invite.objects.count()) == (409, 1)


def test_a_double_click_makes_one_password_or_token_which_is_shown_once(admin, researcher, as_user):
    client = as_user(admin)
    for address, values in [
        (reverse("person-new"), {"name": "new", "role": "annotator"}),
        (reverse("person-password", args=[researcher.pk]), {}),
        (reverse("account"), {"name": "laptop"}),
    ]:
        form = opened(client, reverse("people"), **values)
        first, second = (client.post(address, form).url for _ in range(2))
        secret = secret_in(client.get(second))
        assert first == second
        assert user_for_token(secret) or any(u.check_password(secret) for u in User.objects.all())
        assert secret not in client.get(second, follow=True).text + str(dict(client.session))
    assert ApiToken.objects.count() == 1


def test_a_former_admin_is_not_shown_a_password_again(admin, researcher, annotator, as_user):
    client, address = as_user(admin), reverse("person-password", args=[annotator.pk])
    form = opened(client, reverse("people"))
    shown_at = client.post(address, form).url
    change_account(None, researcher, role="admin", active=True)
    change_account(None, admin, role="researcher", active=True)
    assert client.get(shown_at).status_code == 403


def test_an_older_page_keeps_a_colleagues_switch_off_and_limits(admin, researcher, as_user):
    client, address = as_user(admin), reverse("person", args=[researcher.pk])
    form = opened(client, address, role="annotator", active="on")
    change_account(None, researcher, role="researcher", active=False)
    limit_user(None, researcher, limited=True, corpora=[demo_corpus()])
    assert client.post(address, form).status_code == 302
    saved = User.objects.get(pk=researcher.pk)
    assert (saved.role, saved.is_active, saved.limited) == ("annotator", False, True)
    assert list(saved.given_corpora.all()) == [demo_corpus()]


def test_a_clash_is_reported_and_can_be_overruled(admin, as_user):
    client, study = as_user(admin), make_study()
    address = reverse("study-settings", args=[study.pk])
    as_typed = study.guidelines.replace("\n", "\r\n")
    form = opened(client, address, name="check", overlap=2, pass_mark=80, quota=5)
    form["guidelines"] = as_typed
    design.change_study(None, study, quota=9, overlap=3, guidelines="Theirs")
    reply = client.post(address, form)
    assert re.findall("has changed “(.*?)”", reply.text) == ["Most items for one person"]
    assert Study.objects.get().quota == 9
    form["shown"] = re.search('name="shown" value="(.*?)"', reply.text)[1]
    client.post(address, form)
    assert Study.objects.values_list("quota", "overlap", "guidelines").get() == (5, 3, "Theirs")


def test_an_older_page_keeps_a_colleagues_licence(admin, as_user):
    client, corpus = as_user(admin), demo_corpus()
    address = reverse("corpus-licence", args=[corpus.pk])
    form = opened(client, address, licence=corpus.licence, credit="Our lab")
    client.post(address, form | {"licence": "CC0", "credit": corpus.credit})
    client.post(address, form)
    assert (demo_corpus().licence, demo_corpus().credit) == ("CC0", "Our lab")


@pytest.mark.parametrize("route", ["sign-out", "study-state", "person-password"])
def test_signing_in_after_a_form_on_an_ended_sign_in_leads_to_a_page(admin, route):
    client, study = Client(), make_study()
    ids = {"sign-out": [], "study-state": [study.pk], "person-password": [admin.pk]}[route]
    came_from = f"http://testserver{study.get_absolute_url()}"
    page = client.post(reverse(route, args=ids), headers={"Referer": came_from}, follow=True)
    assert ("nothing was changed" in page.text) == (route != "sign-out")
    form = {"username": "admin", "password": PASSWORD}
    reply = client.post(page.redirect_chain[-1][0], form, follow=True)
    assert reply.status_code == 200
    assert reply.redirect_chain[-1][0] == ("/" if route == "sign-out" else came_from)


def test_signing_out_with_no_cookies_left_is_no_error():
    assert Client(enforce_csrf_checks=True).post(reverse("sign-out")).url == reverse("sign-in")
