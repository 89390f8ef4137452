import math
import random
from itertools import pairwise

import numpy as np
import pytest

from disq.backends import Answer
from disq.questioning.generator import Variant
from disq.questioning.protocol import load_protocol
from disq.scoring.calibration import calibrated, run_threshold
from disq.scoring.couples import couples_of
from disq.scoring.disq_formula import weighted
from disq.scoring.report import make_report
from tests.support import from_text
from tests.support.banks import CONTRAST, REASON, RESULT, bank_of, questions

STANDARD = load_protocol()
SENSES = [REASON, REASON, RESULT, CONTRAST, "Expansion.Conjunction"]


def asked(senses):
    return list(questions(bank_of(*senses).discourses, STANDARD, Variant()))


def leaning(margin):
    return Answer(margin > 0, 1 / (1 + math.exp(-margin)), 1 / (1 + math.exp(margin)))


def report_of(senses, answer):
    return make_report(couples_of((q, answer(q)) for q in asked(senses)), STANDARD, [])


@pytest.mark.parametrize("lean", [6, -6])
def test_a_model_that_only_leans_gets_full_marks_and_keeps_its_plain_score(lean):
    report = report_of(SENSES * 2, lambda q: leaning(lean + (1 if q.targeted else -1)))
    assert report["overall"]["disq"] == 0
    assert report["calibrated"]["disq"] == report["calibrated"]["balanced"]["disq"] == 1
    assert report["calibrated"]["threshold"] == pytest.approx(lean)


def by_form(run, seed, spread):
    """Give each wording a leaning of its own."""
    chance, leanings = random.Random(seed), {}
    return [leanings.setdefault(q.text, chance.uniform(-spread, spread)) for q in run]


def calibrated_score(run, margins):
    couples = calibrated(couples_of(zip(run, map(leaning, margins), strict=True)))
    return weighted(couples.totals())[0]


@pytest.mark.parametrize("spread", [0, 5])
def test_a_leaning_on_each_form_is_removed_and_costs_nothing_where_there_is_none(spread):
    """The best threshold gets each answer right with probability 0.93, and thin forms are many."""
    chance, run = random.Random(0), asked(SENSES * 20 + list(STANDARD.senses))
    noisy = [chance.gauss(1.5 if q.targeted else -1.5, 1) for q in run]
    best = from_text.balanced(
        q.as_row() | {"answer": m > 0} for q, m in zip(run, noisy, strict=True)
    )
    margins = np.add(noisy, by_form(run, 1, spread)) + 3
    assert calibrated_score(run, margins) == pytest.approx(best, abs=0.06 if spread else 0.03)


@pytest.mark.parametrize("noise", [0, 0.01, 1])
@pytest.mark.parametrize("senses", [SENSES * 6, STANDARD.senses], ids=["thick", "thin"])
def test_calibration_gives_a_blind_rule_nothing(senses, noise):
    run, generator = asked(senses), np.random.default_rng(0)
    found = [
        calibrated_score(run, by_form(run, seed, 5) + generator.normal(0, noise, len(run)))
        for seed in range(20)
    ]
    assert np.mean(found) < 0.2


@pytest.mark.parametrize("seed", range(4))
def test_the_threshold_is_within_a_standard_error_of_the_best(seed):
    """Some answers have no probabilities, and many margins are equal."""
    chance, run = random.Random(seed), asked(SENSES * 8)
    margins = [
        chance.randint(0, 4) + 3 * q.targeted if chance.random() < 0.9 else None for q in run
    ]
    fixed = [chance.choice([True, False, None]) for _ in run]
    answers = [Answer(f) if m is None else leaning(m) for m, f in zip(margins, fixed, strict=True)]

    def balanced_at(threshold):
        return from_text.balanced(
            q.as_row() | {"answer": f if m is None else m > threshold}
            for q, m, f in zip(run, margins, fixed, strict=True)
        )

    best = max(balanced_at((a + b) / 2) for a, b in pairwise(range(8)))
    found = run_threshold(couples_of(zip(run, answers, strict=True)))
    couples = len(run) / 2
    assert balanced_at(found) >= best - math.sqrt(best * (1 - best) / couples)


def test_a_discourses_own_answers_never_move_its_threshold():
    """One answer is probed at many margins, while the rest of its discourse takes each extreme."""
    chance, run = random.Random(0), asked(SENSES * 2)
    margins = [chance.gauss(q.targeted, 1) for q in run]

    def first_answer(probe, rest):
        own = [probe, *(rest if q.discourse == 0 else m for q, m in zip(run, margins, strict=True))]
        del own[1]
        return calibrated(couples_of(zip(run, map(leaning, own), strict=True))).rows["true"][0, 0]

    probes = np.linspace(-2, 3, 26)
    low, high = ([first_answer(probe, rest) for probe in probes] for rest in (-9, 9))
    assert low == high
    assert set(low) == {True, False}


@pytest.mark.parametrize("discourses", [50, 200])
def test_random_probabilities_gain_nothing(discourses):
    generator, found = np.random.default_rng(0), []
    couples = couples_of((q, leaning(0)) for q in asked(SENSES * (discourses // 5)))
    for _ in range(200):
        couples.rows["p_true"] = generator.beta(8, 2, (len(couples), 2))
        couples.rows["p_false"] = 1 - couples.rows["p_true"]
        found.append(weighted(calibrated(couples).totals())[0])
    print(f"{discourses} discourses: mean {np.mean(found):.3f}, sd {np.std(found):.3f}")
    assert 0.1 < np.mean(found) < 0.125 + 2 * np.std(found) / len(found) ** 0.5


@pytest.mark.parametrize(
    ("senses", "answer"),
    [
        (SENSES, lambda q: Answer(q.targeted)),
        (SENSES, lambda q: Answer(False, 0, 0)),
        ([REASON] * 3, lambda q: leaning(q.targeted)),
    ],
    ids=["no probabilities", "no answer words", "no balanced form"],
)
def test_there_is_no_calibrated_score_without_something_to_fit(senses, answer):
    assert report_of(senses, answer)["calibrated"] is None


def test_a_refusal_stays_unanswered_and_a_probability_of_zero_counts():
    def answer(q):
        if q.id == "D-0-e-0-TQ-0":
            return Answer(None, finish="content_filter")
        return Answer(True, 0.9, 0 if q.targeted else 0.1)

    found = report_of(SENSES * 2, answer)["calibrated"]
    assert found["disq"] == pytest.approx(19 / 20 * 1 * (1 - 2 / found["questions"]))
