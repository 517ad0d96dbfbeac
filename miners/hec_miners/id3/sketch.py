"""From a tree as ID3 grows it to a tree as a model holds it.

A *sketch* is a `Tree` over items. Its `attribute` is a column of the items, its tests have only
the branches that got rows, and its `threshold` is the item that leads to the node. In the model,
a nominal test has its empty branches too, and intervals are told apart by halving:

    age <= 30: a                 age <= 30: a
    30 < age <= 45: b     ->     age > 30
    age > 45: c                  |   age <= 45: b
                                 |   age > 45: c
"""

from collections.abc import Iterator

import numpy as np

from hec_miners.arrays import Bools, Ints
from hec_miners.rules.items import Items
from hec_miners.trees.tree import LEAF, Tree

# Nodes, each with the node of the sketch that it goes before.
Insertion = tuple[Tree, Ints]


def model_tree(sketch: Tree, items: Items) -> Tree:
    ordered = _ordered(items)[sketch.attribute]
    attributes = np.array([*items.attributes, LEAF], np.int32)[sketch.attribute]
    branches = np.array([*items.values, 0], np.int32)[sketch.attribute]
    own = Tree(attributes, branches, np.zeros(len(sketch)), sketch.class_weights)
    kept = np.flatnonzero(~ordered)
    # At one place, empty leaves end earlier subtrees, and then halvings lead to the node itself.
    parts = [
        _empty_leaves(sketch, items, np.flatnonzero(~ordered & (branches > 0))),
        *_halvings(sketch, items, np.flatnonzero(ordered)),
        (own[kept], kept),
    ]
    places = np.concatenate([places for _, places in parts])
    return Tree.join([nodes for nodes, _ in parts])[places.argsort(kind="stable")]


def nodes_added(sketch: Tree, items: Items) -> int:
    """How many nodes the tests of a sketch put in the model."""
    by_value = np.array([*items.values, 0])[sketch.attribute]
    by_halves = 2 * sketch.branches - 2
    return int(np.where(_ordered(items)[sketch.attribute], by_halves, by_value).sum())


def _ordered(items: Items) -> Bools:
    """By column, and then for a leaf."""
    return np.array([*(bool(items.cuts[j]) for j in items.attributes), False])


def _empty_leaves(sketch: Tree, items: Items, tests: Ints) -> Insertion:
    """Values that no row had: before each child, and after each test's whole subtree."""
    codes = _codes(sketch, items)
    children = sketch.children[np.isin(sketch.parent[sketch.children], tests)]
    earlier = np.where(sketch.branch[children] > 0, np.roll(codes[children], 1), -1)
    last = np.arange(len(sketch))
    inner = np.flatnonzero(sketch.branches)
    last[inner] = sketch.children[sketch.first_child[inner] + sketch.branches[inner] - 1]
    later = np.array(items.values, np.int64)[sketch.attribute[tests]] - 1 - codes[last[tests]]
    while not np.array_equal(last[last], last):
        last = last[last]
    places = np.append(
        children.repeat(codes[children] - earlier - 1), last[tests].repeat(later) + 1
    )
    leaf = Tree.node(np.zeros(sketch.class_weights.shape[1]))
    return leaf[np.zeros(len(places), np.int64)], places


def _halvings(sketch: Tree, items: Items, tests: Ints) -> Iterator[Insertion]:
    """Two-way tests on ranges of an ordered test's children, the widest first."""
    cuts, attributes = np.zeros(len(items)), np.array(items.attributes, np.int32)
    for offset, attribute in zip(items.offsets, attributes, strict=True):
        cuts[offset : offset + len(items.cuts[attribute])] = items.cuts[attribute]
    children = sketch.children
    leading = sketch.threshold[children].astype(np.int64)
    before = np.vstack([0 * sketch.class_weights[0], sketch.class_weights[children].cumsum(axis=0)])
    lows = sketch.first_child[tests]
    highs = lows + sketch.branches[tests]
    while len(lows):
        middles = (lows + highs) // 2
        # Intervals that no row had are shared between their neighbours.
        thresholds = cuts[(leading[middles - 1] + leading[middles] - 1) // 2]
        tested, two = attributes[items.columns[leading[lows]]], np.full(len(lows), 2, np.int32)
        yield Tree(tested, two, thresholds, before[highs] - before[lows]), children[lows]
        lows, highs = np.append(lows, middles), np.append(middles, highs)
        lows, highs = lows[highs - lows > 1], highs[highs - lows > 1]


def _codes(sketch: Tree, items: Items) -> Ints:
    """The value or interval that leads to each node."""
    codes: Ints = np.append(0, items.codes[sketch.threshold[1:].astype(np.int64)])
    return codes
