import pytest
from django.test import Client

import disqsite.celery  # noqa: F401
from annotation.platform.accounts.services import create_user
from tests.support.installation import PASSWORD
from tests.web.running import bank, server  # noqa: F401


@pytest.fixture(autouse=True)
def _database(db):
    pass


@pytest.fixture
def admin():
    return create_user(None, "admin", "admin", PASSWORD)


@pytest.fixture
def researcher():
    return create_user(None, "researcher", "researcher", PASSWORD)


@pytest.fixture
def annotator():
    return create_user(None, "annotator", "annotator", PASSWORD)


@pytest.fixture
def as_user():
    """as_user(admin).get(...) makes a request as that person."""

    def signed_in(user):
        client = Client()
        client.force_login(user)
        return client

    return signed_in
