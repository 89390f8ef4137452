"""A corpus of six pairs with a language model's verdicts, and short ways to decide and freeze."""

import pytest
from typer.testing import CliRunner

from annotation.banks.selectors import load_bank
from annotation.banks.services import freeze_bank
from annotation.corpora.importing.services import import_corpus
from annotation.models import Pair
from annotation.studies.design import services as design
from annotation.studies.results.adjudication import adjudicate, standing_rulings, withdraw_ruling
from disq.readers import ReadOptions, read_corpus
from disqsite.cli import app
from tests.support.studies import Annotator

# A pair is named by its second event. a, b and c are one discourse, d and e another, f a third.
VERDICTS = {"a": "yes", "b": "no", "c": "no", "d": "no", "e": "no", "f": "yes"}
ARG2 = dict(zip(VERDICTS, "111223", strict=True))
SENSES = {"1": "result", "2": "result", "3": "contrast"}  # with one, no question would be false


@pytest.fixture
def corpus(tmp_path):
    rows = [f"first,{ARG2[name]},{SENSES[ARG2[name]]},x,{name},no" for name in VERDICTS]
    (tmp_path / "c.csv").write_text("\n".join(["arg1,arg2,sense,event1,event2,salient", *rows]))
    corpus = import_corpus(None, "c", read_corpus([tmp_path / "c.csv"], ReadOptions(language="de")))
    add_judge(corpus, "small", VERDICTS)
    return corpus


@pytest.fixture
def study(corpus):
    return design.create_study(
        None, name="s", corpus=corpus, sampling="all", overlap=2, counterfactuals=0
    )


def add_judge(corpus, name, verdicts):
    judge = corpus.judges.create(name=name, mode="direct")
    for event, value in verdicts.items():
        judge.verdicts.create(
            pair=Pair.objects.get(event2__text=event), value=value, probability=0.3
        )
    return judge


def rule(study, **holds):
    for name, value in holds.items():
        item = study.items.get(pair__event2__text=name)
        if value is None:
            withdraw_ruling(None, standing_rulings(study)[item.pk])
        else:
            adjudicate(None, item, value)


def label(study, person, **answers):
    Annotator(study, person).work(lambda item: answers.get(item.pair.event2.text, "skip"))


def origins(bank):
    return {p.event2.text: p.provenance for d in load_bank(bank).discourses for p in d.pairs}


def names(corpus, **choices):
    return "".join(origins(freeze_bank(None, corpus, **choices)))


def command(*words):
    return CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
