"""Does one thing by any road that offers it, with no options but those that it is given."""

import json

from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse
from typer.testing import CliRunner

from annotation.banks.proposals import EmptyBank
from annotation.banks.services import freeze_bank
from annotation.models import Bank
from annotation.review import services as review
from annotation.review.working_copies import Change, load_copies
from annotation.studies.results.adjudication import adjudicate, withdraw_ruling
from disqsite.cli import app
from tests.support.review import Sheet


def go_on(client, page, **pressed):
    """Sends the form of a file's preview."""
    sent = {"state": page.context["state"], **pressed}
    return client.post(page.request["PATH_INFO"], sent, follow=True)


def send_file(client, address, **fields):
    """Uploads a file on a page, and confirms its preview if it gets one."""
    page = client.post(address, fields, follow=True)
    return go_on(client, page, confirm="") if 'name="confirm"' in page.text else page


def rest(client, path, **sent):
    return client.post(f"/api/v1/{path}/", sent, content_type="application/json")


def freeze(road, client, corpus, **choices):
    """Returns the bank, or None if no pair would enter."""
    if road == "page":
        address = reverse("bank-freeze", args=[corpus.pk])
        page = client.get(address, {name: value or "" for name, value in choices.items()}).context
        if not (preview := page.get("preview")):
            return None
        sent = {field.name: field.value() or "" for field in page["form"]}
        reply = client.post(address, sent | {"fingerprint": preview["fingerprint"]}, follow=True)
        bank = reply.context["bank"]
        assert (bank.version, bank.hash) == (preview["version"], preview["hash"])
        return bank
    if road == "command":
        words = ["freeze", corpus.name, "--json"]
        for name, value in choices.items():
            flag = f"--{name.replace('_', '-')}"
            words += [flag, value] if isinstance(value, str) else [flag] * value
        result = CliRunner().invoke(app, words)
        if isinstance(result.exception, EmptyBank):
            return None
        return corpus.banks.get(version=json.loads(result.stdout)["version"])
    if road == "rest":
        reply = rest(client, "banks", corpus=corpus.pk, **choices)
        return None if reply.status_code == 400 else Bank.objects.get(pk=reply.json()["id"])
    try:
        return freeze_bank(None, corpus, **choices)
    except EmptyBank:
        return None


def edit(road, client, corpus, number, cells=None, **change):
    """Saves one edit of a discourse. A sheet gets `cells`, in the row of the change's pair."""
    [working] = load_copies(corpus, [number])
    if road == "sheet" and cells:
        sheet = Sheet(client, corpus)
        own = [row for row in sheet.rows if row["discourse"] == str(number)]
        next((row for row in own if row["pair"] == str(change.get("pair"))), own[0]).update(cells)
        sheet.confirm()
    elif road == "page":
        address = reverse("review-edit", args=[corpus.pk, number])
        client.post(address, {"version": working.version, **change})
    elif road == "python":
        review.edit(None, corpus, number, Change(**change))
    else:
        rest(client, "edits", corpus=corpus.pk, discourse=number, version=working.version, **change)
    return corpus.edits.get(discourse_number=number, pk__gt=working.version)


def rule_on(road, client, user, item, holds):
    if road == "page":
        address = reverse("study-item", args=[item.study_id, item.pk])
        client.post(address, {"ruling": "yes" if holds else "no"})
    elif road == "rest":
        rest(client, f"items/{item.pk}/adjudicate", holds=holds)
    else:
        adjudicate(user, item, holds)


def withdraw_last_ruling(road, client, user, item):
    withdrawn = item.adjudications.exclude(withdraws=None).values("withdraws")
    own = item.adjudications.filter(created_by=user, withdraws=None)
    ruling = own.exclude(pk__in=withdrawn).latest("pk")
    if road == "page":
        client.post(reverse("study-item", args=[item.study_id, item.pk]), {"withdraw": ruling.pk})
    elif road == "rest":
        rest(client, f"rulings/{ruling.pk}/withdraw")
    else:
        withdraw_ruling(user, ruling)


def import_label(road, client, folder, item, rater, label):
    """Imports one label, and returns the record of the import."""
    text, study = f"item,rater,label\n{item.name},{rater},{label}\n", item.study
    if road == "page":
        file = SimpleUploadedFile("labels.csv", text.encode())
        send_file(client, reverse("study-import", args=[study.pk]), file=file)
    elif road == "rest":
        labels = [{"item": item.name, "rater": rater, "label": label}]
        rest(client, f"studies/{study.pk}/labels", labels=labels)
    else:
        (folder / "labels.csv").write_text(text)
        CliRunner().invoke(app, ["labels", "import", study.name, str(folder / "labels.csv")])
    return study.imports.filter(labels__assignment__item=item).get()
