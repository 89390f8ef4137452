"""Release 0.1.0 kept no record of an import of labels, so a migration makes one."""

import pytest

from tests.release.kept import FIXTURES, parsed, unpack
from tests.support.installation import Installation

pytestmark = pytest.mark.slow


def test_the_first_releases_import_of_labels_can_be_withdrawn(tmp_path):
    site = Installation(tmp_path / "home")
    unpack(FIXTURES / "0.1.0", "data-folder", site.home)
    site.run("labels", "withdraw", "pilot", "1")
    assert site.query("SELECT created_by_id FROM annotation_labelimport") == [(1,)]
    rows = parsed(".jsonl", site.run("export", "labels", "pilot").stdout.encode())
    assert [row["rater"] for row in rows if row["status"] == "withdrawn"] == ["A4", "A4"]
