"""Scoring a column with many values at a large node, from a sorted list whose ids are rows."""

import numpy as np

from hec_miners.arrays import Floats, Ints, UInt16s, UInt32s, UInt64s
from hec_miners.c45.kernels.cells import NOMINAL, threshold_between_rows
from hec_miners.c45.kernels.entries import Packing, id_of
from hec_miners.c45.kernels.gain import Scanner, scan_nominal, scan_ordered
from hec_miners.c45.kernels.sorting import Sorter, sort_cases
from hec_miners.kernel import lean_kernel


@lean_kernel
def sort_list(
    column: Ints, rows: UInt32s, labels: UInt16s, packing: Packing, sorter: Sorter, entries: Ints
) -> None:
    for i in range(len(rows)):
        entries[i] = int(labels[rows[i]]) << packing.class_shift | rows[i]
    sort_cases(column, rows, packing, sorter, entries)


@lean_kernel
def mark_members(rows: UInt32s, members: UInt64s) -> None:
    """Set a bit per row. Bits stay in the processor's cache where bytes would not."""
    for i in range(len(rows)):
        members[rows[i] >> 6] |= np.uint64(1) << np.uint64(rows[i] & 63)


@lean_kernel
def keep_members(entries: Ints, members: UInt64s, packing: Packing, kept: Ints) -> None:
    """Fill `kept`, which may be the start of `entries`, with the entries of the marked rows."""
    place, i = np.uint64(0), np.uint64(0)
    while place < np.uint64(len(kept)):
        entry = entries[i]
        row = id_of(entry, packing)
        kept[place] = entry
        place += (members[row >> np.uint64(6)] >> (row & np.uint64(63))) & np.uint64(1)
        i += np.uint64(1)


@lean_kernel
def score_list(
    column: Ints, scanner: Scanner, entries: Ints, weights: Floats, weight: float
) -> tuple[float, float, float]:
    """Gain, gain ratio and threshold."""
    if column[NOMINAL]:
        gain, ratio = scan_nominal(scanner, entries, weights, weight)
        return gain, ratio, 0.0
    gain, ratio, cut = scan_ordered(scanner, entries, weights, weight)
    if cut == 0:
        return gain, ratio, 0.0
    below, above = id_of(entries[cut - 1], scanner.packing), id_of(entries[cut], scanner.packing)
    return gain, ratio, threshold_between_rows(column, np.uint32(below), np.uint32(above))
