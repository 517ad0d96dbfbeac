"""Tables whose columns hold baskets: in one cell, across a row, down many rows, or as a matrix."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hec_miners.arrays import Array, Bools, UInt32s
from hec_miners.errors import HecError
from hec_miners.wording import counted, listing, named, quote
from hec_readers.arrow import Cells, among, bools, floats, from_numpy, nulled, select, strings, view
from hec_readers.baskets.lines import mark_name
from hec_readers.baskets.parts import Baskets, alike, flattened, is_text, merge, numbered
from hec_readers.baskets.signs import GAP_WORDS, quantity
from hec_readers.baskets.splitting import split_cells
from hec_readers.cells import as_text, native_kind, simplified
from hec_readers.source import Source


@dataclass(frozen=True)
class ItemColumn:
    """One column has the items. With `ids`, the rows that agree in those make one basket."""

    item: str
    ids: tuple[str, ...]
    delimiter: str | None  # between the items in a cell of text; None if the cell is one item
    gaps: tuple[str, ...]

    def describe(self) -> str:
        if self.ids:
            return f"a row per item ({quote(self.item)}), grouped by {listing(self.ids)}"
        between = f", with {mark_name(self.delimiter)} between items" if self.delimiter else ""
        return f"a basket in each cell of {quote(self.item)}{between}"

    def wanted(self, source: Source) -> list[int]:
        ids = [source.position(name, f"which {named('id_column')} names") for name in self.ids]
        return [source.position(self.item, "which should hold the items"), *ids]

    def part(self, names: Sequence[str], columns: list[Cells]) -> Baskets:
        """A basket for each row."""
        cells = columns[0]
        if holds_lists(cells):
            return numbered(*flattened(cells))
        if self.delimiter is None:
            return numbered(cells, np.ones(len(cells), np.uint32)).tidied(self.gaps)
        texts = as_text(simplified(cells))
        return numbered(*split_cells(texts, self.delimiter)).tidied([*self.gaps, *GAP_WORDS])

    def keys(self, columns: list[Cells]) -> Cells:
        """What names each row's basket, or null."""
        keys = [self._known(simplified(cells)) for cells in columns[1:]]
        if len(keys) == 1:
            return keys[0]
        return pc.binary_join_element_wise(*map(as_text, keys), strings(["\x1f"])[0])

    def _known(self, cells: Cells) -> Cells:
        if is_text(cells):
            cells = pc.utf8_trim_whitespace(cells)
            return nulled(cells, among(cells, ["", *self.gaps]))
        return nulled(cells, bools(pc.is_nan(cells))) if cells.type == pa.float64() else cells


@dataclass(frozen=True)
class ItemColumns:
    """A row is a basket. In a matrix the columns' names are the items, and otherwise its cells."""

    form: Literal["matrix", "places"]
    others: tuple[str, ...]  # the columns that are neither
    gaps: tuple[str, ...]

    def describe(self) -> str:
        how = "a column for each item" if self.form == "matrix" else "a basket in each row"
        return f"{how}, without {listing(self.others)}" if self.others else how

    def wanted(self, source: Source) -> list[int]:
        return [j for j, name in enumerate(source.names) if name not in self.others]

    def part(self, names: Sequence[str], columns: list[Cells]) -> Baskets:
        if self.form == "matrix":
            holders = [np.flatnonzero(self._held(*c)) for c in zip(names, columns, strict=True)]
            items = np.arange(len(names), dtype=np.uint32).repeat([*map(len, holders)])
            return _by_owner(strings(names), items, np.concatenate(holders), len(columns[0]))
        ones = np.ones(len(columns[0]), np.uint32)
        cells = merge(numbered(_unpadded(c), ones).tidied(self.gaps) for c in columns)
        owners = np.tile(np.arange(len(ones)), len(columns)).repeat(cells.sizes)
        return _by_owner(cells.items, cells.cells, owners, len(ones))

    def _held(self, name: str, cells: Cells) -> Bools:
        if pa.types.is_boolean(cells.type):
            return bools(cells)
        if native_kind(cells) == "numeric" and not self.gaps:
            return floats(cells) > 0
        coded = as_text(simplified(cells)).dictionary_encode(null_encoding="encode")
        held = []
        for text in coded.dictionary.to_pylist():
            amount = 0 if text is None or text.strip() in self.gaps else quantity(text)
            if amount is None:
                raise HecError(
                    f"column {quote(name)} holds {quote(text)}, which is no flag or quantity. "
                    f"Leave it out with {named('ignore', name)}, or give "
                    f"{named('format', 'table')} for an ordinary table."
                )
            held.append(amount > 0)
        return np.array(held, bool)[view(coded.indices, np.int32)]


def holds_lists(cells: Cells) -> bool:
    return isinstance(cells, pa.ListArray | pa.LargeListArray | pa.FixedSizeListArray)


def read_rows(
    layout: ItemColumn | ItemColumns,
    sources: Iterable[Source],
    own_keys: Callable[[Cells], Bools] | None = None,
) -> tuple[Baskets, list[str], int]:
    """Also gives notices, and how many rows had no basket id. `own_keys` picks the rows to keep."""
    parts, keys, notices = [], [], []
    for source in sources:
        wanted = layout.wanted(source)
        names = [source.names[j] for j in wanted]
        for batch in source.batches(wanted):
            columns = batch.columns
            if batch.blank is not None:
                columns = [select(cells, ~batch.blank) for cells in columns]
            if isinstance(layout, ItemColumn) and layout.ids:
                if own_keys is not None:
                    own = own_keys(layout.keys(columns))
                    columns = [select(cells, own) for cells in columns]
                keys.append(layout.keys(columns))
            parts.append(layout.part(names, columns))
        notices += source.notices
    baskets, lost = _grouped(merge(parts), keys) if keys else (merge(parts), 0)
    return baskets, notices, lost


def lost_notices(lost: int) -> list[str]:
    return [f"skipped {counted(lost, 'row')} with no basket id."] if lost else []


def _grouped(rows: Baskets, keys: list[Cells]) -> tuple[Baskets, int]:
    """Join the rows that have one key, wherever they are."""
    ids = pa.concat_arrays(alike(keys))
    known = bools(ids.is_valid())
    lost = int(np.count_nonzero(~known & (rows.sizes > 0)))
    coded = select(ids, known).dictionary_encode()
    cells = rows.cells[known.repeat(rows.sizes)] if lost else rows.cells
    owners = view(coded.indices, np.int32).repeat(rows.sizes[known])
    return _by_owner(rows.items, cells, owners, len(coded.dictionary)), lost


def _by_owner(items: Cells, cells: UInt32s, owners: Array, baskets: int) -> Baskets:
    order = view(pc.sort_indices(from_numpy(owners)), np.int64)
    return Baskets(items, cells[order], np.bincount(owners, minlength=baskets))


def _unpadded(cells: Cells) -> Cells:
    """pandas turns whole numbers into floats where it pads them."""
    if pa.types.is_floating(cells.type):
        numbers = floats(cells)
        gaps = np.isnan(numbers)
        if ((numbers[~gaps] % 1 == 0) & (abs(numbers[~gaps]) < 2**53)).all():
            return nulled(from_numpy(np.where(gaps, 0, numbers).astype(np.int64)), gaps)
    return cells
