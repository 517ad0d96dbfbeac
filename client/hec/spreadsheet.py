"""Tables as Parquet, or as CSV and TSV whose text stays text when a spreadsheet opens it."""

import itertools
import re
from collections.abc import Iterable
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hec_readers.arrow import Cells, strings, whole

TABLE_FORMATS = ("csv", "tsv", "parquet")

_FORMULA = re.compile(r"\s*[=+\-@]")
# A signed number or amount, or signs alone, as in grades: nothing that could call a function.
_HARMLESS = re.compile(r"[+-](\d+([.,]\d*)*|[.,]\d+)([eE][+-]?\d+|%)?|[+\-/]+|[=@]")
# Some locales split on semicolons or tabs, which would start a new cell inside unquoted text.
_NEEDS_QUOTES = re.compile(r'[",;\t\r\n]|^\s|\s$|^$')


def csv_cell(text: str) -> str:
    """Text as one CSV cell. What a spreadsheet would run gets an apostrophe in front."""
    if _FORMULA.match(text) and not _HARMLESS.fullmatch(text):
        text = "'" + text
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def csv_line(cells: Iterable[str | float | None], separator: str = ",") -> str:
    """One row. Numbers keep their full precision, and None is an empty cell."""
    texts = ("" if c is None else csv_cell(c) if isinstance(c, str) else str(c) for c in cells)
    return separator.join(texts) + "\n"


def write_tables(tables: Iterable[Any], form: str, stream: BinaryIO) -> None:
    """Write one or more Arrow tables as one. Nothing is written until the first is at hand."""
    tables = iter(tables)
    first = next(tables)
    tables = itertools.chain([first], tables)
    if form == "parquet":
        from pyarrow.parquet import ParquetWriter

        with ParquetWriter(stream, first.schema) as writer:
            for table in tables:
                writer.write_table(table)
        return
    separator = "\t" if form == "tsv" else ","
    stream.write(csv_line(first.column_names, separator).encode())
    for table in tables:
        stream.write(csv_rows(table, separator))


def csv_rows(table: Any, separator: str = ",") -> memoryview:
    if not len(table):
        return memoryview(b"")
    between, line_end, nothing = strings([separator, "\n", ""]).cast(pa.large_string())
    cells = (_texts(whole(column)) for column in table.columns)
    rows = pc.binary_join_element_wise(*cells, between, null_handling="replace")
    lines = pc.binary_join_element_wise(rows, nothing, line_end)
    _, offsets, text = lines.buffers()
    return memoryview(text)[: np.frombuffer(offsets, np.int64)[len(lines)]]


def _texts(column: Cells) -> Cells:
    if pa.types.is_string(column.type):
        column = column.dictionary_encode()
    if pa.types.is_dictionary(column.type):
        cells = strings(map(csv_cell, column.dictionary.to_pylist()))
        return cells.cast(pa.large_string()).take(column.indices)
    return column.cast(pa.large_string())
