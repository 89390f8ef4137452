import re
from datetime import timedelta

import pytest
from django.test import Client
from django.urls import reverse
from django.utils import timezone

from annotation.models import ApiToken, AuditEntry, SignInAttempt, User
from annotation.platform.accounts import throttle
from annotation.platform.accounts.services import change_account, create_user, set_password
from annotation.platform.accounts.tokens import create_token, revoke_token, user_for_token
from disq.errors import DisqError
from tests.support.installation import PASSWORD
from tests.support.lab import add_corpus, add_study


def try_sign_in(name, password, address="10.0.0.1", page="sign-in"):
    form = {"username": name, "password": password}
    return Client().post(reverse(page), form, REMOTE_ADDR=address)


def signs_in(*arguments, **options):
    return try_sign_in(*arguments, **options).status_code == 302


def shown(response, element_id):
    return re.search(f'id="{element_id}">(.*?)<', response.text)[1]


def last_change():
    entry = AuditEntry.objects.latest("pk")
    return entry.created_by, entry.action


@pytest.mark.parametrize("page", ["sign-in", "admin:login"])
def test_wrong_passwords_block_even_the_right_one_for_a_while(admin, page):
    for _ in range(5):
        assert "Too many" not in try_sign_in("admin", "guess", page=page).text
    assert "Too many wrong passwords" in try_sign_in("admin", PASSWORD, page=page).text
    assert try_sign_in("admin", PASSWORD).status_code == 429
    assert signs_in("admin", PASSWORD, address="10.0.0.2", page=page)
    SignInAttempt.objects.update(made_at=timezone.now() - timedelta(minutes=16))
    assert signs_in("admin", PASSWORD, page=page)
    assert not SignInAttempt.objects.exists()


def test_guesses_from_many_addresses_are_limited_until_a_reset(admin):
    for number in range(throttle.LIMITS["name"]):
        assert try_sign_in("admin", "guess", address=f"10.0.1.{number}").status_code == 200
    assert not signs_in("admin", PASSWORD)
    set_password(None, admin, "a-brand-new-one")
    assert signs_in("admin", "a-brand-new-one")


def test_guesses_at_many_names_from_one_address_are_limited(admin, monkeypatch):
    monkeypatch.setitem(throttle.LIMITS, "address", 3)
    replies = [try_sign_in(f"name{number}", "guess").status_code for number in range(4)]
    assert replies == [200, 200, 200, 429]


def test_an_admin_adds_a_person_and_resets_their_password(admin, as_user):
    client = as_user(admin)
    first = shown(
        client.post(reverse("person-new"), {"name": "zoë", "role": "researcher"}, follow=True),
        "password",
    )
    assert signs_in("zoë", first)
    assert last_change() == (admin, "Added the researcher zoë")
    person = User.objects.get(username="zoë")
    their_browser, token = as_user(person), create_token(None, person, "laptop")
    second = shown(
        client.post(reverse("person-password", args=[person.pk]), follow=True), "password"
    )
    assert signs_in("zoë", second)
    assert not signs_in("zoë", first)
    assert user_for_token(token) is None
    assert their_browser.get(reverse("account")).status_code == 302


@pytest.mark.parametrize(
    ("name", "role", "password", "cause"),
    [
        ("Admin", "annotator", PASSWORD, "is taken"),
        ("<b>", "annotator", PASSWORD, "valid username"),
        ("a\0b", "annotator", PASSWORD, "valid username"),
        ("x" * 151, "annotator", PASSWORD, "at most 150"),
        ("new", "boss", PASSWORD, "Choose from annotator"),
        ("new", "annotator", "password", "too common"),
    ],
)
def test_a_bad_account_is_refused(admin, name, role, password, cause):
    with pytest.raises(DisqError, match=cause):
        create_user(None, name, role, password)
    assert User.objects.count() == 1


def test_a_demoted_admin_loses_the_back_door_too(admin, as_user):
    other = create_user(None, "other", "admin", PASSWORD)
    their_browser = as_user(other)
    assert their_browser.get(reverse("admin:index")).status_code == 200
    as_user(admin).post(reverse("person", args=[other.pk]), {"role": "annotator", "active": "on"})
    assert last_change() == (admin, "Changed the role of other from admin to annotator")
    assert their_browser.get(reverse("people")).status_code == 403
    assert their_browser.get(reverse("admin:index")).status_code == 302


@pytest.mark.parametrize("form", [{"role": "researcher", "active": "on"}, {"role": "admin"}])
def test_the_last_admin_stays(admin, as_user, form):
    assert "the only admin" in as_user(admin).post(reverse("person", args=[admin.pk]), form).text
    admin.refresh_from_db()
    assert admin.is_admin and admin.is_active


