"""Our events beside those of a bank, on the bank's arguments, and the speed of extraction.

Usage: python benchmarks/srl_events.py $DISQ_TEST_DATA/official/dataset_TED.json [--show 50]
"""

import argparse
import random
import time
from collections import Counter
from statistics import mean

import torch

from disq.events import MAX_PAIRS, extract_events
from disq.readers import read_corpus
from disq.srl import load_tagger
from disq.srl.tokens import split_words


def bag(text: str) -> Counter[str]:
    return Counter(w.text.lower() for w in split_words(text) if any(map(str.isalnum, w.text)))


def length(text: str) -> int:
    """In written words: "it 's" is one, like "it's"."""
    return sum(word[0] != "'" and word != "n't" for word in bag(text).elements())


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("bank")
parser.add_argument("--show", type=int, default=0, help="print a random sample of our events")
options = parser.parse_args()

discourses = read_corpus(options.bank).discourses
arguments = sorted({argument for d in discourses for argument in (d.arg1, d.arg2)})
theirs = {
    (argument, event.text)
    for d in discourses
    for pair in d.pairs
    for argument, event in ((d.arg1, pair.event1), (d.arg2, pair.event2))
}
tagger = load_tagger()
began = time.perf_counter()
events = dict(zip(arguments, extract_events(arguments, tagger), strict=True))
rate = len(arguments) / (time.perf_counter() - began)
ours = [(argument, event.text) for argument in arguments for event in events[argument]]

print(f"{len(arguments)} arguments, {rate:.0f} a second on {torch.get_num_threads()} threads")
for name, found in (("the bank's", theirs), ("ours", ours)):
    print(
        f"{name}: {len(found)} events, {mean(length(text) for _, text in found):.1f} words on "
        f"average, {mean(length(text) < 3 for _, text in found):.1%} under three words"
    )
shares = [
    max((bag(text) & bag(event.text)).total() for event in events[argument]) / bag(text).total()
    for argument, text in theirs
]
for least in (1, 0.8):
    covered = mean(share >= least for share in shares)
    print(f"the bank's events with {least:.0%} of their words in one of ours: {covered:.1%}")
counts = [len(events[d.arg1]) * len(events[d.arg2]) for d in discourses]
print(f"{sum(counts)} pairs; {sum(n > MAX_PAIRS for n in counts)} discourses over the cap")
for argument, text in random.Random(0).sample(ours, options.show):
    print(f"\n{argument}\n  -> {text}")
