"""Baskets from tables: long ones with a row per item, and ordinary ones with a row per basket."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hec.mining.baskets import Baskets, encode, plain
from hec.mining.formats import Shape
from hec.readers import Columns
from hec.readers.arrow import Cells, among, bools, from_numpy, nulled, select, strings, view
from hec.readers.source import Source
from hec.wording import counted, listing
from hec_miners.arrays import Array
from hec_miners.errors import HecError
from hec_miners.rules.items import Items
from hec_miners.schema import Attribute, Schema
from hec_miners.table import Column

_FEW_VALUES = 10  # an ordered column with no more has an item for each
_FLAGS = {"0": False, "false": False, "1": True, "true": True}


def from_long(sources: Iterable[Source], shape: Shape, missing: Iterable[str] = ()) -> Baskets:
    """A basket's rows need not be next to each other."""
    id_parts, item_parts, notices = [], [], []
    for source in sources:
        for batch in source.batches(_long_columns(source, shape)):
            ids, items = (_present(cells, missing) for cells in batch.columns)
            id_parts.append(ids)
            item_parts.append(items)
        notices += source.notices
    if not id_parts:
        return encode([])
    ids, items = pa.concat_arrays(id_parts), pa.concat_arrays(item_parts)
    known = bools(ids.is_valid())
    if lost := int(np.count_nonzero(~known & bools(items.is_valid()))):
        notices.append(f"skipped {counted(lost, 'row')} with no basket id.")
    baskets = view(select(ids, known).dictionary_encode().indices, np.int32)
    in_order = select(items, known).take(pc.sort_indices(from_numpy(baskets)))
    return replace(encode([(in_order, np.bincount(baskets))]), notices=tuple(notices))


def _long_columns(source: Source, shape: Shape) -> list[int]:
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


def _present(cells: Cells, missing: Iterable[str]) -> Cells:
    cells = plain(cells)
    if pa.types.is_string(cells.type) or pa.types.is_large_string(cells.type):
        cells = pc.utf8_trim_whitespace(cells)
        return nulled(cells, among(cells, ["", *missing]))
    return cells


def from_table(table: Columns, bins: int) -> Baskets:
    """Each cell is an item such as `colour = red` or `30 < age <= 45`.

    In a table of nothing but flags, a column's name is its only item.
    """
    if not table.columns:
        raise HecError("there are no columns left to mine. Leave fewer out.")
    pairs = list(zip(table.attributes, table.columns, strict=True))
    flags = all(_holds_flags(*pair) for pair in pairs)
    names: list[str] = []
    cells = np.empty((len(table.columns[0].cells), len(pairs)), np.uint32)
    present = np.empty(cells.shape, np.bool_)
    for j, pair in enumerate(pairs):
        own, codes = _flag_items(*pair) if flags else _cell_items(*pair, bins)
        cells[:, j], present[:, j] = codes.astype(np.uint32) + len(names), codes < len(own)
        names += own
    skipped = (
        f"column {column.name!r} is left out: {column.reason}." for column in table.set_aside
    )
    return Baskets(strings(names), cells[present], present.sum(axis=1), (*table.notices, *skipped))


def _holds_flags(attribute: Attribute, column: Column) -> bool:
    if attribute.nominal:
        return all(value.lower() in _FLAGS for value in attribute.values)
    numbers = column.cells if column.levels is None else column.levels
    return bool((np.isnan(numbers) | (numbers == 0) | (numbers == 1)).all())


def _flag_items(attribute: Attribute, column: Column) -> tuple[list[str], Array]:
    true = [code for code, value in enumerate(attribute.values) if _FLAGS[value.lower()]]
    return [attribute.name], ~np.isin(column.numbers(attribute), true if attribute.nominal else [1])


def _cell_items(attribute: Attribute, column: Column, bins: int) -> tuple[list[str], Array]:
    """A column's items, and each cell's position among them or one past the last for a gap."""
    if attribute.nominal:
        return [f"{attribute.name} = {value}" for value in attribute.values], column.cells
    numbers = column.numbers(attribute)
    values, counts = np.unique(numbers[~np.isnan(numbers)], return_counts=True)
    if len(values) <= max(_FEW_VALUES, bins):
        names = [f"{attribute.name} = {attribute.format(value)}" for value in values]
        return names, values.searchsorted(numbers)
    # Intervals of about equal size. The last value is never a cut, or nothing would lie above it.
    quantiles = counts.cumsum().searchsorted(np.arange(1, bins) * counts.sum() / bins)
    cuts = tuple(values[np.unique(np.minimum(quantiles, len(values) - 2))].tolist())
    items = Items(Schema((attribute,), attribute), (cuts,))
    names = [items.condition(item).text(attribute) for item in range(len(cuts) + 1)]
    return names, items.encode(0, column)
