"""Growing a whole subtree, depth first, from lists that are sorted once.

`lists` has a row of entries per attribute and a last row in case order. A node owns the same
slice of every row. Nodes wait on a stack, and the one on top owns the highest slice, so its
children can take its place and spread upwards when missing cases go down several branches:

    | waiting | waiting | node      |                 ->  | waiting | waiting | child 1 | child 0 |
"""

from typing import NamedTuple

import numpy as np

from hec_miners.arrays import Bools, Floats, Int32s, Ints, UInt32s
from hec_miners.c45.choice import NO_GAIN, choose_attribute, weight_and_errors, worth_splitting
from hec_miners.c45.kernels.cells import (
    ADDRESS,
    CODES,
    NOMINAL,
    WIDTH,
    Source,
    read_key,
    threshold_between_rows,
)
from hec_miners.c45.kernels.entries import (
    Packing,
    class_of,
    count_known,
    differ,
    id_of,
    weight_of,
)
from hec_miners.c45.kernels.gain import Scanner, least_side, scan_nominal, scan_ordered
from hec_miners.c45.kernels.routing import to_shares
from hec_miners.c45.kernels.screen import SCREEN_CASES, Screen, is_hopeless, prepare_screen
from hec_miners.c45.kernels.sorting import Sorter, sort_cases
from hec_miners.kernel import inlined, lean_kernel, lean_subkernel
from hec_miners.trees.tree import EPSILON, LEAF

for _decision in weight_and_errors, worth_splitting, choose_attribute:
    lean_subkernel(_decision)

OUT_OF_NODES, OUT_OF_ENTRIES = -1, -2
_START, _STOP, _DEPTH, _WEIGHTED = range(4)  # a waiting node
_NEVER = 2**62


class Nodes(NamedTuple):
    """The arrays of a `Tree`."""

    attribute: Int32s
    branches: Int32s
    threshold: Floats
    class_weights: Floats


class Grower(NamedTuple):
    lists: Ints
    list_weights: Floats  # beside the last row of `lists`
    stack: Ints
    spare: Ints
    weights: Floats  # by id, at the current node
    branch: UInt32s  # by id, at the current node; one past the last for missing
    gains: Floats
    ratios: Floats
    cuts: Ints
    spent_from: Ints  # the depth from which an attribute has one value left
    sizes: Ints
    places: Ints
    receivers: Ints
    shares: Floats

    @staticmethod
    def of(cases: int, attributes: int, branches: int, entries: int, nodes: int) -> "Grower":
        def ints(*shape: int) -> Ints:
            return np.empty(shape, np.int64)

        return Grower(
            lists=ints(attributes + 1, entries),
            list_weights=np.empty(entries),
            stack=ints(nodes, 4),
            spare=ints(cases),
            weights=np.empty(cases),
            branch=np.empty(cases, np.uint32),
            gains=np.empty(attributes),
            ratios=np.empty(attributes),
            cuts=ints(attributes),
            spent_from=ints(attributes),
            sizes=ints(branches + 1),
            places=ints(branches),
            receivers=ints(branches),
            shares=np.empty(branches + 1),
        )


