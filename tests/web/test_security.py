import re
import subprocess
import sys

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import OperationalError
from django.test import Client
from django.urls import reverse

from annotation.models import ApiToken, AuditEntry, Bank, Corpus, Invite, Label, User
from annotation.pages.common.middleware import POLICY
from disq.errors import DisqError
from disqsite import admin as back_door
from disqsite import environment
from disqsite.admin import EDITABLE
from tests.support.installation import ROOT, Installation
from tests.support.lab import fill_lab


@pytest.mark.parametrize("role", ["researcher", "annotator"])
def test_the_lab_pages_are_for_admins(role, request, as_user):
    client = as_user(request.getfixturevalue(role))
    lists = [reverse(name) for name in ("people", "person-new", "activity", "jobs")]
    names = "person person-password job-cancel job-resume"
    names += " corpus-delete study-delete bank-delete run-delete"
    for address in lists + [reverse(name, args=[1]) for name in names.split()]:
        assert (client.get(address).status_code, client.post(address).status_code) == (403, 403)


def test_no_template_needs_more_than_the_policy_allows():
    inline = re.compile(
        r"<style|<script(?![^>]* (src=|type=\"application/json))|\s(style|on[a-z]+)="
    )
    templates = list((ROOT / "templates").rglob("*.html"))
    assert templates
    found = [path.name for path in templates if inline.search(path.read_text())]
    assert found == ["standalone.html"]  # a report's file, which has a policy of its own


def test_the_policy_is_on_errors_too(annotator, as_user):
    replies = [
        Client().get(reverse("sign-in")),
        Client(enforce_csrf_checks=True).post(reverse("sign-in")),
        Client().get("/", HTTP_HOST="other.example"),
        as_user(annotator).get("/nowhere/"),
    ]
    assert [reply.status_code for reply in replies] == [200, 403, 400, 404]
    assert {reply.headers["Content-Security-Policy"] for reply in replies} == {POLICY}


def test_an_outage_gets_a_page_that_says_so(admin, as_user, monkeypatch):
    def fail(*_):
        raise OperationalError("database or disk is full")

    monkeypatch.setattr("annotation.pages.accounts.people.people_for", fail)
    reply = as_user(admin).get(reverse("people"))
    assert reply.status_code == 503
    assert "disq doctor" in reply.text


def test_the_back_door_shows_every_table_and_changes_no_record(admin, as_user):
    corpus, client = fill_lab(), as_user(admin)
    secrets = admin.password, ApiToken.objects.get().digest, Invite.objects.get().token
    assert {Bank, Label, AuditEntry} < set(back_door.site._registry)
    for model in back_door.site._registry:
        if model._meta.app_label == "auth" or not (row := model.objects.first()):
            continue
        base = f"/admin/{model._meta.app_label}/{model._meta.model_name}/"
        pages = client.get(base), client.get(f"{base}{row.pk}/change/")
        assert [page.status_code for page in pages] == [200, 200]
        assert not any(secret in page.text for secret in secrets for page in pages)
        refused = ["add/", f"{row.pk}/delete/"]
        refused += [f"{row.pk}/change/"] * (model._meta.model_name not in EDITABLE)
        assert {client.post(base + path, {"post": "yes"}).status_code for path in refused} == {403}
    client.post(f"/admin/annotation/corpus/{corpus.pk}/change/", {"licence": "CC0", "name": "x"})
    assert Corpus.objects.values_list("name", "licence").get() == ("demo", "CC0")
    assert AuditEntry.objects.latest("pk").action.startswith("Edited licence")
    reader = User.objects.get(username="reader")
    client.post(f"/admin/annotation/user/{reader.pk}/change/", {"username": "r", "role": "admin"})
    assert User.objects.get(username="r").role == "researcher"


def test_the_https_settings_pass_the_deployment_checks(tmp_path):
    site = Installation(tmp_path, DISQ_URL="https://lab.example.org/disq/")
    command = [sys.executable, ROOT / "manage.py", "check", "--deploy", "--fail-level", "DEBUG"]
    checked = subprocess.run(command, env=site.environment, capture_output=True, text=True)
    assert "no issues (0 silenced)" in checked.stdout, checked.stderr


@pytest.mark.parametrize(
    ("read", "text"),
    [
        (lambda url: environment.database(url, ROOT), "postgres://me:s3cret/#@db/disq"),
        (lambda url: environment.database(url, ROOT), "mysql://me:s3cret@db/disq"),
        (lambda url: environment.database(url, ROOT), "postgres://me:s3cret@db"),
        (lambda url: environment.database(url, ROOT), "s3cret"),
        (environment.broker, "s3cret@redis:6379"),
        (environment.public_url, "lab.example.org/disq"),
        (environment.public_url, "https://me:s3cret@lab.example.org/"),
        (environment.lease_seconds, "soon"),
        (environment.lease_seconds, "0"),
    ],
)
def test_a_bad_variable_is_named_without_its_password(read, text):
    with pytest.raises(DisqError, match=r"^[A-Z_]+ is ") as refusal:
        read(text)
    assert "s3cret" not in str(refusal.value)


def test_a_refused_request_names_its_own_cause(admin, as_user):
    client, address = as_user(admin), reverse("corpus-upload")
    files = [SimpleUploadedFile(f"{number}.txt", b"text") for number in range(501)]
    reply = client.post(address, {"files": files})
    assert (reply.status_code, "zip file" in reply.text, "DISQ_URL" in reply.text) == (
        400,
        True,
        False,
    )
    assert client.post(address, {"annotators": list(range(1500))}).status_code == 200
    assert "DISQ_URL" in client.get("/", headers={"Host": "unknown.invalid"}).text
