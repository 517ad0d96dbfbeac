"""Turning numbers into a table's columns."""

import numpy as np

from hec_miners.arrays import Array, Floats
from hec_miners.table import MAX_LEVELS, Column, code_type

_BLOCK_ROWS = 1 << 15


def encode_matrix(matrix: Floats, columns: range) -> list[Column]:
    """Some columns of a matrix: ranked if they have few distinct values, and otherwise raw."""
    if not matrix.flags.c_contiguous:
        singles = (np.ascontiguousarray(matrix[:, j]).reshape(-1, 1) for j in columns)
        return [encode_matrix(single, range(1))[0] for single in singles]
    from hec_miners import encoding_kernels as kernels

    cells = np.require(matrix, requirements="A").view(np.uint64)
    cells.flags.writeable = False  # one signature for writable and read-only input
    rows, width = len(cells), len(columns)
    codes = np.empty((width, rows), np.uint16)
    values = np.empty((width, min(rows, MAX_LEVELS)), np.uint64)
    counts = np.zeros(width, np.int64)
    slots = np.zeros((width, min(1 << kernels.SLOT_BITS, 32 * rows + 4096)), np.uint16)
    kernels.number_values(cells, columns.start, codes, values, counts, slots)
    many = np.flatnonzero(counts < 0)
    copies = np.empty((len(many), rows))
    if len(many):
        kernels.copy_columns(cells, many + columns.start, copies.view(np.uint64))
        copies += 0.0  # negative zero becomes zero
    raw = iter(copies)
    return [
        Column(next(raw)) if count < 0 else ranked(values[k, :count].view(np.float64), codes[k])
        for k, count in enumerate(counts)
    ]


def ranked(values: Floats, codes: Array) -> Column:
    """The column whose cells are `values[codes]`. It may reuse the memory of `codes`.

    `values` may be in any order, and hold repeats and NaN.
    """
    levels = np.unique(values[~np.isnan(values)]) + 0.0
    if len(levels) > MAX_LEVELS:
        return Column(values[codes])
    ranks = np.searchsorted(levels, values)  # NaN sorts last, and so gets the code for missing
    return Column(recoded(codes, ranks.astype(code_type(len(levels)))), levels)


def recoded(codes: Array, new_codes: Array) -> Array:
    """`new_codes[codes]`, in place if the types allow."""
    result = codes if codes.dtype == new_codes.dtype else np.empty(len(codes), new_codes.dtype)
    for start in range(0, len(codes), _BLOCK_ROWS):
        block = slice(start, start + _BLOCK_ROWS)
        result[block] = new_codes.take(codes[block])
    return result
