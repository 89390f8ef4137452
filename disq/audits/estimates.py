"""What people's checks of an audit's sample say about the whole bank, and about its runs."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from disq.audits.sample import FEWEST_OF_A_STRATUM, STRATA
from disq.scoring.scores import Formula
from disq.stats.bootstrap import SEED, Estimate, Floats

PAYING_RATE = 0.1  # labels pay while some questions are faulty at least this often
_DRAWS = 4000
_PRIOR = 0.5  # Jeffreys' half a fault
_STEP = 1e-6


@dataclass(frozen=True)
class Checks:
    """A bank's claims, of which those checked are a random sample of each stratum."""

    stratum: NDArray[np.intp]
    checked: NDArray[np.bool_]
    faulty: NDArray[np.bool_]  # found to be so
    leaves: NDArray[np.bool_]  # it is faulty, or about a pair whose own relation was rejected

    def count(self, among: NDArray[np.bool_]) -> NDArray[np.intp]:
        return np.bincount(self.stratum[among], minlength=len(STRATA))

    @cached_property
    def rates(self) -> Floats:
        return self.count(self.faulty) / self.count(self.checked).clip(1)

    @property
    def is_enough(self) -> bool:
        """Whether every stratum is checked whole, or at least twice."""
        return bool(((self.count(self.checked) >= 2) | (self.count(~self.checked) == 0)).all())

    def before(self) -> Estimate | None:
        """Estimate the share of the bank's claims that are faulty."""
        return self._share(np.ones_like(self.leaves))

    def after(self) -> Estimate | None:
        """Estimate that share in the next version, which lacks the faults that were found."""
        return self._share(~self.leaves)

    def likeliest(self) -> int:
        """Find the stratum whose unchecked claims are likeliest to be faulty."""
        return int(np.where(self.count(~self.checked & ~self.leaves), self.rates, -1).argmax())

    def labels_pay(self) -> bool | None:
        """Tell whether any unchecked claims are faulty at PAYING_RATE. None if it is too early."""
        is_left = self.count(~self.checked & ~self.leaves) > 0
        if (self.rates[is_left] >= PAYING_RATE).any():
            return True
        return False if (self.count(self.checked)[is_left] >= FEWEST_OF_A_STRATUM).all() else None

    def disq(self, counts: Floats, form: NDArray[np.intp], formula: Formula) -> Estimate | None:
        """Estimate a run's DiSQ without any faulty claim, given its COUNTS for each claim.

        Dropping only the faults that were found favours the models that pointed to them. So each
        stratum's sample also tells how its unchecked faults bear on this run.
        """
        weights = np.where(self.checked, ~self.faulty, 1 - self.rates[self.stratum])
        totals = np.zeros((form.max() + 1, counts.shape[1]))
        np.add.at(totals, form, counts * weights[:, None])
        disq, variance = formula(totals)[0], 0.0
        if np.isnan(disq) or not self.is_enough:
            return None
        steps = _STEP * np.eye(totals.size).reshape(-1, *totals.shape) * (totals > 0)
        slopes = (formula(totals + steps)[:, 0] - disq).reshape(totals.shape) / _STEP
        effect = (slopes[form] * counts).sum(axis=1)  # of keeping each claim
        for stratum, unchecked in enumerate(self.count(~self.checked)):
            if not unchecked:
                continue
            members = self.stratum == stratum
            seen, own = members & self.checked, effect[members]
            size, sound = seen.sum(), ~self.faulty[seen]
            terms = (sound - sound.mean()) * (effect[seen] - effect[seen].mean())
            disq += unchecked * terms.sum() / (size - 1)
            # A sample with no fault proves no certainty: add the prior's, on a missed claim.
            missed = (own[own < 0] - own.mean()) ** 2
            spread = terms.var(ddof=1) + _PRIOR * missed.sum() / max(len(missed), 1) / size
            variance += unchecked * len(own) * spread / size
        margin = 1.96 * variance**0.5
        return Estimate(*np.clip([disq, disq - margin, disq + margin], 0, 1).tolist())

    def _share(self, among: NDArray[np.bool_]) -> Estimate | None:
        """Add each stratum's likely faults to those found. The interval is Jeffreys'."""
        if not (self.is_enough and among.any()):
            return None
        found, unchecked = (self.faulty & among).sum(), self.count(among & ~self.checked)
        faults, sound = self.count(self.faulty), self.count(self.checked & ~self.faulty)
        # The strata share one prior. One each would overstate faults where they are rare.
        stands_for = unchecked / (faults + sound).clip(1) + 1e-9
        prior, chance = _PRIOR * stands_for / stands_for.sum(), np.random.default_rng(SEED)
        rates = chance.beta(faults + prior, sound + 1 - prior, (_DRAWS, len(STRATA)))
        low, high = np.quantile(chance.binomial(unchecked, rates).sum(axis=1), [0.025, 0.975])
        unseen = unchecked @ self.rates
        shares = (found + np.array([unseen, min(low, unseen), max(high, unseen)])) / among.sum()
        return Estimate(*shares.tolist())
