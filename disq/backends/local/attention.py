"""Attention in a prefix tree, where each node sees only itself and its ancestors."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from transformers import AttentionInterface

from disq.backends.local.tree import Tree

# Nodes per block. Neighbours share most ancestors, so small blocks waste little work.
CPU_BLOCK, GPU_BLOCK = 32, 64


class Blocks:
    """Some nodes, in blocks that each attend to the ancestors of their own nodes."""

    def __init__(self, tree: Tree, nodes: Sequence[int], on_cpu: bool) -> None:
        size = min(CPU_BLOCK if on_cpu else GPU_BLOCK, len(nodes))
        self.needed, self.sees = tree.visible(nodes, size)
        self._prepared: dict[tuple[Any, ...], tuple[Tensor, Tensor]] = {}

    def attend(self, query: Tensor, memory: Tensor, options: dict[str, Any]) -> Tensor:
        """Tensors are (node, head, width). In `memory`, a node's value follows its key."""
        (blocks, rows, _), heads, width = self.sees.shape, memory.shape[1], query.shape[2]
        needed, mask = self._prepare(query, query.shape[1] // heads, options.get("sliding_window"))
        gathered = memory.index_select(0, needed).unflatten(0, (blocks, -1)).transpose(1, 2)
        spare = blocks * rows - len(query)
        padded = functional.pad(query, (0, 0, 0, 0, 0, spare)) if spare else query
        # Fold query heads that share keys into rows of one head, a layout that every kernel takes.
        grouped = padded.reshape(blocks, rows, heads, -1, width).transpose(1, 2)
        found = _weigh(grouped, gathered[..., :width], gathered[..., width:], mask, options)
        found = found.unflatten(2, (rows, -1)).transpose(1, 2)
        return found.reshape(*padded.shape[:2], -1)[: len(query)]

    def _prepare(self, like: Tensor, group: int, window: int | None) -> tuple[Tensor, Tensor]:
        """The nodes to gather and the mask to add, made once for all layers of a kind."""
        kind = (like.device, like.dtype, group, window)
        if kind not in self._prepared:
            sees = torch.from_numpy(self.sees).to(like.device)
            if window:
                steps_back = sees.flip(-1).cumsum(-1).flip(-1)
                sees = sees & (steps_back <= window)
            mask = torch.where(sees, 0.0, -torch.inf).to(like.dtype).repeat_interleave(group, 1)
            needed = torch.from_numpy(self.needed).flatten().to(like.device)
            self._prepared[kind] = needed, mask[:, None]
        return self._prepared[kind]


def _weigh(
    grouped: Tensor, keys: Tensor, values: Tensor, mask: Tensor, options: dict[str, Any]
) -> Tensor:
    blocks, heads, rows, _, width = grouped.shape
    query, scale = grouped.flatten(2, 3), options.get("scaling") or width**-0.5
    cap, sinks = options.get("softcap"), options.get("s_aux")
    if not cap and sinks is None:
        return functional.scaled_dot_product_attention(query, keys, values, mask, scale=scale)
    scores = query @ keys.mT * scale
    scores = (torch.tanh(scores / cap) * cap if cap else scores) + mask  # Gemma 2 caps its scores
    if sinks is not None:  # gpt-oss gives each head one more score, which has no value
        sinks = sinks.to(scores).view(1, heads, -1, 1).repeat(blocks, 1, rows, 1)
        scores = torch.cat([scores, sinks], -1)
    return scores.softmax(-1, dtype=torch.float32)[..., : keys.shape[2]].to(query.dtype) @ values


def _attention(
    layer: Any, query: Tensor, key: Tensor, value: Tensor, mask: None, **options: Any
) -> tuple[Tensor, None]:
    query, key, value = (part[0].transpose(0, 1) for part in (query, key, value))
    return options["tree_pass"].attend(layer, query, key, value, options)[None], None


AttentionInterface.register("disq_tree", _attention)


@contextmanager
def tree_attention_in(decoder: Any) -> Iterator[None]:
    """Have a decoder's layers leave attention to the `tree_pass` that it is called with."""
    config = decoder.config
    own = config._attn_implementation
    config._attn_implementation = "disq_tree"
    try:
        yield
    finally:
        config._attn_implementation = own
