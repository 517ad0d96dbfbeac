"""Sets of a block's rows, to narrow by rules and to count."""

from dataclasses import dataclass, replace

import numpy as np

from hec_miners.arrays import Int32s, Ints, UInt64s
from hec_miners.ripper.conditions import Conditions
from hec_miners.rules.block import ItemBlock


@dataclass(frozen=True, eq=False)
class GrowAndPrune:
    """One division of all rows: two thirds to grow a rule on, and a third to prune it on."""

    firsts: Ints  # by block and class: the rows of that class in earlier blocks
    seed: int
    draw: int

    def pruning_bits(self, number: int, block: ItemBlock) -> UInt64s:
        from hec_miners.ripper.kernels import mark_pruning

        bits = np.zeros(block.planes.shape[1], np.uint64)
        firsts = self.firsts[number]
        mark_pruning(block.bounds, firsts, block.class_sizes, self.seed, self.draw, bits)
        return bits


def condition_tests(block: ItemBlock) -> Ints:
    """The conditions as the kernels take them."""
    conditions = Conditions(block.items)
    return np.column_stack([block.digits[conditions.firsts], block.digits[conditions.lasts, 2]])


@dataclass(frozen=True, eq=False)
class Rows:
    """Its bits never change, so threads may share them."""

    block: ItemBlock
    tests: Ints
    bits: UInt64s

    def among(self, bits: UInt64s) -> "Rows":
        return replace(self, bits=self.bits & bits)

    def meeting(self, body: Int32s) -> "Rows":
        from hec_miners.ripper.kernels import narrow

        bits, work = self.bits.copy(), np.empty((2, len(self.bits)), np.uint64)
        narrow(self.block.planes, self.tests, body, bits, work)
        return replace(self, bits=bits)

    def without(self, bodies: Int32s) -> "Rows":
        from hec_miners.ripper.kernels import remove

        bits, work = self.bits.copy(), np.empty((3, len(self.bits)), np.uint64)
        remove(self.block.planes, self.tests, bodies, bits, work)
        return replace(self, bits=bits)

    def class_counts(self) -> Ints:
        from hec_miners.ripper.kernels import count_classes

        counts = np.empty(len(self.block.bounds) - 1, np.int64)
        count_classes(self.block.bounds, self.bits, counts)
        return counts

    def tally(self, label: int) -> tuple[int, int]:
        counts = self.class_counts()
        return counts[label], counts.sum()

    def item_tallies(self, label: int) -> Ints:
        """A line of positives and a line of rows: for each item, and last for the whole set."""
        from hec_miners.ripper.kernels import count_items

        codes, items, bounds = self.block.codes, self.block.items, self.block.bounds
        tallies = np.zeros((2, len(items) + 1), np.int64)
        positives, rows = tallies
        count_items(codes, items.offsets, self.bits, bounds[label], bounds[label + 1], positives)
        rows += positives
        count_items(codes, items.offsets, self.bits, bounds[0], bounds[label], rows)
        count_items(codes, items.offsets, self.bits, bounds[label + 1], bounds[-1], rows)
        tallies[:, -1] = self.tally(label)
        return tallies
