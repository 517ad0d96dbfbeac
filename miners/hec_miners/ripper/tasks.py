"""What RIPPER counts in a block of rows. A *tally* is two counts: positives, then all rows."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from hec_miners.arrays import Int32s, Ints, UInt64s
from hec_miners.dataset import Layout
from hec_miners.ripper.conditions import END
from hec_miners.ripper.rows import GrowAndPrune, Rows, condition_tests
from hec_miners.rules.block import ItemBlock, ItemTask
from hec_miners.rules.counts import counts_memory
from hec_miners.seam import Data

_BYTES_PER_ITEM = 256  # of the conditions, their tests, and tallies


@dataclass(frozen=True, eq=False)
class _RipperTask(ItemTask[Ints]):
    def memory(self, layout: Layout) -> int:
        columns = zip(layout.schema.attributes, self.cuts, strict=True)
        items = sum(len(attribute.values) + len(cuts) + 2 for attribute, cuts in columns)
        by_block = counts_memory(layout, len(layout.block_rows))
        return super().memory(layout) + _BYTES_PER_ITEM * items + by_block


@dataclass(frozen=True, eq=False)
class CountBlockClasses(_RipperTask):
    """Class counts with a line for each block, of which it fills its own."""

    kind: ClassVar[str] = "ripper.classes"

    def run(self, data: Data) -> Ints:
        counts = np.zeros((len(data.layout.block_rows), len(data.layout.schema.classes)), np.int64)
        counts[self.block] = self.rows(data).class_sizes
        return counts


@dataclass(frozen=True, eq=False)
class _LeftTask(_RipperTask):
    """Counts among the rows that the rules of `finished` classes and `earlier` ones leave."""

    finished: Int32s
    earlier: Int32s

    def left(self, data: Data) -> Rows:
        """The next task's rules start with the finished or with all these, so both are kept."""
        block, key = self.rows(data), ("ripper left", self.block, self.cuts)
        tests, known = data.cache.peek(key) or (condition_tests(block), ())
        for bodies in self.finished, np.concatenate([self.finished, self.earlier]):
            applied, bits = bodies[:0], block.planes[0]
            for start, left in known:
                if len(start) > len(applied) and np.array_equal(start, bodies[: len(start)]):
                    applied, bits = start, left
            rows = Rows(block, tests, bits).without(bodies[len(applied) :])
            known = (*known, (bodies, rows.bits))
        data.cache.put(key, (tests, known[-2:]))
        return rows

    def pruning(self, data: Data, split: GrowAndPrune, block: ItemBlock) -> UInt64s:
        """Only the latest split is kept: it serves the next few tasks, and never comes again."""
        key = ("ripper split", self.block, split.seed)
        latest: tuple[int, UInt64s] | None = data.cache.peek(key)
        if latest is None or latest[0] != split.draw:
            latest = split.draw, split.pruning_bits(self.block, block)
            data.cache.put(key, latest)
        return latest[1]


@dataclass(frozen=True, eq=False)
class CountGrowing(_LeftTask):
    """Among the growing rows that a body matches, a tally of each item and then of them all."""

    kind: ClassVar[str] = "ripper.growing"
    label: int
    body: Int32s
    split: GrowAndPrune | None  # None if all rows grow

    def run(self, data: Data) -> Ints:
        rows = self.left(data).meeting(self.body)
        if self.split is not None:
            rows = rows.among(~self.pruning(data, self.split, rows.block))
        return rows.item_tallies(self.label)


@dataclass(frozen=True, eq=False)
class CountPrefixes(_LeftTask):
    """For each prefix of a body, from the empty one: tallies of its rows and of its pruning rows.

    Rows that a `later` rule matches do not count.
    """

    kind: ClassVar[str] = "ripper.prefixes"
    label: int
    body: Int32s
    later: Int32s
    split: GrowAndPrune | None

    def run(self, data: Data) -> Ints:
        tallies = np.zeros((2, len(self.body) + 1, 2), np.int64)
        left = self.left(data).without(self.later)
        sets = [left]
        if self.split is not None:
            sets.append(left.among(self.pruning(data, self.split, left.block)))
        for own, rows in zip(tallies, sets, strict=False):
            own[0] = rows.tally(self.label)
            for length in range(1, len(self.body) + 1):
                rows = rows.meeting(self.body[length - 1 : length])
                own[length] = rows.tally(self.label)
        return tallies


@dataclass(frozen=True, eq=False)
class CountFirstMatches(_LeftTask):
    """Class counts of the rows that each rule is the first to match, and then of those left."""

    kind: ClassVar[str] = "ripper.matches"
    bodies: Int32s

    def memory(self, layout: Layout) -> int:
        lines = int(np.count_nonzero(self.bodies == END)) + 1
        return super().memory(layout) + 2 * counts_memory(layout, lines)

    def run(self, data: Data) -> Ints:
        rows = self.left(data)
        left = [rows.class_counts()]
        for body in np.split(self.bodies, np.flatnonzero(self.bodies == END) + 1)[:-1]:
            rows = rows.without(body)
            left.append(rows.class_counts())
        return -np.diff(left, axis=0, append=0)
