"""A column's distinct values, which partitions list and the driver merges."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hec_miners.arrays import Array, UInt8s
from hec_miners.errors import HecError
from hec_readers.arrow import Cells, view, whole
from hec_readers.cells import as_text, simplified

CHANGED = (
    "the data gave other rows, or another order of rows, when it was read again after a failure. "
    "Checkpoint the frame or save it as Parquet first, and do not change files while a job runs."
)


def packed(table: Any) -> UInt8s:
    """An Arrow table as the field of a record."""
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    return np.frombuffer(sink.getvalue(), np.uint8)


def unpacked(data: UInt8s) -> Any:
    table = pa.ipc.open_stream(pa.py_buffer(data)).read_all()
    table.validate(full=True)
    return table


def packed_cells(cells: Cells) -> UInt8s:
    return packed(pa.Table.from_arrays([cells], ["cells"]))


def unpacked_cells(data: UInt8s) -> Cells:
    return whole(unpacked(data)[0])


def listable(cells: Cells) -> Cells:
    """Booleans stay as they are, so that such labels come back in their own type."""
    if pa.types.is_dictionary(cells.type):
        return listable(cells.dictionary).take(cells.indices)
    return cells if pa.types.is_boolean(cells.type) else simplified(cells)


def merged(values: Cells, cells: Cells) -> Cells:
    """The distinct values of both, as they first appear. If types differ, text stands for any."""
    if cells.type != values.type:
        filled = [part.type for part in (values, cells) if part.null_count < len(part)]
        kind = filled[0] if len(filled) == 1 else pa.string()
        values, cells = _as_type(values, kind), _as_type(cells, kind)
    return pa.concat_arrays([values, cells.unique()]).unique()


def positions(cells: Cells, values: Cells) -> Array:
    """Where each cell is among the merged values, or -1."""
    found = pc.index_in(_as_type(cells, values.type), values)
    return view(found.fill_null(-1) if found.null_count else found, np.int32)


def known_positions(cells: Cells, values: Cells) -> Array:
    found = positions(cells, values)
    if found.min(initial=0) < 0:
        raise HecError(CHANGED)
    return found


def _as_type(cells: Cells, kind: Any) -> Cells:
    if cells.type == kind:
        return cells
    return (
        pa.nulls(len(cells), kind) if cells.null_count == len(cells) else as_text(simplified(cells))
    )
