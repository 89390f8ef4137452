"""Trains the built-in judge's head: python -m disq.judging.builtin.train LINKS OUT"""

import argparse
import random
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import save_file
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold, cross_val_predict
from torch.nn.functional import binary_cross_entropy_with_logits

from disq.events import extract_events
from disq.judging.builtin.features import Side, event_features, read_sides
from disq.judging.builtin.head import LAYER_GROUPS, Head
from disq.judging.links import Link, matches, read_links
from disq.records import Event
from disq.srl import load_tagger
from disq.srl.encoder import Encoder
from disq.srl.tagger import BATCH_WORDS, same_length_batches
from disq.support.files import written_whole

EPOCHS = 4
PEAK_RATE = 3e-3
FOLDS = 5

Example = tuple[Side, list[bool]]  # an argument, and which of its words are in the linked unit


def examples_of(encoder: Encoder, links: Sequence[Link]) -> list[Example]:
    """Give two examples for each link: Arg1's and then Arg2's."""
    sides = read_sides(encoder, [(link.arg1, link.arg2) for link in links])
    units = [spans for link in links for spans in (link.spans1, link.spans2)]
    return [(side, side.within(spans)) for side, spans in zip(sides, units, strict=True)]


def fit_words(examples: Sequence[Example]) -> Head:
    """Train a new head to find the words of the linked unit."""
    torch.manual_seed(0)
    shuffler, head = random.Random(0), Head()
    sample = torch.cat([side.argument.vectors for side, _ in examples[::5]]).float()
    head.mean.copy_(sample.mean(0))
    head.deviation.copy_(sample.std(0))
    batches = []
    for _ in range(EPOCHS):
        order = shuffler.sample(range(len(examples)), len(examples))
        epoch = list(same_length_batches({index: len(examples[index][1]) for index in order}))
        batches += shuffler.sample(epoch, len(epoch))
    optimiser = torch.optim.AdamW(head.parameters(), weight_decay=0.1, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, PEAK_RATE, len(batches))
    for batch in batches:
        logits = head.word_logits([examples[index][0].argument for index in batch])
        targets = logits.new_tensor([examples[index][1] for index in batch])
        loss = binary_cross_entropy_with_logits(logits, targets, reduction="sum") / BATCH_WORDS
        optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(head.parameters(), 1.0)
        optimiser.step()
        schedule.step()
    return head.eval()


def held_out_words(examples: Sequence[Example], documents: Sequence[str]) -> list[np.ndarray]:
    """Give each example's word probabilities, from a head that never saw its document."""
    found: dict[int, np.ndarray] = {}
    for seen, unseen in GroupKFold(FOLDS).split(documents, groups=documents):
        head = fit_words([examples[index] for index in seen])
        arguments = [examples[index][0].argument for index in unseen]
        found.update(zip(unseen, head.word_probabilities(arguments), strict=True))
    return [found[index] for index in range(len(examples))]


def fit_events(
    head: Head,
    links: Sequence[Link],
    sides: Sequence[Side],
    by_word: Sequence[np.ndarray],
    events: Sequence[Sequence[Event]],
) -> list[tuple[float, bool]]:
    """Fit the head's event layer on adjacent sentences. All but `links` have a row for each side.

    Returns the cross-validated probability of each link's best pair, and whether it is linked.
    """
    rows = [
        (place, features, matches(event.text, links[place // 2].units[place % 2]))
        for place, side in enumerate(sides)
        for event in (events[place] if links[place // 2].adjacent else ())
        if (features := event_features(event, side, by_word[place]))
    ]
    places, inputs, labels = map(np.array, zip(*rows, strict=True))
    model = LogisticRegression(max_iter=1000).fit(inputs, labels)
    head.event.weight.data = torch.tensor(model.coef_).float()
    head.event.bias.data = torch.tensor(model.intercept_).float()

    documents = [links[place // 2].document for place in places]
    held_out = cross_val_predict(
        model, inputs, labels, groups=documents, cv=GroupKFold(FOLDS), method="predict_proba"
    )
    best = [(0.0, False)] * len(sides)
    for place, probability, label in zip(places, held_out[:, 1], labels, strict=True):
        best[place] = max(best[place], (probability, label), key=lambda scored: scored[0])
    return [
        (first[0] * second[0], first[1] and second[1])
        for link, first, second in zip(links, best[::2], best[1::2], strict=True)
        if link.adjacent
    ]


def print_thresholds(best_pairs: Sequence[tuple[float, bool]]) -> None:
    probabilities, linked = map(np.array, zip(*best_pairs, strict=True))
    print("Cross-validated by document. Linked pairs are a strict proxy for the success rate.")
    for threshold in (0, *np.arange(0.5, 0.91, 0.05)):
        if (kept := probabilities >= threshold).any():
            print(f"{threshold:.2f}: keeps {kept.mean():.1%}, {linked[kept].mean():.3f} linked")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("links", type=Path)
    parser.add_argument("out", type=Path)
    options = parser.parse_args()
    links = read_links(options.links)
    examples = examples_of(Encoder("cpu", LAYER_GROUPS), links)
    sides = [side for side, _ in examples]
    events = extract_events([side.text for side in sides], load_tagger())
    # The event layer learns from held-out word probabilities, or it would be overconfident.
    by_word = held_out_words(examples, [link.document for link in links for _ in range(2)])
    head = fit_words(examples)
    print_thresholds(fit_events(head, links, sides, by_word, events))
    with written_whole(options.out) as unfinished:
        save_file(head.state_dict(), unfinished)


if __name__ == "__main__":
    main()
