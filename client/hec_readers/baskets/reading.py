"""From paths or a Python object to baskets."""

import functools
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hec_miners.arrays import Ints
from hec_miners.errors import HecError
from hec_miners.wording import counted, listing, named, quote
from hec_readers.arrow import Cells, select, view
from hec_readers.baskets.column_layout import find_columns
from hec_readers.baskets.columns import ItemColumn, ItemColumns, lost_notices, read_rows
from hec_readers.baskets.file_layout import Layout, understand
from hec_readers.baskets.lines import Lines
from hec_readers.baskets.lists import from_lists
from hec_readers.baskets.opening import (
    basket_files,
    rereadable,
)
from hec_readers.baskets.parts import Baskets, is_text, merge, no_baskets
from hec_readers.baskets.shape import Shape
from hec_readers.baskets.tables import TableItems, find_items, left_out_notices
from hec_readers.formats.files import TableFile
from hec_readers.formats.frames import column_cells, frame_columns, frame_source, positional
from hec_readers.formats.streams import Text
from hec_readers.memory import memory_columns
from hec_readers.options import ReadOptions
from hec_readers.parallel import Pool
from hec_readers.reading import Columns, read_columns
from hec_readers.source import Source
from hec_system.files import PathLike


@dataclass(frozen=True)
class BasketReading:
    baskets: Baskets
    layout: Layout | None = None  # None for Python's lists, which need no understanding
    notices: tuple[str, ...] = ()

    def summary(self) -> str:
        baskets = self.baskets
        return summary(self.layout, len(baskets), baskets.items, baskets.item_counts())


def summary(layout: Layout | None, baskets: int, items: Cells, counts: Ints) -> str:
    """One line by which a user can tell whether the input was understood."""
    commonest = np.argsort(-counts, kind="stable")[:3]
    listed = ", ".join(f"{quote(str(items[j].as_py()))} ({counts[j]:,})" for j in commonest)
    how = f" as {layout.describe()}" if layout else ""
    read = f"Read {counted(baskets, 'basket')}{how}"
    if not listed:
        return f"{read}."
    return f"{read}. The commonest of {counted(int(np.count_nonzero(counts)), 'item')}: {listed}."


def read_baskets(
    data: Any,
    shape: Shape,
    options: ReadOptions,
    threads: int | None = None,
    like: Layout | None = None,
) -> BasketReading:
    """`like` is the layout of data that these baskets go with. It settles what they leave open."""
    if isinstance(data, str | os.PathLike):
        data = [Path(data)]
    if _are_paths(data):
        with rereadable(data) as (paths, renaming):
            read = _from_files(paths, shape, options, threads, like)
        notices = *map(renaming, read.notices), *near_twins(read.baskets.items)
        return replace(read, notices=notices)
    if isinstance(data, pa.Array | pa.ChunkedArray):
        data = {"items": data}
    if isinstance(data, Mapping) or hasattr(data, "columns") or getattr(data, "ndim", 1) == 2:
        return _from_frame(data, shape, options, threads, like)
    if options.ignore:
        raise HecError(f"lists have no columns. To leave out items, give {named('exclude')}.")
    baskets = from_lists(data)
    return BasketReading(merge([baskets.tidied(options.missing) if options.missing else baskets]))


def near_twins(items: Cells) -> list[str]:
    """A notice of items that may be one, typed in two ways."""
    if not is_text(items):
        return []
    folded = pc.utf8_rtrim(pc.utf8_lower(pc.utf8_normalize(items, "NFKD")), ".")
    groups = view(folded.dictionary_encode().indices, np.int32)
    shared = np.flatnonzero(np.bincount(groups) > 1)
    if not len(shared):
        return []
    twins = listing(select(items, groups == shared[0]).to_pylist())
    more = f", and so do {counted(len(shared) - 1, 'more such group')}" if len(shared) > 1 else ""
    return [f"{twins} count as different items{more}."]


def _are_paths(data: Any) -> bool:
    """A list of strings could also be one basket, given by mistake."""
    if not isinstance(data, list | tuple) or not data:
        return False
    if not all(isinstance(path, str | os.PathLike) for path in data):
        return False
    return isinstance(data[0], os.PathLike) or os.path.lexists(data[0])


def _from_files(
    paths: Sequence[PathLike],
    shape: Shape,
    options: ReadOptions,
    threads: int | None,
    like: Layout | None,
) -> BasketReading:
    files = basket_files(paths)
    parts: list[Baskets] = []
    with Pool(threads) as pool:

        def read_lines(text: Text, lines: Lines) -> None:
            parts.extend(pool.stream(functools.partial(lines.part, text), lines.blocks(text)))

        found = understand(files, shape, options, pool, like, read_lines)
        if found.lines:
            return BasketReading(merge(parts), found.lines[0], found.notices)
        if found.columns is not None:
            return _from_sources(found.columns, _sources(files, found.options, pool))
    return _from_table(read_columns(paths, found.options, threads), shape, like)


def _sources(files: list[TableFile], options: ReadOptions, pool: Pool) -> Iterator[Source]:
    for file in files:
        with file.open(options, pool) as source:
            yield source


def basket_source(frame: Any) -> Source:
    names, columns = frame_columns(frame)
    return frame_source(
        "the frame", names or positional(len(columns)), [*map(column_cells, columns)]
    )


def _from_frame(
    data: Any, shape: Shape, options: ReadOptions, threads: int | None, like: Layout | None
) -> BasketReading:
    _, columns = frame_columns(data)
    if not columns or not len(columns[0]):
        return BasketReading(no_baskets())
    source = basket_source(data)
    if not isinstance(like, TableItems) and (found := find_columns(source, shape, options)):
        return _from_sources(found, [source])
    return _from_table(memory_columns(data, options, threads), shape, like)


def _from_sources(layout: ItemColumn | ItemColumns, sources: Iterable[Source]) -> BasketReading:
    baskets, notices, lost = read_rows(layout, sources)
    return BasketReading(baskets, layout, (*notices, *lost_notices(lost)))


def _from_table(table: Columns, shape: Shape, like: Layout | None) -> BasketReading:
    layout = like if isinstance(like, TableItems) else find_items(table, shape.bins)
    notices = *table.notices, *left_out_notices(table.set_aside)
    return BasketReading(merge([layout.part(table)]), layout, notices)
