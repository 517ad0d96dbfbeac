"""Opening the files that hold baskets as text, whatever they are saved as."""

import csv
import io
import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import Any

from hec_miners.errors import HecError
from hec_readers.baskets.signs import SAMPLE_ROWS
from hec_readers.formats.arff import is_arff
from hec_readers.formats.delimited import delimited_source
from hec_readers.formats.files import WORKBOOK_MAGIC, TableFile, names_file, table_files
from hec_readers.formats.streams import Text, decompressed
from hec_readers.formats.workbook import cell_text, sheet_rows
from hec_readers.options import ReadOptions
from hec_readers.parallel import Pool
from hec_readers.source import Source
from hec_system.files import PathLike


def basket_files(paths: Sequence[PathLike]) -> list[TableFile]:
    files: list[TableFile] = []
    for path in map(Path, paths):
        own = sorted(path.rglob("[!.]*.basket*"), key=lambda p: p.parts) if path.is_dir() else []
        files += table_files(own or [path])
    return files


@contextmanager
def opened_text(path: Path, options: ReadOptions) -> Iterator[tuple[Text, list[str]] | None]:
    """The file's text and notices, or None if its format is always a table. A sheet becomes CSV."""
    with path.open("rb") as stream:
        start = stream.peek(8)
        if start.startswith(b"PAR1") or path.suffix.lower() == ".parquet" or names_file(path):
            yield None
        elif start.startswith(WORKBOOK_MAGIC):
            rows, notices = sheet_rows(str(path), stream, options.sheet)
            lines = io.StringIO()
            csv.writer(lines).writerows([*map(cell_text, row)] for row in rows)
            yield Text(str(path), io.BytesIO(lines.getvalue().encode()), "utf-8"), notices
        else:
            text = Text(str(path), decompressed(stream), options.encoding)
            yield None if is_arff(text) else (text, [])


@contextmanager
def opened_start(file: TableFile, options: ReadOptions, pool: Pool) -> Iterator[Source]:
    """A table, of which only the first rows need be there. That saves parsing a block of text."""
    if not file.folders and not is_sheet(file.path):
        with opened_text(file.path, options) as opened:
            lines = opened[0].peek().split(b"\n", SAMPLE_ROWS + options.skip_rows) if opened else []
        start = b"\n".join(lines[:-1])
        if len(lines) > SAMPLE_ROWS + options.skip_rows and start.count(b'"') % 2 == 0:
            yield delimited_source(Text(str(file.path), io.BytesIO(start), "utf-8"), options, pool)
            return
    with file.open(options, pool) as source:
        yield source


def is_sheet(path: Path) -> bool:
    with path.open("rb") as stream:
        return stream.read(8).startswith(WORKBOOK_MAGIC)


@contextmanager
def rereadable(paths: Sequence[PathLike]) -> Iterator[tuple[list[Path], Callable[[str], str]]]:
    """The paths, with copies in place of standard input and pipes, which can be read only once."""
    if not any(map(is_pipe, paths)):
        yield list(map(Path, paths)), str
        return
    with tempfile.TemporaryDirectory(prefix="hec-") as folder:
        copies = list(map(Path, paths))
        for i, path in enumerate(copies):
            if is_pipe(path):
                copies[i] = Path(folder, "standard input" if str(path) == "-" else f"pipe {i + 1}")
                with opened_pipe(path) as given, copies[i].open("ab") as copy:
                    shutil.copyfileobj(given, copy)

        def renaming(message: str) -> str:
            return message.replace(folder + os.sep, "")

        try:
            yield copies, renaming
        except HecError as problem:
            raise HecError(renaming(problem.message)) from None


def is_pipe(path: PathLike) -> bool:
    return str(path) == "-" or Path(path).is_fifo() or Path(path).is_char_device()


def opened_pipe(path: PathLike) -> AbstractContextManager[Any]:
    return nullcontext(sys.stdin.buffer) if str(path) == "-" else Path(path).open("rb")
