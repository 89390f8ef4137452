"""Labelled span F1 of a tagger that finds its own predicates, for verbs and auxiliaries.

Usage: python benchmarks/srl_accuracy.py $DISQ_TEST_DATA/srl/dev.jsonl.gz [--srl ARCHIVE]
"""

import argparse
from pathlib import Path

from disq.srl import load_tagger
from disq.srl.treebank import read_treebank, span_score

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("treebank", type=Path)
parser.add_argument("--srl", default="", help="an AllenNLP archive; our own tagger by default")
options = parser.parse_args()

sentences = read_treebank(options.treebank)
tagger = load_tagger(options.srl)
found = tagger.parse([sentence.words for sentence in sentences])
gold = [sentence.gold for sentence in sentences]
score = span_score(gold, found)
wanted, given = (
    {(number, frame.predicate) for number, parse in enumerate(parses) for frame in parse.frames}
    for parses in (gold, found)
)
print(f"{tagger.name} on {len(sentences):,} sentences with {len(wanted):,} predicates")
print(f"roles: precision {score.precision:.1%}, recall {score.recall:.1%}, F1 {score.f1:.1%}")
print(f"predicates: F1 {2 * len(wanted & given) / (len(wanted) + len(given)):.1%}")
