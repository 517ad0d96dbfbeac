"""Finding, in one pass over a raw column, the greatest value under each of some limits."""

import numpy as np

from hec_miners.arrays import Floats
from hec_miners.kernel import lean_kernel


@lean_kernel
def greatest_between(cells: Floats, limits: Floats, greatest: Floats) -> None:
    """Raise `greatest[k]` to the greatest cell in (limits[k - 1], limits[k]].

    `limits` ascend, end with infinity, and number a power of two.
    """
    for i in range(len(cells)):
        k, step = np.uint64(0), np.uint64(len(limits) >> 1)
        while step:
            k += step * np.uint64(limits[k + step - np.uint64(1)] < cells[i])
            step >>= np.uint64(1)
        if cells[i] > greatest[k]:
            greatest[k] = cells[i]
