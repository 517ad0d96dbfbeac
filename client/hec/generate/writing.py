"""Writing chunks in the format that a file's name asks for."""

import gzip
import io
import itertools
from collections.abc import Iterable, Iterator
from typing import Any

import pyarrow.csv

from hec.output import replacing
from hec.spreadsheet import csv_line


def write_text(chunks: Iterable[bytes], path: str | None) -> None:
    packed = path is not None and path.lower().endswith(".gz")
    with replacing(path) as stream:
        for chunk in chunks:
            # No time in the header, so that one seed gives one file.
            stream.write(gzip.compress(chunk, compresslevel=1, mtime=0) if packed else chunk)


def write_tables(tables: Iterator[Any], path: str | None) -> None:
    first = next(tables)
    tables = itertools.chain([first], tables)
    if path is None or not path.lower().endswith(".parquet"):
        write_text(
            itertools.chain([csv_line(first.column_names).encode()], map(_csv, tables)), path
        )
        return
    from pyarrow.parquet import ParquetWriter

    with replacing(path) as stream, ParquetWriter(stream, first.schema) as writer:
        for table in tables:
            writer.write_table(table)


def _csv(table: Any) -> bytes:
    text = io.BytesIO()
    pyarrow.csv.write_csv(table, text, pyarrow.csv.WriteOptions(include_header=False))
    return text.getvalue()
