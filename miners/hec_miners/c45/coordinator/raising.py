"""Finding, from the workers' raising counts, the open nodes that pruning is sure to keep.

Nearly all are, so their rows never have to come together.
"""

from collections import defaultdict
from collections.abc import Collection
from itertools import cycle

import numpy as np

from hec_miners.arrays import Floats
from hec_miners.c45.coordinator.subtrees import Grown, in_batches
from hec_miners.c45.criteria import KEEP, estimate_errors, normal_quantile, pruning_verdict
from hec_miners.c45.tasks.raising import Arrivals, CountRaised, PackedSplits, Senders
from hec_miners.c45.training import TreeTraining
from hec_miners.seam import Context, Plan, gather
from hec_miners.trees.growing.node_path import NodePaths
from hec_miners.trees.growing.open_tree import Node
from hec_miners.trees.growing.placement import Owners
from hec_miners.trees.tree import Tree

_MARGIN = 0.01  # in errors, for the rounding of sums that the kernel takes in another order


def sure_to_be_kept(
    context: Context,
    training: TreeTraining,
    owners: Owners,
    root: Node,
    grown: Grown,
    kept: Collection[Node],
) -> Plan[set[Node]]:
    """Of the open nodes not yet `kept`. It holds of each as long as nothing under it changes."""
    tree, positions = root.tree(), root.positions()
    largest = {
        node: max(reversed(node.children), key=lambda child: child.cases)
        for node in root.walk()
        if node.children and node not in kept
    }
    # Raising a leaf is the same as making one.
    raised = {node: branch for node, branch in largest.items() if len(positions[branch]) > 1}
    starts = np.array([positions[branch].start for branch in raised.values()], np.int64)
    shards = _senders(training, owners, grown, raised)
    splits = PackedSplits.of(tree)
    tasks = [
        CountRaised(training.facts, owners, worker, tuple(own), splits, starts)
        for worker, own in shards.items()
    ]
    arrivals = Arrivals.total((yield from gather(tasks, "pruning", "raising")))

    as_leaf = _estimates(training, tree.weight, tree.class_weights.greatest)
    before = np.concatenate([[0], np.where(tree.is_leaf, as_leaf, 0).cumsum()])
    increases = _added(training, tree, len(context.layout.schema.classes), as_leaf, arrivals)
    added = dict(zip(raised, increases.tolist(), strict=False))

    def as_tree(node: Node) -> float:
        return float(before[positions[node].stop] - before[positions[node].start])

    def verdict(node: Node) -> int:
        leaf = as_leaf[positions[node].start]
        branch = as_tree(raised[node]) + added.get(node, 0) if node in raised else leaf
        return pruning_verdict(as_tree(node) + _MARGIN, leaf, branch)

    return {node for node in largest if verdict(node) == KEEP}


def _senders(
    training: TreeTraining, owners: Owners, grown: Grown, raised: dict[Node, Node]
) -> dict[str, list[Senders]]:
    """For each worker, its shards that have cases to send down a raised branch."""

    def cases(node: Node) -> int:
        # A case can only add to an estimate, so leaving out some of a large leaf only casts doubt.
        return node.cases if node in grown.errors else min(node.cases, training.tuning.batch_cases)

    leaves = zip(cycle(dict.fromkeys(owners.workers)), in_batches(training, grown.leaves, cases))
    shards = defaultdict(list)
    for worker, nodes in [*grown.shards, *leaves]:
        paths = [node.path for node in nodes]
        sent = [
            [path.passes(above.path) and not path.passes(branch.path) for path in paths]
            for above, branch in raised.items()
        ]
        if np.any(sent):
            shards[worker].append(Senders(NodePaths.of(paths, map(cases, nodes)), np.array(sent)))
    return shards


def _added(
    training: TreeTraining, tree: Tree, classes: int, as_leaf: Floats, arrivals: Arrivals
) -> Floats:
    """What the cases that arrive add to the estimate of each raised branch."""
    weights = tree.class_weights
    pair, label = np.divmod(arrivals.keys, classes)
    branch, leaf = np.divmod(pair, len(tree))
    joined = weights.at(leaf, label) + arrivals.counts
    firsts = np.flatnonzero(np.diff(pair, prepend=-1))
    branch, leaf = branch[firsts], leaf[firsts]
    weight = tree.weight[leaf] + np.add.reduceat(arrivals.counts, firsts)
    greatest = np.maximum(weights.greatest[leaf], np.maximum.reduceat(joined, firsts))
    increase = _estimates(training, weight, greatest) - as_leaf[leaf]
    return np.asarray(np.bincount(branch, increase), np.float64)


def _estimates(training: TreeTraining, weight: Floats, greatest: Floats) -> Floats:
    confidence = float(training.settings.confidence)
    found: Floats = estimate_errors(
        weight, weight - greatest, confidence, normal_quantile(confidence)
    )
    return found
