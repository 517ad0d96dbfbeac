"""Mining baskets that stay with the hosts."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from hec.cluster.client import Report
from hec.engines import engine_of
from hec.engines.basket_errands import (
    CountUpTo,
    Grouping,
    Itemise,
    ListItems,
    NumberItems,
    order_keys,
)
from hec.engines.crew import Crew
from hec.engines.engine import Engine
from hec.engines.files import ITEMS, line_loaders, long_loaders, table_loaders
from hec.engines.table import SpreadColumns
from hec.engines.values import merged, packed_cells, unpacked_cells
from hec.mining.baskets import NO_ITEMS, Baskets
from hec.mining.formats import Shape, format_of_table
from hec.mining.reading import file_format, guess_notices, list_column
from hec.mining.results import Mined
from hec.mining.tables import (
    ColumnItems,
    holds_flags,
    is_few,
    left_out,
    long_columns,
    lost_rows,
    quantile_ranks,
)
from hec_miners.apriori.baskets import CELLS, SIZES
from hec_miners.apriori.plan import APRIORI
from hec_miners.apriori.settings import AprioriSettings
from hec_miners.arrays import Ints
from hec_miners.errors import HecError
from hec_readers import ReadOptions
from hec_readers.arrow import Cells, strings
from hec_readers.formats.frames import column_cells, frame_columns, frame_source, positional

_PROBES = 256


def mine_frame(frame: Any, shape: Shape, options: ReadOptions, settings: AprioriSettings) -> Mined:
    engine = engine_of(frame)
    names, columns = frame_columns(engine.example(frame))
    names, columns = names or positional(len(columns)), list(map(column_cells, columns))
    lists = list_column(columns, shape)
    if lists is None:
        shape = replace(shape, format=shape.declared or format_of_table("the frame", names))
    if shape.format == "long":
        ids = long_columns(frame_source("the frame", names, columns), shape)[0]
        frame = engine.grouped(frame, names[ids])
    grouping = Grouping(None if lists is None else names[lists], shape, options.missing)
    with Crew(engine, partial(engine.host_frame, frame=frame)) as crew:
        return _mine(crew, grouping, options, settings, [])


def mine_files(
    engine: Engine,
    path: str,
    shape: Shape,
    options: ReadOptions,
    settings: AprioriSettings,
    report: Report,
) -> Mined:
    files = len(table_loaders([path], options))
    format_, options = file_format(Path(path), shape, options)
    notices = guess_notices(Path(path), shape, format_)
    shape, lists = replace(shape, format=format_), None
    if format_ == "baskets":
        loaders, lists = line_loaders(path, options), ITEMS
    elif format_ == "long":
        loaders = long_loaders(path, shape, options, min(engine.slots(), files))
        shape = Shape("long")
    else:
        loaders = table_loaders([path], options)
    with Crew(engine, partial(engine.host_loaders, loaders=loaders), report) as crew:
        return _mine(crew, Grouping(lists, shape, options.missing), options, settings, notices)


def _mine(
    crew: Crew,
    grouping: Grouping,
    options: ReadOptions,
    settings: AprioriSettings,
    notices: list[str],
) -> Mined:
    if grouping.shape.format == "table":
        items, rows, noted = _itemise(SpreadColumns(crew, options), grouping.shape.bins)
    else:
        items, rows, noted = _number(crew, grouping)
    nothing = np.zeros(0, np.uint32)
    schema = Baskets(items, nothing, nothing).dataset().layout.schema
    outcome = crew.run_held(APRIORI, settings, schema, {CELLS: CELLS, SIZES: SIZES})
    return Mined(items, rows, replace(outcome, notices=(*notices, *noted, *outcome.notices)))


def _number(crew: Crew, grouping: Grouping) -> tuple[Cells, int, list[str]]:
    """The items, the number of baskets, and notices."""
    notices = [notice for heading in crew.headings().values() for notice in heading.notices]
    items, all_lost = strings([]), 0
    for _, (found, lost) in crew.each(ListItems(grouping), "listing items"):
        items, all_lost = merged(items, unpacked_cells(found)), all_lost + lost
    if not len(items):
        raise HecError(NO_ITEMS)
    items = items.sort()
    counts = dict(crew.prepare(NumberItems(grouping, packed_cells(items)), "encoding"))
    return items, sum(counts.values()), [*dict.fromkeys(notices), *lost_rows(all_lost)]


def _itemise(table: SpreadColumns, bins: int) -> tuple[Cells, int, list[str]]:
    encode = table.read()
    flags = all(holds_flags(typed.attribute, typed.column) for typed in table.columns)
    columns = [ColumnItems(typed.attribute, flags) for typed in table.columns]
    to_cut = []
    for j, typed in enumerate(table.columns):
        if not (flags or typed.attribute.nominal):
            levels = typed.column.levels
            if levels is not None and is_few(levels, bins):
                columns[j] = replace(columns[j], values=tuple(levels.tolist()))
            else:
                to_cut.append(j)
    for j, cuts in zip(to_cut, _cuts(table, to_cut, bins), strict=True):
        columns[j] = replace(columns[j], cuts=cuts)
    counts = dict(table.crew.prepare(Itemise(encode, tuple(columns)), "encoding"))
    names = [name for column in columns for name in column.names()]
    return strings(names), sum(counts.values()), [*table.notices, *left_out(table.set_aside)]


def _cuts(table: SpreadColumns, columns: list[int], bins: int) -> list[tuple[float, ...]]:
    """Exact quantiles, by narrowing a range of keys around each until it holds one."""
    if not columns:
        return []

    def count(keys: Ints) -> Ints:
        counts = np.zeros_like(keys)
        for _, found in table.crew.each(
            CountUpTo(tuple(columns), tuple(keys)), "finding intervals"
        ):
            counts += found
        return counts

    facts = [table.columns[j].facts for j in columns]
    least, most = order_keys(np.array([(f.low, f.high) for f in facts])).T
    below_most, total = count(np.column_stack([most - 1, most])).T
    ranks = np.array([quantile_ranks(*pair, bins) for pair in zip(total, below_most, strict=True)])
    # Python's integers, since a range may be wider than 63 bits. The answer is in (low, high].
    low, high = (np.tile(end.astype(object)[:, None], bins - 1) for end in (least - 1, most))
    while (high - low > 1).any():
        steps = np.arange(_PROBES + 1).astype(object)
        probes = low[..., None] + (high - low)[..., None] * steps // _PROBES
        first = (count(probes.astype(np.int64)) >= ranks[..., None]).argmax(-1)[..., None]
        low, high = (np.take_along_axis(probes, i, -1)[..., 0] for i in (first - 1, first))
    found = order_keys(high.astype(np.int64).view(np.float64)).view(np.float64)
    return [tuple(np.unique(cuts).tolist()) for cuts in found]
