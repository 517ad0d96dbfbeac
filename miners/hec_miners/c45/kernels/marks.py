"""Marks: the branch that each of a node's cases takes, packed into words.

With them a worker can split a node by a column that it does not have. A mark takes a power of two
of bits, and one past the last branch means missing.
"""

import numpy as np

from hec_miners.arrays import Floats, Ints, UInt32s, UInt64s
from hec_miners.c45.kernels.cells import (
    ADDRESS,
    CODES,
    MISSING,
    NOMINAL,
    WIDTH,
    read_key,
    threshold_key,
)
from hec_miners.c45.kernels.routing import Router, group_routed
from hec_miners.kernel import lean_kernel

_ONE = np.uint64(1)


def mark_bits(outcomes: int) -> int:
    return 1 << ((outcomes - 1).bit_length() - 1).bit_length()


def mark_words(cases: int, bits: int) -> int:
    return -(-cases * bits // 64)


@lean_kernel
def mark_cases(column: Ints, threshold: float, rows: UInt32s, bits: int, marks: UInt64s) -> None:
    address, width, codes = column[ADDRESS], column[WIDTH], column[CODES]
    branches, limit = codes if column[NOMINAL] else 2, threshold_key(width, threshold)
    plain, per_word = bits == 1 and not column[NOMINAL], 64 // bits
    for w in range(len(marks)):
        word, some = np.uint64(0), rows[w * per_word : (w + 1) * per_word]
        if plain:
            for i in range(len(some)):
                word |= np.uint64(read_key(address, width, codes, some[i]) > limit) << np.uint64(i)
        else:
            for i in range(len(some)):
                key = read_key(address, width, codes, some[i])
                branch = branches if key == MISSING else key if column[NOMINAL] else key > limit
                word |= np.uint64(branch) << np.uint64(i * bits)
        marks[w] = word


@lean_kernel
def split_in_two(marks: UInt64s, rows: UInt32s, zeros: UInt32s, ones: UInt32s) -> None:
    """For marks of one bit. Every row is written to both sides, so each needs one spare place."""
    left, right = np.uint64(0), np.uint64(0)
    for w in range(len(marks)):
        word, some = marks[w], rows[w * 64 : (w + 1) * 64]
        for i in range(len(some)):
            zeros[left], ones[right] = some[i], some[i]
            left, right, word = left + (~word & _ONE), right + (word & _ONE), word >> _ONE


@lean_kernel
def group_marked(
    marks: UInt64s, bits: int, branches: int, rows: UInt32s, weights: Floats, router: Router
) -> None:
    """As `group_by_branch`."""
    mask = (_ONE << np.uint64(bits)) - _ONE
    for i in range(len(rows)):
        mark = (marks[i * bits >> 6] >> np.uint64(i * bits & 63)) & mask
        router.branch[i] = min(mark, np.uint64(branches))
    group_routed(branches, rows, weights, router)
