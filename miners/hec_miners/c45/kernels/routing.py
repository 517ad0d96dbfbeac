"""Sending a node's cases down its test. Cases are rows with weights; no weights means all 1."""

from typing import NamedTuple

import numpy as np

from hec_miners.arrays import Floats, Ints, UInt16s, UInt32s
from hec_miners.c45.kernels.cells import (
    ADDRESS,
    CODES,
    GAPS,
    MISSING,
    NOMINAL,
    WIDTH,
    read_key,
    threshold_key,
)
from hec_miners.c45.kernels.tally import PACKED_CLASSES, PACKED_RUN, add_packed
from hec_miners.kernel import lean_kernel, lean_subkernel
from hec_miners.trees.tree import EPSILON

_PARTIAL_SUM = 1024  # cases


class Router(NamedTuple):
    branch: UInt32s
    spare_rows: UInt32s
    spare_weights: Floats
    ends: Ints  # of each branch's known cases, then of the missing ones
    shares: Floats  # of a missing case that each branch gets
    partial: Floats

    @staticmethod
    def of(cases: int, branches: int, classes: int) -> "Router":
        return Router(
            np.empty(cases, np.uint32),
            np.empty(cases, np.uint32),
            np.empty(cases),
            np.empty(branches + 1, np.int64),
            np.empty(branches + 1),
            np.empty(classes),
        )


@lean_subkernel
def group_by_branch(
    column: Ints, threshold: float, rows: UInt32s, weights: Floats, router: Router
) -> None:
    """Reorder the cases by branch, stably and with the missing last. Fills `ends` and `shares`."""
    address, width, codes = column[ADDRESS], column[WIDTH], column[CODES]
    branches, limit = codes if column[NOMINAL] else 2, threshold_key(width, threshold)
    ends, shares, spare_rows = router.ends, router.shares, router.spare_rows
    if not (column[NOMINAL] or column[GAPS] or len(weights)):
        # The commonest case, in one pass with no unpredictable jump.
        left, right = np.uint64(0), np.uint64(0)
        for i in range(len(rows)):
            row = rows[i]
            above = np.uint64(read_key(address, width, codes, row) > limit)
            rows[left], spare_rows[right] = row, row
            left, right = left + (np.uint64(1) - above), right + above
        for k in range(right):
            rows[left + np.uint64(k)] = spare_rows[k]
        ends[0], ends[1], ends[2], shares[0], shares[1] = left, len(rows), len(rows), 0.0, 0.0
        return
    for i in range(len(rows)):
        key = read_key(address, width, codes, rows[i])
        router.branch[i] = branches if key == MISSING else key if column[NOMINAL] else key > limit
    group_routed(branches, rows, weights, router)


@lean_subkernel
def group_routed(branches: int, rows: UInt32s, weights: Floats, router: Router) -> None:
    """The same, once `router.branch` is filled."""
    ends, shares, spare_rows = router.ends, router.shares, router.spare_rows
    for j in range(branches + 1):
        ends[j], shares[j] = 0, 0.0
    for i in range(len(rows)):
        spare_rows[i] = rows[i]
        ends[router.branch[i]] += 1
    for i in range(len(weights)):
        router.spare_weights[i] = weights[i]
        shares[router.branch[i]] += weights[i]
    start = 0
    for j in range(branches + 1):
        if len(weights) == 0:
            shares[j] = ends[j]
        ends[j], start = start, start + ends[j]
    for i in range(len(rows)):
        place = np.uint64(ends[router.branch[i]])
        ends[router.branch[i]] += 1
        rows[place] = spare_rows[i]
        if len(weights):
            weights[place] = router.spare_weights[i]
    to_shares(shares[:branches])


@lean_subkernel
def to_shares(known: Floats) -> None:
    """Turn the branches' known weights into shares. A share too small to matter becomes 0."""
    total = 0.0
    for j in range(len(known)):
        total += known[j]
    for j in range(len(known)):
        share = known[j] / total if total >= EPSILON else 1 / len(known)
        known[j] = share if share > EPSILON else 0.0


@lean_subkernel
def add_class_weights(
    labels: UInt16s, rows: UInt32s, weights: Floats, partial: Floats, totals: Floats
) -> None:
    """Add the cases' weights to `totals`, in partial sums that keep millions of them accurate."""
    if len(weights) == 0 and len(totals) <= PACKED_CLASSES:
        while len(rows):
            packed = np.uint64(0)
            for i in range(min(len(rows), PACKED_RUN)):
                packed += np.uint64(1) << (np.uint64(labels[rows[i]]) << np.uint64(3))
            add_packed(packed, totals)
            rows = rows[PACKED_RUN:]
        return
    for start in range(0, len(rows), _PARTIAL_SUM):
        for c in range(len(totals)):
            partial[c] = 0.0
        for i in range(start, min(start + _PARTIAL_SUM, len(rows))):
            partial[labels[rows[i]]] += weights[i] if len(weights) else 1.0
        for c in range(len(totals)):
            totals[c] += partial[c]


@lean_kernel
def gather_labels(labels: UInt16s, rows: UInt32s, gathered: UInt16s) -> None:
    for i in range(len(rows)):
        gathered[i] = labels[rows[i]]


@lean_kernel
def weigh_classes(
    labels: UInt16s, rows: UInt32s, weights: Floats, partial: Floats, totals: Floats
) -> None:
    add_class_weights(labels, rows, weights, partial, totals)
