"""Next-token logits of an encoder-decoder model, which encodes each prompt once."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor
from transformers import DynamicCache, EncoderDecoderCache
from transformers.modeling_outputs import BaseModelOutput

from disq.backends.local.plain import Engine, Query
from disq.backends.local.vocabulary import Tokens


class Encoded(NamedTuple):
    """What the decoder needs of a batch of prompts."""

    rows: dict[Tokens, int]
    mask: Tensor
    states: Tensor
    cache: Any  # with the keys and values that the decoder's layers made of the states


class EncoderDecoderEngine(Engine):
    """Runs whole prompts, since a bidirectional encoder cannot share prefixes.

    The last batch stays encoded, so that a reply's further tokens need only the decoder.
    """

    description = "batches of whole prompts"
    _kept: Encoded | None = None

    def forget(self) -> None:
        self._kept = None

    def in_order(self, prompts: Iterable[Tokens]) -> list[Tokens]:
        return sorted(prompts, key=lambda prompt: (len(prompt), prompt))

    def first_batch(self, prompts: Sequence[Tokens], most: int) -> list[Tokens]:
        return [prompts[at] for at in next(self._batches([*map(len, prompts[:most])]))]

    def _logits(self, queries: Sequence[Query]) -> Tensor:
        found: dict[int, Tensor] = {}
        for batch in self._batches([len(prompt) for prompt, _ in queries]):
            found.update(zip(batch, self._decode([queries[at] for at in batch]), strict=True))
        return torch.stack([found[index] for index in range(len(queries))])

    def _decode(self, queries: Sequence[Query]) -> Tensor:
        settings = self.model.generation_config
        # BART forces a BOS token after the decoder's start token.
        opening = (settings.decoder_start_token_id, settings.forced_bos_token_id)
        start = tuple(token for token in opening if token is not None)
        prompts, replies = [prompt for prompt, _ in queries], [start + said for _, said in queries]
        options = {"decoder_input_ids": self._pad(replies), "use_cache": True}
        if self._kept and all(prompt in self._kept.rows for prompt in prompts):
            output = self.model(**_rows_of(self._kept, prompts), **options)
        else:
            self.forget()  # first, so that two batches are never in memory
            tokens = self._pad(prompts)
            lengths = tokens.new_tensor([len(prompt) for prompt in prompts])
            mask = torch.arange(tokens.shape[1]).to(tokens) < lengths[:, None]
            output = self.model(input_ids=tokens, attention_mask=mask, **options)
            rows = {prompt: row for row, prompt in enumerate(prompts)}
            self._kept = Encoded(rows, mask, output.encoder_last_hidden_state, output.cache)
        return output.logits[list(range(len(replies))), [len(reply) - 1 for reply in replies]]


def _rows_of(encoded: Encoded, prompts: list[Tokens]) -> dict[str, Any]:
    """Give the arguments with which a model decodes these prompts from their start."""
    rows = [encoded.rows[prompt] for prompt in prompts]
    states = encoded.states[rows]
    inputs = {"attention_mask": encoded.mask[rows], "encoder_outputs": BaseModelOutput(states)}
    if isinstance(encoded.cache, EncoderDecoderCache):
        layers = encoded.cache.cross_attention_cache.layers
        crossing = DynamicCache([(layer.keys[rows], layer.values[rows]) for layer in layers])
        inputs["cache"] = EncoderDecoderCache(DynamicCache(), crossing)
    return inputs
