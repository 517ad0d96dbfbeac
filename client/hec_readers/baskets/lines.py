"""Text with a basket on each line."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from hec_miners.arrays import Ints
from hec_miners.errors import HecError
from hec_miners.wording import listing, named
from hec_readers.arrow import Cells, nulled, strings
from hec_readers.baskets.opening import opened_text
from hec_readers.baskets.parts import Baskets, numbered
from hec_readers.baskets.splitting import BLANKS, joined_rows, split_cells, split_plain, split_rows
from hec_readers.formats.quotes import blocks
from hec_readers.formats.streams import Block, Text
from hec_readers.options import ReadOptions
from hec_readers.source import Span

_BLOCK_BYTES = 1 << 20
_ONE_CELL = re.compile(r'\s*"((?:[^"]|"")*+)"[\s,;]*')


@dataclass(frozen=True)
class Lines:
    """Empty cells are not items, and a line with no item is not a basket."""

    delimiter: str
    guessed: bool  # the delimiter is not the user's word
    nested: bool  # a line is one cell or list, and the delimiter is within that
    first_line: int  # of the baskets
    comments: tuple[str, ...]  # what a line that is no basket starts with
    dropped: tuple[int, ...]  # the columns that hold no items
    padding: tuple[str, ...]  # the words that were found to stand for no item
    gaps: tuple[str, ...]  # all such words
    names: dict[str, str]  # for the items' numbers, as SPMF declares them

    def describe(self) -> str:
        how = f"a basket a line, with {mark_name(self.delimiter)} between items"
        left_out = [f"column {column + 1}" for column in self.dropped]
        if self.first_line > 1:
            left_out.insert(0, f"what is above line {self.first_line}")
        if self.padding:
            left_out.append(listing(self.padding))
        return f"{how}, without {' and '.join(left_out)}" if left_out else how

    def read(self, path: Path, options: ReadOptions, span: Span | None = None) -> Iterator[Baskets]:
        with opened_text(path, options) as opened:
            assert opened
            text = opened[0]
            text.skip(self.first_line - text.line)
            if span is not None:
                text.jump(span)
            for block in self.blocks(text):
                yield self.part(text, block)

    def blocks(self, text: Text) -> Iterator[Block]:
        """The rest of the text, without its comments."""
        text = text.rewritten(lambda lines: without_comments(lines, self.comments))
        if not self.nested:
            return blocks(text, self.delimiter, _BLOCK_BYTES)
        return text.blocks(1)

    def part(self, text: Text, block: Block) -> Baskets:
        cells, sizes = self._split(text, block)
        if self.dropped:
            columns = np.arange(len(cells)) - np.repeat(sizes.cumsum() - sizes, sizes)
            cells = nulled(cells, np.isin(columns, self.dropped))
        baskets = numbered(cells, sizes).tidied(self.gaps).filled()
        if self.names:
            names = strings(self.names.get(item, item) for item in baskets.names())
            return replace(baskets, items=names)
        return baskets

    def _split(self, text: Text, block: Block) -> tuple[Cells, Ints]:
        if self.nested:
            lines = text.decode(block.rows, block.first_line).split("\n")
            return split_cells(strings(map(unwrapped, lines)), self.delimiter)
        if b'"' in block.rows:
            rows = split_rows(text.decode(block.rows, block.first_line), self.delimiter)
            return joined_rows([row.cells for row in rows])
        if self.guessed and self.delimiter == BLANKS and b"," in block.rows:
            raise unclear_delimiter(text.name, ",")
        return split_plain(text.lines(block), self.delimiter)


def plain_lines(delimiter: str) -> Lines:
    return Lines(delimiter, False, False, 1, (), (), (), (), {})


def unwrapped(line: str) -> str:
    """A line that is one quoted cell, without the quotes."""
    found = _ONE_CELL.fullmatch(line)
    return found[1].replace('""', '"') if found else line


def without_comments(lines: bytes, starts: tuple[str, ...]) -> bytes:
    """Comments become empty lines, so that the others keep their numbers."""
    present = [re.escape(start.encode()) for start in starts if start[0].encode() in lines]
    if not present:
        return lines
    # A pattern that starts with a line end is many times as quick as one with ^.
    return re.sub(rb"\n(?:%s).*" % b"|".join(present), b"\n", b"\n" + lines)[1:]


def mark_name(mark: str) -> str:
    names = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars", BLANKS: "blanks"}
    return names.get(mark, repr(mark))


def unclear_delimiter(source: str, mark: str) -> HecError:
    either = named("delimiter", "tab" if mark == "\t" else mark)
    return HecError(
        f"{source}: only a few lines have {mark_name(mark)} in them, so it is unclear what "
        f"separates the items. Give {either} or {named('delimiter', 'space')}."
    )
