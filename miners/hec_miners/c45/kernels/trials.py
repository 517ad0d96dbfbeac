"""Sending whole cases down a branch, to see what raising it would add to its leaves."""

from typing import NamedTuple

from hec_miners.arrays import Floats, Int32s, Ints, UInt32s
from hec_miners.c45.kernels.cells import Source
from hec_miners.c45.kernels.prune import fill_ends
from hec_miners.c45.kernels.routing import Router, add_class_weights, group_by_branch
from hec_miners.kernel import lean_kernel


class Tests(NamedTuple):
    """What routes a case through a tree."""

    attribute: Int32s
    branches: Int32s
    threshold: Floats
    ends: Ints  # of each node's subtree


@lean_kernel
def find_ends(tests: Tests) -> None:
    fill_ends(tests.branches, tests.ends)


@lean_kernel
def count_at_leaves(
    source: Source,
    tests: Tests,
    top: int,
    rows: UInt32s,
    router: Router,
    stack: Ints,
    totals: Floats,
    found: Ints,
) -> int:
    """List in `found` each `leaf * classes + class` that gets cases, with how many it gets."""
    stack[0, 0], stack[0, 1], stack[0, 2], height, count = top, 0, len(rows), 1, 0
    while height:
        height -= 1
        node, start, stop = stack[height, 0], stack[height, 1], stack[height, 2]
        if start == stop:
            continue
        if tests.branches[node] == 0:
            for c in range(len(totals)):
                totals[c] = 0.0
            add_class_weights(source.labels, rows[start:stop], totals[:0], router.partial, totals)
            for c in range(len(totals)):
                if totals[c]:
                    found[count, 0], found[count, 1] = node * len(totals) + c, totals[c]
                    count += 1
            continue
        column = source.columns[tests.attribute[node]]
        group_by_branch(column, tests.threshold[node], rows[start:stop], totals[:0], router)
        child, place, height = node + 1, start, height + tests.branches[node]
        for j in range(tests.branches[node]):  # the first on top, so that `found` ascends
            entry = stack[height - 1 - j]
            entry[0], entry[1], entry[2] = child, place, start + router.ends[j]
            child, place = tests.ends[child], entry[2]
    return count
