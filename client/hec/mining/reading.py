"""From a path or a Python object to baskets."""

import io
import itertools
import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

import pyarrow as pa

from hec.mining.baskets import Baskets, encode, from_list_column
from hec.mining.formats import SAMPLE_ROWS, Format, Shape, format_of_table, format_of_text
from hec.mining.lines import find_delimiter, read_lines, sample, split_lines
from hec.mining.lists import from_lists
from hec.mining.tables import from_long, from_table
from hec.readers import ReadOptions, memory_columns, read_columns
from hec.readers.arff import is_arff
from hec.readers.files import open_sources
from hec.readers.frames import column_cells, frame_columns, frame_source, positional
from hec.readers.parallel import Pool
from hec.readers.streams import Text, decompressed
from hec_miners.errors import HecError

_BINARY_TABLES = (".parquet", ".pq", ".xlsx", ".xlsm", ".xls", ".ods")
_READ_AS = {"long": "a row per item", "table": "a table with a row per basket"}


def read_baskets(data: Any, shape: Shape, options: ReadOptions, threads: int | None) -> Baskets:
    if isinstance(data, str | os.PathLike):
        return _from_file(Path(data), shape, options, threads)
    if isinstance(data, pa.Array | pa.ChunkedArray):
        data = {"items": data}
    if isinstance(data, Mapping) or hasattr(data, "columns") or getattr(data, "ndim", 1) == 2:
        return _from_frame(data, shape, options, threads)
    return from_lists(data)


def _from_frame(data: Any, shape: Shape, options: ReadOptions, threads: int | None) -> Baskets:
    names, columns = frame_columns(data)
    names, columns = names or positional(len(columns)), [*map(column_cells, columns)]
    if not columns or not len(columns[0]):
        return encode([])
    lists = [cells for cells in columns if hasattr(cells, "value_lengths")]
    if len(lists) == 1 and shape.declared in (None, "baskets"):
        return encode([from_list_column(lists[0])])
    format_ = shape.declared or format_of_table("the frame", names)
    if format_ == "long":
        return from_long([frame_source("the frame", names, columns)], shape, options.missing)
    if format_ == "baskets":
        return from_lists(zip(*(cells.to_pylist() for cells in columns), strict=True))
    return from_table(memory_columns(data, options, threads), shape.bins)


def _from_file(path: Path, shape: Shape, options: ReadOptions, threads: int | None) -> Baskets:
    format_ = shape.declared
    if format_ in (None, "baskets") and not _binary(path):
        with _opened(path, options.encoding) as text:
            if format_ or not is_arff(text):
                text.skip(options.skip_rows)
                delimiter = options.delimiter or find_delimiter(text)
                rows = [*itertools.islice(split_lines(sample(text), delimiter), SAMPLE_ROWS)]
                format_ = format_ or format_of_text(text.name, rows, options.header)
                if format_ == "baskets":
                    return _from_lines(text, delimiter, options)
                options = replace(options, delimiter=delimiter)
            if not path.is_file():
                raise HecError(
                    f"{text.name} looks like a table, and can be read only once. Give --format "
                    f"{format_ or 'table'}."
                )
    elif format_ == "baskets":
        raise HecError(f"{path} is not a text file. Give --format long or --format table.")
    format_ = format_ or _format_of_columns(path, options)
    if format_ == "long":
        with Pool(threads) as pool:
            baskets = from_long(open_sources(path, options, pool), shape, options.missing)
    else:
        baskets = from_table(read_columns(path, options, threads), shape.bins)
    guess = f"read {path} as {_READ_AS[format_]}. If it is not, give --format."
    return baskets if shape.declared else replace(baskets, notices=(guess, *baskets.notices))


def _from_lines(text: Text, delimiter: str, options: ReadOptions) -> Baskets:
    if options.ignore or options.numeric or options.categorical:
        raise HecError(
            f"{text.name} is read as a basket a line, so it has no columns to name. If it is a "
            "table, give --format table."
        )
    text.skip(int(bool(options.header)))
    return read_lines(text, delimiter, options.missing, guessed=options.delimiter is None)


def _binary(path: Path) -> bool:
    return path.is_dir() or path.suffix.lower() in _BINARY_TABLES


def _format_of_columns(path: Path, options: ReadOptions) -> Format:
    with Pool(1) as pool:
        sources = open_sources(path, options, pool)
        return format_of_table(str(path), next(sources).names)


@contextmanager
def _opened(path: Path, encoding: str) -> Iterator[Text]:
    if str(path) == "-":
        yield Text(
            "standard input", decompressed(cast(io.BufferedReader, sys.stdin.buffer)), encoding
        )
    else:
        with path.open("rb") as stream:
            yield Text(str(path), decompressed(stream), encoding)
