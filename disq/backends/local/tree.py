"""A prefix tree of tokens: what many prompts share, and which tokens each token may see."""

from collections.abc import Iterable, Sequence

import numpy as np

from disq.backends.local.vocabulary import Tokens

ROOT = -1


def shared_length(first: Tokens, second: Tokens) -> int:
    for length, (one, other) in enumerate(zip(first, second, strict=False)):
        if one != other:
            return length
    return min(len(first), len(second))


class Tree:
    """A prefix tree. Nodes are numbered as they are added, so parents precede their children."""

    def __init__(self) -> None:
        self.tokens: list[int] = []
        self.parents: list[int] = []
        self.depths: list[int] = []
        self._children: dict[tuple[int, int], int] = {}

    def __len__(self) -> int:
        return len(self.tokens)

    def add(self, sequences: Iterable[Tokens]) -> list[int]:
        """Add sequences, and return the node of each one's last token.

        If that node was there before, add a copy, since its logits were not kept.
        """
        old, ends, node = len(self), [], ROOT
        previous: Tokens = ()
        for sequence in sequences:
            if sequence[: len(previous)] != previous:  # otherwise go on from where that ended
                node, previous = ROOT, ()
            for depth, token in enumerate(sequence[len(previous) :], len(previous) + 1):
                child = self._children.get((node, token))
                if child is None or (depth == len(sequence) and child < old):
                    child = self._append(node, token)
                node = child
            ends.append(node)
            previous = sequence
        return ends

    def _append(self, parent: int, token: int) -> int:
        node = len(self)
        self.tokens.append(token)
        self.parents.append(parent)
        self.depths.append(0 if parent == ROOT else self.depths[parent] + 1)
        self._children[parent, token] = node
        return node

    def paths(self, ends: Iterable[int]) -> list[int]:
        """Return the given nodes and all their ancestors, in order."""
        found = {ROOT}
        for node in ends:
            while node not in found:
                found.add(node)
                node = self.parents[node]
        return sorted(found)[1:]

    def keep(self, nodes: Sequence[int]) -> dict[int, int]:
        """Drops every other node, and returns the new number of each that is kept."""
        tokens, parents = self.tokens, self.parents
        self.tokens, self.parents, self.depths, self._children = [], [], [], {}
        numbers = {ROOT: ROOT}
        for node in nodes:
            numbers[node] = self._append(numbers[parents[node]], tokens[node])
        return numbers

    def visible(self, nodes: Sequence[int], size: int) -> tuple[np.ndarray, np.ndarray]:
        """For each block of `size` nodes, return the nodes it attends to and its attention mask.

        Both are padded. A padding row sees one node, since an empty row would give NaN.
        """
        blocks = [nodes[first : first + size] for first in range(0, len(nodes), size)]
        paths = [self.paths(block) for block in blocks]
        needed = np.zeros((len(blocks), max(map(len, paths))), dtype=np.int64)
        sees = np.zeros((len(blocks), size, needed.shape[1]), dtype=bool)
        for number, (block, path) in enumerate(zip(blocks, paths, strict=True)):
            needed[number, : len(path)] = path
            column, rows = {node: index for index, node in enumerate(path)}, sees[number]
            done: dict[int, int] = {}
            for row, node in enumerate(block):
                ancestor, own = node, []
                while ancestor != ROOT and ancestor not in done:
                    own.append(column[ancestor])
                    ancestor = self.parents[ancestor]
                if ancestor != ROOT:
                    rows[row] = rows[done[ancestor]]
                rows[row, own if len(own) > 1 else own[0]] = True  # a list is a slower index
                done[node] = row
            rows[len(block) :, 0] = True
        return needed, sees


def first_batch(sequences: Sequence[Tokens], tokens: int, most: int) -> list[Tokens]:
    """Take up to `most` sorted sequences, while those after the first add at most `tokens`."""
    batch, size = [sequences[0]], 0
    for sequence in sequences[1:most]:
        size += len(sequence) - shared_length(batch[-1], sequence)
        if size > tokens:
            break
        batch.append(sequence)
    return batch
