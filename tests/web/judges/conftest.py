import pytest

from annotation.events import work as extraction_work
from annotation.judges.kinds import built_in
from annotation.models import Corpus, Endpoint
from annotation.platform.endpoints.model_choice import describe_model
from disqsite.cli import judging as commands
from tests.support.judging import ByKeyword, SubjectThenVerb, salient
from tests.support.mock_endpoint import MODEL, mock_endpoint


@pytest.fixture(autouse=True)
def _quick(monkeypatch):
    monkeypatch.setattr(extraction_work, "load_tagger", lambda *_: SubjectThenVerb())
    monkeypatch.setattr(commands, "start_django", lambda: None)


@pytest.fixture
def head(monkeypatch):
    """Stands in for the built-in judge's model."""
    model = ByKeyword()
    monkeypatch.setattr(built_in, "load_judge", lambda _: model)
    return model


@pytest.fixture
def corpus():
    corpus = Corpus.objects.create(name="weather", ready=True)
    rows = [
        ("Rain fell. Dogs barked", "Rivers rose. Bells rang", "Contingency.Cause.Result"),
        ("Ann sang", "Bo danced. Cy slept", "Comparison.Contrast"),
        ("Ice held", "Nobody fell", "Contingency.Cause.NegResult"),
    ]
    for number, (arg1, arg2, sense) in enumerate(rows):
        corpus.discourses.create(number=number, source_id=number, arg1=arg1, arg2=arg2, sense=sense)
    return corpus


@pytest.fixture
def server():
    with mock_endpoint() as server:
        server.tokens = lambda p: [("Yes", 0.6), ("No", 0.2)] if salient(p) else [("No", 0.9)]
        server.row = Endpoint.objects.create(name="mock", url=server.url, concurrency=1)
        server.model = describe_model(MODEL, "auto", server.row)
        yield server
