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

from hec_miners.errors import HecError
from hec_miners.wording import counted, listing, named, quote
from hec_readers.arrow import select, view
from hec_readers.baskets.column_layout import find_columns
from hec_readers.baskets.columns import ItemColumn, ItemColumns, grouped
from hec_readers.baskets.line_layout import Tabular, find_lines
from hec_readers.baskets.lines import Lines, unclear_delimiter
from hec_readers.baskets.lists import from_lists
from hec_readers.baskets.opening import (
    basket_files,
    is_sheet,
    opened_start,
    opened_text,
    rereadable,
)
from hec_readers.baskets.parts import Baskets, is_text, merge, no_baskets
from hec_readers.baskets.shape import Shape
from hec_readers.baskets.splitting import BLANKS
from hec_readers.baskets.tables import TableItems, find_items
from hec_readers.formats.files import TableFile
from hec_readers.formats.frames import column_cells, frame_columns, frame_source, positional
from hec_readers.memory import memory_columns
from hec_readers.options import ReadOptions
from hec_readers.parallel import Pool
from hec_readers.reading import Columns, read_columns
from hec_readers.source import Source
from hec_system.files import PathLike

Layout = Lines | ItemColumn | ItemColumns | TableItems


@dataclass(frozen=True)
class BasketReading:
    baskets: Baskets
    layout: Layout | None = None  # None for Python's lists, which need no understanding
    notices: tuple[str, ...] = ()

    def summary(self) -> str:
        """One line by which a user can tell whether the input was understood."""
        counts, items = self.baskets.item_counts(), self.baskets.items
        commonest = np.argsort(-counts, kind="stable")[:3]
        listed = ", ".join(f"{quote(str(items[j].as_py()))} ({counts[j]:,})" for j in commonest)
        how = f" as {self.layout.describe()}" if self.layout else ""
        read = f"Read {counted(len(self.baskets), 'basket')}{how}"
        if not listed:
            return f"{read}."
        return (
            f"{read}. The commonest of {counted(int(np.count_nonzero(counts)), 'item')}: {listed}."
        )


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
        notices = *map(renaming, read.notices), *_near_twins(read.baskets)
        return replace(read, notices=notices)
    if isinstance(data, pa.Array | pa.ChunkedArray):
        data = {"items": data}
    if isinstance(data, Mapping) or hasattr(data, "columns") or getattr(data, "ndim", 1) == 2:
        return _from_frame(data, shape, options, threads, like)
    if options.ignore:
        raise HecError(f"lists have no columns. To leave out items, give {named('exclude')}.")
    baskets = from_lists(data)
    return BasketReading(merge([baskets.tidied(options.missing) if options.missing else baskets]))


def _near_twins(baskets: Baskets) -> list[str]:
    """A notice of items that may be one, typed in two ways."""
    if not is_text(baskets.items):
        return []
    folded = pc.utf8_rtrim(pc.utf8_lower(pc.utf8_normalize(baskets.items, "NFKD")), ".")
    groups = view(folded.dictionary_encode().indices, np.int32)
    shared = np.flatnonzero(np.bincount(groups) > 1)
    if not len(shared):
        return []
    twins = listing(select(baskets.items, groups == shared[0]).to_pylist())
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
    with Pool(threads) as pool:
        found = _from_lines(files, shape, options, pool, like)
        if isinstance(found, BasketReading):
            return found
        if found is not None:
            options = replace(options, header=found.header, skip_rows=found.skip_rows)
            if found.delimiter == BLANKS:
                options = replace(options, delimiter=BLANKS)
        layout = like if isinstance(like, TableItems) else None
        if layout is None:
            with opened_start(files[0], options, pool) as source:
                columns = find_columns(source, shape, options)
            if columns is not None:
                return _from_sources(columns, _sources(files, options, pool))
    return _from_table(read_columns(paths, options, threads), shape, layout)


def _sources(files: list[TableFile], options: ReadOptions, pool: Pool) -> Iterator[Source]:
    for file in files:
        with file.open(options, pool) as source:
            yield source


def _from_lines(
    files: list[TableFile], shape: Shape, options: ReadOptions, pool: Pool, like: Layout | None
) -> BasketReading | Tabular | None:
    """The baskets, unless the first file is a table: in text, or None in another format."""
    usual = like.delimiter if isinstance(like, Lines) and not like.nested else None
    parts: list[Baskets] = []
    layouts: list[Lines] = []
    notices: list[str] = []
    for file in files:
        with opened_text(file.path, options) as opened:
            found = None
            if opened is not None:
                text, noted = opened
                table = like is not None and not isinstance(like, Lines)
                found = find_lines(text, shape, options, usual, table)
                if isinstance(found, Lines) and found.delimiter == BLANKS and is_sheet(file.path):
                    found = replace(found, delimiter=",")  # a sheet's cells are whole items
            if not isinstance(found, Lines):
                if not layouts:
                    return found
                raise HecError(
                    f"{file.path} is a table, unlike {files[0].path}. Files that are read "
                    f"together must be alike. If they are, give {named('format')}."
                )
            if usual == BLANKS != found.delimiter and any((p.sizes > 1).any() for p in parts):
                raise unclear_delimiter(str(file.path), found.delimiter)
            text.skip(found.first_line - text.line)
            parts += pool.stream(functools.partial(found.part, text), found.blocks(text))
        layouts.append(found)
        notices += [*file.notices, *noted]
        if not found.nested:
            usual = found.delimiter
    return BasketReading(merge(parts), layouts[0], tuple(notices))


def _from_frame(
    data: Any, shape: Shape, options: ReadOptions, threads: int | None, like: Layout | None
) -> BasketReading:
    names, columns = frame_columns(data)
    names, columns = names or positional(len(columns)), [*map(column_cells, columns)]
    if not columns or not len(columns[0]):
        return BasketReading(no_baskets())
    source = frame_source("the frame", names, columns)
    layout = like if isinstance(like, TableItems) else None
    if layout is None and (found := find_columns(source, shape, options)) is not None:
        return _from_sources(found, [source])
    return _from_table(memory_columns(data, options, threads), shape, layout)


def _from_sources(layout: ItemColumn | ItemColumns, sources: Iterable[Source]) -> BasketReading:
    parts, keys, notices = [], [], []
    for source in sources:
        wanted = layout.wanted(source)
        names = [source.names[j] for j in wanted]
        for batch in source.batches(wanted):
            columns = batch.columns
            if batch.blank is not None:
                columns = [select(cells, ~batch.blank) for cells in columns]
            parts.append(layout.part(names, columns))
            if isinstance(layout, ItemColumn) and layout.ids:
                keys.append(layout.keys(columns))
        notices += source.notices
    baskets, lost = grouped(merge(parts), keys) if keys else (merge(parts), [])
    return BasketReading(baskets, layout, (*notices, *lost))


def _from_table(table: Columns, shape: Shape, layout: TableItems | None) -> BasketReading:
    layout = layout or find_items(table, shape.bins)
    left_out = [f"column {quote(c.name)} is left out: {c.reason}." for c in table.set_aside]
    return BasketReading(merge([layout.part(table)]), layout, (*table.notices, *left_out))
