"""Files as partitions. Every executor must see them at the same path as the driver does."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

from hec.engines.engine import Loader
from hec_miners.errors import HecError
from hec_readers import ReadOptions
from hec_readers.formats.files import TableFile, table_files
from hec_readers.parallel import Pool
from hec_readers.source import Source


def table_loaders(paths: Sequence[str], options: ReadOptions) -> list[Loader]:
    return [partial(_table, file, options) for file in _files(paths)]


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
