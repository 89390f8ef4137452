"""Ranks a bank's claims by the chance that its key is wrong, given what models answered.

This is Dawid and Skene's model of raters who err, with the key as the prior. How each model answers
true and false claims, and how often each kind of claim is faulty, are fitted together.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from disq.scoring.calibration import calibrated, centred_margins
from disq.scoring.couples import Couples
from disq.scoring.disq_formula import weighted
from disq.scoring.scores import BLIND_LIMIT
from disq.stats.bootstrap import Floats, mean_of_defined, numbered

# The share of faults that is assumed at first: in false claims, true ones, and true ones with a
# flawed event. It counts for as much as _PRIOR_CLAIMS claims of the bank itself.
_FAULTY_AT_FIRST = np.array([0.03, 0.15, 0.4])
_PRIOR_CLAIMS = 30
_FORM_CLAIMS = 20  # with this many, a model's habits on a form count as much as those on all forms
_ROUNDS = 30
_SPREAD = 1.48  # a standard deviation, in median absolute deviations


class Testimony(NamedTuple):
    """What one run says of the claims that it was asked."""

    score: float | None  # its weighted DiSQ, calibrated if that is higher
    leanings: Floats  # for each couple, from -1 (False) to 1 (True); NaN if it has no answer

    @property
    def has_say(self) -> bool:
        return (self.score or 0) > BLIND_LIMIT


class Suspicions(NamedTuple):
    chance: Floats  # that each claim's key is wrong
    is_suspect: NDArray[np.bool_]  # the answers are against its key, or an event is flawed


def testimony_of(couples: Couples) -> Testimony:
    score = weighted(couples.totals())[0]
    said = np.where(couples.rows["abstains"], np.nan, 2.0 * couples.rows["true"] - 1)
    if (held_out := calibrated(couples)) is not None:
        score = np.fmax(score, weighted(held_out.totals())[0])
        leanings = _squashed(centred_margins(couples), couples.targeted)
        said = np.where(np.isnan(leanings), said, leanings)
    return Testimony(None if np.isnan(score) else float(score), as_one_witness(list(said.T)))


def _squashed(margins: Floats, targeted: NDArray[np.bool_]) -> Floats:
    """Measure margins from midway between true and false claims', in their own spread."""
    false, true = (margins[kind[:, None] & ~np.isnan(margins)] for kind in (~targeted, targeted))
    if not (len(false) and len(true)):
        return margins * np.nan
    middles = np.median(false), np.median(true)  # unlike means, faults hardly move them
    spread = _SPREAD * np.median(abs(np.concatenate([false - middles[0], true - middles[1]])))
    return np.tanh((margins - np.mean(middles)) / max(spread, 1e-9))


def as_one_witness(leanings: Sequence[Floats]) -> Floats:
    """Average one model's answers to the same claims, since they are no independent evidence."""
    with np.errstate(invalid="ignore"):
        return mean_of_defined(np.array(leanings), axis=0)


def suspicions(
    witnesses: Sequence[Floats], targeted: ArrayLike, forms: ArrayLike, flawed: ArrayLike
) -> Suspicions:
    """Weigh the evidence. Each witness has a leaning for each claim, or NaN where it has none."""
    key, form = np.asarray(targeted, bool), numbered(forms)
    # A flawed event can make a true claim doubtful, but it leaves a false one false.
    kind = key * (1 + np.asarray(flawed, int))
    # Each leaning is shared between the two nearest of False, torn and True.
    votes = [np.nan_to_num(1 - abs(own[:, None] - [-1, 0, 1])).clip(0) for own in witnesses]
    heard = sum(votes, np.zeros((len(key), 3))).any(axis=1)
    rates, chance, against = _FAULTY_AT_FIRST, np.zeros(len(key)), np.zeros(len(key))
    for _ in range(_ROUNDS):
        holds = np.where(key, 1 - chance, chance)
        for_it = sum(
            np.log(_likelihood(own, holds, form) / _likelihood(own, 1 - holds, form))
            for own in votes
        )
        against = np.where(key, -1.0, 1.0) * for_it
        odds = (rates / (1 - rates))[kind] * np.exp(against.clip(-30, 30))
        chance = odds / (1 + odds)
        faults = np.bincount(kind, chance * heard, 3) + _PRIOR_CLAIMS * _FAULTY_AT_FIRST
        rates = faults / (np.bincount(kind, heard, 3) + _PRIOR_CLAIMS)
    return Suspicions(chance, (against > 0) | (kind == 2))


def _likelihood(votes: Floats, member: Floats, form: NDArray[np.intp]) -> Floats:
    """Give the chance of each claim's vote, going by the other claims of a class (true or false).

    So a model that says False to every claim of some form is no witness against those claims.
    """
    own = votes * member[:, None]
    overall = (own.sum(axis=0) + 1) / (own.sum() + 3)
    by_form = np.stack([np.bincount(form, column) for column in own.T], axis=1)
    counts = by_form[form] - own + _FORM_CLAIMS * overall
    return np.where(votes.any(axis=1), (counts * votes).sum(axis=1) / counts.sum(axis=1), 1)
