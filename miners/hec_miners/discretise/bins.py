"""Class counts in ranges of a column's values: all that discretising learns of the rows."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from hec_miners.arrays import Array, Floats, Ints
from hec_miners.counting.blocks import BlockTask
from hec_miners.dataset import Data, Layout, Need
from hec_miners.table import LABELS, column_needs, read_column


@dataclass(frozen=True, eq=False)
class Bins:
    """Ascending ranges, each with the least and greatest value in it and its class counts."""

    lows: Floats
    highs: Floats
    counts: Ints

    def take(self, index: Array | slice) -> "Bins":
        return Bins(self.lows[index], self.highs[index], self.counts[index])

    def plus(self, other: "Bins") -> "Bins":
        """The same ranges over the rows of both."""
        lows, highs = np.minimum(self.lows, other.lows), np.maximum(self.highs, other.highs)
        return Bins(lows, highs, self.counts + other.counts)


@dataclass(frozen=True, eq=False)
class Ranges:
    """Ascending ranges of an attribute's values, both ends included."""

    attribute: int
    firsts: Floats
    lasts: Floats


@dataclass(frozen=True, eq=False)
class CountBins(BlockTask[tuple[Bins, ...]]):
    kind: ClassVar[str] = "mdl.bins"
    columns: tuple[Ranges, ...]

    def needs(self, layout: Layout) -> list[Need]:
        attributes = [column.attribute for column in self.columns]
        return column_needs(layout, attributes, range(self.block, self.block + 1))

    def memory(self, layout: Layout) -> int:
        return 12 * layout.block_rows[self.block] * (len(self.columns) + 3)

    def run(self, data: Data) -> tuple[Bins, ...]:
        return tuple(self._count(data, column) for column in self.columns)

    def add(self, total: tuple[Bins, ...], reply: tuple[Bins, ...]) -> tuple[Bins, ...]:
        return tuple(map(Bins.plus, total, reply))

    def _count(self, data: Data, ranges: Ranges) -> Bins:
        key = ("tallies", self.block, ranges.attribute)
        tallies = data.cache.get(key, lambda: _tally(data, ranges.attribute, self.block))
        size = len(ranges.firsts)
        lows, highs = np.full(size, np.inf), np.full(size, -np.inf)
        counts = np.zeros((size, len(tallies)), np.int64)
        for label, (values, below) in enumerate(tallies):
            starts = values.searchsorted(ranges.firsts)
            stops = values.searchsorted(ranges.lasts, "right")
            counts[:, label] = below[stops] - below[starts]
            filled = np.flatnonzero(stops > starts)
            lows[filled] = np.minimum(lows[filled], values[starts[filled]])
            highs[filled] = np.maximum(highs[filled], values[stops[filled] - 1])
        return Bins(lows, highs, counts)


def _tally(data: Data, attribute: int, block: int) -> list[tuple[Floats, Array]]:
    """For each class, its distinct values in order and the rows below each, then all its rows."""
    column, labels = read_column(data, attribute, block), data.part(LABELS, block)
    tallies = []
    for label in range(len(data.layout.schema.classes)):
        cells = column.cells.compress(labels == label)
        if column.levels is None:
            values, counts = np.unique(cells[~np.isnan(cells)], return_counts=True)
        else:
            counts = np.bincount(cells)[: len(column.levels)]
            values, counts = column.levels[np.flatnonzero(counts)], counts[counts > 0]
        tallies.append((values + 0.0, np.append(0, counts.cumsum()).astype(np.uint32)))
    return tallies
