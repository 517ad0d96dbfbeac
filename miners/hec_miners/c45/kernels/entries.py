"""An attribute's cases at a node as a sorted list, which is split but never sorted again.

An *entry* packs a case into one int64, so that a scan reads memory in order:

    missing | rank of the value | class | id
    sign bit                    ^ rank_shift
                                        ^ class_shift

Missing cases come last. `weights` are indexed by id, and are empty when every case weighs 1.
"""

from typing import NamedTuple

import numpy as np

from hec_miners.arrays import Floats, Ints
from hec_miners.kernel import lean_subkernel

MISSING_RANK = -(2**63)


class Packing(NamedTuple):
    class_shift: int
    rank_shift: int

    @staticmethod
    def of(ids: int, classes: int) -> "Packing":
        return Packing(ids.bit_length(), ids.bit_length() + (classes - 1).bit_length())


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
