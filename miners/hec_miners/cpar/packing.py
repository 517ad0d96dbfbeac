"""Rows with several attributes packed into each byte, so that weighing one takes fewer additions.

Two attributes with 2 and 3 codes make one with 6. Weights are added up by that *joint* code, and
each joint sum is then credited to its items:

    joint code   0  1  2  3  4  5
    first item   0  0  0  1  1  1
    second item  2  3  4  2  3  4
"""

from typing import NamedTuple

import numpy as np

from hec_miners.arrays import Array, UInt64s
from hec_miners.rules.block import ItemBlock

_JOINT_CODES = 256


class PackedRows(NamedTuple):
    codes: Array  # a row per row, a column per group of attributes
    offsets: UInt64s  # of each group's joint sums, then one past the last
    credits: UInt64s  # pairs of a joint sum and one of its items


def pack(rows: ItemBlock) -> PackedRows:
    spans = rows.items.spans.tolist()
    groups: list[list[int]] = []
    sizes: list[int] = []
    for j, span in enumerate(spans):
        if not sizes or sizes[-1] * span > _JOINT_CODES:
            groups.append([])
            sizes.append(1)
        groups[-1].append(j)
        sizes[-1] *= span
    offsets = np.cumsum([0, *sizes])
    codes = np.zeros((len(groups), rows.codes.shape[1]), rows.codes.dtype)
    credits = []
    for joint, group, offset, size in zip(codes, groups, offsets, sizes, strict=False):
        every, place = np.arange(size), size
        for j in group:
            place //= spans[j]
            joint += rows.codes[j] * place
            items = rows.items.offsets[j] + every // place % spans[j]
            credits.append(np.column_stack([offset + every, items]))
    return PackedRows(
        np.ascontiguousarray(codes.T),
        offsets.astype(np.uint64),
        np.vstack(credits).astype(np.uint64),
    )
