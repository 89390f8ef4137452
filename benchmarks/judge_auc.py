"""How well a judge, in direct mode, tells a bank's salient pairs from the same pairs under a
counterfactual relation: the area under the ROC curve within each form, with a 95% interval.

Usage: python benchmarks/judge_auc.py $DISQ_TEST_DATA/official/dataset_TED.json MODEL [--pairs 100]

A counterfactual is put as the sense whose relation it is, with that sense's examples. Otherwise the
judge could tell it by the mismatch between the claim and the sense, without reading.
"""

import argparse
import random
from dataclasses import replace
from statistics import mean

from disq.backends import ModelSpec, load
from disq.banks.bank import make_bank
from disq.judging import Case, judge, load_examples
from disq.questioning.claims import Claims
from disq.questioning.protocol import load_protocol
from disq.readers import read_corpus
from disq.stats.roc import auc_within_forms

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("bank")
parser.add_argument("model")
parser.add_argument("--pairs", type=int, default=100, help="each is judged twice")
options = parser.parse_args()

protocol, chooser = load_protocol(), random.Random(0)
discourses = make_bank("bank", read_corpus(options.bank).discourses).discourses
sense_of = {protocol.targeted_form(sense): sense for sense in protocol.senses}
claims = Claims(protocol, (d.sense for d in discourses))
couples = []
for d in discourses:
    for pair in d.pairs:
        case = Case(d.sense, d.arg1, d.arg2, pair.event1.text, pair.event2.text)
        if wrong := [sense_of[claim.form] for claim in claims.about(d, pair)[1:]]:
            couples.append((case, replace(case, sense=chooser.choice(wrong))))
sample = chooser.sample(couples, min(options.pairs, len(couples)))
cases = [case for couple in sample for case in couple]

found = dict(judge(load(ModelSpec(options.model)), cases, "direct", load_examples()))
verdicts = [found[index] for index in range(len(cases))]
area = auc_within_forms(
    [0.5 if verdict.probability is None else verdict.probability for verdict in verdicts],
    [True, False] * len(sample),
    [protocol.targeted_form(case.sense).key for case in cases],
    [f"{case.arg1}\n{case.arg2}" for case in cases],
)
print(f"{options.model}: {len(sample)} of {len(couples)} pairs")
if area and area.low is not None:
    print(f"AUC within forms {area.value:.2f} (95% interval {area.low:.2f} to {area.high:.2f})")
else:
    print("Too few pairs for an AUC: raise --pairs.")
for name, own in (("salient", verdicts[::2]), ("counterfactual", verdicts[1::2])):
    print(f"Yes to {mean(verdict.holds is True for verdict in own):.0%} of the {name}")
print(f"probability on Yes and No: {mean(verdict.answer_mass or 0 for verdict in verdicts):.0%}")
