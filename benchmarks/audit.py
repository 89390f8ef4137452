"""How well does an audit find planted faults, and do its intervals cover the truth? Simulated.

python benchmarks/audit.py [BANK_FILE [BANKS]]

Readers and annotators are scripted. The annotators make no mistakes.
"""

import sys
from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np

from disq.audits.estimates import Checks
from disq.audits.sample import draw_sample
from disq.audits.suspects import suspicions, testimony_of
from disq.backends.base import Answer
from disq.banks.bank import Bank
from disq.banks.files import read_bank
from disq.banks.questionnaire import Questionnaire
from disq.questioning.generator import Variant
from disq.questioning.protocol import load_protocol
from disq.records import Discourse, Event, Pair
from disq.scoring.couples import Couples, couples_of
from disq.scoring.disq_formula import weighted
from disq.senses import SENSES

SKILLS = (0.8, 0.85, 0.9)
DRAWS = 10  # studies of each simulated bank


@dataclass(frozen=True)
class Readers:
    shared: float = 0  # the share of claims that every reader has the wrong way round
    repeats: bool = False  # a reader answers the converse as it did the question


SCENARIOS = {
    "independent mistakes": Readers(),
    "the same answer to the converse": Readers(repeats=True),
    "2% of claims fool all": Readers(shared=0.02),
    "10% of claims fool all": Readers(shared=0.1),
}


def blank_run(bank: Bank | None = None) -> Couples:
    """The couples of a bank, by default one of 700 pairs with the commoner senses."""
    protocol = load_protocol()
    senses = [sense for sense in SENSES if protocol.rule(sense)][:14]
    made = (
        Discourse(n, "", f"a{n}", f"b{n}", senses[n % 14], pairs=(Pair(0, Event("a"), Event("b")),))
        for n in range(700)
    )
    asked = Questionnaire(bank or Bank("simulated", tuple(made)), protocol, Variant())
    return couples_of((question, Answer(False)) for question in asked.questions())


def simulate(blank: Couples, readers: Readers, items: int, banks: int) -> dict[str, float]:
    """Average each figure over banks with 15% of true claims and 2% of false ones faulty."""
    chance, figures = np.random.default_rng(0), defaultdict(list)
    key, form = blank.targeted, blank.rows["form"].astype(int)
    pair, nothing = key.cumsum() - 1, np.zeros(len(key), bool)

    def answers(belief: np.ndarray, skill: float) -> Couples:
        rows, errs = blank.rows.copy(), chance.random((len(key), 2 - readers.repeats)) > skill
        rows["true"] = belief[:, None] ^ errs
        return replace(blank, rows=rows)

    for number in range(banks):
        faulty = chance.random(len(key)) < np.where(key, 0.15, 0.02)
        belief = key ^ faulty ^ (chance.random(len(key)) < readers.shared)
        runs = [answers(belief, skill) for skill in SKILLS]
        heard = [testimony_of(run) for run in (*runs, blank, blank)]  # two always say False
        found = suspicions([one.leanings for one in heard if one.has_say], key, form, nothing)
        ranked = np.argsort(-found.chance * found.is_suspect, kind="stable")
        figures["recall"].append(faulty[ranked[: faulty.sum()]].mean())
        chooser, sound = runs[-1], weighted(runs[-1].where(~faulty).totals())[0]
        for seed in range(number * DRAWS, (number + 1) * DRAWS):
            sample = draw_sample(found, key, nothing, items, seed)
            seen = sample.drawn & faulty
            checks = Checks(sample.stratum, sample.drawn, seen, seen | seen[key][pair])
            figures["times random"].append(seen.sum() / (items * faulty.mean()))
            for name, estimate, truth in (
                ("before", checks.before(), faulty.mean()),
                ("after", checks.after(), faulty[~checks.leaves].mean()),
                ("DiSQ", checks.disq(chooser.counts, form, weighted), sound),
            ):
                assert estimate and estimate.low is not None and estimate.high is not None
                figures[f"{name} covered"].append(estimate.low <= truth <= estimate.high)
                figures[f"{name} bias"].append(estimate.value - truth)
                figures[f"{name} width"].append(estimate.high - estimate.low)
            figures["next version's bias"].append(
                weighted(chooser.where(~checks.leaves).totals())[0] - sound
            )
    return {name: float(np.mean(values)) for name, values in figures.items()}


if __name__ == "__main__":
    blank = blank_run(read_bank(sys.argv[1]) if len(sys.argv) > 1 else None)
    for name, readers in SCENARIOS.items():
        for items in (200, 500):
            figures = simulate(blank, readers, items, int(sys.argv[2]) if sys.argv[2:] else 100)
            print(f"{name}, {items} items:", ", ".join(f"{k} {v:.3f}" for k, v in figures.items()))
