"""Counting items, pairs and longer itemsets in one block of baskets."""

from dataclasses import dataclass
from typing import ClassVar, TypeVar

import numpy as np

from hec_miners.apriori.baskets import CELLS, SIZES, read_baskets
from hec_miners.arrays import Array, Int32s, Ints, UInt32s
from hec_miners.counting.blocks import BlockTask
from hec_miners.dataset import Data, Layout, Need

R_co = TypeVar("R_co", covariant=True)


@dataclass(frozen=True, eq=False)
class Scope:
    """What a search counts. Itemsets name an item by its position, or *rank*, in `items`."""

    within: int  # only baskets with this item, or EVERY_BASKET
    items: Int32s
    dense: bool  # a bit set for each item, rather than lists


@dataclass(frozen=True, eq=False)
class _BasketTask(BlockTask[R_co]):
    def needs(self, layout: Layout) -> list[Need]:
        return [Need((CELLS, SIZES), range(self.block, self.block + 1))]

    def memory(self, layout: Layout) -> int:
        return 5 * layout.arrays[CELLS] * layout.block_rows[self.block] // layout.rows

    def index(self, data: Data, scope: Scope) -> tuple[Array, ...]:
        # Only the latest is kept: a search for a threshold goes through many scopes.
        key, name = ("baskets", self.block), (scope.within, scope.dense, scope.items.tobytes())
        known, index = data.cache.peek(key) or (None, ())
        if known != name:
            index = _index(data, self.block, scope)
            data.cache.put(key, (name, index))
        return index


@dataclass(frozen=True, eq=False)
class CountItems(_BasketTask[Ints]):
    kind: ClassVar[str] = "apriori.items"
    within: int

    def run(self, data: Data) -> Ints:
        return _item_counts(data, *read_baskets(data, self.block, self.within))


@dataclass(frozen=True, eq=False)
class CountPairs(_BasketTask[tuple[UInt32s, UInt32s]]):
    """Of the pairs in order whose first item is in a range: which occur, and how often."""

    kind: ClassVar[str] = "apriori.pairs"
    scope: Scope
    first: int
    stop: int

    def memory(self, layout: Layout) -> int:
        return super().memory(layout) + 16 * self._pairs()

    def run(self, data: Data) -> tuple[UInt32s, UInt32s]:
        from hec_miners.apriori.kernels import count_pairs

        lists, starts, places, _ = self.index(data, self.scope)
        counts = np.zeros(self._pairs(), np.uint32)
        count_pairs(lists, starts, places, self.first, self.stop, counts)
        occurring = np.flatnonzero(counts > 0)
        return occurring.astype(np.uint32), counts[occurring]

    def _pairs(self) -> int:
        items = len(self.scope.items)
        return (self.stop - self.first) * (2 * items - self.first - self.stop - 1) // 2


@dataclass(frozen=True, eq=False)
class CountSets(_BasketTask[Ints]):
    """Itemsets of two or more items, in order."""

    kind: ClassVar[str] = "apriori.sets"
    scope: Scope
    sets: Int32s

    def run(self, data: Data) -> Ints:
        from hec_miners.apriori.kernels import count_sparse
        from hec_miners.counting.kernels import count_sets

        counts = np.empty((len(self.sets), 1), np.int64)
        if self.scope.dense:
            [bits] = self.index(data, self.scope)
            count_sets(bits, self.sets, np.array([0, bits.shape[1]], np.uint64), counts)
        else:
            lists, starts, places, hints = self.index(data, self.scope)
            count_sparse(lists, starts, places, hints, self.sets, counts)
        return counts[:, 0]


def _item_counts(data: Data, cells: UInt32s, sizes: UInt32s) -> Ints:
    from hec_miners.apriori.kernels import count_items

    counts = np.zeros(len(data.layout.schema.classes), np.int64)
    count_items(cells, sizes, np.zeros_like(counts), counts)
    return counts


def _index(data: Data, block: int, scope: Scope) -> tuple[Array, ...]:
    from hec_miners.apriori.kernels import fill_bits, fill_lists

    cells, sizes = read_baskets(data, block, scope.within)
    ranks = np.full(len(data.layout.schema.classes), -1, np.int32)
    ranks[scope.items] = np.arange(len(scope.items))
    if scope.dense:
        bits = np.zeros((len(scope.items) + 1, -(-len(sizes) // 64)), np.uint64)
        fill_bits(cells, sizes, ranks, bits)
        return (bits,)
    starts = np.append(0, _item_counts(data, cells, sizes)[scope.items].cumsum())
    lists = np.full(starts[-1] + len(sizes), -1, np.int32)
    index = lists, starts, np.empty(starts[-1], np.uint32), np.empty(starts[-1], np.uint64)
    fill_lists(cells, sizes, ranks, *index)
    return index
