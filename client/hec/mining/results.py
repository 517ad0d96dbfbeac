"""Mined patterns as an Arrow table, and as CSV."""

from dataclasses import dataclass
from typing import Any, BinaryIO, get_args

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hec.spreadsheet import csv_cell, csv_line
from hec_miners.apriori.patterns import Measure, Patterns, Sets
from hec_miners.apriori.settings import AprioriSettings
from hec_miners.seam import Outcome
from hec_readers.arrow import Cells, from_numpy, strings, whole

_CSV_ROWS = 1 << 16


@dataclass(frozen=True)
class Mined:
    items: Cells
    baskets: int
    outcome: Outcome[Patterns]


def to_table(patterns: Patterns, items: Cells, settings: AprioriSettings) -> Any:
    if settings.itemsets:
        columns = {"items": _lists(patterns.antecedents, items)}
    elif settings.classes:
        sides = {"class": patterns.consequents, "item": patterns.antecedents}
        columns = {name: items.take(from_numpy(side.items)) for name, side in sides.items()}
    else:
        sides = {"antecedent": patterns.antecedents, "consequent": patterns.consequents}
        columns = {name: _lists(side, items) for name, side in sides.items()}
    columns["count"] = from_numpy(patterns.counts)
    for measure in ("support",) if settings.itemsets else get_args(Measure):
        columns[measure] = from_numpy(patterns.measure(measure))
    return pa.Table.from_arrays(list(columns.values()), list(columns))


def _lists(sets: Sets, items: Cells) -> Cells:
    offsets = from_numpy(sets.offsets().astype(np.int32))
    return pa.ListArray.from_arrays(offsets, items.take(from_numpy(sets.items)))


def write_csv(patterns: Patterns, items: Cells, settings: AprioriSettings, out: BinaryIO) -> None:
    """A set is one cell, with commas between its items. One that holds a comma is quoted there."""
    names = map(str, items.to_pylist())
    texts = strings(names if settings.classes else map(_list_entry, names))
    comma, joint = strings([",", ", "])
    for start in range(0, max(1, len(patterns)), _CSV_ROWS):
        rows = np.arange(start, min(start + _CSV_ROWS, len(patterns)))
        table = to_table(patterns.take(rows), texts, settings)
        if not start:
            out.write(csv_line(table.column_names).encode())
        cells = [_csv_cells(whole(column), joint) for column in table.columns]
        lines = pc.binary_join_element_wise(*cells, comma)
        out.write("".join(line + "\n" for line in lines.to_pylist()).encode())


def _list_entry(name: str) -> str:
    return '"' + name.replace('"', '""') + '"' if "," in name or name.startswith('"') else name


def _csv_cells(column: Cells, joint: Any) -> Cells:
    if pa.types.is_list(column.type):
        column = pc.binary_join(column, joint)
    elif not pa.types.is_string(column.type):
        return column.cast(pa.string())
    coded = column.dictionary_encode()
    return strings(map(csv_cell, coded.dictionary.to_pylist())).take(coded.indices)
