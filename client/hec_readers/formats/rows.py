"""Rows of a text table or a sheet that are not data: blank ones, repeated headers and totals."""

from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow.compute as pc

from hec_miners.arrays import Bools
from hec_miners.wording import counted, quote
from hec_readers.arrow import Cells, among, matches, select
from hec_readers.source import Batch, Source

_TOTAL = r"(?i)\s*((grand )?totals?|sum|summe|gesamt)\s*:?\s*"
_FIGURE = r"[^\pL]*"


def data_batches(
    source: Source, parts: Iterable[list[Cells]], wanted: list[int], has_header: bool
) -> Iterator[Batch]:
    """Batches of the wanted columns, from parts that each hold every column as text."""
    names, headers = source.names, 0
    for columns, last in _marking_last(part for part in parts if len(part[0])):
        if has_header and len(names) > 1 and (repeats := _rows_like(columns, names)).any():
            headers += int(repeats.sum())
            columns = [select(cells, ~repeats) for cells in columns]
        blank = _rows_like(columns, [""] * len(names))
        if last and (row := _totals_row(columns, blank)) is not None:
            word = quote(columns[0][row].as_py())
            source.notices.append(f"{source.name}: skipped the last row, {word}, as totals.")
            columns, blank = [cells[:row] for cells in columns], blank[:row]
        yield Batch(len(blank), [columns[j] for j in wanted], blank if blank.any() else None)
    if headers:
        source.notices.append(f"{source.name}: skipped {counted(headers, 'repeat')} of the header.")


def _marking_last(parts: Iterator[list[Cells]]) -> Iterator[tuple[list[Cells], bool]]:
    part = next(parts, None)
    while part is not None:
        following = next(parts, None)
        yield part, following is None
        part = following


def _rows_like(columns: list[Cells], texts: list[str]) -> Bools:
    alike = np.ones(len(columns[0]), bool)
    for cells, text in zip(columns, texts, strict=True):
        alike &= among(pc.ascii_trim_whitespace(cells), [text])
        if not alike.any():
            break
    return alike


def _totals_row(columns: list[Cells], blank: Bools) -> int | None:
    """The last row, if it alone starts with a word like Total, and the rest of it is figures."""
    filled = np.flatnonzero(~blank)
    if len(filled) < 3 or len(columns) < 2:
        return None
    row = int(filled[-1])
    if not matches(columns[0][row : row + 1], _TOTAL)[0] or matches(columns[0], _TOTAL).sum() > 1:
        return None
    return row if all(matches(cells[row : row + 1], _FIGURE)[0] for cells in columns[1:]) else None
