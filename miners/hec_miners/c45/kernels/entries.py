"""An attribute's cases at a node as a sorted list, which is split but never sorted again.

An *entry* packs a case into one int64, so that a scan reads memory in order:

    missing | rank of the value | class | id
    sign bit                    ^ rank_shift
                                        ^ class_shift

Missing cases come last. `weights` are indexed by id, and are empty when every case weighs 1.
"""

from typing import NamedTuple

import numpy as np

from hec_miners.arrays import Floats, Ints, UInt8s, UInt32s
from hec_miners.c45.kernels.cells import ADDRESS, CODES, MISSING, WIDTH, read_key
from hec_miners.kernel import lean_kernel, lean_subkernel

MISSING_RANK = -(2**63)
_INSERTION_RUN = 24  # shorter runs are left to insertion sort
_RADIX_BITS = 14


class Packing(NamedTuple):
    class_shift: int
    rank_shift: int

    @staticmethod
    def of(ids: int, classes: int) -> "Packing":
        return Packing(ids.bit_length(), ids.bit_length() + (classes - 1).bit_length())


class Sorter(NamedTuple):
    keys: Ints
    spare_keys: Ints
    spare_entries: Ints
    buckets: Ints
    runs: Ints

    @staticmethod
    def of(cases: int) -> "Sorter":
        sizes = cases, cases, cases, (1 << _RADIX_BITS) + 1, 2 * (cases // _INSERTION_RUN + 1)
        return Sorter(*(np.empty(size, np.int64) for size in sizes))


@lean_subkernel
def id_of(entry: int, packing: Packing) -> np.uint64:
    return np.uint64(entry & ((1 << packing.class_shift) - 1))


@lean_subkernel
def class_of(entry: int, packing: Packing) -> np.uint64:
    return np.uint64((entry & ((1 << packing.rank_shift) - 1)) >> packing.class_shift)


@lean_subkernel
def weight_of(entry: int, packing: Packing, weights: Floats) -> float:
    return weights[id_of(entry, packing)] if len(weights) else 1.0


@lean_subkernel
def differ(entry: int, other: int, packing: Packing) -> bool:
    return (entry ^ other) >> packing.rank_shift != 0


@lean_subkernel
def count_known(entries: Ints) -> int:
    low, high = 0, len(entries)
    if high == 0 or entries[high - 1] >= 0:
        return high
    while low < high:
        middle = (low + high) >> 1
        if entries[middle] >= 0:
            low = middle + 1
        else:
            high = middle
    return low


@lean_subkernel
def sort_cases(
    column: Ints, rows: UInt32s, cases: Ints, packing: Packing, sorter: Sorter, entries: Ints
) -> None:
    """Fill `entries` from `cases`, the rows' entries without ranks. Ties keep their order."""
    address, width, codes, keys = column[ADDRESS], column[WIDTH], column[CODES], sorter.keys
    for i in range(len(rows)):
        keys[i] = read_key(address, width, codes, rows[i])
    known, missing = np.uint64(0), 0
    for i in range(len(rows)):
        if keys[i] == MISSING:
            sorter.spare_entries[missing] = cases[i] | MISSING_RANK
            missing += 1
        else:
            keys[known], entries[known] = keys[i], cases[i]
            known += np.uint64(1)
    for i in range(missing):
        entries[len(rows) - missing + i] = sorter.spare_entries[i]
    _sort(keys[: len(rows) - missing], entries, sorter)
    rank = 0
    for i in range(1, len(rows) - missing):
        rank += keys[i] != keys[i - 1]
        entries[i] |= rank << packing.rank_shift


@lean_subkernel
def _sort(keys: Ints, entries: Ints, sorter: Sorter) -> None:
    """A stable radix sort from the top bits of each run's own range, then one insertion sort."""
    runs, height = sorter.runs, 0
    if len(keys) > _INSERTION_RUN:
        runs[0], runs[1], height = 0, len(keys), 2
    while height:
        height -= 2
        start, stop = runs[height], runs[height + 1]
        buckets = _distribute(keys[start:stop], entries[start:stop], sorter)
        first = start
        for b in range(buckets):
            last = start + sorter.buckets[b]
            if last - first > _INSERTION_RUN:
                runs[height], runs[height + 1] = first, last
                height += 2
            first = last
    for i in range(1, len(keys)):
        if keys[i] < keys[i - 1]:
            key, entry, j = keys[i], entries[i], i
            while j and key < keys[j - 1]:
                keys[j], entries[j] = keys[j - 1], entries[j - 1]
                j -= 1
            keys[j], entries[j] = key, entry


@lean_subkernel
def _distribute(keys: Ints, entries: Ints, sorter: Sorter) -> int:
    """Put a run in bucket order. Returns how many buckets, with their ends, are left to sort."""
    least, most = keys[0], keys[0]
    for i in range(len(keys)):
        least, most = min(least, keys[i]), max(most, keys[i])
    if least == most:
        return 0
    base, shift, ends = np.uint64(least), np.uint64(0), sorter.buckets
    span = np.uint64(most) - base
    while span >> shift >= np.uint64(min(4 * len(keys), 1 << _RADIX_BITS)):
        shift += np.uint64(1)
    buckets = int(np.int64(span >> shift)) + 1
    for b in range(buckets):
        ends[b] = 0
    for i in range(len(keys)):
        ends[(np.uint64(keys[i]) - base) >> shift] += 1
        sorter.spare_keys[i], sorter.spare_entries[i] = keys[i], entries[i]
    total = 0
    for b in range(buckets):
        ends[b], total = total, total + ends[b]
    for i in range(len(keys)):
        bucket = (np.uint64(sorter.spare_keys[i]) - base) >> shift
        place = np.uint64(ends[bucket])
        keys[place], entries[place] = sorter.spare_keys[i], sorter.spare_entries[i]
        ends[bucket] += 1
    return buckets if shift else 0


@lean_kernel
def sort_entries(
    column: Ints, rows: UInt32s, cases: Ints, packing: Packing, sorter: Sorter, entries: Ints
) -> None:
    sort_cases(column, rows, cases, packing, sorter, entries)


@lean_kernel
def keep_members(entries: Ints, member: UInt8s, packing: Packing, kept: Ints) -> None:
    """Fill `kept`, which may be the start of `entries`, with the entries whose ids are members."""
    place = np.uint64(0)
    for i in range(len(entries)):
        if place == np.uint64(len(kept)):
            break
        entry = entries[i]
        kept[place] = entry
        place += member[id_of(entry, packing)]
