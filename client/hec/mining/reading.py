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
from hec_miners.errors import HecError
from hec_readers import ReadOptions, memory_columns, read_columns
from hec_readers.arrow import Cells
from hec_readers.formats.arff import is_arff
from hec_readers.formats.files import open_sources
from hec_readers.formats.frames import column_cells, frame_columns, frame_source, positional
from hec_readers.formats.streams import Text, decompressed
from hec_readers.parallel import Pool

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
    if (lists := list_column(columns, shape)) is not None:
        return encode([from_list_column(columns[lists])])
    format_ = shape.declared or format_of_table("the frame", names)
    if format_ == "long":
        return from_long([frame_source("the frame", names, columns)], shape, options.missing)
    if format_ == "baskets":
        return from_lists(zip(*(cells.to_pylist() for cells in columns), strict=True))
    return from_table(memory_columns(data, options, threads), shape.bins)


def list_column(columns: list[Cells], shape: Shape) -> int | None:
    """The column that holds a basket in each cell, if there is just one."""
    lists = [j for j, cells in enumerate(columns) if hasattr(cells, "value_lengths")]
    return lists[0] if len(lists) == 1 and shape.declared in (None, "baskets") else None


def file_format(path: Path, shape: Shape, options: ReadOptions) -> tuple[Format, ReadOptions]:
    """How a file or folder holds its baskets, and the options to read a table with."""
    format_ = shape.declared
    if not (format_ or _binary(path)):
        with _opened(path, options.encoding) as text:
            format_, delimiter = _text_format(text, shape, options)
        options = options if format_ == "baskets" else replace(options, delimiter=delimiter)
    return format_ or _format_of_columns(path, options), options


def guess_notices(path: Path, shape: Shape, format_: Format) -> list[str]:
    if shape.declared or format_ == "baskets":
        return []
    return [f"read {path} as {_READ_AS[format_]}. If it is not, give --format."]


def _text_format(text: Text, shape: Shape, options: ReadOptions) -> tuple[Format | None, str]:
    """The format and the delimiter. ARFF is a table, whose columns must tell the format."""
    if not shape.declared and is_arff(text):
        return None, options.delimiter or ","
    text.skip(options.skip_rows)
    delimiter = options.delimiter or find_delimiter(text)
    rows = [*itertools.islice(split_lines(sample(text), delimiter), SAMPLE_ROWS)]
    return shape.declared or format_of_text(text.name, rows, options.header), delimiter


def _from_file(path: Path, shape: Shape, options: ReadOptions, threads: int | None) -> Baskets:
    format_ = shape.declared
    if format_ in (None, "baskets") and not _binary(path):
        with _opened(path, options.encoding) as text:
            format_, delimiter = _text_format(text, shape, options)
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
    return replace(baskets, notices=(*guess_notices(path, shape, format_), *baskets.notices))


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
