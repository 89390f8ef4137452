from dataclasses import replace

import numpy as np
import pytest

from benchmarks.audit import Readers, blank_run, simulate
from disq.audits import suspects
from disq.audits.estimates import Checks
from disq.audits.flaws import flaw_of, whole_event
from disq.audits.sample import FURTHER, OTHER_FALSE, TOP


@pytest.fixture(scope="module")
def blank():
    return blank_run()


@pytest.mark.parametrize(
    ("event", "argument", "flaw"),
    [
        ("we n't seen the ship", "we have n't seen the ship", "has lost a verb"),
        ("we n't seen the ship", "we haven't seen the ship", "has lost a verb"),
        ("the river rising", "the river is rising fast", "has lost a verb"),
        ("she did leave", "she did not leave", "has lost a negation"),
        ("it rained < * > all day", "it rained <*> all day", "has a treebank's mark"),
        ("is no bread", "there is no bread", "has lost its subject"),
        ("The harvest seemed", "The harvest seemed poor", "stops short"),
        ("run", "they sing and run", "is only a word"),
        ("we have n't seen the ship", "but we haven't seen the ship", ""),
        ("The moon moved", "The moon has moved in front of the sun", ""),
        ("Is the shop open", "Is the shop open , or not", ""),
        ("prices fell", "prices fell , and we sold", ""),
    ],
)
def test_flaws(event, argument, flaw):
    found = flaw_of(event, argument)
    assert found.startswith(flaw) and bool(found) == bool(flaw)


def test_english_rules_leave_other_languages_alone():
    assert flaw_of("Llovió", "Llovió mucho", "es") == ""


def test_a_mend_keeps_the_clipped_events_words():
    argument = "we left , as the river is rising fast"
    found = ["we left", "the river is rising fast"]
    assert whole_event("the river rising", argument, found) == found[1]
    assert whole_event("the river rising", argument, found[:1]) is None


def test_probabilities_are_read_past_a_models_leaning(blank):
    """This model always says False, but is surer of it where the claim is false."""
    chance, rows = np.random.default_rng(0), blank.rows.copy()
    faulty = chance.random(len(rows)) < np.where(blank.targeted, 0.15, 0.02)
    margin = -12 + 4 * (blank.targeted ^ faulty)[:, None] + chance.normal(size=(len(rows), 2))
    rows["p_true"], rows["p_false"] = 1 / (1 + np.exp(-margin)), 1 / (1 + np.exp(margin))
    heard = suspects.testimony_of(replace(blank, rows=rows))
    found = suspects.suspicions([heard.leanings], blank.targeted, rows["form"], faulty & False)
    assert heard.has_say and not suspects.testimony_of(blank).has_say
    assert faulty[np.argsort(-found.chance)[: faulty.sum()]].mean() > 0.9


@pytest.mark.parametrize(("further_faults", "pays"), [(0, False), (4, True)])
def test_each_stratum_stands_for_its_own_unchecked_claims(further_faults, pays):
    stratum = np.repeat([TOP, FURTHER, OTHER_FALSE], [10, 40, 950])
    checked, faulty = np.zeros((2, 1000), bool)
    checked[:20] = checked[50:100] = faulty[:8] = faulty[10 : 10 + further_faults] = faulty[50] = 1
    checks = Checks(stratum, checked, faulty, faulty)
    assert checks.before().value == pytest.approx((8 + 4 * further_faults + 19) / 1000)
    assert checks.after().value == pytest.approx((3 * further_faults + 18) / (991 - further_faults))
    assert checks.labels_pay() is pays


@pytest.mark.slow
def test_planted_faults_are_found_and_the_estimates_hold(blank):
    figures = simulate(blank, Readers(), items=200, banks=10)
    assert figures["recall"] >= 0.85 and figures["times random"] >= 4
    assert min(figures[f"{name} covered"] for name in ("before", "after", "DiSQ")) >= 0.88
    assert abs(figures["before bias"]) < 0.004 and abs(figures["DiSQ bias"]) < 0.006
