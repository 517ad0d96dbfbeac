"""CSV, TSV and their kin. Every cell is read as text; types are decided later."""

import csv
import io
import itertools
import re
from collections import Counter
from collections.abc import Iterator

import pyarrow as pa
import pyarrow.csv

from hec_miners.wording import counted
from hec_readers.arrow import Cells, matches, strings, whole
from hec_readers.formats.header import Row, find_header, first_rows
from hec_readers.formats.quotes import blocks
from hec_readers.formats.rows import data_batches
from hec_readers.formats.streams import HEAD_BYTES, Block, Text, block_bytes
from hec_readers.inference.numerals import decimal_shown
from hec_readers.options import MAX_COLUMNS, MAX_ROW_BYTES, ReadOptions
from hec_readers.parallel import Pool
from hec_readers.source import Batch, Field, Source

_DELIMITERS = "\t;,|"  # on equal evidence the earlier wins: commas also turn up inside cells


def delimited_source(text: Text, options: ReadOptions, pool: Pool) -> Source:
    text.skip(options.skip_rows)
    delimiter = _choose_delimiter(text, options.delimiter)
    head = next(blocks(text, delimiter, HEAD_BYTES), Block(text.line, b""))
    text.put_back(head.rows)
    decoded = text.decode(head.rows, head.first_line)
    rows = first_rows(_split(decoded, delimiter, head.first_line))
    header = find_header(text.name, rows, options.header)
    body = rows[header.body :]
    text.skip(body[0].line - head.first_line if body else decoded.count("\n"))
    columns = len(header.names)
    # A trailing separator adds cells that have no name and must stay empty.
    width = max(columns, next((len(row.cells) for row in body if row.used), 0))
    parser = _Parser(text, delimiter, columns, min(width, MAX_COLUMNS))

    def batches(wanted: list[int]) -> Iterator[Batch]:
        parts = pool.stream(parser.parse, blocks(text, delimiter, block_bytes(columns)))
        return data_batches(source, parts, wanted, options.header is not False)

    fields = [Field(name) for name in header.names]
    decimal = decimal_shown(strings(c for row in body for c in row.cells[:100]), delimiter)
    source = Source(text.name, fields, batches, decimal, notices=header.notices)
    return source


def _choose_delimiter(text: Text, given: str | None) -> str:
    head = text.peek()
    first_line = head.partition(b"\n")[0]
    if b"\0" in first_line:
        raise text.wrong_encoding(text.line)
    if told := re.fullmatch(rb'"?sep=([\t -~])"?', first_line):  # Excel's convention
        text.skip(1)
        return given or told[1].decode()
    sample = text.decode(head, text.line)

    def evidence(delimiter: str) -> int:
        rows = itertools.islice(_split(sample, delimiter, 1), 50)
        widths = Counter(len(row.cells) for row in rows if row.used)
        width = max(widths, key=lambda cells: (widths[cells], cells), default=1)
        return widths[width] if width > 1 else 0

    if given:
        return given
    found = {delimiter: evidence(delimiter) for delimiter in _DELIMITERS}
    return max(found, key=found.__getitem__) if any(found.values()) else ","


def _split(lines: str, delimiter: str, first_line: int) -> Iterator[Row]:
    csv.field_size_limit(max(csv.field_size_limit(), 8 * MAX_ROW_BYTES))
    reader = csv.reader(io.StringIO(lines), delimiter=delimiter, skipinitialspace=delimiter != " ")
    line = first_line
    for cells in reader:
        yield Row(line, [cell.strip() for cell in cells])
        line = first_line + reader.line_num


class _Parser:
    """Turns blocks into `columns` arrays of text. Most rows have `width` cells."""

    def __init__(self, text: Text, delimiter: str, columns: int, width: int) -> None:
        self._text, self._delimiter, self._columns, self._width = text, delimiter, columns, width

    def parse(self, block: Block) -> list[Cells]:
        try:
            # In a table of one column, an empty line is a row with an empty cell.
            columns = parse_rows(block.rows, self._delimiter, self._width, self._columns > 1)
            if all(matches(extra, r"\s*").all() for extra in columns[self._columns :]):
                return columns[: self._columns]
        except pa.ArrowInvalid:
            pass
        return self._parse_uneven(block)

    def _parse_uneven(self, block: Block) -> list[Cells]:
        """The slow way, for a block with lines of spaces, odd trailing separators or a fault."""
        lines = self._text.decode(block.rows, block.first_line)
        rows = []
        for row in _split(lines, self._delimiter, block.first_line):
            if row.used <= self._columns <= len(row.cells):
                rows.append(row.cells[: self._columns])
            elif row.used:
                raise self._text.error(
                    row.line,
                    f"the row has {counted(len(row.cells), 'cell')}, but the table has "
                    f"{counted(self._columns, 'column')}. Mend the row, with quotes around any "
                    f"cell that holds {self._delimiter!r}. If the table's layout was misread, "
                    "give --delimiter or --skip-rows.",
                )
        return [strings(row[j] for row in rows) for j in range(self._columns)]


def parse_rows(rows: bytes, delimiter: str, width: int, skip_empty: bool = True) -> list[Cells]:
    """Raises ArrowInvalid for a row of another width, or for text that is not UTF-8."""
    table = pyarrow.csv.read_csv(
        pa.BufferReader(rows),
        pyarrow.csv.ReadOptions(
            column_names=list(map(str, range(width))), use_threads=False, block_size=len(rows) + 1
        ),
        pyarrow.csv.ParseOptions(
            delimiter=delimiter, newlines_in_values=b'"' in rows, ignore_empty_lines=skip_empty
        ),
        pyarrow.csv.ConvertOptions(default_column_type=pa.string()),
    )
    return [whole(column) for column in table.columns]
