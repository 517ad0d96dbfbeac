"""Matching rules against a block's bit sets."""

import numpy as np

from hec_miners.arrays import Bools, Int32s, Ints, UInt64s
from hec_miners.counting.bits import popcount
from hec_miners.kernel import lean_kernel


@lean_kernel
def match(planes: UInt64s, digits: Ints, bodies: Int32s, bits: UInt64s) -> None:
    """Set `bits[r]` to the rows that hold every item of rule r."""
    words = np.uint64(planes.shape[1])
    for r in range(len(bodies)):
        for w in range(words):
            bits[r, w] = planes[0, w]
        for j in range(bodies.shape[1]):
            item = bodies[r, j]
            if item < 0:
                break
            code = digits[item, 2]
            for plane in range(digits[item, 0], digits[item, 1]):
                flip = np.uint64((code & 1) - 1)
                for w in range(words):
                    bits[r, w] &= planes[plane, w] ^ flip
                code >>= 1


@lean_kernel
def cover(bits: UInt64s, covers: Bools, bounds: UInt64s, left: UInt64s, counts: Ints) -> None:
    """Count by class the rows of each bit set that are `left`; one that `covers` removes them."""
    for r in range(len(bits)):
        removes = np.uint64(-np.int64(covers[r]))
        for label in range(len(bounds) - 1):
            count = 0
            for w in range(bounds[label], bounds[label + 1]):
                rows = bits[r, w] & left[w]
                count += popcount(rows)
                left[w] ^= rows & removes
            counts[r, label] = count
