"""Finding, from trials, the few nodes at the top that pruning might change."""

from collections import defaultdict
from functools import reduce
from itertools import accumulate, compress, cycle, pairwise

import numpy as np

from hec_miners.arrays import Bools, Floats, Ints
from hec_miners.c45.conditions import Conditions
from hec_miners.c45.estimate import estimate_errors, normal_quantile
from hec_miners.c45.outline import Outline
from hec_miners.c45.owners import Owners
from hec_miners.c45.recipe import Recipe
from hec_miners.c45.subtrees import Subtree
from hec_miners.c45.top import Node, balance
from hec_miners.c45.trials import Arrivals, Batch, TryRaising, sent_down
from hec_miners.seam import Plan, gather
from hec_miners.trees.tree import Tree

# A node must be the best choice by so many errors, which is more than any slack of C4.5's.
_MARGIN = 0.5

Grown = list[tuple[str, list[Node]]]  # each batch of branches, with the worker that grew it


def find_doubts(recipe: Recipe, owners: Owners, root: Node, grown: Grown) -> Plan[list[Node]]:
    """The highest nodes that a task must prune. Those that are sure to stay count as pruned."""
    (tree, errors), parts = root.subtree(), list(root.parts())
    spans = _spans(parts)
    tests = [node for node in parts if node.open_children]
    largest = [max(reversed(node.children), key=lambda child: child.cases) for node in tests]
    trials = np.array([spans[a] + spans[b] for a, b in zip(tests, largest, strict=True)], np.int64)
    # Raising a leaf is the same as making one.
    tried = tree.branches[trials[:, 2]] > 0
    tasks = _trial_tasks(recipe, owners, tree, trials[tried], _places(spans), grown)
    arrivals = Arrivals.total((yield from gather(tasks, "pruning", "trials")))
    stays = dict(zip(tests, _beats_the_rest(recipe, tree, trials, tried, arrivals), strict=True))

    # A node collapses if its subtree, as it was grown, makes no fewer errors than it does itself.
    grown_errors: dict[Node, float] = {}
    for node in reversed(parts):
        start = spans[node][0]
        own = tree.weight[start] - tree.class_weights[start].max()
        if node.open_children:
            grown_errors[node] = sum(grown_errors[child] for child in node.children)
            stays[node] &= grown_errors[node] < own - _MARGIN
        else:
            grown_errors[node] = own if np.isnan(errors[start]) else errors[start]

    settled: set[Node] = set()
    for node in reversed(tests):
        if stays[node] and all(child.pruned or child in settled for child in node.children):
            settled.add(node)
    for node in root.walk(lambda node: node.open_children):
        if node in settled:
            start, stop = spans[node]
            marks = np.full(stop - start, np.nan)
            marks[0] = grown_errors[node]
            node.returned = Subtree(tree[start:stop], marks)
    highest = root.walk(lambda node: node.open_children if stays.get(node) else [])
    return [node for node in highest if not stays.get(node, True)]


def _spans(parts: list[Node]) -> dict[Node, tuple[int, int]]:
    """Where the nodes under each part start and stop in the whole tree."""
    sizes = (len(node.returned.tree) if node.returned else 1 for node in parts)
    spans = dict(zip(parts, pairwise(accumulate(sizes, initial=0)), strict=True))
    for node in reversed(parts):
        if node.open_children:
            spans[node] = spans[node][0], spans[node.children[-1]][1]
    return spans


def _places(spans: dict[Node, tuple[int, int]]) -> dict[Node, int]:
    """The nodes at which the levels ended, each with the part that now holds its cases."""
    return {
        node: start
        for part, (start, _) in spans.items()
        if not part.open_children
        for node in part.walk(lambda node: node.children)
        if node.cases and not node.children
    }


def _trial_tasks(
    recipe: Recipe, owners: Owners, tree: Tree, trials: Ints, places: dict[Node, int], grown: Grown
) -> list[TryRaising]:
    sent = sent_down(trials, np.array([*places.values()]))
    wanted = set(compress(places, sent.sum(axis=0)))
    # A case can only add to an estimate, so leaving out some of a large leaf only casts doubt.
    most = recipe.branch_cases
    leaves = [node for node in places if node in wanted and node.returned is None]
    count = recipe.excerpt_count(min(node.cases, most) for node in leaves)
    batches = defaultdict(list)
    for worker, nodes in [
        *grown,
        *zip(cycle(dict.fromkeys(owners.workers)), balance(leaves, count)),
    ]:
        if not wanted.isdisjoint(nodes):
            cases = (min(node.cases, most) for node in nodes)
            conditions = Conditions.of([node.condition for node in nodes], cases)
            batches[worker].append(
                Batch(conditions, np.array([places[n] for n in nodes], np.int64))
            )
    outline = Outline.of(tree)
    return [
        TryRaising(recipe, owners, w, tuple(own), outline, trials) for w, own in batches.items()
    ]


def _beats_the_rest(
    recipe: Recipe, tree: Tree, trials: Ints, tried: Bools, arrivals: Arrivals
) -> list[bool]:
    """Whether each subtree is clearly better than a leaf, and than its largest branch."""
    confidence = float(recipe.settings.confidence)

    def estimate(weight: Floats, most: Floats) -> Floats:
        found: Floats = estimate_errors(
            weight, weight - most, confidence, normal_quantile(confidence)
        )
        return found

    most = reduce(np.maximum, tree.class_weights.T)  # numpy is slow along short rows
    as_leaf = estimate(tree.weight, most)
    before = np.concatenate([[0], np.cumsum(as_leaf * (tree.branches == 0))])
    start, stop, own_start, own_stop = before[trials].T

    pair, label = np.divmod(arrivals.keys, tree.class_weights.shape[1])
    trial, leaf = np.divmod(pair, len(tree))
    firsts = np.flatnonzero(np.diff(pair, prepend=-1))
    joined = np.maximum.reduceat(tree.class_weights[leaf, label] + arrivals.counts, firsts)
    trial, leaf = trial[firsts], leaf[firsts]
    weight = tree.weight[leaf] + np.add.reduceat(arrivals.counts, firsts)
    added = np.full(len(trials), np.inf)
    increase = estimate(weight, np.maximum(most[leaf], joined)) - as_leaf[leaf]
    added[tried] = np.bincount(trial, increase, np.count_nonzero(tried))

    best_other = np.minimum(as_leaf[trials[:, 0]], own_stop - own_start + added)
    stays: list[bool] = (stop - start < best_other - _MARGIN).tolist()
    return stays
