"""Sending rows down a tree."""

from typing import NamedTuple

import numpy as np

from hec_miners.arrays import Bools, Floats, Int32s, Ints
from hec_miners.kernel import lean_kernel, lean_subkernel
from hec_miners.trees.tree import LEAF


class Routes(NamedTuple):
    attribute: Int32s
    branches: Int32s
    threshold: Floats
    nominal: Bools
    first_child: Ints
    children: Ints


@lean_subkernel
def _follow(routes: Routes, row: Floats, start: int) -> int:
    """Go down from `start` to a leaf, or to a test whose value is missing."""
    node = np.uint64(start)
    while routes.attribute[node] != LEAF:
        value = row[np.uint64(routes.attribute[node])]
        if routes.nominal[node]:
            if not 0 <= value < routes.branches[node]:
                break
            branch = int(value)
        elif np.isnan(value):
            break
        else:
            branch = int(value > routes.threshold[node])
        node = np.uint64(routes.children[np.uint64(routes.first_child[node] + branch)])
    return np.int64(node)  # type: ignore[return-value]


@lean_kernel
def descend(routes: Routes, matrix: Floats, reached: Ints) -> None:
    for i in range(len(matrix)):
        reached[i] = _follow(routes, matrix[i], 0)


@lean_kernel
def blend(
    routes: Routes,
    share: Floats,
    distribution: Floats,
    matrix: Floats,
    pending: Ints,
    parts: Floats,
    probabilities: Floats,
) -> None:
    """Add up the leaves that each row reaches, sharing it among branches at a missing value.

    `pending` and `parts` are a stack with room for every node.
    """
    for i in range(len(matrix)):
        pending[0], parts[0], height = 0, 1.0, 1
        while height:
            height -= 1
            node, part = _follow(routes, matrix[i], pending[height]), parts[height]
            if routes.attribute[node] == LEAF:
                for c in range(distribution.shape[1]):
                    probabilities[i, c] += part * distribution[node, c]
            for branch in range(routes.branches[node] - 1, -1, -1):
                child = routes.children[routes.first_child[node] + branch]
                if share[child] > 0:
                    pending[height], parts[height] = child, part * share[child]
                    height += 1
