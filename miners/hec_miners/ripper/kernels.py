"""Matching, splitting and counting the rows of a block, held as bit sets.

`tests` has a line for each condition: its column's first plane, one past its last, and the lowest
and highest code that it accepts.
"""

import numpy as np

from hec_miners.arrays import Array, Int32s, Ints, UInt64s
from hec_miners.counting.bits import lowest_bit, popcount
from hec_miners.kernel import lean_kernel, lean_subkernel
from hec_miners.ripper.conditions import END


@lean_subkernel
def _meet(planes: UInt64s, test: Ints, bits: UInt64s, work: UInt64s) -> None:
    """Compares the codes with both ends of a range, from the lowest binary digit up."""
    words, low, high = np.uint64(len(bits)), test[2], test[3]
    at_least, at_most = work[0], work[1]
    for w in range(words):
        at_least[w] = at_most[w] = bits[w]
    for plane in range(test[0], test[1]):
        for w in range(words):
            ones = planes[plane, w]
            at_least[w] = at_least[w] & ones if low & 1 else at_least[w] | ones
            at_most[w] = at_most[w] | ~ones if high & 1 else at_most[w] & ~ones
        low, high = low >> 1, high >> 1
    for w in range(words):
        bits[w] &= at_least[w] & at_most[w]


@lean_kernel
def narrow(planes: UInt64s, tests: Ints, body: Int32s, bits: UInt64s, work: UInt64s) -> None:
    """Keep the rows that meet all these conditions. `work` is room for two bit sets."""
    for condition in body:
        _meet(planes, tests[condition], bits, work)


@lean_kernel
def remove(planes: UInt64s, tests: Ints, bodies: Int32s, bits: UInt64s, work: UInt64s) -> None:
    """Drop the rows that any of these rules matches. `work` is room for three bit sets."""
    words, matched, start = np.uint64(len(bits)), work[2], 0
    for end in range(len(bodies)):
        if bodies[end] == END:
            for w in range(words):
                matched[w] = bits[w]
            for condition in bodies[start:end]:
                _meet(planes, tests[condition], matched, work)
            for w in range(words):
                bits[w] ^= matched[w]
            start = end + 1


@lean_subkernel
def _mixed(state: np.uint64, number: int) -> np.uint64:
    """One step of SplitMix64 (Steele, Lea and Flood, 2014)."""
    x = (state ^ np.uint64(number)) + np.uint64(0x9E3779B97F4A7C15)
    x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return x ^ (x >> np.uint64(31))


@lean_kernel
def mark_pruning(
    bounds: UInt64s, firsts: Ints, sizes: Ints, seed: int, draw: int, bits: UInt64s
) -> None:
    """Set the rows that prune: of each three in turn of a class, the one that a hash picks.

    The block has `sizes` rows of each class, whose numbers within the class start at `firsts`.
    """
    for label in range(len(firsts)):
        state = _mixed(_mixed(_mixed(np.uint64(0), seed), draw), label)
        first, start = firsts[label], np.int64(bounds[label])
        for three in range(first // 3, (first + sizes[label] + 2) // 3):
            row = 3 * three + np.int64(_mixed(state, three) % np.uint64(3)) - first
            if 0 <= row < sizes[label]:
                bits[start + (row >> 6)] |= np.uint64(1) << np.uint64(row & 63)


@lean_kernel
def count_classes(bounds: UInt64s, bits: UInt64s, counts: Ints) -> None:
    for label in range(len(counts)):
        count = 0
        for w in range(bounds[label], bounds[label + 1]):
            count += popcount(bits[w])
        counts[label] = count


@lean_kernel
def count_items(
    codes: Array, offsets: Ints, bits: UInt64s, start: np.uint64, stop: np.uint64, counts: Ints
) -> None:
    """Add the items of the rows in these words."""
    for w in range(start, stop):
        rows = bits[w]
        while rows:
            row = np.uint64(64) * w + lowest_bit(rows)
            for column in range(np.uint64(len(offsets))):
                counts[np.uint64(offsets[column] + codes[column, row])] += 1
            rows &= rows - np.uint64(1)
