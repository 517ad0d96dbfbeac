"""Baskets from tables: long ones with a row per item, and ordinary ones with a row per basket."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hec.mining.baskets import NO_ITEMS, Baskets, Part, encode, plain
from hec.mining.formats import Shape
from hec_miners.arrays import Array, Floats
from hec_miners.errors import HecError
from hec_miners.rules.items import Items
from hec_miners.schema import Attribute, Schema, SetAside
from hec_miners.table import Column
from hec_miners.wording import counted, listing
from hec_readers import Columns
from hec_readers.arrow import Cells, among, bools, from_numpy, nulled, select, strings, view
from hec_readers.source import Source

_FEW_VALUES = 10  # an ordered column with no more has an item for each
_FLAGS = {"0": False, "false": False, "1": True, "true": True}


def from_long(sources: Iterable[Source], shape: Shape, missing: Iterable[str] = ()) -> Baskets:
    notices: list[str] = []

    def noting() -> Iterator[Source]:
        for source in sources:
            yield source
            notices.extend(source.notices)

    part, lost = long_part(noting(), shape, missing)
    return replace(encode([part]), notices=(*notices, *lost_rows(lost)))


def long_part(sources: Iterable[Source], shape: Shape, missing: Iterable[str]) -> tuple[Part, int]:
    """The baskets, whose rows need not be next to each other, and how many rows have no id."""
    pairs = [
        [present(cells, missing) for cells in batch.columns]
        for source in sources
        for batch in source.batches(long_columns(source, shape))
    ]
    if not pairs:
        raise HecError(NO_ITEMS)
    ids, items = map(pa.concat_arrays, zip(*pairs, strict=True))
    known = bools(ids.is_valid())
    baskets = view(select(ids, known).dictionary_encode().indices, np.int32)
    in_order = select(items, known).take(pc.sort_indices(from_numpy(baskets)))
    return (in_order, np.bincount(baskets)), int(np.count_nonzero(~known & bools(items.is_valid())))


def lost_rows(count: int) -> list[str]:
    return [f"skipped {counted(count, 'row')} with no basket id."] * bool(count)


def long_columns(source: Source, shape: Shape) -> list[int]:
    if shape.id_column is not None and shape.item_column is not None:
        return [
            source.position(shape.id_column, "which --id-column names"),
            source.position(shape.item_column, "which --item-column names"),
        ]
    if len(source.names) != 2:
        raise HecError(
            f"{source.name} has the columns {listing(source.names)}. Name two of them with "
            "--id-column and --item-column."
        )
    return [0, 1]


def present(cells: Cells, missing: Iterable[str]) -> Cells:
    cells = plain(cells)
    if pa.types.is_string(cells.type) or pa.types.is_large_string(cells.type):
        cells = pc.utf8_trim_whitespace(cells)
        return nulled(cells, among(cells, ["", *missing]))
    return cells


@dataclass(frozen=True)
class ColumnItems:
    """Each cell is an item such as `colour = red` or `30 < age <= 45`.

    In a table of nothing but flags, a column's name is its only item.
    """

    attribute: Attribute
    flag: bool
    values: tuple[float, ...] = ()  # of an ordered column with an item for each
    cuts: tuple[float, ...] = ()  # of one with an item for each interval

    def names(self) -> list[str]:
        attribute = self.attribute
        if self.flag:
            return [attribute.name]
        if self.cuts:
            items = self._intervals()
            return [items.condition(item).text(attribute) for item in range(len(self.cuts) + 1)]
        texts = attribute.values or map(attribute.format, self.values)
        return [f"{attribute.name} = {text}" for text in texts]

    def codes(self, column: Column) -> Array:
        """Each cell's position among the names, or one past the last for no item."""
        attribute = self.attribute
        if self.flag:
            true = [code for code, value in enumerate(attribute.values) if _FLAGS[value.lower()]]
            return ~np.isin(column.numbers(attribute), true if attribute.nominal else [1])
        if self.cuts:
            return self._intervals().encode(0, column)
        if attribute.nominal:
            return column.cells
        return np.searchsorted(self.values, column.numbers(attribute))

    def _intervals(self) -> Items:
        return Items(Schema((self.attribute,), self.attribute), (self.cuts,))


def from_table(table: Columns, bins: int) -> Baskets:
    if not table.columns:
        raise HecError("there are no columns left to mine. Leave fewer out.")
    pairs = list(zip(table.attributes, table.columns, strict=True))
    flags = all(holds_flags(*pair) for pair in pairs)
    items = [_column_items(attribute, column, flags, bins) for attribute, column in pairs]
    names = strings(name for own in items for name in own.names())
    notices = *table.notices, *left_out(table.set_aside)
    return Baskets(names, *table_cells(items, table.columns), notices)


def table_cells(items: Sequence[ColumnItems], columns: Sequence[Column]) -> tuple[Array, Array]:
    """The rows' items one after another, and how many each row has."""
    cells = np.empty((len(columns[0].cells), len(columns)), np.uint32)
    filled, first = np.empty(cells.shape, np.bool_), 0
    for j, (own, column) in enumerate(zip(items, columns, strict=True)):
        codes, count = own.codes(column), len(own.names())
        cells[:, j], filled[:, j] = codes.astype(np.uint32) + first, codes < count
        first += count
    return cells[filled], filled.sum(axis=1)


def left_out(columns: Iterable[SetAside]) -> list[str]:
    return [f"column {column.name!r} is left out: {column.reason}." for column in columns]


def holds_flags(attribute: Attribute, column: Column) -> bool:
    if attribute.nominal:
        return all(value.lower() in _FLAGS for value in attribute.values)
    numbers = column.cells if column.levels is None else column.levels
    return bool((np.isnan(numbers) | (numbers == 0) | (numbers == 1)).all())


def is_few(values: Floats, bins: int) -> bool:
    return len(values) <= max(_FEW_VALUES, bins)


def quantile_ranks(cells: int, below_greatest: int, bins: int) -> Floats:
    """For intervals of about equal size: how many cells are at most each cut, at least.

    The greatest value is never a cut, or nothing would lie above it.
    """
    return np.minimum(np.arange(1, bins) * cells / bins, below_greatest)


def _column_items(attribute: Attribute, column: Column, flag: bool, bins: int) -> ColumnItems:
    if flag or attribute.nominal:
        return ColumnItems(attribute, flag)
    numbers = column.numbers(attribute)
    values, counts = np.unique(numbers[~np.isnan(numbers)], return_counts=True)
    if is_few(values, bins):
        return ColumnItems(attribute, flag, values=tuple(values.tolist()))
    ends = counts.cumsum()
    cuts = values[np.unique(ends.searchsorted(quantile_ranks(ends[-1], ends[-2], bins)))]
    return ColumnItems(attribute, flag, cuts=tuple(cuts.tolist()))
