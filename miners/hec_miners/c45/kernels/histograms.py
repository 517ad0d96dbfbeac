"""Scoring columns with few values at a large node, with no sort.

A column's histogram has a *cell* per code and class. Those of several columns lie end to end.
"""

from typing import Any

import numpy as np

from hec_miners.arrays import Floats, Ints, UInt16s, UInt32s
from hec_miners.c45.kernels.cells import (
    ADDRESS,
    CODES,
    NOMINAL,
    WIDTH,
    load,
    threshold_between_codes,
)
from hec_miners.c45.kernels.entries import MISSING_RANK
from hec_miners.c45.kernels.gain import Scanner, scan_nominal, scan_ordered
from hec_miners.kernel import lean_kernel, lean_subkernel


@lean_kernel
def fill_histograms(
    columns: Ints, rows: UInt32s, labels: UInt16s, weights: Floats, classes: int, cells: Floats
) -> None:
    """Add the cases, whose own `labels` are given, to `cells`."""
    for a in range(len(columns)):
        column = columns[a]
        if column[WIDTH] == 1:
            _fill(column, np.uint8, rows, labels, weights, classes, cells)
        elif column[WIDTH] == 2:
            _fill(column, np.uint16, rows, labels, weights, classes, cells)
        else:
            _fill(column, np.uint32, rows, labels, weights, classes, cells)
        cells = cells[(column[CODES] + 1) * classes :]


@lean_subkernel
def _fill(
    column: Ints,
    kind: Any,
    rows: UInt32s,
    labels: UInt16s,
    weights: Floats,
    classes: int,
    cells: Floats,
) -> None:
    address, missing, stride = column[ADDRESS], np.uint64(column[CODES]), np.uint64(classes)
    for i in range(len(rows)):
        code = min(np.uint64(load(address, rows[i], kind)), missing)
        cells[code * stride + labels[i]] += weights[i] if len(weights) else 1.0


@lean_kernel
def score_histograms(
    columns: Ints, cells: Floats, weight: float, scanner: Scanner, entries: Ints, scores: Floats
) -> None:
    """Fill a row of `scores` per column: gain, gain ratio and threshold.

    The cells in use, listed as entries, are the sorted list with its equal cases merged.
    """
    classes, packing = len(scanner.running), scanner.packing
    for a in range(len(columns)):
        column, used = columns[a], 0
        for code in range(column[CODES] + 1):
            rank = code << packing.rank_shift if code < column[CODES] else MISSING_RANK
            for c in range(classes):
                entries[used] = rank | c << packing.class_shift | code * classes + c
                used += cells[code * classes + c] > 0
        cut, threshold = 0, 0.0
        if column[NOMINAL]:
            gain, ratio = scan_nominal(scanner, entries[:used], cells, weight)
        else:
            gain, ratio, cut = scan_ordered(scanner, entries[:used], cells, weight)
        if cut:
            below, above = entries[cut - 1], entries[cut]
            threshold = threshold_between_codes(
                column, below >> packing.rank_shift, above >> packing.rank_shift
            )
        scores[a, 0], scores[a, 1], scores[a, 2] = gain, ratio, threshold
        cells = cells[(column[CODES] + 1) * classes :]
