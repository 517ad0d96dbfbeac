"""Collapsing, and error-based pruning with subtree raising.

Nodes are changed where they lie. A node's children are `first[node]` and then, for each child, the
node at `end[child]`, so raising a branch only copies its test and its `first` upwards.

The cases of the nodes being visited lie in `Pruner.rows`. A child owns a slice of its parent's,
unless it also gets missing cases; then it has a copy above `top`. Cases below `whole` weigh 1, and
the weights of the others start there.
"""

import math
from typing import NamedTuple

import numpy as np

from hec_miners.arrays import Floats, Int32s, Ints, UInt32s
from hec_miners.c45.choice import weight_and_errors
from hec_miners.c45.estimate import estimate_errors
from hec_miners.c45.kernels.cells import GAPS, Source
from hec_miners.c45.kernels.grow import Nodes
from hec_miners.c45.kernels.routing import Router, add_class_weights, group_by_branch
from hec_miners.kernel import inlined, lean_kernel, lean_subkernel
from hec_miners.trees.tree import EPSILON, LEAF

lean_subkernel(estimate_errors)

OUT_OF_ROOM = -1
_COLLAPSE_SLACK = 1e-3  # J48's
_PRUNE_SLACK = 0.1  # Quinlan's: the errors by which a simpler tree may be worse

# The fields of a row of `Pruner.links`. START to STOP are the node's cases, those from MISSING on
# lack its tested value, and KNOWN_START to KNOWN_STOP are what it got of its parent's known cases.
_FIELDS = 10
(_FIRST, _END, _PARENT, _START, _MISSING, _STOP, _TOP, _KNOWN_START, _KNOWN_STOP, _GAPS) = range(
    _FIELDS
)
# What to do with a node on the stack. After raising, the weights below must be counted anew.
_VISIT, _REVISIT, _RAISED, _DECIDE = range(4)


class Pruner(NamedTuple):
    confidence: float
    z: float  # the standard normal quantile at 1 - confidence
    whole: int
    rows: UInt32s
    weights: Floats
    links: Ints
    shares: Floats
    estimates: Floats
    stack: Ints
    trial: Floats

    @staticmethod
    def of(
        confidence: float,
        z: float,
        rows: UInt32s,
        weights: Floats,
        room: int,
        nodes: int,
        classes: int,
    ) -> "Pruner":
        """`room` is for copies of cases."""
        all_rows, all_weights = np.empty(len(rows) + room, np.uint32), np.empty(len(weights) + room)
        all_rows[: len(rows)], all_weights[: len(weights)] = rows, weights
        return Pruner(
            confidence,
            z,
            len(rows) - len(weights),
            all_rows,
            all_weights,
            np.empty((nodes, _FIELDS), np.int64),
            np.empty(nodes),
            np.empty(nodes),
            np.empty((nodes + 1, 2), np.int64),
            np.empty(classes),
        )


@lean_kernel
def simplify_subtree(
    source: Source,
    nodes: Nodes,
    errors: Floats,
    cases: int,
    router: Router,
    work: Pruner,
    kept: Ints,
) -> int:
    """Collapse, then prune unless there are no `cases`. Lists the nodes left in `kept`.

    `errors` is NaN, except at the roots of subtrees that are already simplified, where it holds
    the training errors of the subtree as it was grown; the root's is filled in likewise. Returns
    the number of nodes left, or OUT_OF_ROOM.
    """
    links, stack = work.links, work.stack
    # From here on `kept` marks the subtrees to leave alone, until it takes the result.
    for node in range(len(errors)):
        kept[node], links[node, _FIRST] = not math.isnan(errors[node]), node + 1
    fill_ends(nodes.branches, links[:, _END])
    _collapse(nodes, links, kept, errors)
    for node in range(len(errors) - 1, -1, -1):
        _summarise(source, nodes, node, work)

    links[0, _START], links[0, _STOP], links[0, _TOP] = 0, cases, cases
    stack[0, 0], stack[0, 1], height = 0, _VISIT, int(cases > 0)
    while height:
        height -= 1
        node, action = stack[height, 0], stack[height, 1]
        if action == _DECIDE:
            raised = _decide(source, nodes, node, router, work, stack[height:])
            if raised == OUT_OF_ROOM:
                return OUT_OF_ROOM
            stack[height, 0], stack[height, 1] = node, _RAISED
            height += raised
            continue
        if action == _VISIT and (kept[node] or nodes.branches[node] == 0):
            continue
        if node and action != _RAISED and not _receive(node, work):
            return OUT_OF_ROOM
        if action == _REVISIT:
            for c in range(source.classes):
                nodes.class_weights[node, c] = 0.0
            _add_cases(source, node, router, work, nodes.class_weights[node])
        if nodes.branches[node] == 0:
            _summarise(source, nodes, node, work)
            continue
        stack[height, 1] = _DECIDE
        height += 1
        _hand_down(source, nodes, node, router, work, stack[height:])
        for _ in range(nodes.branches[node]):
            stack[height, 1] = _VISIT if action == _VISIT else _REVISIT
            height += 1
    return _list_nodes(nodes, links, stack, kept)


