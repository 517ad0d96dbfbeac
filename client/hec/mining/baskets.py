"""Baskets with their items numbered, from whatever form they came in."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hec_miners.apriori.baskets import basket_dataset
from hec_miners.arrays import Array, Bools, Ints
from hec_miners.dataset import Dataset
from hec_miners.errors import HecError
from hec_readers.arrow import Cells, bools, ints, nulled, select, view

NO_ITEMS = "there are no baskets with items in them. Give at least one."

Part = tuple[Cells, Ints]  # the items of some baskets one after another, and each basket's size


@dataclass(frozen=True)
class Baskets:
    items: Cells  # each once, in the type that they were given in
    cells: Array  # positions in `items`
    sizes: Array
    notices: tuple[str, ...] = ()

    def dataset(self) -> Dataset:
        return basket_dataset(list(map(str, self.items.to_pylist())), self.cells, self.sizes)


def encode(parts: Iterable[Part]) -> Baskets:
    """Number the items in sorted order. Only one part at a time is held as text."""
    coded, sizes = [], []
    for cells, part_sizes in parts:
        if cells.null_count:
            cells, part_sizes = kept_cells(cells, part_sizes, bools(cells.is_valid()))
        coded.append(cells.dictionary_encode())
        sizes.append(part_sizes)
    if not any(map(len, coded)):
        raise HecError(NO_ITEMS)
    items = pa.concat_arrays([part.dictionary for part in coded]).unique().sort()
    positions = [
        view(pc.index_in(part.dictionary, items), np.uint32).take(view(part.indices, np.int32))
        for part in coded
    ]
    return Baskets(items, np.concatenate(positions), np.concatenate(sizes))


def kept_cells(cells: Cells, sizes: Ints, keep: Bools) -> Part:
    ends = np.append(0, keep.cumsum())[sizes.cumsum()]
    return select(cells, keep), np.diff(ends, prepend=0)


def plain(cells: Cells) -> Cells:
    """Items in a type that can be sorted and numbered, with NaN as missing."""
    if pa.types.is_dictionary(cells.type):
        cells = cells.cast(cells.type.value_type)
    if pa.types.is_nested(cells.type):
        raise HecError("an item must be text or a number, not a collection. Flatten each basket.")
    if pa.types.is_floating(cells.type):
        return nulled(cells, bools(pc.is_nan(cells)))
    return cells.cast(pa.string()) if pa.types.is_string_view(cells.type) else cells


def from_list_column(lists: Cells) -> Part:
    sizes = pc.list_value_length(lists)
    return plain(lists.flatten()), np.where(bools(sizes.is_valid()), ints(sizes), 0)
