"""Parquet files."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO

import pyarrow as pa

from hec_miners.errors import HecError
from hec_readers.cells import typed_field
from hec_readers.source import Batch, Source

_BATCH_CELLS = 1 << 21


def parquet_source(name: str, stream: BinaryIO) -> Source:
    import pyarrow.parquet

    with _refusing(name):
        file = pyarrow.parquet.ParquetFile(stream, buffer_size=1 << 16, pre_buffer=False)
        # pandas saves an unnamed index under such names.
        columns = [c for c in file.schema_arrow if not c.name.startswith("__index_level_")]

    def batches(wanted: list[int]) -> Iterator[Batch]:
        names = [columns[j].name for j in wanted]
        rows = max(1 << 12, _BATCH_CELLS // max(1, len(names)))
        with _refusing(name):
            for batch in file.iter_batches(rows, columns=names, use_threads=False):
                yield Batch(batch.num_rows, [batch.column(column) for column in names])

    return Source(name, [typed_field(column.name, column.type) for column in columns], batches)


@contextmanager
def _refusing(name: str) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError, OSError) as problem:
        raise HecError(f"{name} is damaged or not Parquet. Get a fresh copy. ({problem})") from None