def test_a_switched_off_account_loses_its_sessions_and_tokens(admin, researcher, as_user):
    browser, token = as_user(researcher), create_token(None, researcher, "laptop")
    change_account(admin, researcher, role="researcher", active=False)
    assert browser.get(reverse("account")).status_code == 302
    assert user_for_token(token) is None
    assert not signs_in("researcher", PASSWORD)
    change_account(admin, researcher, role="researcher", active=True)
    assert browser.get(reverse("account")).status_code == 302
    assert user_for_token(token) is None
    assert signs_in("researcher", PASSWORD)


def test_switching_an_account_off_signs_nobody_else_out(admin, researcher, as_user):
    browser = as_user(admin)
    change_account(admin, researcher, role="researcher", active=False)
    assert browser.get(reverse("account")).status_code == 200


def test_a_limited_researcher_reads_only_what_they_were_given(
    admin, researcher, annotator, as_user
):
    given, licensed = add_corpus("given"), add_corpus("licensed")
    shared, private = (add_study(licensed, [annotator], name) for name in ("shared", "private"))
    form = {"role": "researcher", "active": "on", "corpora": given.pk, "studies": shared.pk}
    page = reverse("person", args=[researcher.pk])
    assert "would still see everything" in as_user(admin).post(page, form).text
    as_user(admin).post(page, form | {"limited": "on"})
    assert last_change() == (admin, "Limited researcher to the corpus given, the study shared")
    things = given, given.banks.get(), shared, licensed, licensed.banks.get(), private
    replies = [as_user(researcher).get(thing.get_absolute_url()).status_code for thing in things]
    assert replies == [200, 200, 200, 404, 404, 404]


def test_changing_ones_password_needs_the_old_one_and_keeps_this_browser(annotator, as_user):
    browser, other_browser, page = as_user(annotator), as_user(annotator), reverse("own-password")
    form = {"old": PASSWORD, "new": " spaces stay ", "again": " spaces stay "}
    assert "not your password" in browser.post(page, form | {"old": "guess"}).text
    assert "differ" in browser.post(page, form | {"again": "other"}).text
    assert "too short" in browser.post(page, form | {"new": "a", "again": "a"}).text
    token = create_token(None, annotator, "laptop")
    said = browser.post(page, form, follow=True).text
    assert "password is changed" in said and "tokens still work" in said
    assert user_for_token(token) == annotator
    assert other_browser.get(reverse("account")).status_code == 302
    assert signs_in("annotator", " spaces stay ")


def test_a_token_is_shown_once_stored_hashed_and_revocable(admin, researcher, annotator, as_user):
    browser = as_user(researcher)
    token = shown(browser.post(reverse("account"), {"name": "laptop"}, follow=True), "token")
    assert user_for_token(token) == researcher
    assert token not in browser.get(reverse("account")).text
    assert token[5:] not in str(ApiToken.objects.values().get())
    stored = ApiToken.objects.get()
    assert stored.used_at
    assert [user_for_token(text) for text in (stored.digest, "", "\0\ud800")] == [None] * 3
    assert "already has" in browser.post(reverse("account"), {"name": "laptop"}).text
    revoke = reverse("token-revoke", args=[stored.pk])
    assert as_user(annotator).post(revoke).status_code == 403
    as_user(admin).post(revoke)
    assert user_for_token(token) is None
    with pytest.raises(DisqError, match="has no token"):
        revoke_token(None, researcher, "laptop")


def test_people_and_the_activity_log_can_be_searched(admin, researcher, as_user):
    client = as_user(admin)
    assert "Added the researcher" in client.get(reverse("activity"), {"q": "RESEARCHER"}).text
    assert "Added the admin" not in client.get(reverse("activity"), {"q": "researcher"}).text
    assert "Nobody has that name" in client.get(reverse("people"), {"q": "%\0"}).text


@pytest.mark.slow
def test_accounts_on_the_command_line(disq):
    token = disq.run("user", "token", "researcher", "laptop").stdout.strip()
    disq.run("user", "set", "annotator1", "--role", "researcher", "--inactive")
    listed = disq.run("user", "list").stdout.splitlines()
    assert "annotator1\tresearcher\tinactive\t" in listed
    assert "researcher\tresearcher\tactive\tlaptop" in listed
    assert token.startswith("disq_")
    disq.run("user", "token", "researcher", "laptop", "--revoke")
    assert disq.query("SELECT id FROM annotation_apitoken") == []
