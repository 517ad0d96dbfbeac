"""Spreadsheets. A sheet is read as the text that it would save as CSV, at full precision."""

import itertools
from collections.abc import Iterator
from datetime import timedelta
from typing import BinaryIO

from hec_miners.errors import HecError
from hec_miners.wording import listing, quote
from hec_readers.arrow import Cells, strings
from hec_readers.formats.header import Row, find_header, first_rows
from hec_readers.formats.rows import data_batches
from hec_readers.options import ReadOptions
from hec_readers.source import Batch, Field, Source

_BATCH_CELLS = 1 << 19


def workbook_source(name: str, stream: BinaryIO, options: ReadOptions) -> Source:
    cells, notices = _sheet(name, stream, options.sheet)
    every = (Row(line, list(map(_text, row))) for line, row in enumerate(cells, 1))
    rows = (row for row in every if row.line > options.skip_rows)
    head = first_rows(rows)
    header = find_header(name, head, options.header)
    body, width = itertools.chain(head[header.body :], rows), len(header.names)

    def parts() -> Iterator[list[Cells]]:
        while part := list(itertools.islice(body, max(100, _BATCH_CELLS // width))):
            if long := next((row for row in part if row.used > width), None):
                raise HecError(
                    f"{name}, row {long.line:,}: {quote(long.cells[long.used - 1])} is in a column "
                    "with no name. Name the column or empty it; if the header is further down, "
                    "give --skip-rows."
                )
            yield [strings(row.cells[j] for row in part) for j in range(width)]

    def batches(wanted: list[int]) -> Iterator[Batch]:
        return data_batches(source, parts(), wanted, options.header is not False)

    source = Source(name, list(map(Field, header.names)), batches, notices=notices + header.notices)
    return source


def _sheet(
    name: str, stream: BinaryIO, wanted: str | None
) -> tuple[Iterator[list[object]], list[str]]:
    """The rows of the wanted sheet or the first with cells, and notices."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        book = CalamineWorkbook.from_filelike(stream)
        if wanted is not None and wanted not in book.sheet_names:
            raise HecError(
                f"{name} has no sheet {quote(wanted)}. Its sheets are {listing(book.sheet_names)}."
            )
        shown = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
        titles = shown if wanted is None else [wanted]
        sheets = (book.get_sheet_by_name(title, load_merged_cells=False) for title in titles)
        sheet = next((sheet for sheet in sheets if sheet.start is not None), None)
    except CalamineError as problem:
        raise HecError(
            f"{name} cannot be read as a workbook ({problem}). If it is a zip archive, unpack it; "
            "if it has a password, save it without."
        ) from None
    if sheet is None:
        return iter([]), []
    notices = []
    if wanted is None and (others := [other for other in shown if other != sheet.name]):
        notices.append(
            f"{name}: read the sheet {quote(sheet.name)}. For {listing(others)}, give --sheet."
        )
    return (list(row) for row in sheet.iter_rows()), notices


def _text(cell: object) -> str:
    if isinstance(cell, bool):
        return "TRUE" if cell else "FALSE"
    if isinstance(cell, timedelta):
        cell = cell.total_seconds()
    return repr(cell).removesuffix(".0") if isinstance(cell, float) else str(cell).strip()
