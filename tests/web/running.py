"""Helpers for tests of runs, which ask a loopback endpoint."""

import zlib

import pytest

from annotation.banks.selectors import load_bank
from annotation.corpora.importing.services import import_corpus
from annotation.models import Endpoint
from annotation.platform.jobs.working import work_until_idle
from disq.backends.endpoint.trials import HARD_QUESTION, QUESTION
from disq.banks.questionnaire import Questionnaire
from disq.banks.selection import Selection
from disq.questioning.generator import Variant
from disq.questioning.protocol import load_protocol
from disq.readers import read_corpus
from evaluation.runs.plans import Plan
from evaluation.runs.services import launch
from tests.support.banks import DEMO
from tests.support.mock_endpoint import MODEL, mock_endpoint


def varied_tokens(prompt):
    true = 0.05 + zlib.crc32(prompt.encode()) % 800 / 1001
    return [("True", true), ("False", 0.9 - true)]


@pytest.fixture
def bank():
    return import_corpus(None, "demo", read_corpus([DEMO])).banks.get()


@pytest.fixture
def server():
    with mock_endpoint("openai") as server:
        server.tokens = varied_tokens
        server.endpoint = Endpoint.objects.create(name="mock", url=server.url)
        yield server


def asked(server):
    """The prompts that the server got from runs, without those of the probe."""
    prompts = (request.prompt for request in server.requests)
    return [prompt for prompt in prompts if prompt not in (QUESTION, HARD_QUESTION)]


def plan_for(bank, server, limit=2, **options):
    options = {
        "models": [MODEL],
        "protocol": load_protocol(),
        "selection": Selection(limit),
    } | options
    return Plan(banks=[bank], endpoint=server.endpoint, **options)


def finished(plan):
    experiment = launch(None, plan)
    work_until_idle()
    return list(experiment.runs.order_by("pk"))


def questions_of(bank, limit=None, variant=None):
    """What `standard` asks of a stored bank's first discourses, by way of a bank in memory."""
    asked = Questionnaire.of(
        load_bank(bank), load_protocol(), variant or Variant(), Selection(limit)
    )
    return list(asked.questions())
