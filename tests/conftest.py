import os
from pathlib import Path

import pytest
from hypothesis import settings

from tests.support.installation import PASSWORD, Installation
from tests.support.servers import Postgres

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data_dir():
    """Other people's corpora and expected results, which the project does not ship."""
    folder = os.environ.get("DISQ_TEST_DATA")
    if not folder:
        pytest.skip("needs outside data: set DISQ_TEST_DATA to its folder")
    return Path(folder)


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as server:
        yield server


@pytest.fixture(scope="session")
def _migrated(tmp_path_factory, request):
    server = request.getfixturevalue("postgres") if os.environ.get("DISQ_TEST_POSTGRES") else None
    installation = Installation(tmp_path_factory.mktemp("migrated"), server)
    installation.shell(
        "from annotation.platform.accounts.services import create_user\n"
        "for name in ('admin', 'researcher', 'annotator1', 'annotator2'):\n"
        f"    create_user(None, name, name.rstrip('12'), {PASSWORD!r})"
    )
    return installation


@pytest.fixture
def disq(_migrated, tmp_path):
    """An installation that is empty but for admin, researcher, annotator1 and annotator2."""
    installation = _migrated.copy(tmp_path / "home")
    yield installation
    installation.stop()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """CI installs all that the tests need, so a skip there hides a broken set-up."""
    report = yield
    if report.skipped and os.environ.get("DISQ_TEST_NO_SKIPS"):
        report.outcome = "failed"
        report.longrepr = f"Skipped, which is not allowed here: {report.longrepr[2]}"
    return report
