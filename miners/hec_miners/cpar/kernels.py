"""Weighing the items of the rows that rules match."""

import numpy as np

from hec_miners.arrays import Array, Bools, Int32s, Ints, UInt32s, UInt64s
from hec_miners.counting.bits import lowest_bit
from hec_miners.kernel import kernel, subkernel


@subkernel
def _list_rows(bits: UInt64s, first: int, stop: int, rows: UInt32s, found: int) -> int:
    """Append the rows set in some words to the `found` rows listed so far."""
    for w in range(first, stop):
        word = bits[w]
        while word:
            rows[found] = np.uint64(64) * np.uint64(w) + lowest_bit(word)
            found += 1
            word &= word - np.uint64(1)
    return found


@subkernel
def _add(
    codes: Array, offsets: UInt64s, rows: UInt32s, amounts: Ints, count: int, sums: Ints
) -> None:
    for i in range(count):
        row, amount = rows[i], amounts[i]
        for j in range(np.uint64(len(offsets))):
            sums[offsets[j] + codes[row, j]] += amount


@kernel
def decay(
    bits: UInt64s,
    labels: Ints,
    bounds: UInt64s,
    codes: Array,
    offsets: UInt64s,
    factor: float,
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
        _add(codes, offsets, rows, amounts, count, totals[labels[r]])


@kernel
def weigh(
    bits: UInt64s,
    bodies: Int32s,
    labels: Ints,
    negatives: Bools,
    bounds: UInt64s,
    codes: Array,
    offsets: UInt64s,
    weights: UInt32s,
    totals: Ints,
    sums: Ints,
) -> None:
    """Add up by item the weights of each bit set's positive rows, or count its `negatives`."""
    rows, amounts = np.empty(len(weights), np.uint32), np.empty(len(weights), np.int64)
    for r in range(len(bits)):
        if bodies[r, 0] < 0 and not negatives[r]:
            for item in range(sums.shape[1]):
                sums[r, item] = totals[labels[r], item]
            continue
        first, stop = bounds[labels[r]], bounds[labels[r] + 1]
        if negatives[r]:
            count = _list_rows(bits[r], bounds[0], first, rows, np.int64(0))
            count = _list_rows(bits[r], stop, bounds[-1], rows, count)
        else:
            count = _list_rows(bits[r], first, stop, rows, np.int64(0))
        for i in range(count):
            amounts[i] = 1 if negatives[r] else weights[rows[i]]
        _add(codes, offsets, rows, amounts, count, sums[r])
