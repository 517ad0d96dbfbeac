"""Baskets with their items numbered, and merging those that were numbered apart."""

import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hec_miners.apriori.baskets import basket_dataset, count_items
from hec_miners.arrays import Array, Bools, Ints, UInt32s
from hec_miners.dataset import Dataset, even_blocks
from hec_miners.errors import HecError
from hec_readers.arrow import Cells, among, bools, from_numpy, ints, nulled, select, strings, view


@dataclass(frozen=True, eq=False)
class Baskets:
    items: Cells  # in the type that they were given in; after `merge`, each once and sorted
    cells: UInt32s  # positions in `items`, one basket after another
    sizes: Array  # how many cells each basket has

    def __len__(self) -> int:
        return len(self.sizes)

    def names(self) -> list[str]:
        return item_names(self.items)

    def dataset(self, blocks: Sequence[int] | None = None) -> Dataset:
        blocks = even_blocks(len(self)) if blocks is None else blocks
        return basket_dataset(self.names(), self.cells, self.sizes, blocks)

    def item_counts(self) -> Ints:
        return count_items(self.cells, self.sizes, len(self.items))

    def last(self, count: int) -> "Baskets":
        return self.after(max(0, len(self) - count))

    def first(self, count: int) -> "Baskets":
        return Baskets(self.items, self.cells[: int(self.sizes[:count].sum())], self.sizes[:count])

    def after(self, count: int) -> "Baskets":
        return Baskets(self.items, self.cells[int(self.sizes[:count].sum()) :], self.sizes[count:])

    def filled(self) -> "Baskets":
        return Baskets(self.items, self.cells, self.sizes[self.sizes > 0])

    def without(self, unwanted: Bools) -> "Baskets":
        """Without the cells of some items. Every basket stays."""
        if not unwanted.any():
            return self
        from hec_readers.baskets.kernels import keep_cells

        places = np.where(unwanted, -1, np.cumsum(~unwanted) - 1)
        cells, sizes = self.cells.copy(), self.sizes.astype(np.uint32)
        kept = keep_cells(cells, sizes, places)
        return Baskets(select(self.items, ~unwanted), cells[:kept], sizes)

    def tidied(self, gaps: Iterable[str]) -> "Baskets":
        """With text trimmed, and without empty cells and the words that stand for them."""
        if not is_text(self.items):
            return self
        items = pc.utf8_trim_whitespace(self.items)
        if not bools(pc.string_is_ascii(items)).all():  # what looks the same is the same
            texts = (unicodedata.normalize("NFC", item) for item in items.to_pylist())
            items = strings(text.replace("\N{NO-BREAK SPACE}", " ") for text in texts)
        return Baskets(items, self.cells, self.sizes).without(among(items, ["", *gaps]))


def item_names(items: Cells) -> list[str]:
    names: list[str] = items.to_pylist()
    return names if is_text(items) else list(map(str, names))


def no_baskets() -> Baskets:
    return Baskets(strings([]), np.zeros(0, np.uint32), np.zeros(0, np.uint32))


def numbered(cells: Cells, sizes: Array) -> Baskets:
    """From the items of one basket after another. A missing cell is no item."""
    cells = _plain(cells)
    if cells.null_count:
        known = bools(cells.is_valid())
        cells, sizes = select(cells, known), _kept_sizes(sizes, known)
    if not len(cells):
        return Baskets(strings([]), np.zeros(0, np.uint32), sizes)
    coded = cells.dictionary_encode()
    return Baskets(coded.dictionary, view(coded.indices, np.uint32), sizes)


def flattened(lists: Cells) -> tuple[Cells, Ints]:
    sizes = pc.list_value_length(lists)
    return lists.flatten(), np.where(bools(sizes.is_valid()), ints(sizes), 0)


def _kept_sizes(sizes: Array, keep: Bools) -> Ints:
    ends: Ints = np.append(0, keep.cumsum())[sizes.cumsum(dtype=np.int64)]
    return np.diff(ends, prepend=0)


def merge(parts: Iterable[Baskets]) -> Baskets:
    """One part after another, with all their items in sorted order."""
    from hec_readers.baskets.kernels import renumber

    parts = [no_baskets(), *parts]
    items, positions = merge_items([part.items for part in parts])
    cells, at = np.empty(sum(len(part.cells) for part in parts), np.uint32), 0
    for part, own in zip(parts, positions, strict=True):
        given = part.cells.view()
        given.flags.writeable = False  # as Arrow's are, so that the kernel is compiled once
        renumber(given, own, cells[at : at + len(given)])
        at += len(given)
    sizes = np.concatenate([part.sizes for part in parts], dtype=np.uint32, casting="unsafe")
    return Baskets(items, cells, sizes)


def merge_items(parts: Sequence[Cells]) -> tuple[Cells, list[UInt32s]]:
    """All the items in sorted order, and where each part's are among them."""
    filled = [part for part in parts if len(part)]  # an empty part's type means nothing
    if not filled:
        return strings([]), [np.zeros(0, np.uint32) for _ in parts]
    coded = pa.concat_arrays(alike(filled)).dictionary_encode()
    order = view(pc.sort_indices(coded.dictionary), np.int64)
    ranks = np.empty(len(order), np.uint32)
    ranks[order] = np.arange(len(order))
    positions = ranks[view(coded.indices, np.int32)]
    ends = np.cumsum([len(part) for part in parts])
    return coded.dictionary.take(from_numpy(order)), np.split(positions, ends[:-1])


def alike(parts: Sequence[Cells]) -> list[Cells]:
    """In one type, which is text if they differ."""
    if len({part.type for part in parts}) == 1:
        return list(parts)
    whole = all(pa.types.is_integer(part.type) for part in parts)
    return [part.cast(pa.int64() if whole else pa.string()) for part in parts]


def is_text(cells: Cells) -> bool:
    return bool(pa.types.is_string(cells.type))


def _plain(cells: Cells) -> Cells:
    """In a type that can be sorted and numbered, with NaN as missing."""
    if pa.types.is_dictionary(cells.type):
        cells = cells.cast(cells.type.value_type)
    if pa.types.is_nested(cells.type):
        raise HecError("an item must be text or a number, not a collection. Flatten each basket.")
    if pa.types.is_floating(cells.type):
        return nulled(cells, bools(pc.is_nan(cells)))
    if pa.types.is_string_view(cells.type) or pa.types.is_large_string(cells.type):
        return cells.cast(pa.string())
    return cells
