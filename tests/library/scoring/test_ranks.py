"""How often ranks tell models apart, by simulation. Run with -s for the figures."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from disq.backends import Answer
from disq.questioning.generator import Variant
from disq.questioning.protocol import load_protocol
from disq.scoring.couples import couples_of
from disq.scoring.disq_formula import weighted
from disq.scoring.ranking import (
    COLUMNS,
    Result,
    detectable_difference,
    discourses_needed,
    has_winner,
    ranks,
    standings,
)
from disq.scoring.scores import scores
from disq.stats import bootstrap
from tests.support.banks import CONTRAST, REASON, RESULT, bank_of, questions

STANDARD = load_protocol()


@cache
def asked(size):
    senses = [REASON, RESULT, CONTRAST, REASON, "Expansion.Conjunction"] * (size // 5)
    return couples_of((q, Answer(True)) for q in questions(bank_of(*senses).discourses, STANDARD))


def answers(couples, skill, chance):
    """A reader that mostly answers a converse like its question, and misreads whole discourses."""
    cluster = couples.rows["arguments"]
    luck = chance.random(cluster.max() + 1)[cluster]
    luck = np.where(chance.random(len(luck)) < 0.5, luck, chance.random(len(luck)))[:, None]
    luck = np.where(chance.random((len(luck), 2)) < 0.8, luck, chance.random((len(luck), 2)))
    rows = couples.rows.copy()
    rows["true"] = (luck < skill) == couples.targeted[:, None]
    return replace(couples, rows=rows)


def result(name, resampled, size=100):
    columns = np.repeat(resampled[:, None], len(COLUMNS), axis=1)
    return Result(str(name), Variant(), {"overall": {"discourses": size}}, columns)


def simulated(skills, size, chance):
    runs = (scores(answers(asked(size), skill, chance), STANDARD)[:, 0] for skill in skills)
    return standings(result(number, run, size) for number, run in enumerate(runs))


@pytest.mark.slow
def test_ten_equal_models_are_told_apart_in_at_most_one_report_in_twenty(monkeypatch):
    monkeypatch.setattr(bootstrap, "RESAMPLES", 400)  # for speed; fewer only add false alarms
    chance = np.random.default_rng(0)
    apart = np.mean([set(ranks(simulated([0.8] * 10, 30, chance))) != {1} for _ in range(300)])
    print(f"Told apart in {apart:.1%} of reports")
    assert apart <= 0.05


@pytest.mark.slow
@pytest.mark.parametrize(("size", "models", "skill"), [(100, 2, 0.75), (200, 4, 0.8)])
def test_the_stated_difference_is_found_about_four_times_in_five(size, models, skill):
    chance, count = np.random.default_rng(0), models * (models - 1) // 2
    skills = np.linspace(skill, 1, 11)
    true = [weighted(answers(asked(2000), each, chance).totals())[0] for each in skills.repeat(8)]
    true = np.reshape(true, (-1, 8)).mean(axis=1)
    better = np.interp(true[0] + detectable_difference(size, count), true, skills)
    trials = (simulated([skill, better], size, chance) for _ in range(150))
    found = np.mean([has_winner(two, count) and two[0].model == "1" for two in trials])
    print(f"{size} discourses, {models} models: found in {found:.0%}")
    assert 0.72 <= found <= 0.92


def test_the_needed_sample_is_the_least_that_detects_the_difference():
    size = discourses_needed(0.05, 3)
    assert detectable_difference(size, 3) <= 0.05 < detectable_difference(size - 1, 3)


def test_a_rank_counts_only_clear_leads_and_more_comparisons_need_more():
    """Each difference has a standard error of 0.02. Student's t is 2.48 for 3, and 3.32 for 30."""
    noise = np.random.default_rng(0).normal(0, 0.02 / 2**0.5, (3, 2000))
    ordered = standings(
        result(score, np.r_[score, score + own])
        for score, own in zip((0.6, 0.57, 0.54), noise, strict=True)
    )
    assert (ranks(ordered), has_winner(ordered)) == ([1, 1, 2], False)
    assert ranks(ordered, 30) == [1, 1, 1]
    assert has_winner(ordered[::2])