@lean_subkernel
def fill_ends(branches: Int32s, ends: Ints) -> None:
    """Where each node's subtree ends, which is where its next sibling starts."""
    for node in range(len(ends) - 1, -1, -1):
        end = node + 1
        for _ in range(branches[node]):
            end = ends[end]
        ends[node] = end


@lean_subkernel
def _collapse(nodes: Nodes, links: Ints, finished: Ints, errors: Floats) -> None:
    """Make a leaf of each node whose subtree, as grown, makes no fewer training errors."""
    node = 0
    while node < len(errors):
        end = links[node, _END] if finished[node] else node + 1
        for inside in range(node + 1, end):
            finished[inside] = True
        node = end
    for node in range(len(errors) - 1, -1, -1):
        if finished[node]:
            continue
        own = weight_and_errors(nodes.class_weights[node])[1]
        errors[node], child = 0.0 if nodes.branches[node] else own, node + 1
        for _ in range(nodes.branches[node]):
            errors[node] += errors[child]
            child = links[child, _END]
        if errors[node] >= own - _COLLAPSE_SLACK:
            _make_leaf(nodes, node)


@lean_subkernel
def _make_leaf(nodes: Nodes, node: int) -> None:
    nodes.attribute[node], nodes.branches[node], nodes.threshold[node] = LEAF, 0, 0.0


@lean_subkernel
def _summarise(source: Source, nodes: Nodes, node: int, work: Pruner) -> None:
    """From its children: a subtree's estimate, and whether it tests a column with gaps."""
    links = work.links
    if nodes.branches[node] == 0:
        work.estimates[node] = _estimate(nodes.class_weights[node], work.confidence, work.z)
        links[node, _GAPS] = False
        return
    work.estimates[node], links[node, _GAPS] = 0.0, source.columns[nodes.attribute[node], GAPS]
    child = links[node, _FIRST]
    for _ in range(nodes.branches[node]):
        work.estimates[node] += work.estimates[child]
        links[node, _GAPS] |= links[child, _GAPS]
        child = links[child, _END]


@lean_subkernel
def _estimate(class_weights: Floats, confidence: float, z: float) -> float:
    weight, errors = weight_and_errors(class_weights)
    return float(estimate_errors(weight, errors, confidence, z))


@inlined
def _decide(
    source: Source, nodes: Nodes, node: int, router: Router, work: Pruner, stack: Ints
) -> int:
    """Keep a node whose children are pruned, make it a leaf, or raise its largest branch.

    Returns 1 if it raised, else 0 or OUT_OF_ROOM.
    """
    _summarise(source, nodes, node, work)
    as_tree, largest = work.estimates[node], _largest_branch(nodes, node, work.links)
    as_leaf = as_branch = _estimate(nodes.class_weights[node], work.confidence, work.z)
    slack = _PRUNE_SLACK + EPSILON
    if nodes.branches[largest]:
        as_branch = _try_raising(source, nodes, node, largest, as_tree + slack, router, work, stack)
        if as_branch == OUT_OF_ROOM:
            return OUT_OF_ROOM
    if as_leaf < min(as_tree, as_branch) + slack:
        _make_leaf(nodes, node)
        work.estimates[node], work.links[node, _GAPS] = as_leaf, False
    elif as_branch < as_tree + slack:
        nodes.attribute[node] = nodes.attribute[largest]
        nodes.branches[node] = nodes.branches[largest]
        nodes.threshold[node] = nodes.threshold[largest]
        work.links[node, _FIRST] = work.links[largest, _FIRST]
        return 1
    return 0


@lean_subkernel
def _largest_branch(nodes: Nodes, node: int, links: Ints) -> int:
    """The last of the heaviest children."""
    child = largest = links[node, _FIRST]
    most = 0.0
    for _ in range(nodes.branches[node]):
        weight = weight_and_errors(nodes.class_weights[child])[0]
        most = max(most, weight)
        if weight >= most - EPSILON:
            largest = child
        child = links[child, _END]
    return int(largest)


