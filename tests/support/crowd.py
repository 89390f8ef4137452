"""Scripted annotators, who send what the labelling page sends, over real HTTP."""

import json
import random
import tempfile
import threading
import time
from collections import Counter
from contextlib import contextmanager
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from urllib.parse import urlsplit
from uuid import uuid4

from tests.support.lab import DEMO, add_study

CSRF = "c" * 32


def write_copies(folder, count):
    """A file of so many copies of the demo, each with other text."""
    rows = [json.loads(line) for line in DEMO.read_text().splitlines()]
    path = Path(folder) / "copies.jsonl"
    with path.open("w") as file:
        for copy in range(count):
            for row in rows:
                changes = {
                    "discourse": copy * 100 + row["discourse"],
                    "id": f"{row['id']}-{copy}",
                    "arg2": f"{row['arg2']} ({copy})",
                }
                print(json.dumps(row | changes), file=file)
    return path


def add_copies(count):
    from annotation.corpora.importing.services import import_corpus
    from disq.readers import read_corpus

    with tempfile.TemporaryDirectory() as folder:
        return import_corpus(None, "copies", read_corpus(write_copies(folder, count)))


def enrol(people, copies, overlap):
    """Runs inside an installation: prints a signed-in session for each member of a new study."""
    from django.test import Client
    from django.urls import reverse

    from annotation.models import User
    from annotation.studies.labelling.saving import browser_key

    users = [User.objects.create(username=f"script{number}") for number in range(people)]
    study = add_study(add_copies(copies), users, size=None, sampling="all", overlap=overlap)
    for member in study.members.all():
        client = Client()
        client.force_login(member.user)
        cookie = client.cookies.output(attrs=[""], header="").strip()
        print(json.dumps([reverse("study-labels", args=[study.pk]), cookie, browser_key(member)]))


class Annotator(threading.Thread):
    def __init__(self, url, path, cookie, member, thinking):
        super().__init__(daemon=True)
        self.connection = HTTPConnection(urlsplit(url).netloc, timeout=60)
        self.path, self.member, self.thinking = path, member, thinking
        self.headers = {"Cookie": f"{cookie}; csrftoken={CSRF}", "X-CSRFToken": CSRF}
        self.stopping = threading.Event()
        self.acknowledged = {}  # key: action
        self.errors = Counter()
        self.waits = []
        self.known = []  # the tokens in the last reply

    def run(self):
        chance = random.Random(self.member)
        time.sleep(chance.random() * self.thinking)
        items = self.send([])["items"]
        while items and not self.stopping.wait(self.thinking):
            action = chance.choice(["yes", "no"])
            label = {"key": uuid4().hex, "token": items[0]["token"], "action": action}
            reply = self.send([label])
            if reply["outcomes"] == {label["key"]: "saved"}:
                self.acknowledged[label["key"]] = action
            else:
                self.errors["not saved"] += 1
            items = reply["items"]
        self.connection.close()

    def send(self, labels):
        """Like the page, it sends the same labels again until the server takes them."""
        body = json.dumps({"member": self.member, "labels": labels, "known": self.known}).encode()
        while True:
            started = time.monotonic()
            try:
                self.connection.request("POST", self.path, body, self.headers)
                response = self.connection.getresponse()
                reply, problem = response.read(), response.status
                if response.status == 200:
                    self.waits.append(time.monotonic() - started)
                    reply = json.loads(reply)
                    self.known = [item["token"] for item in reply["items"]]
                    return reply
            except (OSError, HTTPException):
                problem = "no reply"
            self.errors[problem] += 1
            self.connection.close()
            time.sleep(0.2)


class Crowd(list):
    @property
    def acknowledged(self):
        return {key: action for one in self for key, action in one.acknowledged.copy().items()}

    @property
    def errors(self):
        return sum((one.errors.copy() for one in self), Counter())


@contextmanager
def labelling(site, urls, people, thinking, copies=10, overlap=3):
    """They label until the block ends, and then see their last label saved."""
    made = site.shell(
        f"from tests.support.crowd import enrol; enrol({people}, {copies}, {overlap})"
    )
    crowd = Crowd(
        Annotator(urls[number % len(urls)], *json.loads(line), thinking)
        for number, line in enumerate(made.splitlines())
    )
    for annotator in crowd:
        annotator.start()
    try:
        yield crowd
    finally:
        for annotator in crowd:
            annotator.stopping.set()
    for annotator in crowd:
        annotator.join(120)
        assert not annotator.is_alive()


def assert_each_label_once(site, crowd):
    stored = site.query("SELECT CAST(key AS TEXT), action FROM annotation_label")
    assert sorted((key.replace("-", ""), action) for key, action in stored) == sorted(
        crowd.acknowledged.items()
    )
    answered = site.query("SELECT answer FROM annotation_assignment WHERE answer != ''")
    assert Counter(answer for (answer,) in answered) == Counter(crowd.acknowledged.values())
