"""Scoring attributes at a large node. Each gives a gain, a gain ratio and a threshold."""

import numpy as np

from hec_miners.arrays import Floats, Ints, UInt16s, UInt32s
from hec_miners.c45.kernels.cells import (
    ADDRESS,
    CODES,
    NOMINAL,
    WIDTH,
    read_key,
    threshold_between_codes,
    threshold_between_rows,
)
from hec_miners.c45.kernels.entries import MISSING_RANK, id_of
from hec_miners.c45.kernels.gain import Scanner, scan_nominal, scan_ordered
from hec_miners.kernel import lean_kernel


@lean_kernel
def score_entries(
    column: Ints,
    scanner: Scanner,
    entries: Ints,
    weights: Floats,
    weight: float,
    ranks_are_codes: bool,
) -> tuple[float, float, float]:
    """Unless the entries' ranks are the column's codes, their ids are rows."""
    if column[NOMINAL]:
        gain, ratio = scan_nominal(scanner, entries, weights, weight)
        return gain, ratio, 0.0
    gain, ratio, cut = scan_ordered(scanner, entries, weights, weight)
    if cut == 0:
        return gain, ratio, 0.0
    packing, below, above = scanner.packing, entries[cut - 1], entries[cut]
    if ranks_are_codes:
        shift = packing.rank_shift
        return gain, ratio, threshold_between_codes(column, below >> shift, above >> shift)
    below, above = np.int64(id_of(below, packing)), np.int64(id_of(above, packing))
    return gain, ratio, threshold_between_rows(column, below, above)


@lean_kernel
def histogram_entries(
    column: Ints,
    rows: UInt32s,
    labels: UInt16s,
    weights: Floats,
    scanner: Scanner,
    counts: UInt32s,
    cells: Floats,
    entries: Ints,
) -> int:
    """Sum the cases by code and class into `cells`, and list the cells in use as entries.

    That is the sorted list with equal cases merged, made with no sort. `labels` are the cases' own.
    Returns the number of entries.
    """
    address, width, codes = column[ADDRESS], column[WIDTH], column[CODES]
    classes, packing = len(scanner.running), scanner.packing
    for cell in range((codes + 1) * classes):
        counts[cell], cells[cell] = 0, 0.0
    if len(weights):
        for i in range(len(rows)):
            code = min(read_key(address, width, codes, rows[i]), codes)
            cells[np.uint64(code * classes + labels[i])] += weights[i]
    else:
        for i in range(len(rows)):
            code = min(read_key(address, width, codes, rows[i]), codes)
            counts[np.uint64(code * classes + labels[i])] += 1
    used = 0
    for code in range(codes + 1):
        rank = code << packing.rank_shift if code < codes else MISSING_RANK
        for c in range(classes):
            cell = code * classes + c
            cells[cell] += counts[cell]
            entries[used] = rank | c << packing.class_shift | cell
            used += cells[cell] > 0
    return used
