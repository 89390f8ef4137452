"""Computes each token that prompts share only once.

The new nodes of a prefix tree go through the model as one sequence, each at its depth in the tree.
Our attention function shows each its ancestors alone, and keeps keys and values for later passes.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from transformers import AttentionInterface

from disq.backends.plain import Engine, Query
from disq.backends.tree import Tree

# Families in which tokens meet only in attention, and which tell it their sliding window.
PACKED_FAMILIES = frozenset(
    {"gemma", "gemma2", "gemma3", "gemma3_text", "gpt2", "llama", "mistral"}
    | {"phi", "phi3", "qwen2", "qwen3"}
)
# Neighbours in the tree share most of their path, so a small block pays little for other branches.
BLOCK = 64


class PackedEngine(Engine):
    description = "prefix tree"

    def __init__(self, model: Any) -> None:
        super().__init__(model)
        self.forget()

    def forget(self) -> None:
        self.tree = Tree()
        self.memory: dict[Any, Tensor] = {}  # for each layer: (keys | values, node, head, width)
        self.capacity = 0

    def logits(self, queries: Sequence[Query]) -> Tensor:
        try:
            return self._logits(queries)
        except BaseException:
            self.forget()  # the tree may hold nodes that were never computed
            raise

    def _logits(self, queries: Sequence[Query]) -> Tensor:
        computed = len(self.tree)
        ends = [self.tree.add(prompt + reply, computed) for prompt, reply in queries]
        if len(self.tree) > self.capacity:
            ends, computed = self._make_room(ends, computed)
        self.tokens_computed += len(self.tree) - computed
        device = self.model.device
        wanted = torch.tensor(ends, device=device) - computed
        with _tree_attention_in(self.model):
            output = self.model(
                input_ids=torch.tensor([self.tree.tokens[computed:]], device=device),
                position_ids=torch.tensor([self.tree.depths[computed:]], device=device),
                logits_to_keep=wanted,
                use_cache=False,
                tree_pass=Pass(self, computed),
            )
        return output.logits[0]

    def _make_room(self, ends: list[int], computed: int) -> tuple[list[int], int]:
        """Keeps only the nodes that this pass needs, with room for as many again."""
        needed = self.tree.paths(ends)
        numbers = self.tree.keep(needed)
        kept = [node for node in needed if node < computed]
        self.capacity = max(self.capacity, 2 * len(needed))
        for layer, old in self.memory.items():
            new = old if old.shape[1] == self.capacity else self.new_memory(old[0])
            new[:, : len(kept)] = old[:, kept]
            self.memory[layer] = new
        return [numbers[end] for end in ends], len(kept)

    def new_memory(self, like: Tensor) -> Tensor:
        return like.new_empty(2, self.capacity, *like.shape[1:])


class Pass:
    """One run of the model over the tree's newest nodes, which attend in blocks."""

    def __init__(self, engine: PackedEngine, start: int) -> None:
        self.engine = engine
        tree = engine.tree
        self.new = slice(start, len(tree))
        count = len(tree) - start
        self.rows = min(BLOCK, count)
        blocks = [
            tree.visible(range(first, min(first + self.rows, len(tree))))
            for first in range(start, len(tree), self.rows)
        ]
        columns = max(len(needed) for needed, _ in blocks)
        self.needed = np.zeros((len(blocks), columns), dtype=np.int64)
        self.sees = np.zeros((len(blocks), self.rows, columns), dtype=bool)
        self.sees[-1, :, 0] = True  # rows that only fill the last block must see something
        for index, (needed, sees) in enumerate(blocks):
            self.needed[index, : len(needed)] = needed
            self.sees[index, : len(sees), : len(needed)] = sees
        self._prepared: dict[tuple[Any, ...], tuple[Tensor, Tensor]] = {}

    def attend(
        self, layer: Any, query: Tensor, key: Tensor, value: Tensor, options: dict[str, Any]
    ) -> Tensor:
        """Takes and gives tensors of (token, head, width)."""
        if layer not in self.engine.memory:
            self.engine.memory[layer] = self.engine.new_memory(key)
        memory = self.engine.memory[layer]
        memory[0, self.new], memory[1, self.new] = key, value

        count, heads, width = query.shape
        blocks, shared = len(self.needed), key.shape[1]
        needed, mask = self._prepare(query, heads // shared, options.get("sliding_window"))
        keys, values = (
            part.index_select(0, needed).view(blocks, -1, shared, width).transpose(1, 2)
            for part in memory
        )
        # Heads that share their keys become more rows of one head, which every kernel can take.
        query = functional.pad(query, (0, 0, 0, 0, 0, blocks * self.rows - count))
        query = query.reshape(blocks, self.rows, shared, -1, width).transpose(1, 2).flatten(2, 3)
        scale = options.get("scaling") or width**-0.5
        if cap := options.get("softcap"):
            scores = torch.tanh(query @ keys.mT * (scale / cap)) * cap + mask
            output = scores.softmax(-1, dtype=torch.float32).to(query.dtype) @ values
        else:
            output = functional.scaled_dot_product_attention(query, keys, values, mask, scale=scale)
        output = output.unflatten(2, (self.rows, -1)).transpose(1, 2)
        return output.reshape(-1, heads, width)[:count]

    def _prepare(self, like: Tensor, repeats: int, window: int | None) -> tuple[Tensor, Tensor]:
        """The nodes to gather and the mask to add, made once for all layers of a kind."""
        kind = (like.device, like.dtype, repeats, window)
        if kind not in self._prepared:
            sees = torch.from_numpy(self.sees).to(like.device)
            if window:
                sees = sees & (sees.flip(-1).cumsum(-1).flip(-1) <= window)
            mask = torch.where(sees, 0.0, -torch.inf).to(like.dtype)
            needed = torch.from_numpy(self.needed).flatten().to(like.device)
            self._prepared[kind] = needed, mask.repeat_interleave(repeats, 1)[:, None]
        return self._prepared[kind]


def _attention(
    layer: Any, query: Tensor, key: Tensor, value: Tensor, mask: None, **options: Any
) -> tuple[Tensor, None]:
    query, key, value = (part[0].transpose(0, 1) for part in (query, key, value))
    return options["tree_pass"].attend(layer, query, key, value, options)[None], None


AttentionInterface.register("disq_tree", _attention)


@contextmanager
def _tree_attention_in(model: Any) -> Iterator[None]:
    config = model.config.get_text_config()
    own = config._attn_implementation
    config._attn_implementation = "disq_tree"
    try:
        yield
    finally:
        config._attn_implementation = own
