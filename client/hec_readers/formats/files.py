"""From the paths that a user gives to sources, each in its own format."""

import io
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, cast
from urllib.parse import unquote

import pyarrow as pa

from hec_miners.errors import HecError
from hec_miners.wording import listing
from hec_readers.arrow import strings
from hec_readers.formats.arff import arff_source, is_arff
from hec_readers.formats.delimited import delimited_source
from hec_readers.formats.names import names_source
from hec_readers.formats.parquet import parquet_source
from hec_readers.formats.streams import Text, decompressed
from hec_readers.formats.workbook import workbook_source
from hec_readers.options import ReadOptions
from hec_readers.parallel import Pool
from hec_readers.source import Batch, Field, Source
from hec_system.files import PathLike

Paths = PathLike | Sequence[PathLike]

_COMPRESSED = (".gz", ".zst", ".xz", ".bz2")
_TABLES = (".csv", ".tsv", ".tab", ".parquet", ".pq", ".arff", ".dat", ".data")
_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
_WORKBOOK_MAGIC = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


@dataclass(frozen=True)
class TableFile:
    path: Path
    folders: Sequence[str]  # between the folder that the user gave and the file
    notices: Sequence[str]

    @contextmanager
    def open(self, options: ReadOptions, pool: Pool) -> Iterator[Source]:
        with _opened(self.path, options, pool) as source:
            source.notices.extend(self.notices)
            yield _with_partitions(source, self.folders)


def open_sources(paths: Paths, options: ReadOptions, pool: Pool) -> Iterator[Source]:
    """Each source can be read until the next is asked for. `-` is standard input."""
    for file in table_files(paths):
        with file.open(options, pool) as source:
            yield source


def table_files(paths: Paths) -> Iterator[TableFile]:
    for given in map(Path, [paths] if isinstance(paths, str | os.PathLike) else paths):
        files, others = _folder_tables(given) if given.is_dir() else ([given], [])
        notices = [f"{given}: skipped {listing(others)}, as not tables."] * bool(others)
        for path in files:
            yield TableFile(path, path.relative_to(given).parts[:-1], notices)
            notices = []


def _folder_tables(folder: Path) -> tuple[list[Path], list[str]]:
    """The tables in order of name, and the names of the other files."""
    # Spark and Office leave files such as _SUCCESS, .crc and ~$book.xlsx beside the data.
    files = sorted(
        path
        for path in folder.rglob("*")
        if path.is_file()
        and path.stat().st_size
        and not any(part.startswith((".", "_", "~$")) for part in path.relative_to(folder).parts)
    )
    tables = [path for path in files if _suffix(path) in _TABLES + _WORKBOOKS]
    tables = tables or [path for path in files if _suffix(path) in ("", ".txt")]
    if not tables:
        raise HecError(f"the folder {folder} holds no tables. Name the files to read.")
    others = sorted(set(files) - set(tables))
    return tables, [path.name for path in others if _suffix(path) != ".names"]


def _suffix(path: Path) -> str:
    return (Path(path.stem) if path.suffix.lower() in _COMPRESSED else path).suffix.lower()


@contextmanager
def _opened(path: Path, options: ReadOptions, pool: Pool) -> Iterator[Source]:
    if str(path) == "-":
        stream = io.BufferedReader(cast(Any, sys.stdin.buffer))
        try:
            yield _source("standard input", stream, options, pool)
        finally:
            if not stream.closed:
                stream.detach()  # or it would close standard input
    elif names := _names_file(path):
        data = path.with_suffix(".data") if path == names else path
        with data.open("rb") as stream:
            text = Text(str(data), decompressed(stream), options.encoding)
            # Many .names files are prose, and their .data files plain CSV.
            source = names_source(names, text, options, pool, required=path == names)
            yield source or delimited_source(text, options, pool)
    else:
        with path.open("rb") as stream:
            yield _source(str(path), stream, options, pool)


def _names_file(path: Path) -> Path | None:
    """C4.5 keeps a table as STEM.names with STEM.data or STEM.test."""
    if path.suffix.lower() == ".names":
        return path
    stem = Path(path.stem).stem if path.suffix.lower() in _COMPRESSED else path.stem
    names = path.with_name(stem + ".names")
    return names if _suffix(path) in (".data", ".test") and names.is_file() else None


def _source(name: str, stream: io.BufferedReader, options: ReadOptions, pool: Pool) -> Source:
    start = stream.peek(8)
    if start.startswith((b"PAR1\x15", *_WORKBOOK_MAGIC)) or name.lower().endswith(".parquet"):
        seekable = stream if stream.seekable() else io.BytesIO(stream.read())
        if start.startswith(_WORKBOOK_MAGIC):
            return workbook_source(name, seekable, options)
        return parquet_source(name, seekable)
    text = Text(name, decompressed(stream), options.encoding)
    return (arff_source if is_arff(text) else delimited_source)(text, options, pool)


def _with_partitions(source: Source, folders: Sequence[str]) -> Source:
    """Folders such as year=2024 hold a column that the files in them leave out."""
    pairs = (map(unquote, folder.split("=", 1)) for folder in folders if "=" in folder)
    values = {name: value for name, value in pairs if not source.find(name)}
    if not values:
        return source
    cells = strings(value.replace("__HIVE_DEFAULT_PARTITION__", "") for value in values.values())
    added = len(values)

    def batches(wanted: list[int]) -> Iterator[Batch]:
        for batch in source.batches([j - added for j in wanted if j >= added]):
            own = iter(batch.columns)
            columns = [pa.repeat(cells[j], batch.rows) if j < added else next(own) for j in wanted]
            yield replace(batch, columns=columns)

    return replace(source, fields=[*map(Field, values), *source.fields], batches=batches)
