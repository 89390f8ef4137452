"""The estimate of DiSQ on confirmed pairs, against simulated banks whose truth is known."""

import numpy as np
import pytest

from disq.scoring.disq_formula import counts, pooled, weighted
from disq.scoring.verification import CheckedPair, verified_disq

pytestmark = pytest.mark.slow

SHARES = [0.3, 0.2, 0.15, 0.12, 0.1, 0.06, 0.04, 0.03]


def simulated_bank(chance, size, success):
    """Eight relations. A model finds them unequally hard, and does worse on a bad pair."""
    relation = chance.choice(8, size, p=SHARES)
    forms = (relation[:, None] + [0, 1, 2, 3, 5, 6]) % 8  # its own, and five false ones
    good = chance.random(size) < success + 0.02 * (3 - relation)
    ease = 0.75 + 0.1 * np.sin(forms) + chance.normal(0, 0.12, (size, 1))
    p_true = np.column_stack([ease[:, 0] - 0.35 * ~good, 1 - ease[:, 1:]]).clip(0, 1)
    said = chance.random((size, 6, 2)) < p_true[:, :, None]
    totals = np.zeros((size, 8, 6))
    each = counts(np.tile(np.arange(6) == 0, size), said).reshape(size, 6, -1)
    totals[np.arange(size)[:, None], forms] = each
    return relation, good, totals


def drawn(chance, bank, size, even):
    relation, good, totals = bank
    for stratum in range(8):
        own = np.flatnonzero(relation == stratum)
        count = min(len(own), size // 8 if even else max(1, round(size * len(own) / len(good))))
        for at in chance.choice(own, count, replace=False):
            yield CheckedPair(stratum, count / len(own), good[at], totals[at])


def estimated(chance, bank, size, even, formula):
    checked = list(drawn(chance, bank, size, even))
    return verified_disq(checked, formula(bank[2].sum(axis=0))[1:], formula)


@pytest.mark.parametrize("formula", [weighted, pooled])
@pytest.mark.parametrize(
    ("pairs", "sample", "success", "even"),
    [
        (700, 100, 0.8, False),
        (700, 100, 0.93, False),
        (2000, 60, 0.85, False),
        (2000, 200, 0.6, True),
        (400, 300, 0.85, False),
    ],
)
def test_the_interval_covers_the_truth(pairs, sample, success, even, formula):
    chance, covered = np.random.default_rng(0), []
    for _ in range(50):
        _, good, totals = bank = simulated_bank(chance, pairs, success)
        truth = formula(totals[good].sum(axis=0))[0]
        for _ in range(30):
            found = estimated(chance, bank, sample, even, formula)
            covered.append(found.low <= truth <= found.high)
    print(f"coverage {np.mean(covered):.3f}")
    assert 0.93 <= np.mean(covered) <= 0.97


@pytest.mark.parametrize("success", [0.5, 0.95])
def test_a_census_gives_the_truth_itself(success):
    chance = np.random.default_rng(1)
    _, good, totals = bank = simulated_bank(chance, 100, success)
    truth = weighted(totals[good].sum(axis=0))[0]
    assert estimated(chance, bank, 100, False, weighted) == pytest.approx([truth] * 3)


def test_a_small_sample_says_nothing():
    chance = np.random.default_rng(2)
    assert estimated(chance, simulated_bank(chance, 700, 0.8), 25, False, weighted) is None