@inlined
def _try_raising(
    source: Source,
    nodes: Nodes,
    node: int,
    largest: int,
    hopeless: float,
    router: Router,
    work: Pruner,
    stack: Ints,
) -> float:
    """The estimate of `largest` if it got all of the node's cases, given up at `hopeless`."""
    links, trial = work.links, work.trial
    start, stop = links[node, _START], links[node, _STOP]
    # Where no share can change, the branch's own cases are already counted in its leaves. Only
    # its siblings' need to go down, and each whole case can only add to the estimate.
    adding = stop <= work.whole and links[node, _MISSING] == stop and not links[largest, _GAPS]
    if adding:
        own_start, own_stop = links[largest, _KNOWN_START], links[largest, _KNOWN_STOP]
        if own_start == start:
            start = own_stop
        else:
            for i in range(min(own_stop - own_start, stop - own_stop)):
                here, there = own_start + i, stop - 1 - i
                work.rows[here], work.rows[there] = work.rows[there], work.rows[here]
            stop -= own_stop - own_start
    links[largest, _START], links[largest, _STOP] = start, stop
    links[largest, _TOP] = links[node, _TOP]
    estimate = work.estimates[largest] if adding else 0.0
    stack[0, 0], height = largest, 1
    while height and estimate < hopeless:
        height -= 1
        below = stack[height, 0]
        if below != largest and not _receive(below, work):
            return OUT_OF_ROOM
        if links[below, _START] == links[below, _STOP]:
            continue
        if nodes.branches[below]:
            _hand_down(source, nodes, below, router, work, stack[height:])
            height += nodes.branches[below]
            continue
        for c in range(len(trial)):
            trial[c] = nodes.class_weights[below, c] if adding else 0.0
        _add_cases(source, below, router, work, trial)
        estimate += _estimate(trial, work.confidence, work.z)
        estimate -= work.estimates[below] if adding else 0.0
    return float(estimate)


@lean_subkernel
def _hand_down(
    source: Source, nodes: Nodes, node: int, router: Router, work: Pruner, stack: Ints
) -> None:
    """Group a node's cases by branch, and list its children at the start of `stack`."""
    links, whole = work.links, work.whole
    start, stop = links[node, _START], links[node, _STOP]
    weights = work.weights[max(start - whole, 0) : max(stop - whole, 0)]
    column = source.columns[nodes.attribute[node]]
    group_by_branch(column, nodes.threshold[node], work.rows[start:stop], weights, router)
    child, place = links[node, _FIRST], start
    for j in range(nodes.branches[node]):
        links[child, _PARENT], links[child, _KNOWN_START] = node, place
        place = start + router.ends[j]
        links[child, _KNOWN_STOP], work.shares[child], stack[j, 0] = place, router.shares[j], child
        child = links[child, _END]
    links[node, _MISSING] = place


@lean_subkernel
def _receive(node: int, work: Pruner) -> bool:
    """Give a node its cases, once its parent has handed them down. False if out of room."""
    own, parent, whole = work.links[node], work.links[work.links[node, _PARENT]], work.whole
    if parent[_MISSING] == parent[_STOP] or work.shares[node] == 0:
        own[_START], own[_STOP], own[_TOP] = own[_KNOWN_START], own[_KNOWN_STOP], parent[_TOP]
        return True
    known, top = own[_KNOWN_STOP] - own[_KNOWN_START], parent[_TOP]
    size = known + parent[_STOP] - parent[_MISSING]
    if top + size > len(work.rows):
        return False
    for k in range(size):
        i = own[_KNOWN_START] + k if k < known else parent[_MISSING] + k - known
        weight = 1.0 if i < whole else work.weights[i - whole]
        work.rows[top + k] = work.rows[i]
        work.weights[top + k - whole] = weight if k < known else weight * work.shares[node]
    own[_START], own[_STOP], own[_TOP] = top, top + size, top + size
    return True


@lean_subkernel
def _add_cases(source: Source, node: int, router: Router, work: Pruner, totals: Floats) -> None:
    start, stop, whole = work.links[node, _START], work.links[node, _STOP], work.whole
    weights = work.weights[max(start - whole, 0) : max(stop - whole, 0)]
    add_class_weights(source.labels, work.rows[start:stop], weights, router.partial, totals)


@lean_subkernel
def _list_nodes(nodes: Nodes, links: Ints, stack: Ints, kept: Ints) -> int:
    """The nodes that can still be reached, depth first."""
    stack[0, 0], height, count = 0, 1, 0
    while height:
        height -= 1
        node = kept[count] = stack[height, 0]
        count += 1
        child = links[node, _FIRST]
        for j in range(nodes.branches[node]):
            stack[height + nodes.branches[node] - 1 - j, 0] = child
            child = links[child, _END]
        height += nodes.branches[node]
    return count
