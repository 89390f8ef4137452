"""Compute each token that prompts share only once.

New nodes of a prefix tree go through the model as one sequence, with their depths as position ids.
Our attention function lets each node see only its ancestors, and caches keys and values.
"""

import math
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import torch
from torch import Tensor

from disq.backends.local.attention import Blocks, tree_attention_in
from disq.backends.local.devices import CPU_ROWS
from disq.backends.local.plain import Engine, Query
from disq.backends.local.tree import Tree

# The parts of a layer that work on each token alone, and that its keys and values do not need.
_FOR_OUTPUT_ONLY = ("self_attn.q_proj", "self_attn.o_proj", "mlp", "block_sparse_moe")


class PackedEngine(Engine):
    description = "prefix tree"

    def __init__(self, model: Any) -> None:
        super().__init__(model)
        self.decoder = model.get_decoder()
        layers = self.decoder.layers if hasattr(self.decoder, "layers") else self.decoder.h
        self.last_layer = dict(layers[-1].named_modules())
        self.forget()

    @property
    def on_cpu(self) -> bool:
        return self.model.device.type == "cpu"

    def forget(self) -> None:
        self.tree = Tree()
        self.memory: dict[Any, Tensor] = {}  # for each layer: (node, head, key and value)
        self.capacity = 0

    def _logits(self, queries: Sequence[Query]) -> Tensor:
        try:
            return self._compute(queries)
        except BaseException:
            self.forget()  # the tree may hold nodes that were never computed
            raise

    def _compute(self, queries: Sequence[Query]) -> Tensor:
        computed = len(self.tree)
        ends = self.tree.add([prompt + reply for prompt, reply in queries])
        if len(self.tree) > self.capacity:
            ends, computed = self._make_room(ends, computed)
        self.tokens_computed += len(self.tree) - computed
        new = range(computed, len(self.tree))
        passes = math.ceil(len(new) / CPU_ROWS) if self.on_cpu else 1
        rows = math.ceil(len(new) / passes)
        found: dict[int, Tensor] = {}
        for first in range(0, len(new), rows):
            nodes = new[first : first + rows]
            wanted = sorted({end for end in ends if end in nodes}) or [nodes[-1]]
            found.update(zip(wanted, self._run(nodes, wanted), strict=True))
        return torch.stack([found[end] for end in ends])

    def _run(self, nodes: range, wanted: list[int]) -> Tensor:
        """Compute new nodes in one forward pass, and return the logits after the wanted ones."""
        span, device = slice(nodes.start, nodes.stop), self.model.device
        # On the CPU, since that indexes tensors on whichever device a layer is.
        rows = torch.tensor(wanted) - nodes.start
        with tree_attention_in(self.decoder), ExitStack() as narrowed:
            for name in self.last_layer.keys() & _FOR_OUTPUT_ONLY:
                narrowed.enter_context(_only_for(rows, self.last_layer[name]))
            head = self.model.get_output_embeddings()
            narrowed.enter_context(head.register_forward_pre_hook(lambda _, x: x[0][:, rows]))
            return self.model(
                input_ids=torch.tensor([self.tree.tokens[span]], device=device),
                position_ids=torch.tensor([self.tree.depths[span]], device=device),
                use_cache=False,
                tree_pass=Pass(self, nodes, rows),
            ).logits[0]

    def _make_room(self, ends: list[int], computed: int) -> tuple[list[int], int]:
        """Drop the nodes that this batch does not need, and leave the cache 50% spare room."""
        needed = self.tree.paths(ends)
        numbers = self.tree.keep(needed)
        kept = [node for node in needed if node < computed]
        self.capacity = max(self.capacity, len(needed) * 3 // 2)
        for layer, old in self.memory.items():
            new = old if len(old) == self.capacity else old.new_empty(self.capacity, *old.shape[1:])
            new[: len(kept)] = old[kept]
            self.memory[layer] = new
        return [numbers[end] for end in ends], len(kept)


class Pass:
    """One forward pass over some new nodes, of whose output only `rows` are read."""

    def __init__(self, engine: PackedEngine, new: range, rows: Tensor) -> None:
        self.engine, self.new, self.rows = engine, slice(new.start, new.stop), rows
        read = [new[row] for row in rows.tolist()]
        self.everywhere = self.where_read = Blocks(engine.tree, new, engine.on_cpu)
        if len(read) < len(new):
            self.where_read = Blocks(engine.tree, read, engine.on_cpu)

    def attend(
        self, layer: Any, query: Tensor, key: Tensor, value: Tensor, options: dict[str, Any]
    ) -> Tensor:
        """Attend from the new nodes to their ancestors. Tensors are (token, head, width)."""
        (_, heads, width), memories = key.shape, self.engine.memory
        if layer not in memories:
            memories[layer] = key.new_empty(self.engine.capacity, heads, width + value.shape[2])
        memory = memories[layer]
        memory[self.new, :, :width], memory[self.new, :, width:] = key, value
        if layer not in self.engine.last_layer.values():
            return self.everywhere.attend(query, memory, options)
        found = query.new_zeros(*query.shape[:2], value.shape[2])
        found[self.rows] = self.where_read.attend(query[self.rows], memory, options)
        return found


@contextmanager
def _only_for(rows: Tensor, module: Any) -> Iterator[None]:
    """Run `module` on the given rows alone: the last layer's other rows are never read."""
    shapes = []

    def narrow(_: Any, inputs: tuple[Tensor]) -> Tensor:
        shapes.append(inputs[0].shape[:2])
        return inputs[0][:, rows]

    def widen(_: Any, inputs: tuple[Tensor], output: Any) -> Any:
        found, *scores = output if isinstance(output, tuple) else (output,)  # a router's scores
        widened = found.new_zeros(*shapes.pop(), found.shape[-1])
        widened[:, rows] = found
        return (widened, *scores) if scores else widened

    with module.register_forward_pre_hook(narrow), module.register_forward_hook(widen):
        yield
