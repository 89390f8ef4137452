"""The demo: a model-written corpus, a study for the admin, and runs of two small models."""

from dataclasses import replace
from importlib.resources import as_file, files

from annotation.corpora.importing.services import import_corpus
from annotation.models import Corpus, Role, User
from annotation.studies.design.services import create_study
from disq.readers import read_corpus
from evaluation.runs.plans import Plan
from evaluation.runs.services import launch

NAME = "demo"
CREDIT = "Model-written for the demo, with model-labelled pairs that no person has checked."
STUDY_SIZE = 22
MODELS = ["HuggingFaceTB/SmolLM2-360M-Instruct", "google/flan-t5-small"]


def add_demo() -> None:
    if Corpus.objects.filter(name=NAME).exists():
        return
    with as_file(files("disqsite.demo") / "corpus.jsonl") as path:
        content = replace(read_corpus([path]), licence="MIT", credit=CREDIT)
    corpus = import_corpus(None, NAME, content)
    admins = list(User.objects.filter(role=Role.ADMIN, is_active=True)[:1])
    create_study(
        None,
        name="Demo study",
        corpus=corpus,
        size=STUDY_SIZE,
        overlap=1,
        counterfactuals=0,
        annotators=admins,
    )
    launch(None, Plan(MODELS, list(corpus.banks.all())))
