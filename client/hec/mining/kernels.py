"""Numbering the texts in a buffer."""

import numpy as np

from hec_miners.arrays import Ints, UInt8s, UInt32s
from hec_miners.kernel import lean_kernel

_EXACT_BYTES = 7  # a text no longer is its own key, written in base 257
_SPREAD = 0x9E3779B97F4A7C15  # 2**64 over the golden ratio


@lean_kernel
def number_texts(data: UInt8s, bits: int, table: Ints, codes: UInt32s) -> int:
    """Number texts that each end in a zero byte, in order of first appearance.

    `table` starts as 2**bits rows of zeros, and gets a row for each distinct text: its number
    plus 1, its key, start and length. Returns how many there are, or -1 if it needs more rows.
    """
    one, mask = np.uint64(1), np.uint64(len(table) - 1)
    at, distinct = np.uint64(0), 0
    for i in range(len(codes)):
        start, key = at, np.uint64(0)
        while data[at]:
            key = key * np.uint64(257) + data[at]
            at += one
        length = np.int64(at - start)
        at += one
        slot = (key * np.uint64(_SPREAD)) >> np.uint64(64 - bits)
        while table[slot, 0]:
            same = table[slot, 1] == np.int64(key) and table[slot, 3] == length
            if same and length > _EXACT_BYTES:
                first = np.uint64(table[slot, 2])
                for j in range(np.uint64(length)):
                    same &= data[first + j] == data[start + j]
            if same:
                break
            slot = (slot + one) & mask
        if not table[slot, 0]:
            distinct += 1
            if 2 * distinct > len(table):
                return -1
            table[slot, 0], table[slot, 1] = distinct, np.int64(key)
            table[slot, 2], table[slot, 3] = start, length
        codes[i] = table[slot, 0] - 1
    return distinct
