"""The evidence for selecting rules, from one block."""

import numpy as np

from hec_miners.arrays import Bools, Int32s, Ints, UInt64s
from hec_miners.counting.bits import popcount
from hec_miners.kernel import kernel


@kernel
def count_claims(
    bits: UInt64s, bodies: Int32s, labels: Ints, chosen: Bools, bounds: UInt64s, counts: Ints
) -> None:
    """Fill in each rule's sure and possible rows, as `selection` defines them."""
    words = np.uint64(bits.shape[1])
    state = np.empty((3, bits.shape[1]), np.uint64)
    rows, sure, possible = state[0], state[1], state[2]
    for w in range(words):
        sure[w] = possible[w] = ~np.uint64(0)
    for r in range(len(bodies)):
        first, last = bodies[r, 0], bodies[r, -1]
        for w in range(words):
            rows[w] = bits[first, w] & bits[last, w]
        for j in range(1, bodies.shape[1] - 1):
            item = bodies[r, j]
            if item == last:
                break
            for w in range(words):
                rows[w] &= bits[item, w]
        surely = possibly = 0
        for w in range(bounds[labels[r]], bounds[labels[r] + 1]):
            surely += popcount(rows[w] & sure[w])
            possibly += popcount(rows[w] & possible[w])
            possible[w] &= ~rows[w]
        counts[r, 0], counts[r, 1] = surely, possibly
        for w in range(words):
            sure[w] &= ~rows[w]
        if chosen[r]:
            for w in range(words):
                possible[w] &= ~rows[w]
