"""Text with a basket on each line."""

import csv
import io
import re
from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow.compute as pc

from hec.mining.baskets import Baskets, Part, encode, from_list_column, kept_cells
from hec_miners.errors import HecError
from hec_readers.arrow import among, strings
from hec_readers.formats.quotes import blocks
from hec_readers.formats.streams import Block, Text

BLANKS = " "
_MARKS = "\t;|,"  # on equal evidence the earlier wins: commas also turn up inside items
_BLOCK_BYTES = 4 << 20
_SAMPLE_BYTES = 1 << 18
_QUOTED = re.compile(r'(?<![^\s,;|])"[^"]*"')
_PADDING = re.compile(r"[ \t]*+([,;|])[ \t]*+|[ \t]++")


def sample(text: Text) -> str:
    """The first whole lines, which are left to be read."""
    head = text.peek()
    head = head[: head.find(b"\n", _SAMPLE_BYTES) + 1 or len(head)]
    if b"\0" in head:
        raise text.wrong_encoding(text.line)
    return text.decode(head, text.line)


def find_delimiter(text: Text) -> str:
    """The mark that is in most lines, or BLANKS if there is none."""
    head = sample(text)
    if told := re.match(r'"?sep=([\t -~])"?\n', head):  # Excel's convention
        text.skip(1)
        return told[1]
    bare = _PADDING.sub(lambda found: found[1] or found[0], _QUOTED.sub("x", head))
    lines = [line for line in map(str.strip, bare.split("\n")) if line]
    found = {mark: sum(mark in line for line in lines) for mark in _MARKS + BLANKS}
    mark = max(_MARKS, key=found.__getitem__)
    if 0 < 20 * found[mark] < found[BLANKS]:
        raise _unclear(text, mark)
    return mark if found[mark] else BLANKS


def split_lines(lines: str, delimiter: str) -> Iterator[list[str]]:
    """Each line's cells, trimmed. Empty ones stay, except between blanks."""
    blanks = delimiter == BLANKS
    stream = io.StringIO(lines.replace("\t", " ") if blanks else lines)
    csv.field_size_limit(max(csv.field_size_limit(), len(lines)))
    for row in csv.reader(stream, delimiter=delimiter, skipinitialspace=True):
        yield [cell.strip() for cell in row if cell or not blanks]


def read_lines(text: Text, delimiter: str, missing: Sequence[str], guessed: bool) -> Baskets:
    """Empty cells are not items, and a line with no item is not a basket."""

    def parts() -> Iterator[Part]:
        for block in blocks(text, delimiter, _BLOCK_BYTES):
            if guessed and delimiter == BLANKS and b"," in block.rows and b'"' not in block.rows:
                raise _unclear(text, ",")
            cells, sizes = _split(text, block, delimiter)
            cells, sizes = kept_cells(cells, sizes, ~among(cells, ["", *missing]))
            yield cells, sizes[sizes > 0]

    return encode(parts())


def _split(text: Text, block: Block, delimiter: str) -> Part:
    if b'"' in block.rows:
        rows = list(split_lines(text.decode(block.rows, block.first_line), delimiter))
        return strings(cell for row in rows for cell in row), np.array([*map(len, rows)], np.int64)
    if delimiter == BLANKS:
        return from_list_column(pc.ascii_split_whitespace(text.lines(block)))
    cells, sizes = from_list_column(pc.split_pattern(text.lines(block), delimiter))
    return pc.utf8_trim_whitespace(cells), sizes


def _unclear(text: Text, mark: str) -> HecError:
    shown = "tab" if mark == "\t" else f"'{mark}'"
    return HecError(
        f"{text.name}: only a few lines have {shown} in them, so it is unclear what separates "
        f"the items. Give --delimiter {shown} or --delimiter space."
    )
