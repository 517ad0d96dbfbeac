"""Turning numbers into a table's columns."""

import numpy as np

from hec_miners.arrays import Array, Floats
from hec_miners.table import MAX_LEVELS, Column, code_type

_BLOCK_ROWS = 1 << 15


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
