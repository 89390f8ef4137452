"""Annotators on PostgreSQL, through two web processes."""

import json
import random
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from uuid import uuid4

import psycopg2
import pytest

from tests.support.crowd import Annotator

pytestmark = pytest.mark.slow

LAPSE = """UPDATE annotation_assignment SET held_until = now() WHERE id IN (
    SELECT id FROM annotation_assignment WHERE held_until IS NOT NULL AND id % 3 = 0
    FOR NO KEY UPDATE SKIP LOCKED)"""


@pytest.fixture(scope="module", params=[2, 3])  # with 2, ties are broken
def site(_queued, tmp_path_factory, request):
    site = _queued.copy(tmp_path_factory.mktemp("at-once") / "home")
    site.overlap = request.param
    made = site.shell(f"from tests.support.crowd import enrol; enrol(12, 1, {site.overlap})")
    urls = [site.serve("--queues", "none") and site.url for _ in range(2)]
    site.people = [
        Annotator(urls[number % 2], *json.loads(line), 0)
        for number, line in enumerate(made.splitlines())
    ]
    yield site
    site.stop()


def label(token, action):
    return {"key": uuid4().hex, "token": token, "action": action, "revises": True}


def test_an_ordinary_label_waits_for_no_lock_on_its_study_or_on_anyone_else(site):
    first, second = site.people[0], site.people[2]  # of one web process
    tokens = [one["token"] for one in first.send([])["items"]]
    with (
        ThreadPoolExecutor() as pool,
        closing(psycopg2.connect(site.variables["DATABASE_URL"])) as other,
    ):
        other.cursor().execute(
            "SELECT 1 FROM annotation_study FOR NO KEY UPDATE;"
            "SELECT 1 FROM annotation_member WHERE id = %s FOR NO KEY UPDATE",
            [second.member.split("-")[0]],
        )
        stuck = pool.submit(second.send, [])
        for token, action in zip(tokens, ["yes", "skip", "no"], strict=False):
            reply = pool.submit(first.send, [label(token, action)]).result(timeout=30)
        assert (reply["done"], len(reply["items"]), stuck.done()) == (3, 5, False)


def test_the_overlap_is_exact_however_people_collide(site):
    def fumble(person):
        chance, seen = random.Random(person.member), []
        for _ in range(15):
            tokens = chance.choices(seen[-10:], k=chance.randint(1, 3)) if seen else []
            actions = chance.choices(["yes", "no", "skip", "undo"], [4, 4, 1, 1], k=3)
            reply = person.send(list(map(label, tokens, actions)))
            seen += [one["token"] for one in reply["items"]]
            if chance.random() < 0.1:
                site.query(LAPSE)

    def finish(person):
        chance, reply = random.Random(person.member), person.send([])
        while reply["items"]:
            reply = person.send([label(reply["items"][0]["token"], chance.choice(["yes", "no"]))])
        assert reply["left"] == 0

    with ThreadPoolExecutor(len(site.people)) as pool:
        for work in (fumble, finish, finish):  # a tie may open after someone has finished
            list(pool.map(work, site.people))
    assert [person.errors for person in site.people if person.errors] == []  # a deadlock is a 503
    assert site.query(
        "SELECT DISTINCT free, (SELECT COUNT(*) FROM annotation_assignment WHERE item_id = item.id "
        "AND has_slot AND NOT third AND answer IN ('yes', 'no')) FROM annotation_item item"
    ) == [(0, site.overlap)]
    tied_and_third = site.query(
        "SELECT DISTINCT COUNT(DISTINCT answer) FILTER (WHERE NOT third) = 2, SUM(third::int) "
        "FROM annotation_assignment WHERE has_slot GROUP BY item_id"
    )
    assert set(tied_and_third) == {(False, 0), (True, int(site.overlap == 2))}
    assert site.query("SELECT id, done, given, late FROM annotation_member ORDER BY id") == (
        site.query(
            "SELECT member_id, SUM((answer != '')::int), SUM((answer IN ('yes', 'no'))::int), "
            "SUM((answer IN ('yes', 'no') AND NOT has_slot)::int) FROM annotation_assignment "
            "GROUP BY member_id ORDER BY member_id"
        )
    )
