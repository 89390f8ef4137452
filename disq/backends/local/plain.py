"""Ways to get next-token logits that need no prefix tree."""

import inspect
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import torch
from torch import Tensor

from disq.backends.local.devices import tokens_per_batch
from disq.backends.local.tree import first_batch, shared_length
from disq.backends.local.vocabulary import Tokens

Query = tuple[Tokens, Tokens]  # a prompt, and as much of the reply as is given


class Engine:
    """Gives the logits of the token after each query."""

    description = ""

    def __init__(self, model: Any) -> None:
        self.model = model
        self.budget = tokens_per_batch(model)
        self.tokens_computed = 0

    def logits(self, queries: Sequence[Query]) -> Tensor:
        # Phi-3 rescales all position embeddings once an input exceeds its original context length,
        # so prompts that long must each run alone.
        rope = getattr(self.model.config.get_text_config(), "rope_parameters", None) or {}
        longest = max(len(prompt) + len(reply) for prompt, reply in queries)
        if (
            rope.get("rope_type") == "longrope"
            and longest > rope["original_max_position_embeddings"]
        ):
            return one_by_one(self.model, queries)
        return self._logits(queries)

    def _logits(self, queries: Sequence[Query]) -> Tensor:
        raise NotImplementedError

    def forget(self) -> None:
        """Drops what was kept from earlier calls."""

    def in_order(self, prompts: Iterable[Tokens]) -> list[Tokens]:
        """Sort prompts so that neighbours go well together: here, so that they share prefixes."""
        return sorted(prompts)

    def first_batch(self, prompts: Sequence[Tokens], most: int) -> list[Tokens]:
        """Take up to `most` of the sorted prompts, as many as fit the budget."""
        return first_batch(prompts, self.budget, most)

    def _batches(self, lengths: Sequence[int]) -> Iterator[list[int]]:
        """Indexes in order of length, in batches that fit the budget once they are padded."""
        batch: list[int] = []
        for index in sorted(range(len(lengths)), key=lengths.__getitem__):
            if batch and (len(batch) + 1) * lengths[index] > self.budget:
                yield batch
                batch = []
            batch.append(index)
        yield batch

    def _pad(self, sequences: Sequence[Tokens]) -> Tensor:
        """Pad on the right, where padding cannot affect any causal model."""
        longest = max(map(len, sequences))
        self.tokens_computed += longest * len(sequences)
        rows = [tokens + (0,) * (longest - len(tokens)) for tokens in sequences]
        return torch.tensor(rows, device=self.model.device)


class BatchEngine(Engine):
    """Runs whole prompts in batches of similar length. Correct for every causal model."""

    description = "batches of whole prompts"

    def _logits(self, queries: Sequence[Query]) -> Tensor:
        sequences = [prompt + reply for prompt, reply in queries]
        found: dict[int, Tensor] = {}
        for batch in self._batches([len(tokens) for tokens in sequences]):
            logits = self._last_logits([sequences[index] for index in batch], use_cache=False)
            found.update(zip(batch, logits, strict=True))
        return torch.stack([found[index] for index in range(len(queries))])

    def _last_logits(self, sequences: Sequence[Tokens], **options: Any) -> Tensor:
        tokens = self._pad(sequences)
        from_end = [len(sequence) - tokens.shape[1] - 1 for sequence in sequences]
        output = self.model(input_ids=tokens, **self._only_last(-min(from_end)), **options)
        return output.logits[list(range(len(sequences))), from_end]

    def _only_last(self, count: int) -> dict[str, int]:
        known = "logits_to_keep" in inspect.signature(self.model.forward).parameters
        return {"logits_to_keep": count} if known else {}


class CacheEngine(BatchEngine):
    """Computes what a group of prompts shares once, and gives each a copy of the model's cache."""

    description = "shared prefixes from the model's cache"

    def _logits(self, queries: Sequence[Query]) -> Tensor:
        found = []
        for shared, group in self._groups([prompt + reply for prompt, reply in queries]):
            options: dict[str, Any] = {"use_cache": False}
            if shared:
                prefix = self._pad([group[0][:shared]])
                cache = self.model(input_ids=prefix, use_cache=True, **self._only_last(1)).cache
                cache.reorder_cache(prefix.new_zeros(len(group)))
                options = {"use_cache": True, "cache": cache}
            found.append(self._last_logits([tokens[shared:] for tokens in group], **options))
        return torch.cat(found)

    def _groups(self, sequences: Sequence[Tokens]) -> Iterator[tuple[int, list[Tokens]]]:
        """Yield (shared prefix length, group), growing a group while that saves tokens and fits."""
        group, shared = [sequences[0]], 0
        for tokens in sequences[1:]:
            limit = shared if len(group) > 1 else len(group[0]) - 1
            common = min(shared_length(group[0], tokens[:-1]), limit)
            saves = len(group) * common > (len(group) - 1) * shared
            if saves and len(group) * len(tokens) <= 4 * self.budget:
                group, shared = [*group, tokens], common
            else:
                yield shared, group
                group, shared = [tokens], 0
        yield shared, group


def one_by_one(model: Any, queries: Sequence[Query]) -> Tensor:
    """Compute reference logits with one call per query. Every causal engine must match them."""
    engine = BatchEngine(model)
    return torch.cat([engine._logits([query]) for query in queries])
