"""A dashboard's numbers, against other libraries' for the labels that the test itself gave."""

import json
import random
from collections import Counter, namedtuple
from functools import partial

import krippendorff
import numpy as np
import pytest
from django.urls import reverse
from pycm import ConfusionMatrix
from pytest import approx
from statsmodels.stats.inter_rater import cohens_kappa
from statsmodels.stats.proportion import proportion_confint

from annotation.corpora.importing.services import import_corpus
from annotation.studies.design import services as design
from disq.agreement import agreement_json, read_ratings
from disq.readers import read_corpus
from tests.support import plots
from tests.support.banks import CONTRAST, REASON
from tests.support.reference_scores import valued
from tests.support.studies import Annotator

# Pairs for each sense and verdict. Each has a discourse of its own, so labels are independent.
STRATA = {(REASON, True): 90, (REASON, False): 30, (CONTRAST, True): 40, (CONTRAST, False): 60}
DRAWN = 30  # from each stratum
RELATIONS = {"Comparison.Contrast": CONTRAST, "Contingency.Reason": REASON}
RATER_PAIRS = [("A1", "A2"), ("A1", "judge"), ("A2", "judge")]
Labelled = namedtuple("Labelled", "sense judge A1 A2")


@pytest.fixture
def labelled():
    """Every pair of the corpus, with what the judge and two scripted annotators say of it."""
    chance = random.Random(0)
    return [
        Labelled(sense, judge, judge ^ (chance.random() < 0.12), judge ^ (chance.random() < 0.25))
        for (sense, judge), count in STRATA.items()
        for _ in range(count)
    ]


@pytest.fixture
def study(labelled, tmp_path):
    with (tmp_path / "corpus.jsonl").open("w") as file:
        for number, pair in enumerate(labelled):
            texts = dict.fromkeys(["arg1", "event1"], f"A{number} ran")
            texts |= dict.fromkeys(["arg2", "event2"], f"B{number} hid")
            print(json.dumps(texts | {"sense": pair.sense, "salient": pair.judge}), file=file)
    corpus = import_corpus(None, "corpus", read_corpus(tmp_path / "corpus.jsonl"))
    study = design.create_study(
        None, name="s", corpus=corpus, size=4 * DRAWN, sampling="even", counterfactuals=0
    )
    for rater in ("A1", "A2"):
        answers = ["yes" if getattr(pair, rater) else "no" for pair in labelled]
        Annotator(study, f"person-{rater}").work(lambda item, own=answers: own[number_of(item)])
    return study


@pytest.fixture
def sample(study, labelled):
    sample = [labelled[number_of(item)] for item in study.items.select_related("pair__discourse")]
    assert Counter(pair[:2] for pair in sample) == dict.fromkeys(STRATA, DRAWN)
    return sample


@pytest.fixture
def dashboard(study, researcher, as_user):
    return lambda **query: as_user(researcher).get(study.get_absolute_url(), query).context


def number_of(item):
    return item.pair.discourse.number


def confusion(sample, first, second):
    counts = Counter((getattr(pair, first), getattr(pair, second)) for pair in sample)
    return [[counts[one, other] for other in (True, False)] for one in (True, False)]


def kappa(sample, raters):
    return cohens_kappa(confusion(sample, *raters)).kappa


def alpha(sample, raters=("A1", "A2")):
    labels = [[int(getattr(pair, rater)) for pair in sample] for rater in raters]
    return krippendorff.alpha(labels, level_of_measurement="nominal")


def weights(sample, in_corpus):
    return np.array([STRATA[pair[:2]] / DRAWN if in_corpus else 1 for pair in sample])


def success_rate(sample, in_corpus=False):
    accepted = weights(sample, in_corpus) * [pair.judge for pair in sample]
    return np.average([(pair.A1 + pair.A2) / 2 for pair in sample], weights=accepted)


def recall(sample, in_corpus=False):
    confirmed = weights(sample, in_corpus) * [pair.A1 + pair.A2 for pair in sample]
    return np.average([pair.judge for pair in sample], weights=confirmed)


def wilson(hits, count):
    return approx((hits / count, *proportion_confint(hits, count, method="wilson")))


HEADLINES = {
    "Success rate in the sample": success_rate,
    "Success rate in the corpus": partial(success_rate, in_corpus=True),
    "Recall in the sample": recall,
    "Recall in the corpus": partial(recall, in_corpus=True),
    "Alpha among people": alpha,
    "Alpha with the judge": partial(alpha, raters=("A1", "A2", "judge")),
}


def agreement_row(sample, raters):
    (both, first), (second, neither) = table = confusion(sample, *raters)
    expected, count = cohens_kappa(table), len(sample)
    # statsmodels' interval is the large-sample one, which DiSQ's only approaches.
    ends = (approx(end, abs=0.05) for end in (expected.kappa_low, expected.kappa_upp))
    return [
        " & ".join(raters),
        count,
        wilson(both + neither, count),
        (approx(expected.kappa), *ends),
        valued(ConfusionMatrix(matrix={0: {0: both, 1: first}, 1: {0: second, 1: neither}}).AC1),
        valued((2 * both + first + second) / (2 * count)),
        wilson(both, both + second) if "judge" in raters else None,
    ]


def test_agreement_overall_and_within_a_relation(dashboard, sample):
    contrasts = [pair for pair in sample if pair.sense == CONTRAST]
    for relation, own in (("", sample), ("Comparison.Contrast", contrasts)):
        page = dashboard(relation=relation)
        assert {name: shown.value for name, shown in page["statistics"].items()} == approx(
            {name: statistic(own) for name, statistic in HEADLINES.items()}
        )
        table = page["exhibits"]["agreement"]
        assert table.rows == [agreement_row(own, raters) for raters in RATER_PAIRS]
        assert plots.dots(table) == {
            "Agreement": {row[0]: row[2] for row in table.rows},
            "Cohen's kappa": {row[0]: row[3] for row in table.rows},
        }


def test_the_judge_by_relation(dashboard, sample):
    def row(name, own):
        values = [success_rate(own), recall(own), recall(own, in_corpus=True), alpha(own)]
        return [name, 2 * DRAWN, *map(valued, values)]

    table = dashboard()["exhibits"]["relations"]
    assert table.rows == [
        row(name, [pair for pair in sample if pair.sense == sense])
        for name, sense in RELATIONS.items()
    ]
    assert plots.dots(table) == {
        "Success rate": {row[0]: row[2] for row in table.rows},
        "Recall in the sample": {row[0]: row[3] for row in table.rows},
    }


def test_exported_labels_name_nobody_and_give_the_same_numbers(
    study, sample, researcher, as_user, tmp_path
):
    for extension in ("csv", "jsonl"):
        reply = as_user(researcher).get(
            reverse("study-export", args=[study.pk]), {"file": extension}
        )
        (tmp_path / "labels").write_bytes(content := reply.getvalue())
        assert b"person-" not in content
        report = agreement_json(read_ratings(tmp_path / "labels", judge="judge"))
        assert {tuple(pair["raters"]): pair["kappa"] for pair in report["pairs"]} == approx(
            {raters: kappa(sample, raters) for raters in RATER_PAIRS}
        )
        assert [report["alpha_people"], report["success_rate"], report["recall"]] == approx(
            [alpha(sample), success_rate(sample), recall(sample)]
        )
