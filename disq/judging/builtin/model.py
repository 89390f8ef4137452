"""The built-in judge: the tagger's frozen encoder and the head that ships with the package."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from safetensors.torch import load_file

from disq.judging.builtin.features import Side, event_features, read_sides
from disq.judging.builtin.head import LAYER_GROUPS, Head
from disq.records import Discourse, Event
from disq.srl.encoder import Encoder

WEIGHTS = Path(__file__).with_name("head.safetensors")
_BLOCK = 500  # discourses whose vectors are held at once


class BuiltInJudge:
    def __init__(self, device: str) -> None:
        self.name = f"disq-judge@{hashlib.sha256(WEIGHTS.read_bytes()).hexdigest()[:12]}"
        self.encoder = Encoder(device, LAYER_GROUPS)
        self.head = Head().eval().to(device)
        self.head.load_state_dict(load_file(WEIGHTS))

    def probabilities(self, discourses: Sequence[Discourse]) -> list[list[float]]:
        """Give each pair of each discourse the probability that people would link its events.

        It depends on the two arguments and the two events, and not on the sense or other pairs.
        """
        found = []
        for start in range(0, len(discourses), _BLOCK):
            block = discourses[start : start + _BLOCK]
            sides = read_sides(self.encoder, [(each.arg1, each.arg2) for each in block])
            by_word = self.head.word_probabilities([side.argument for side in sides])
            scored = zip(sides, by_word, strict=True)
            for discourse in block:
                first = self._score({pair.event1 for pair in discourse.pairs}, *next(scored))
                second = self._score({pair.event2 for pair in discourse.pairs}, *next(scored))
                found.append([first[pair.event1] * second[pair.event2] for pair in discourse.pairs])
        return found

    def _score(self, events: set[Event], side: Side, by_word: np.ndarray) -> dict[Event, float]:
        features = {event: event_features(event, side, by_word) for event in events}
        return {
            event: self.head.event_probability(own) if own else 0.0
            for event, own in features.items()
        }
