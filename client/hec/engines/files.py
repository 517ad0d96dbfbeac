"""Files as partitions. Every executor must see them at the same path as the driver does."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa

from hec.engines.engine import Loader
from hec.engines.table_errands import hashes
from hec.mining.formats import Shape
from hec.mining.reading import read_baskets
from hec.mining.tables import long_columns, present
from hec_miners.errors import HecError
from hec_readers import ReadOptions
from hec_readers.arrow import from_numpy, select, view
from hec_readers.cells import as_text
from hec_readers.formats.files import TableFile, open_sources, table_files
from hec_readers.formats.frames import frame_source
from hec_readers.parallel import Pool
from hec_readers.source import Batch, Field, Source

ITEMS = "items"


def table_loaders(paths: Sequence[str], options: ReadOptions) -> list[Loader]:
    return [partial(_table, file, options) for file in _files(paths)]


def line_loaders(path: str, options: ReadOptions) -> list[Loader]:
    """Files with a basket a line, each as a column of lists."""
    return [partial(_lines, file, options) for file in _files([path])]


def long_loaders(path: str, shape: Shape, options: ReadOptions, count: int) -> list[Loader]:
    """A basket's rows may be in any of the files, so each loader reads all and keeps some ids."""
    whole = Path(path).absolute()
    return [partial(_long, whole, shape, options, share, count) for share in range(count)]


def _files(paths: Sequence[str]) -> list[TableFile]:
    if "-" in paths:
        raise HecError("an engine cannot read standard input. Give a file or a folder.")
    files = [replace(file, path=file.path.absolute()) for file in table_files(paths)]
    for file in files:
        file.path.stat()
    return files


@contextmanager
def _table(file: TableFile, options: ReadOptions) -> Iterator[Source]:
    with Pool(1) as pool, file.open(options, pool) as source:
        yield source


@contextmanager
def _lines(file: TableFile, options: ReadOptions) -> Iterator[Source]:
    baskets = read_baskets(file.path, Shape("baskets"), options, 1)
    offsets = from_numpy(np.append(0, baskets.sizes.cumsum()).astype(np.int64))
    lists = pa.LargeListArray.from_arrays(offsets, baskets.items.take(from_numpy(baskets.cells)))
    yield replace(frame_source(str(file.path), [ITEMS], [lists]), notices=list(file.notices))


@contextmanager
def _long(
    path: Path, shape: Shape, options: ReadOptions, share: int, count: int
) -> Iterator[Source]:
    def batches(_: list[int]) -> Iterator[Batch]:
        with Pool(1) as pool:
            for file in open_sources(path, options, pool):
                for batch in file.batches(long_columns(file, shape)):
                    ids, items = (present(cells, options.missing) for cells in batch.columns)
                    own = view(hashes(as_text(ids).fill_null("")), np.uint64) % count == share
                    yield Batch(int(own.sum()), [select(ids, own), select(items, own)])
                source.notices += file.notices

    source = Source(str(path), [Field("id"), Field("item")], batches)
    yield source
