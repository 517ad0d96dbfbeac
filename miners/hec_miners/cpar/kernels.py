"""Weighing the items of the rows that rules match."""

import numpy as np

from hec_miners.arrays import Bools, Int32s, Ints, UInt32s, UInt64s
from hec_miners.counting.bits import lowest_bit
from hec_miners.cpar.packing import PackedRows
from hec_miners.kernel import kernel, subkernel


@subkernel
def _list_rows(bits: UInt64s, first: int, stop: int, rows: UInt32s, found: int) -> int:
    """Append the rows set in some words to the `found` rows listed so far."""
    for w in range(first, stop):
        word = bits[w]
        while word:
            rows[np.uint64(found)] = np.uint64(64) * np.uint64(w) + lowest_bit(word)
            found += 1
            word &= word - np.uint64(1)
    return found


@subkernel
def _add(packed: PackedRows, rows: UInt32s, amounts: Ints, count: int, sums: Ints) -> None:
    """Add each listed row's amount to the sums of its items."""
    codes, offsets, credits = packed
    joint = np.zeros(offsets[-1], np.int64)
    for i in range(count):
        row, amount = rows[i], amounts[i]
        for j in range(np.uint64(codes.shape[1])):
            joint[offsets[j] + codes[row, j]] += amount
    for i in range(len(credits)):
        sums[credits[i, 1]] += joint[credits[i, 0]]


@kernel
def decay(
    bits: UInt64s,
    labels: Ints,
    factor: float,
    bounds: UInt64s,
    packed: PackedRows,
    weights: UInt32s,
    totals: Ints,
) -> None:
    """Lighten the positive rows of each bit set, and keep each class's item `totals` in step."""
    rows, amounts = np.empty(len(weights), np.uint32), np.empty(len(weights), np.int64)
    for r in range(len(bits)):
        count = _list_rows(bits[r], bounds[labels[r]], bounds[labels[r] + 1], rows, np.int64(0))
        for i in range(count):
            lighter = np.int64(weights[rows[i]] * factor)
            amounts[i] = lighter - weights[rows[i]]
            weights[rows[i]] = lighter
        _add(packed, rows, amounts, count, totals[labels[r]])


@kernel
def weigh(
    bits: UInt64s,
    bodies: Int32s,
    labels: Ints,
    negatives: Bools,
    bounds: UInt64s,
    packed: PackedRows,
    weights: UInt32s,
    totals: Ints,
    sums: Ints,
) -> None:
    """Add up by item the weights of each bit set's positive rows, or count its `negatives`."""
    rows, amounts = np.empty(len(weights), np.uint32), np.empty(len(weights), np.int64)
    for r in range(len(bits)):
        first, stop = bounds[labels[r]], bounds[labels[r] + 1]
        if negatives[r]:
            count = _list_rows(bits[r], bounds[0], first, rows, np.int64(0))
            count = _list_rows(bits[r], stop, bounds[-1], rows, count)
            for i in range(count):
                amounts[i] = 1
            _add(packed, rows, amounts, count, sums[r])
        elif bodies[r, 0] >= 0:
            count = _list_rows(bits[r], first, stop, rows, np.int64(0))
            for i in range(count):
                amounts[i] = weights[rows[i]]
            _add(packed, rows, amounts, count, sums[r])
        else:
            for item in range(sums.shape[1]):
                sums[r, item] = totals[labels[r], item]
