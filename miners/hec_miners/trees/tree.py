"""A tree as flat arrays, with its nodes in depth-first order.

Each subtree is then one slice, and a tree has exactly one form:

    outlook = sunny                  node        0   1   2   3   4
    |   humidity <= 70: yes          attribute   0   2  -1  -1  -1
    |   humidity > 70: no            branches    2   2   0   0   0
    outlook = rainy: yes             threshold   0  70   0   0   0
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hec_miners.arrays import Floats, Int32s, Ints
from hec_miners.schema import Attribute

# Weights and scores closer than this are equal. It is J48's margin, far above rounding noise.
EPSILON = 1e-6
LEAF = -1


@dataclass(frozen=True, eq=False)
class Tree:
    """A nominal test has a branch per value; an ordered one has `<= threshold`, then `>`."""

    attribute: Int32s
    branches: Int32s
    threshold: Floats
    class_weights: Floats  # of the training cases at each node

    @staticmethod
    def node(
        class_weights: Floats, attribute: int = LEAF, branches: int = 0, threshold: float = 0.0
    ) -> "Tree":
        """A leaf, or a test for `join` to put before its subtrees."""
        return Tree(
            np.array([attribute], np.int32),
            np.array([branches], np.int32),
            np.array([threshold], np.float64),
            class_weights[np.newaxis],
        )

    @staticmethod
    def join(parts: Sequence["Tree"]) -> "Tree":
        return Tree(
            np.concatenate([part.attribute for part in parts]),
            np.concatenate([part.branches for part in parts]),
            np.concatenate([part.threshold for part in parts]),
            np.concatenate([part.class_weights for part in parts]),
        )

    def __len__(self) -> int:
        return len(self.attribute)

    def __getitem__(self, nodes: slice | Ints) -> "Tree":
        return Tree(
            self.attribute[nodes],
            self.branches[nodes],
            self.threshold[nodes],
            self.class_weights[nodes],
        )

    def tested_attributes(self) -> list[int]:
        tested: list[int] = np.flatnonzero(np.bincount(self.attribute - LEAF)[1:]).tolist()
        return tested

    @cached_property
    def children(self) -> Ints:
        """All children, grouped by parent: node i's start at `first_child[i]`."""
        # Reading in order keeps a stack of branches still to come. A node fills the one on top,
        # so at each height of the stack the k-th branch pushed is filled by the k-th node there.
        height = np.concatenate([[1], 1 + np.cumsum(self.branches - 1, dtype=np.int64)])
        parents = np.repeat(np.arange(len(self)), self.branches)
        pushed_at = height[parents + 1] - (np.arange(len(parents)) - self.first_child[parents])
        children = np.empty(len(parents), np.int64)
        children[np.argsort(pushed_at, kind="stable")] = 1 + np.argsort(height[1:-1], kind="stable")
        return children

    @cached_property
    def first_child(self) -> Ints:
        return np.cumsum(self.branches, dtype=np.int64) - self.branches

    def children_of(self, node: int) -> list[int]:
        first = self.first_child[node]
        children: list[int] = self.children[first : first + self.branches[node]].tolist()
        return children

    @cached_property
    def parent(self) -> Ints:
        """The root is its own parent."""
        parent = np.zeros(len(self), np.int64)
        parent[self.children] = np.repeat(np.arange(len(self)), self.branches)
        return parent

    @cached_property
    def branch(self) -> Ints:
        """Which of its parent's branches leads to each node."""
        branch = np.zeros(len(self), np.int64)
        branch[self.children] = (
            np.arange(len(self) - 1) - self.first_child[self.parent[self.children]]
        )
        return branch

    @cached_property
    def depth(self) -> Ints:
        depth, ancestor = np.minimum(np.arange(len(self)), 1), self.parent
        while ancestor.any():
            depth, ancestor = depth + depth[ancestor], ancestor[ancestor]
        return depth

    @cached_property
    def weight(self) -> Floats:
        weight: Floats = self.class_weights.sum(axis=1)
        return weight

    @cached_property
    def label(self) -> Ints:
        """Each node's class. An empty leaf has its parent's."""
        return first_best(self.class_weights[self._informed])

    @cached_property
    def errors(self) -> Floats:
        """The weight at each node of the classes other than its own."""
        others = np.arange(self.class_weights.shape[1]) != self.label[:, np.newaxis]
        errors: Floats = self.class_weights.sum(axis=1, where=others)
        return errors

    @cached_property
    def distribution(self) -> Floats:
        """Each node's class probabilities. An empty leaf has its parent's."""
        return self.class_weights[self._informed] / self.weight[self._informed, np.newaxis]

    @cached_property
    def share(self) -> Floats:
        """The part of a case with a missing value that each node gets from its parent."""
        return np.where(self.weight > EPSILON, self.weight / self.weight[self.parent], 0.0)

    @property
    def _informed(self) -> Ints:
        return np.where(self.weight > EPSILON, np.arange(len(self)), self.parent)


def branch_count(attribute: Attribute) -> int:
    return len(attribute.values) if attribute.nominal else 2


def first_best(scores: Floats) -> Ints:
    """In each row, the first score within EPSILON of the greatest."""
    best: Ints = np.argmax(scores >= scores.max(axis=1, keepdims=True) - EPSILON, axis=1)
    return best
