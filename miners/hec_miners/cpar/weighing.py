"""The task that CPAR grows its rules with.

Weights are whole numbers, in units of 1 / FULL_WEIGHT, so that their sums over blocks are exact.
"""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from hec_miners.arrays import Bools, Int32s, Ints, UInt32s
from hec_miners.cpar.packing import pack
from hec_miners.dataset import Data
from hec_miners.rules.block import ItemBlock, ItemTask
from hec_miners.rules.items import NO_ITEM, padded

FULL_WEIGHT = 1 << 31


@dataclass(eq=False)
class _Weights:
    """A block's weights after some emitted rules."""

    bodies: Int32s
    labels: Ints
    by_row: UInt32s
    by_item: Ints  # a row per class

    @property
    def nbytes(self) -> int:
        return self.bodies.nbytes + self.by_row.nbytes + self.by_item.nbytes

    def lead_to(self, bodies: Int32s, labels: Ints) -> bool:
        """Whether these rules start with the ones applied here."""
        done, width = self.bodies.shape
        return self.bodies is bodies or (
            np.array_equal(self.labels, labels[:done])
            and np.array_equal(self.bodies, bodies[:done, :width])
            and bool((bodies[:done, width:] == NO_ITEM).all())
        )


@dataclass(frozen=True, eq=False)
class Weigh(ItemTask[Ints]):
    """For each open rule and item, the weight of the positive rows that hold both.

    Where `negatives` is set, it is the number of negative rows instead.
    """

    kind: ClassVar[str] = "cpar.weigh"
    decay: float
    emitted: Int32s  # every rule so far, from which any worker can rebuild the weights
    emitted_labels: Ints
    bodies: Int32s
    labels: Ints
    negatives: Bools

    def run(self, data: Data) -> Ints:
        from hec_miners.cpar.kernels import decay, weigh

        rows = self.rows(data)
        packed = data.cache.get(("packed", self.block, self.cuts), lambda: pack(rows))
        key = ("weights", self.block, self.share, self.cuts, self.decay)
        weights = data.cache.take(key)
        if weights is None or not weights.lead_to(self.emitted, self.emitted_labels):
            weights = _full_weights(rows)
        state = rows.bounds, packed, weights.by_row, weights.by_item
        for some, bits in rows.batches(self.emitted, start=len(weights.labels)):
            decay(bits, self.emitted_labels[some], self.decay, *state)
        weights.bodies, weights.labels = self.emitted, self.emitted_labels

        sums = np.zeros((len(self.labels), len(rows.items)), np.int64)
        for some, bits in rows.batches(self.bodies):
            asked = self.bodies[some], self.labels[some], self.negatives[some]
            weigh(bits, *asked, *state, sums[some])
        data.cache.put(key, weights)
        return sums


def _full_weights(rows: ItemBlock) -> _Weights:
    by_row = np.full(rows.codes.shape[1], FULL_WEIGHT, np.uint32)
    by_item = rows.item_counts[:, :-1] * FULL_WEIGHT
    return _Weights(padded([]), np.empty(0, np.int64), by_row, by_item)
