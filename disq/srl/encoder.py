"""The frozen encoder: one pass for each sentence, one vector for each word."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import torch
from transformers import AutoModel, AutoTokenizer

from disq.backends.local.quiet import quietly
from disq.backends.local.weights import use_onednn
from disq.errors import DisqError

ENCODER = "FacebookAI/roberta-base"
REVISION = "e2da8e2f811d1448a5b465c236feacd80ffbac7b"  # the weights that the head was trained on
# Layers to average: low ones encode the word, middle ones its syntax. The top three add little.
LAYER_GROUPS = ((0, 1, 2, 3), (4, 5, 6), (7, 8, 9))
WIDTH = 768 * len(LAYER_GROUPS)
BATCH_PIECES = 1024
MAX_PIECES = 512
MAX_WORD_LETTERS = 30  # the rest of a long URL says nothing about its role

_NO_SPACE_BEFORE = re.compile(r"[.,;:!?%)\]/-]|[.!?]+|n't|'(s|m|d|re|ve|ll)", re.IGNORECASE)
_NO_SPACE_AFTER = ("(", "[", "$", "/", "-")
_PLAIN_QUOTES = str.maketrans("‘’“”", "''\"\"")


def as_prose(words: Sequence[str]) -> tuple[str, list[tuple[int, int]]]:
    """Join words with ordinary spacing, as the encoder expects, and return each word's span."""
    text, spans, previous = "", [], "("
    for written in words:
        word = written[:MAX_WORD_LETTERS].encode(errors="replace").decode().translate(_PLAIN_QUOTES)
        if previous not in _NO_SPACE_AFTER and not _NO_SPACE_BEFORE.fullmatch(word):
            text += " "
        spans.append((len(text), len(text) + len(word)))
        text += word
        previous = word
    return text, spans


def _load(layers: int, offline: bool) -> tuple[Any, Any]:
    where = {"revision": REVISION, "local_files_only": offline, "trust_remote_code": False}
    model = AutoModel.from_pretrained(
        ENCODER,
        num_hidden_layers=layers,
        add_pooling_layer=False,
        dtype=torch.float32,
        **where,
    )
    tokenizer = AutoTokenizer.from_pretrained(ENCODER, **where)
    if len(tokenizer) != model.config.vocab_size:  # missing files silently give an empty tokenizer
        raise OSError("the tokenizer's files are missing")
    return tokenizer, model


class Encoder:
    """Gives each word the mean of each group of layers. Higher layers are not loaded."""

    def __init__(self, device: str, groups: Sequence[Sequence[int]] = LAYER_GROUPS) -> None:
        self.groups, layers = groups, max(map(max, groups))
        try:
            with quietly:
                try:
                    self.tokenizer, model = _load(layers, offline=True)
                except OSError:
                    self.tokenizer, model = _load(layers, offline=False)
        except OSError as error:
            raise DisqError(
                f"The tagger needs {ENCODER} (500 MB), which is not downloaded yet, and the "
                "Hugging Face hub cannot be reached. Check the network and HF_HUB_OFFLINE."
            ) from error
        self.device, self.model = device, model.to(device)
        if device == "cpu":
            use_onednn(self.model, rearrange=True)

    @torch.no_grad()
    def encode(self, sentences: Sequence[Sequence[str]]) -> list[torch.Tensor]:
        """For each sentence, a matrix with a row for each word: the mean of its pieces."""
        texts, spans = zip(*map(as_prose, sentences), strict=True)
        pieces = self.tokenizer(list(texts), return_offsets_mapping=True, verbose=False)
        lengths, vectors = dict(enumerate(map(len, pieces["input_ids"]))), {}
        for index, words in enumerate(sentences):
            if lengths[index] > MAX_PIECES:  # read in halves, so that no word is cut off
                half = len(words) // 2
                vectors[index] = torch.cat(self.encode([words[:half], words[half:]]))
                del lengths[index]
        for batch in _batches(lengths):
            ids = {"input_ids": [pieces["input_ids"][index] for index in batch]}
            inputs = self.tokenizer.pad(ids, return_tensors="pt").to(self.device)
            layers = self.model(**inputs, output_hidden_states=True).hidden_states
            means = [sum(layers[n] for n in group) / len(group) for group in self.groups]
            for index, states in zip(batch, torch.cat(means, -1), strict=True):
                piece = torch.tensor(pieces["offset_mapping"][index], device=self.device)
                word = torch.tensor(spans[index], device=self.device)
                overlap = ((piece[:, 0] < word[:, 1:]) & (piece[:, 1] > word[:, :1])).float()
                shares = overlap / overlap.sum(1, keepdim=True).clamp(min=1)
                vectors[index] = (shares @ states[: len(piece)]).half()
        return [vectors[index] for index in range(len(sentences))]


def _batches(lengths: dict[int, int]) -> Iterator[list[int]]:
    order = sorted(lengths, key=lambda index: -lengths[index])
    while order:
        size = BATCH_PIECES // lengths[order[0]]
        yield order[:size]
        order = order[size:]
