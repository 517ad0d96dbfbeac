"""What hosts do with partitions that are to be mined."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from hec.engines.partition import Errand, Partition
from hec.engines.table_errands import Encode, stored_column
from hec.engines.values import known_positions, merged, packed_cells, unpacked_cells
from hec.mining.baskets import Part, from_list_column, kept_cells, plain
from hec.mining.formats import Shape
from hec.mining.tables import ColumnItems, long_part, table_cells
from hec_miners.apriori.baskets import CELLS, SIZES
from hec_miners.arrays import Array, Floats, Ints, UInt8s
from hec_miners.schema import Attribute
from hec_readers.arrow import bools, strings
from hec_readers.formats.frames import column_cells

_BLOCK_CELLS = 1 << 22


@dataclass(frozen=True)
class Grouping:
    """How rows make baskets: a column of lists, a row per item, or else each row's cells."""

    lists: str | None
    shape: Shape
    missing: tuple[str, ...]

    def parts(self, partition: Partition) -> Iterator[tuple[Part, int]]:
        """Some baskets at a time, and how many of their rows had no basket id."""
        for (cells, sizes), lost in self._parts(partition):
            yield kept_cells(cells, sizes, bools(cells.is_valid())), lost

    def _parts(self, partition: Partition) -> Iterator[tuple[Part, int]]:
        if self.lists is not None:
            for [lists] in partition.blocks([self.lists]):
                yield from_list_column(lists), 0
        elif self.shape.declared == "long":
            yield long_part([partition.source()], self.shape, self.missing)
        else:
            for columns in partition.blocks(field.name for field in partition.heading.fields):
                rows = zip(*(cells.to_pylist() for cells in columns), strict=True)
                cells = plain(column_cells([cell for row in rows for cell in row]))
                yield (cells, np.full(len(columns[0]), len(columns))), 0


@dataclass(frozen=True)
class ListItems(Errand[tuple[UInt8s, int]]):
    """The distinct items, and the number of rows with no basket id."""

    grouping: Grouping

    def run(self, partition: Partition) -> tuple[UInt8s, int]:
        items, all_lost = strings([]), 0
        for (cells, _), lost in self.grouping.parts(partition):
            items, all_lost = merged(items, cells), all_lost + lost
        return packed_cells(items), all_lost


@dataclass(frozen=True)
class NumberItems(Errand[int]):
    """Store the baskets, and count them."""

    grouping: Grouping
    items: UInt8s

    def run(self, partition: Partition) -> int:
        items, parts = unpacked_cells(self.items), self.grouping.parts(partition)
        numbered = ((known_positions(cells, items), sizes) for (cells, sizes), _ in parts)
        return _store(partition, numbered)


@dataclass(frozen=True)
class CountUpTo(Errand[tuple[Ints, ...]]):
    """For some ordered columns, how many values are at most each of some keys."""

    columns: tuple[int, ...]
    keys: tuple[Ints, ...]

    def run(self, partition: Partition) -> tuple[Ints, ...]:
        counts = tuple(map(np.zeros_like, self.keys))
        for block in range(len(partition.stored.block_rows)):
            for j, keys, total in zip(self.columns, self.keys, counts, strict=True):
                numbers = stored_column(partition, j, block).numbers(Attribute("", "numeric"))
                total += np.sort(order_keys(numbers[~np.isnan(numbers)])).searchsorted(
                    keys, "right"
                )
        return counts


@dataclass(frozen=True)
class Itemise(Errand[int]):
    """Store the rows of an ordinary table as baskets, and count them."""

    encode: Encode
    columns: tuple[ColumnItems, ...]

    def run(self, partition: Partition) -> int:
        self.encode.run(partition)

        def cells(block: int) -> tuple[Array, Array]:
            columns = [stored_column(partition, j, block) for j in range(len(self.columns))]
            return table_cells(self.columns, columns)

        return _store(partition, map(cells, range(len(partition.stored.block_rows))))


def order_keys(numbers: Floats) -> Ints:
    """Integers in the order of the floats, with none between neighbours. It is its own inverse."""
    bits = numbers.view(np.int64)
    return bits ^ (bits >> 63 & np.iinfo(np.int64).max)


def _store(partition: Partition, parts: Iterator[tuple[Array, Array]]) -> int:
    def blocks() -> Iterator[tuple[int, dict[str, Array]]]:
        for cells, sizes in parts:
            ends = np.append(0, sizes.cumsum())
            step = max(1, len(sizes) * _BLOCK_CELLS // max(len(cells), _BLOCK_CELLS))
            for start in range(0, max(1, len(sizes)), step):
                some = sizes[start : start + step]
                own = cells[ends[start] : ends[start + len(some)]]
                yield len(some), {CELLS: own.astype(np.uint32), SIZES: some.astype(np.uint32)}

    partition.store(blocks(), {})
    return sum(partition.stored.block_rows)
