"""HEC4.5: large nodes level by level, then the small subtrees, then pruning up to the root."""

from collections.abc import Callable

import numpy as np

from hec_miners.c45.conditions import Conditions
from hec_miners.c45.evaluate import Evaluate
from hec_miners.c45.levels import Node, balance, grow_levels
from hec_miners.c45.recipe import Recipe, WeighClasses, make_recipe
from hec_miners.c45.settings import C45Settings
from hec_miners.c45.subtrees import Forest, GrowSubtrees, PruneSubtrees, Subtree
from hec_miners.c45.thresholds import FindThresholds, settle_thresholds
from hec_miners.records import to_plain
from hec_miners.seam import Algorithm, Context, Plan, Task, gather
from hec_miners.trees.model import TreeModel
from hec_miners.trees.tree import Tree

_BATCHES_PER_SLOT = 10  # so that a faster worker can take more, and all end together
_PRUNED_APART = 4  # subtrees with at most this part of the rows are pruned side by side


def train(context: Context, settings: C45Settings) -> Plan[TreeModel]:
    layout = context.layout
    recipe = yield from make_recipe(layout, settings)
    root = Node((), layout.rows)
    small = yield from grow_levels(context, recipe, root)
    yield from _finish(context, small, lambda b: GrowSubtrees(recipe, _conditions(b)), "subtrees")
    yield from _prune(context, recipe, _unfinished_within(root, layout.rows // _PRUNED_APART))
    yield from _prune(context, recipe, [] if root.finished else [root])
    tree = yield from settle_thresholds(layout, _subtree(root).tree)
    return TreeModel(C45.name, to_plain(settings), layout.schema, tree)


def _prune(context: Context, recipe: Recipe, nodes: list[Node]) -> Plan[None]:
    def task(batch: list[Node]) -> PruneSubtrees:
        return PruneSubtrees(recipe, _conditions(batch), Forest.of(list(map(_subtree, batch))))

    return _finish(context, nodes, task, "pruning")


def _finish(
    context: Context, nodes: list[Node], task: Callable[[list[Node]], Task[Forest]], phase: str
) -> Plan[None]:
    """Replace what lies under each node by the subtree that a task returns for it."""
    batches = balance(nodes, _BATCHES_PER_SLOT * context.slots)
    forests = yield from gather(list(map(task, batches)), phase)
    for batch, forest in zip(batches, forests, strict=True):
        for node, subtree in zip(batch, forest.unpack(), strict=True):
            node.finished, node.children = subtree, []


def _conditions(nodes: list[Node]) -> Conditions:
    return Conditions.of([node.condition for node in nodes], (node.cases for node in nodes))


def _unfinished_within(root: Node, cases: int) -> list[Node]:
    """The highest tests that are still to be pruned and have at most so many cases."""
    found, pending = [], [root]
    while pending:
        node = pending.pop()
        if node.cases > cases:
            pending += node.children
        elif node.children:
            found.append(node)
    return found


def _subtree(root: Node) -> Subtree:
    parts, pending = [], [root]
    while pending:
        node = pending.pop()
        pending += reversed(node.children)
        parts.append(node.finished or Subtree(_own_node(node), np.array([np.nan])))
    forest = Forest.of(parts)
    return Subtree(forest.nodes, forest.errors)


def _own_node(node: Node) -> Tree:
    if not node.children:
        return Tree.node(node.class_weights)
    attribute, threshold, _ = node.children[0].condition[-1]
    return Tree.node(node.class_weights, attribute, len(node.children), threshold)


C45: Algorithm[C45Settings, TreeModel] = Algorithm(
    "c45",
    C45Settings,
    train,
    TreeModel,
    (WeighClasses, Evaluate, GrowSubtrees, PruneSubtrees, FindThresholds),
)
