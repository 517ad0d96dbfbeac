"""A tree as two-way forks that end in classes: one shape for SQL to walk.

A nominal test becomes a binary search among its codes. A leaf with several classes becomes forks
that test nothing, so that a row goes both ways, as it does at a missing value.
"""

from typing import NamedTuple

import numpy as np

from hec_miners.trees.model import TreeModel
from hec_miners.trees.tree import LEAF


class Way(NamedTuple):
    target: int  # a class, or the number of classes plus a fork's position
    share: float  # of a row that goes both ways


class Fork(NamedTuple):
    attribute: int | None
    threshold: float
    up_to: Way
    above: Way


def as_forks(model: TreeModel) -> tuple[list[Fork], int]:
    """The distinct forks, and the target at which a row starts."""
    tree, classes = model.tree, len(model.schema.classes)
    targets: dict[Fork, int] = {}

    def choice(
        attribute: int | None, thresholds: list[float], ways: list[Way], whole: float
    ) -> int:
        """`thresholds` lie between `ways`, whose shares are parts of `whole`."""
        if len(ways) == 1 or (not whole and len(set(ways)) == 1):
            return ways[0].target
        half, sides = len(ways) // 2, []
        for between, side in (
            (thresholds[: half - 1], ways[:half]),
            (thresholds[half:], ways[half:]),
        ):
            share = sum(way.share for way in side)
            sides.append(Way(choice(attribute, between, side, share), share / (whole or 1)))
        fork = Fork(attribute, thresholds[half - 1], *sides)
        return targets.setdefault(fork, classes + len(targets))

    reached = [0] * len(tree)
    for node in reversed(range(len(tree))):
        attribute = int(tree.attribute[node])
        if attribute == LEAF:
            shares = tree.distribution[node]
            ways = [Way(c, float(shares[c])) for c in np.flatnonzero(shares).tolist()]
            reached[node] = choice(None, [0.0] * len(ways), ways, 1)
        else:
            ways = [Way(reached[c], float(tree.share[c])) for c in tree.children_of(node)]
            nominal = model.schema.attributes[attribute].nominal
            thresholds = np.arange(len(ways) - 1.0) if nominal else tree.threshold[[node]]
            reached[node] = choice(attribute, thresholds.tolist(), ways, 1)
    return list(targets), reached[0]
