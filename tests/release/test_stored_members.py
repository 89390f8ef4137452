"""Annotators of a stored study go on with the right counts."""

import json

import pytest

from tests.release.kept import RELEASES, unpack
from tests.support.installation import Installation

pytestmark = pytest.mark.slow

COME_BACK = """
from annotation.models import Member
from annotation.studies.labelling.saving import exchange
back = [exchange(member, []).member for member in Member.objects.exclude(user=None).order_by("pk")]
print([[one.pk, one.done, one.given, one.late] for one in back])
"""


@pytest.mark.parametrize("release", RELEASES, ids=lambda release: release.name)
def test_a_stored_members_counters_are_filled_by_their_first_request(release, tmp_path):
    unpack(release, "data-folder", tmp_path)
    site = Installation(tmp_path)
    counted = json.loads(site.shell(COME_BACK))
    expected = site.query(
        "SELECT member_id, SUM(answer != ''), SUM(answer IN ('yes', 'no')), "
        "SUM(answer IN ('yes', 'no') AND NOT has_slot AND NOT set_aside AND kind != 'gold') "
        "FROM annotation_assignment JOIN annotation_item item ON item.id = item_id "
        "WHERE kind != 'practice' AND answer != '' AND member_id IN "
        "(SELECT id FROM annotation_member WHERE user_id IS NOT NULL) "
        "GROUP BY member_id ORDER BY member_id"
    )
    assert [tuple(row) for row in counted if row[1]] == expected
    if release.name in ("0.1.0", "0.2.0"):
        assert site.query("SELECT DISTINCT tiebreak FROM annotation_study") == [(0,)]
    assert any(late for *_, late in expected)