@lean_kernel
def grow_subtree(
    source: Source,
    rows: UInt32s,
    row_weights: Floats,
    many_valued: Bools,
    max_depth: int,
    sorter: Sorter,
    scanner: Scanner,
    screen: Screen,
    work: Grower,
    nodes: Nodes,
) -> int:
    """Fill `nodes`. Returns how many there are, or which workspace was too small."""
    packing, lists, stack = scanner.packing, work.lists, work.stack
    cases = lists[len(many_valued)]
    for i in range(len(rows)):
        cases[i] = int(source.labels[rows[i]]) << packing.class_shift | i
    for i in range(len(row_weights)):
        work.list_weights[i] = row_weights[i]
    for a in range(len(many_valued)):
        for i in range(len(rows)):
            lists[a, i] = cases[i]
        sort_cases(source.columns[a], rows, packing, sorter, lists[a])
        work.spent_from[a] = _NEVER
    stack[0, _START], stack[0, _STOP] = 0, len(rows)
    stack[0, _DEPTH], stack[0, _WEIGHTED] = 0, len(row_weights) > 0

    height, count = 1, 0
    while height:
        height, node, count = height - 1, count, count + 1
        start, stop, depth = stack[height, _START], stack[height, _STOP], stack[height, _DEPTH]
        weights = work.weights[: len(rows) if stack[height, _WEIGHTED] else 0]
        class_weights = nodes.class_weights[node]
        _enter(cases[start:stop], work.list_weights[start:stop], packing, weights, class_weights)
        nodes.attribute[node], nodes.branches[node], nodes.threshold[node] = LEAF, 0, 0.0
        if depth >= max_depth or not worth_splitting(class_weights, scanner.min_cases):
            continue
        _score_attributes(source, scanner, screen, work, stack[height], weights, class_weights)
        a = choose_attribute(work.gains, work.ratios, many_valued)
        if a == LEAF:
            continue

        column, entries, cut = source.columns[a], lists[a, start:stop], work.cuts[a]
        branches = column[CODES] if column[NOMINAL] else 2
        nodes.attribute[node], nodes.branches[node] = a, branches
        if not column[NOMINAL]:
            below, above = id_of(entries[cut - 1], packing), id_of(entries[cut], packing)
            nodes.threshold[node] = threshold_between_rows(column, rows[below], rows[above])
        receivers = _assign_branches(column, rows, entries, cut, branches, packing, weights, work)
        if count + height + branches > len(stack):
            return OUT_OF_NODES
        children, place = stack[height : height + branches], start
        for k in range(branches):  # the last branch lowest
            children[k, _START], children[k, _DEPTH] = place, depth + 1
            place += work.sizes[branches - 1 - k]
            children[k, _STOP], children[k, _WEIGHTED] = place, len(weights) > 0 or receivers > 0
        if place > len(cases):
            return OUT_OF_ENTRIES
        _split_lists(work, start, stop, children, receivers, packing, weights)
        height += branches
    return count


@lean_subkernel
def _enter(
    cases: Ints, case_weights: Floats, packing: Packing, weights: Floats, class_weights: Floats
) -> None:
    """Make `weights` those of this node, and sum them by class."""
    for c in range(len(class_weights)):
        class_weights[c] = 0.0
    for i in range(len(cases)):
        if len(weights):
            weights[id_of(cases[i], packing)] = case_weights[i]
        class_weights[class_of(cases[i], packing)] += case_weights[i] if len(weights) else 1.0


@inlined
def _score_attributes(
    source: Source,
    scanner: Scanner,
    screen: Screen,
    work: Grower,
    node: Ints,
    weights: Floats,
    class_weights: Floats,
) -> None:
    start, stop, depth = node[_START], node[_STOP], node[_DEPTH]
    weight = weight_and_errors(class_weights)[0]
    screened = len(weights) == 0 and stop - start <= SCREEN_CASES
    if screened:
        prepare_screen(screen, class_weights, scanner.table)
    first_try = int(least_side(weight, len(class_weights), scanner.min_cases) - EPSILON)
    for a in range(len(work.gains)):
        work.gains[a], work.ratios[a] = NO_GAIN, 0.0
        if work.spent_from[a] <= depth:
            continue
        entries = work.lists[a, start:stop]
        known = count_known(entries)
        work.spent_from[a] = _NEVER
        if known == 0 or not differ(entries[0], entries[known - 1], scanner.packing):
            work.spent_from[a] = depth + 1
        elif source.columns[a, NOMINAL]:
            work.gains[a], work.ratios[a] = scan_nominal(scanner, entries, weights, weight)
        elif not (
            screened
            and known == len(entries)
            and is_hopeless(screen, entries, scanner.packing, first_try)
        ):
            work.gains[a], work.ratios[a], work.cuts[a] = scan_ordered(
                scanner, entries, weights, weight
            )


