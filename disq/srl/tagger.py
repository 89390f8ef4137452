"""The default tagger: the frozen encoder and the head that ships with the package."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file

from disq.srl.encoder import Encoder
from disq.srl.frames import Frame, Parse, roles_of, viterbi
from disq.srl.head import Head
from disq.support.files import written_whole
from disq.support.grouping import grouped

WEIGHTS = Path(__file__).with_name("head.safetensors")
BATCH_WORDS = 450


class BuiltInTagger:
    def __init__(self, device: str) -> None:
        self.name = f"disq-srl@{hashlib.sha256(WEIGHTS.read_bytes()).hexdigest()[:12]}"
        self.encoder = Encoder(device)
        self.head = load_head(WEIGHTS).to(device)

    def parse(self, sentences: Sequence[Sequence[str]]) -> list[Parse]:
        return parse_vectors(self.head, self.encoder.encode(sentences)) if sentences else []


def save_head(head: Head, path: Path) -> None:
    weights = {name: tensor.half().cpu() for name, tensor in head.state_dict().items()}
    labels = {"tags": head.tags, "parts_of_speech": head.parts_of_speech}
    with written_whole(path) as unfinished:
        save_file(weights, unfinished, metadata={"labels": json.dumps(labels)})


def load_head(path: Path) -> Head:
    with safe_open(path, "pt") as file:
        head = Head(**json.loads(file.metadata()["labels"]))
    head.load_state_dict(load_file(path))
    return head.eval()


def same_length_batches(lengths: dict[int, int]) -> Iterator[list[int]]:
    """Groups the keys of sentences that have one length, in batches of nearly equal size."""
    for length, indices in grouped(lengths, lengths.__getitem__).items():
        count = min(len(indices), max(1, round(len(indices) * length / BATCH_WORDS)))
        yield from (indices[start::count] for start in range(count))


@torch.no_grad()
def parse_vectors(head: Head, vectors: Sequence[torch.Tensor]) -> list[Parse]:
    first, steps = head.first.cpu().numpy(), (head.steps + head.allowed).cpu().numpy()
    parses = {}
    for batch in same_length_batches(dict(enumerate(map(len, vectors)))):
        states = head.read(torch.stack([vectors[index] for index in batch]))
        found = (head.is_predicate(states)[..., 0] > 0).nonzero()
        frames = defaultdict(list)
        if len(found):
            scores = head.tag_scores(states, *found.T).cpu().numpy()
            for (row, predicate), frame_scores in zip(found.tolist(), scores, strict=True):
                tags = [head.tags[tag] for tag in viterbi(frame_scores, first, steps)]
                frames[row].append(Frame(predicate, roles_of(tags)))
        for row, parts in enumerate(head.part_of_speech(states).argmax(2).tolist()):
            upos, xpos = zip(*(head.parts_of_speech[part].split() for part in parts), strict=True)
            parses[batch[row]] = Parse(upos, xpos, tuple(frames[row]))
    return [parses[index] for index in range(len(vectors))]
