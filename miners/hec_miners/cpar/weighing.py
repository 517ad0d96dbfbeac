"""The task that CPAR grows its rules with.

Weights are whole numbers, in units of 1 / FULL_WEIGHT, so that their sums over blocks are exact.
"""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from hec_miners.arrays import Array, Bools, Int32s, Ints
from hec_miners.cpar.packing import PackedRows, pack
from hec_miners.dataset import Layout
from hec_miners.rules.block import ItemBlock, ItemTask
from hec_miners.rules.items import padded, stacked
from hec_miners.seam import Data

FULL_WEIGHT = 1 << 31
_PACKING_ROW_BYTES = 48
_PACKING_COLUMN_BYTES = 48 * 256  # three copies of a credit for each joint code


class _Weights:
    """A block's weights after some emitted rules. `arrays` are the kernels' last arguments."""

    def __init__(self, rows: ItemBlock, packed: PackedRows) -> None:
        self.rows = packed.rows
        self.bodies, self.labels = padded([]), np.empty(0, np.int64)
        joint = np.zeros(packed.credits[-1, 0] + 1, np.int64)
        by_row = np.full(len(packed.codes), FULL_WEIGHT, np.uint32)
        counts = rows.count_items()[:-1]
        by_item = np.zeros((len(rows.class_sizes), len(rows.items)), np.int64)
        by_item[counts.labels, counts.lines] = counts.amounts.astype(np.int64) * FULL_WEIGHT
        fixed = packed.rows.bounds, packed.copies, packed.codes, packed.offsets, packed.credits
        self.arrays: tuple[Array, ...] = (*fixed, joint, by_row, by_item)
        self.nbytes = sum(array.nbytes for array in self.arrays)

    def lead_to(self, bodies: Int32s, labels: Ints) -> bool:
        """Whether these rules start with the ones applied here."""
        done = self.bodies
        if done.shape[1] < bodies.shape[1]:
            done = stacked([done, bodies[:0]])
        return done is bodies or (
            done.shape[1] == bodies.shape[1]
            and done.tobytes() == bodies[: len(done)].tobytes()
            and self.labels.tobytes() == labels[: len(done)].tobytes()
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

    def memory(self, layout: Layout) -> int:
        columns = zip(layout.schema.attributes, self.cuts, strict=True)
        spans = [size + 2 for column, cuts in columns if (size := len(column.values) or len(cuts))]
        packing = _PACKING_ROW_BYTES * self.padded_rows(layout) + _PACKING_COLUMN_BYTES * len(spans)
        # Each class's weights by item, and the sums: a block's, their total, and that on its way.
        lines = len(layout.schema.classes) + 3 * len(self.labels)
        return super().memory(layout) + packing + 8 * lines * sum(spans)

    def run(self, data: Data) -> Ints:
        from hec_miners.cpar.kernels import decay, weigh

        key = ("weights", self.block, self.share, self.cuts, self.decay)
        weights = data.cache.take(key)
        if weights is None or not weights.lead_to(self.emitted, self.emitted_labels):
            rows = self.rows(data)
            packed = data.cache.get(("packed", self.block, self.cuts), lambda: pack(rows))
            weights = _Weights(rows, packed)
        for some, bits in weights.rows.batches(self.emitted, start=len(weights.labels)):
            decay(bits, self.emitted_labels[some], self.decay, *weights.arrays)
        weights.bodies, weights.labels = self.emitted, self.emitted_labels

        sums = np.zeros((len(self.labels), len(weights.rows.items)), np.int64)
        for some, bits in weights.rows.batches(self.bodies):
            asked = self.bodies[some], self.labels[some], self.negatives[some]
            weigh(bits, *asked, sums[some], *weights.arrays)
        data.cache.put(key, weights)
        return sums