@lean_subkernel
def _assign_branches(
    column: Ints,
    rows: UInt32s,
    entries: Ints,
    cut: int,
    branches: int,
    packing: Packing,
    weights: Floats,
    work: Grower,
) -> int:
    """Fill `branch`, `sizes`, `shares` and `receivers`, the branches that get missing cases.

    Returns how many those are.
    """
    known = count_known(entries)
    if known == len(entries) and not column[NOMINAL]:
        for i in range(len(entries)):
            work.branch[id_of(entries[i], packing)] = i >= cut
        work.sizes[0], work.sizes[1] = cut, known - cut
        return 0
    for j in range(branches + 1):
        work.sizes[j], work.shares[j] = 0, 0.0
    for i in range(len(entries)):
        case, j = id_of(entries[i], packing), int(i >= cut)
        if i >= known:
            j = branches
        elif column[NOMINAL]:
            j = read_key(column[ADDRESS], column[WIDTH], column[CODES], rows[case])
        work.branch[case] = j
        work.sizes[j] += 1
        if known < len(entries):
            work.shares[j] += weight_of(entries[i], packing, weights)
    receivers = 0
    if known < len(entries):
        to_shares(work.shares[:branches])
        for j in range(branches):
            if work.shares[j]:
                work.sizes[j] += work.sizes[branches]
                work.receivers[receivers] = j
                receivers += 1
    return receivers


@inlined
def _split_lists(
    work: Grower,
    start: int,
    stop: int,
    children: Ints,
    receivers: int,
    packing: Packing,
    weights: Floats,
) -> None:
    """Replace the node's slice of each list, in order, by its children's."""
    attributes, branches = len(work.gains), len(children)
    for a in range(attributes + 1):
        if a < attributes and work.spent_from[a] != _NEVER:
            continue
        if branches == 2 and receivers == 0:
            _split_in_two(work.lists[a, start:stop], work.branch, packing, work.spare)
        else:
            for j in range(branches):
                work.places[j] = children[branches - 1 - j, _START]
            _spread(work.lists[a], start, stop, branches, work.receivers[:receivers], packing, work)
    if children[0, _WEIGHTED]:
        cases = work.lists[attributes]
        for j in range(branches):
            for i in range(children[branches - 1 - j, _START], children[branches - 1 - j, _STOP]):
                missing = work.branch[id_of(cases[i], packing)] == branches
                share = work.shares[j] if missing else 1.0
                work.list_weights[i] = weight_of(cases[i], packing, weights) * share


@lean_subkernel
def _split_in_two(entries: Ints, branch: UInt32s, packing: Packing, spare: Ints) -> None:
    """Branch 1 first. Each entry is written to both sides, so no jump is mispredicted."""
    ones, zeros = np.uint64(0), np.uint64(0)
    for i in range(len(entries)):
        entry = entries[i]
        side = np.uint64(branch[id_of(entry, packing)])
        entries[ones], spare[zeros] = entry, entry
        ones, zeros = ones + side, zeros + (side ^ np.uint64(1))
    rest = entries[np.int64(ones) :]
    for i in range(len(rest)):
        rest[i] = spare[i]


@lean_subkernel
def _spread(
    row: Ints,
    start: int,
    stop: int,
    branches: int,
    receivers: Ints,
    packing: Packing,
    work: Grower,
) -> None:
    """Write each entry at its branch's place, and a missing one at every receiver's."""
    entries, spare, places = row[start:stop], work.spare, work.places
    for i in range(len(entries)):
        spare[i] = entries[i]
    for i in range(len(entries)):
        j = work.branch[id_of(spare[i], packing)]
        if j < branches:
            row[np.uint64(places[j])] = spare[i]
            places[j] += 1
        else:
            for k in range(len(receivers)):
                row[places[receivers[k]]] = spare[i]
                places[receivers[k]] += 1
