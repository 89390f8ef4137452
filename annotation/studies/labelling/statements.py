"""The reads that run with every label, as plain SQL: the ORM takes longer to build them than the
database to run them. They use subqueries in place of joins, which PostgreSQL plans much faster.
"""

import json
from typing import Any

from django.db import connection

from annotation.models import Assignment, Corpus, Discourse, Event, Item, Member, Pair, Study
from annotation.platform.storage.database import execute

_IS_LIVE = "(SELECT state FROM annotation_pair WHERE id = item.pair_id) = 'live'"
_HAD = """
    SELECT 1 FROM annotation_assignment WHERE member_id = %s AND item_id = item.id
    AND (answer != '' OR held_until IS NOT NULL)
"""
ORDINARY, GOLD = "free > 0", "kind = 'gold'"  # the two pools of items


def locked_member(user: int | None, study: int) -> Member:
    """Locks a member, and only then reads their study, which cannot change while we hold them."""
    of_member = "SELECT * FROM annotation_member WHERE user_id = %s AND study_id = %s "
    of_study = f"""
        SELECT id, corpus_id, bank_id, state, closed_at, size, quota, counterfactuals, statements,
            overlap, tiebreak, completion_code, screen_out_code, created_at,
            (SELECT language FROM annotation_corpus WHERE id = corpus_id) AS language,
            EXISTS (
                SELECT 1 FROM annotation_item item
                WHERE study_id = study.id AND kind = 'practice' AND {_IS_LIVE}
            ) AS has_practice
        FROM annotation_study study WHERE id = %s AND ready
    """
    row: Any  # it has the corpus's language too
    for member in Member.objects.raw(of_member + _lock("FOR NO KEY UPDATE"), [user, study]):
        for row in Study._base_manager.raw(of_study, [study]):
            member.study, row.corpus = row, Corpus(pk=row.corpus_id, language=row.language)
            return member
    raise Member.DoesNotExist


def hand_of(member: Member) -> list[Assignment]:
    """The items that the member holds, oldest first. A hold on a pair that was edited lapses."""
    sql = f"""
        SELECT * FROM annotation_assignment own WHERE member_id = %s AND held_until IS NOT NULL
        AND (SELECT {_IS_LIVE} FROM annotation_item item WHERE id = own.item_id)
    """
    # Sort here: ORDER BY would tempt the database to read all the member's assignments.
    return sorted(Assignment.objects.raw(sql, [member.pk]), key=lambda one: one.pk)


def next_new(member: Member, pool: str, start: int = 0) -> Item | None:
    """The pool's first live item that the member neither holds nor has answered.

    An ordinary one is locked. Dealing passes over others' locks, so that it never waits.
    """
    # Without the CASE, PostgreSQL expects hardly any item to pass, and so tests and sorts them all.
    sql = f"""
        SELECT id, kind, position FROM annotation_item item
        WHERE study_id = %s AND {pool} AND position >= %s
        AND CASE WHEN {_IS_LIVE} THEN ({_HAD}) IS NULL ELSE FALSE END
        ORDER BY position LIMIT 1
    """
    sql += _lock("FOR NO KEY UPDATE SKIP LOCKED") if pool == ORDINARY else ""
    found = execute(sql, member.study_id, start, member.pk)
    return next((Item(pk=pk, kind=kind, position=position) for pk, kind, position in found), None)


def count_new(member: Member, pool: str) -> tuple[int, int]:
    """Counts all such items, and gives the first's position. Here a join is the quicker."""
    sql = f"""
        SELECT COUNT(*), COALESCE(MIN(position), 0)
        FROM annotation_item item JOIN annotation_pair pair ON pair.id = item.pair_id
        WHERE study_id = %s AND {pool} AND pair.state = 'live' AND NOT EXISTS ({_HAD})
    """
    return execute(sql, member.study_id, member.pk)[0]


def with_text(pk: int) -> Assignment:
    """An assignment with as much of its item, pair and discourse as is shown."""
    of_item = """
        SELECT own.id, token, answer, flagged_at, comment, form, prompt, pair_id
        FROM annotation_assignment own, annotation_item item WHERE own.id = %s
        AND item.id = (SELECT item_id FROM annotation_assignment WHERE id = %s)
    """
    of_pair = """
        SELECT arg1, arg2, sense, context, one.text, one.spans, two.text, two.spans
        FROM annotation_discourse discourse, annotation_event one, annotation_event two
        WHERE discourse.id = (SELECT discourse_id FROM annotation_pair WHERE id = %s)
        AND one.id = (SELECT event1_id FROM annotation_pair WHERE id = %s)
        AND two.id = (SELECT event2_id FROM annotation_pair WHERE id = %s)
    """
    own: Any  # it has the item's columns too
    for own in Assignment.objects.raw(of_item, [pk, pk]):
        for arg1, arg2, sense, context, *events in execute(of_pair, *[own.pair_id] * 3):
            one, two = (Event(text=events[at], spans=json.loads(events[at + 1])) for at in (0, 2))
            discourse = Discourse(arg1=arg1, arg2=arg2, sense=sense, context=context)
            pair = Pair(discourse=discourse, event1=one, event2=two)
            own.item = Item(pair=pair, form=own.form, prompt=own.prompt)
            return own
    raise Assignment.DoesNotExist


def _lock(clause: str) -> str:
    return clause if connection.features.has_select_for_update else ""
