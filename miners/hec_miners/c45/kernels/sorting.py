"""Making an attribute's sorted list of entries. Equal values keep the order of their cases."""

from typing import NamedTuple

import numpy as np

from hec_miners.arrays import Ints, UInt32s
from hec_miners.c45.kernels.cells import ADDRESS, CODES, MISSING, RAW, WIDTH, read_key
from hec_miners.c45.kernels.entries import MISSING_RANK, Packing
from hec_miners.kernel import lean_subkernel

_INSERTION_RUN = 24  # shorter runs are left to insertion sort
_BUCKETS = 1 << 14


class Sorter(NamedTuple):
    keys: Ints
    spare_keys: Ints
    spare_entries: Ints
    buckets: Ints
    runs: Ints

    @staticmethod
    def of(cases: int) -> "Sorter":
        sizes = cases, cases, cases, _BUCKETS, 2 * (cases // _INSERTION_RUN + 1)
        return Sorter(*(np.empty(size, np.int64) for size in sizes))


@lean_subkernel
def sort_cases(
    column: Ints, rows: UInt32s, packing: Packing, sorter: Sorter, entries: Ints
) -> None:
    """`entries` comes holding the rows' cases without ranks."""
    address, width, codes, keys = column[ADDRESS], column[WIDTH], column[CODES], sorter.keys
    for i in range(len(rows)):
        keys[i] = read_key(address, width, codes, rows[i])
    if width != RAW and codes < min(8 * len(rows), _BUCKETS):
        _count_out(keys[: len(rows)], codes, packing, sorter, entries)
        return
    known, missing = 0, 0
    for i in range(len(rows)):
        if keys[i] == MISSING:
            sorter.spare_entries[missing] = entries[i] | MISSING_RANK
            missing += 1
        else:
            keys[np.uint64(known)], entries[np.uint64(known)] = keys[i], entries[i]
            known += 1
    for i in range(missing):
        entries[known + i] = sorter.spare_entries[i]
    _sort(keys[:known], entries, sorter)
    rank = 0
    for i in range(1, known):
        rank += keys[i] != keys[i - 1]
        entries[i] |= rank << packing.rank_shift


@lean_subkernel
def _count_out(keys: Ints, codes: int, packing: Packing, sorter: Sorter, entries: Ints) -> None:
    """A counting sort, with the codes for ranks."""
    places = sorter.buckets[: codes + 1]
    for code in range(len(places)):
        places[code] = 0
    for i in range(len(keys)):
        places[np.uint64(min(keys[i], codes))] += 1
        sorter.spare_entries[i] = entries[i]
    _counts_to_starts(places)
    for i in range(len(keys)):
        bucket = np.uint64(min(keys[i], codes))
        rank = keys[i] << packing.rank_shift if keys[i] < codes else MISSING_RANK
        entries[np.uint64(places[bucket])] = rank | sorter.spare_entries[i]
        places[bucket] += 1


@lean_subkernel
def _counts_to_starts(counts: Ints) -> None:
    total = 0
    for b in range(len(counts)):
        counts[b], total = total, total + counts[b]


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
    while span >> shift >= np.uint64(min(4 * len(keys), _BUCKETS)):
        shift += np.uint64(1)
    buckets = int(np.int64(span >> shift)) + 1
    for b in range(buckets):
        ends[b] = 0
    for i in range(len(keys)):
        ends[(np.uint64(keys[i]) - base) >> shift] += 1
        sorter.spare_keys[i], sorter.spare_entries[i] = keys[i], entries[i]
    _counts_to_starts(ends[:buckets])
    for i in range(len(keys)):
        bucket = (np.uint64(sorter.spare_keys[i]) - base) >> shift
        place = np.uint64(ends[bucket])
        keys[place], entries[place] = sorter.spare_keys[i], sorter.spare_entries[i]
        ends[bucket] += 1
    return buckets if shift else 0
