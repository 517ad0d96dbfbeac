"""Counting a few classes in the bytes of one register, several times as quickly as in memory."""

import numpy as np

from hec_miners.arrays import Floats
from hec_miners.kernel import lean_subkernel

PACKED_CLASSES = 8
PACKED_RUN = 240  # cases, so that no byte overflows


@lean_subkernel
def add_packed(packed: np.uint64, totals: Floats) -> None:
    for c in range(len(totals)):
        totals[c] += np.int64((packed >> np.uint64(8 * c)) & np.uint64(255))
