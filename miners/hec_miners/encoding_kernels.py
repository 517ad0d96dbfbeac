"""Finding the distinct values of a matrix's columns by hashing, without sorting its rows."""

import numpy as np

from hec_miners.arrays import Array, Ints, UInt64s
from hec_miners.kernel import kernel, subkernel

SLOT_BITS = 18  # of the largest hash table
_FIRST_BITS = 8
_BLOCK_ROWS = 1024  # read once from memory, then once per column from the cache
_MIX = np.uint64(0x9E3779B97F4A7C15)  # 2**64 over the golden ratio


@subkernel
def _slot(table: Array, known: UInt64s, cell: np.uint64, bits: int) -> np.uint64:
    """The slot that holds this cell's code, or else the empty one where it belongs."""
    one = np.uint64(1)
    slot = ((cell ^ (cell >> np.uint64(32))) * _MIX) >> np.uint64(64 - bits)
    while table[slot] != 0 and known[np.uint64(table[slot]) - one] != cell:
        slot = (slot + one) & np.uint64((1 << bits) - 1)
    return slot


@kernel
def number_values(
    cells: UInt64s, first: int, codes: Array, values: UInt64s, counts: Ints, slots: Array
) -> None:
    """Number the distinct bit patterns of the columns from `first` on, as they first appear.

    Cell i of column first + k is `values[k, codes[k, i]]`. `counts[k]` is the number of values, or
    -1 where there were too many for `values`. `slots[k]` is a hash table of codes plus one. It
    starts small to stay in the cache, and is kept so sparse that the first probe mostly hits.
    """
    bits = counts + _FIRST_BITS
    for start in range(0, len(cells), _BLOCK_ROWS):
        end = np.uint64(min(start + _BLOCK_ROWS, len(cells)))
        for k in range(len(counts)):
            count = counts[k]
            if count < 0:
                continue
            table, known, out, j = slots[k], values[k], codes[k], np.uint64(first + k)
            if bits[k] < SLOT_BITS and 1 << bits[k] < 16 * count + 2 * _BLOCK_ROWS:
                for slot in range(1 << bits[k]):
                    table[slot] = 0
                while bits[k] < SLOT_BITS and 1 << bits[k] < 16 * count + 2 * _BLOCK_ROWS:
                    bits[k] += 1
                for code in range(count):
                    table[_slot(table, known, known[code], bits[k])] = code + 1
            size = bits[k]
            for i in range(np.uint64(start), end):
                cell = cells[i, j]
                place = _slot(table, known, cell, size)
                if table[place] == 0:
                    if count == len(known):
                        count = -1
                        break
                    known[count] = cell
                    count += 1
                    table[place] = count
                out[i] = table[place] - 1
            counts[k] = count


@kernel
def copy_columns(cells: UInt64s, columns: Ints, copies: UInt64s) -> None:
    for start in range(0, len(cells), _BLOCK_ROWS):
        end = np.uint64(min(start + _BLOCK_ROWS, len(cells)))
        for k in range(len(columns)):
            j = np.uint64(columns[k])
            for i in range(np.uint64(start), end):
                copies[k, i] = cells[i, j]
