import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data_dir():
    """Other people's corpora and expected results, which the project does not ship."""
    folder = os.environ.get("DISQ_TEST_DATA")
    if not folder:
        pytest.skip("needs outside data: set DISQ_TEST_DATA to its folder")
    return Path(folder)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """CI installs all that the tests need, so a skip there hides a broken set-up."""
    report = yield
    if report.skipped and os.environ.get("DISQ_TEST_NO_SKIPS"):
        report.outcome = "failed"
        report.longrepr = f"Skipped, which is not allowed here: {report.longrepr[2]}"
    return report
