"""Weighing the items of the rows that rules match, in rows packed as `packing` describes."""

import numpy as np

from hec_miners.arrays import Array, Bools, Int32s, Ints, UInt32s, UInt64s
from hec_miners.counting.bits import lowest_bit
from hec_miners.kernel import lean_kernel, lean_subkernel

_COUNT, _WEIGH = -2.0, -1.0  # in place of a factor


@lean_subkernel
def _add_rows(
    bits: UInt64s,
    first: int,
    stop: int,
    factor: float,
    weights: UInt32s,
    copies: UInt32s,
    codes: Array,
    offsets: UInt64s,
    joint: Ints,
) -> None:
    """For each row in some words, add up 1, its weight, or the change as `factor` lightens it."""
    for w in range(first, stop):
        word = bits[w]
        while word:
            row = np.uint64(64) * np.uint64(w) + lowest_bit(word)
            word &= word - np.uint64(1)
            amount = np.int64(1 if factor == _COUNT else weights[row])
            if factor >= 0:
                lighter = np.int64(amount * factor)
                weights[row], amount = lighter, lighter - amount
            amount *= copies[row]
            for j in range(np.uint64(len(offsets))):
                joint[offsets[j] + codes[row, j]] += amount


@lean_subkernel
def _credit(joint: Ints, credits: UInt64s, sums: Ints) -> None:
    """Move the joint sums to their items."""
    for i in range(len(credits)):
        sums[credits[i, 1]] += joint[credits[i, 0]]
    for i in range(len(joint)):
        joint[i] = 0


@lean_kernel
def decay(
    bits: UInt64s,
    labels: Ints,
    factor: float,
    bounds: UInt64s,
    copies: UInt32s,
    codes: Array,
    offsets: UInt64s,
    credits: UInt64s,
    joint: Ints,
    weights: UInt32s,
    totals: Ints,
) -> None:
    """Lighten the positive rows of each bit set, and keep each class's item `totals` in step."""
    for r in range(len(bits)):
        first, stop = bounds[labels[r]], bounds[labels[r] + 1]
        _add_rows(bits[r], first, stop, factor, weights, copies, codes, offsets, joint)
        _credit(joint, credits, totals[labels[r]])


@lean_kernel
def weigh(
    bits: UInt64s,
    bodies: Int32s,
    labels: Ints,
    negatives: Bools,
    sums: Ints,
    bounds: UInt64s,
    copies: UInt32s,
    codes: Array,
    offsets: UInt64s,
    credits: UInt64s,
    joint: Ints,
    weights: UInt32s,
    totals: Ints,
) -> None:
    """Add up by item the weights of each bit set's positive rows, or count its `negatives`."""
    for r in range(len(bits)):
        first, stop = bounds[labels[r]], bounds[labels[r] + 1]
        if negatives[r]:
            _add_rows(bits[r], bounds[0], first, _COUNT, weights, copies, codes, offsets, joint)
            _add_rows(bits[r], stop, bounds[-1], _COUNT, weights, copies, codes, offsets, joint)
        elif bodies[r, 0] >= 0:
            _add_rows(bits[r], first, stop, _WEIGH, weights, copies, codes, offsets, joint)
        else:
            for item in range(sums.shape[1]):
                sums[r, item] = totals[labels[r], item]
            continue
        _credit(joint, credits, sums[r])
