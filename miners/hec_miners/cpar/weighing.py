"""The task that CPAR grows its rules with.

Weights are whole numbers, in units of 1 / FULL_WEIGHT, so that their sums over blocks are exact.
"""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from hec_miners.arrays import Bools, Int32s, Ints, UInt32s
from hec_miners.dataset import Data
from hec_miners.rules.block import ItemBlock, ItemTask
from hec_miners.rules.counts import BATCH_RULES
from hec_miners.rules.items import NO_ITEM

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
        from hec_miners.cpar.kernels import weigh

        rows = self.rows(data)
        key = ("weights", self.block, self.share, self.cuts, self.decay)
        weights = self._weights(rows, data.cache.take(key))
        sums = np.zeros((len(self.labels), len(rows.digits)), np.int64)
        arrays = rows.bounds, rows.codes, rows.offsets, weights.by_row
        for start in range(0, len(sums), BATCH_RULES):
            some = slice(start, start + BATCH_RULES)
            bits = rows.matches(self.bodies[some])
            weigh(
                bits,
                self.bodies[some],
                self.labels[some],
                self.negatives[some],
                *arrays,
                weights.by_item,
                sums[some],
            )
        data.cache.put(key, weights)
        return sums

    def _weights(self, rows: ItemBlock, known: _Weights | None) -> _Weights:
        from hec_miners.cpar.kernels import decay

        bodies, labels = self.emitted, self.emitted_labels
        if known is None or not known.lead_to(bodies, labels):
            full = np.full(len(rows.codes), FULL_WEIGHT, np.uint32)
            known = _Weights(bodies[:0], labels[:0], full, rows.item_counts[:, :-1] * FULL_WEIGHT)
        arrays = rows.bounds, rows.codes, rows.offsets
        for start in range(len(known.labels), len(labels), BATCH_RULES):
            some = slice(start, start + BATCH_RULES)
            bits = rows.matches(bodies[some])
            decay(bits, labels[some], *arrays, self.decay, known.by_row, known.by_item)
        known.bodies, known.labels = bodies, labels
        return known
