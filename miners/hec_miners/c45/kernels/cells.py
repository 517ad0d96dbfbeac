"""Reading cells, whatever their column's form.

Kernels get a column as an address and a width, so one compiled version serves every mix of types.
They read a cell as a *key*: an integer that orders as the values do. While a tree is being
trained, a threshold on a ranked column is a code, and one on a raw column is a midpoint.
"""

from typing import Any, NamedTuple

import numpy as np
from numba.extending import intrinsic

from hec_miners.arrays import Ints, UInt16s
from hec_miners.kernel import lean_subkernel

# The fields of a row of `Source.columns`.
FIELDS = 6
ADDRESS, WIDTH, CODES, LEVELS, NOMINAL, GAPS = range(FIELDS)
RAW = 8  # the width of a raw column
MISSING = 2**63 - 1  # the key of a missing cell
_INFINITY = 0x7FF << 52


class Source(NamedTuple):
    """The table as kernels read it. Whoever makes one keeps its arrays alive."""

    columns: Ints
    labels: UInt16s
    classes: int


@intrinsic  # type: ignore[untyped-decorator]
def load(_: Any, address: Any, index: Any, kind: Any) -> Any:
    """Item `index` of the array of `kind` at `address`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        item = context.get_value_type(signature.return_type)
        start = builder.inttoptr(arguments[0], item.as_pointer())
        offset = context.cast(builder, arguments[1], index, address)
        return builder.load(builder.gep(start, [offset]))

    return kind.instance_type(address, index, kind), generate


@lean_subkernel
def read_key(address: int, width: int, codes: int, row: np.uint32) -> int:
    if width == RAW:
        bits = load(address, row, np.int64)
        size: int = bits & MISSING
        return MISSING if size > _INFINITY else -size if bits < 0 else size
    if width == 2:
        code = np.int64(load(address, row, np.uint16))
    elif width == 1:
        code = np.int64(load(address, row, np.uint8))
    else:
        code = np.int64(load(address, row, np.uint32))
    return int(code) if code < codes else MISSING


@lean_subkernel
def threshold_key(width: int, threshold: float) -> int:
    if width != RAW:
        return int(threshold)
    size = int(np.float64(abs(threshold)).view(np.int64))
    return -size if threshold < 0 else size


@lean_subkernel
def threshold_between_rows(column: Ints, below: np.uint32, above: np.uint32) -> float:
    """The threshold of the cut between the values of two rows."""
    address, width, codes = column[ADDRESS], column[WIDTH], column[CODES]
    if width == RAW:
        return _midpoint(load(address, below, np.float64), load(address, above, np.float64))
    return threshold_between_codes(
        column, read_key(address, width, codes, below), read_key(address, width, codes, above)
    )


@lean_subkernel
def threshold_between_codes(column: Ints, below: int, above: int) -> float:
    """The code of the greatest level that is not past the midpoint of two levels."""
    levels = column[LEVELS]
    midpoint = _midpoint(load(levels, below, np.float64), load(levels, above, np.float64))
    while above - below > 1:
        middle = (below + above) >> 1
        if load(levels, middle, np.float64) <= midpoint:
            below = middle
        else:
            above = middle
    return float(below)


@lean_subkernel
def _midpoint(below: float, above: float) -> float:
    midpoint = (below + above) / 2  # in just this way: its rounding shows in the threshold
    return midpoint if below <= midpoint < above else below
