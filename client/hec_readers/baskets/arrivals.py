"""Baskets from a pipe that stays open, handed on as they arrive."""

import io
from collections.abc import Iterator
from typing import Any

from hec_miners.errors import HecError
from hec_miners.wording import named
from hec_readers.baskets.file_layout import Layout
from hec_readers.baskets.line_layout import find_lines
from hec_readers.baskets.lines import Lines
from hec_readers.baskets.opening import opened_pipe
from hec_readers.baskets.parts import merge
from hec_readers.baskets.reading import BasketReading
from hec_readers.baskets.shape import Shape
from hec_readers.formats.streams import Text
from hec_readers.options import ReadOptions
from hec_system.files import PathLike


def arrivals(
    path: PathLike, shape: Shape, options: ReadOptions, first: int, like: Layout | None
) -> Iterator[BasketReading]:
    """The layout is decided by the first lines to come, of which there are at least `first`."""
    name = "standard input" if str(path) == "-" else str(path)
    usual = like.delimiter if isinstance(like, Lines) and not like.nested else None
    with opened_pipe(path) as pipe:
        text = Text(name, _Impatient(pipe, first + options.skip_rows), options.encoding)
        piece = _piece(text)
        layout = find_lines(piece, shape, options, usual)
        if not isinstance(layout, Lines):
            raise HecError(
                f"{name} looks like a table, and only a basket a line can be read as it arrives. "
                f"Save it to a file or, if these are baskets, give {named('format', 'baskets')}."
            )
        piece.skip(layout.first_line - piece.line)
        while True:
            parts = [layout.part(piece, block) for block in layout.blocks(piece)]
            yield BasketReading(merge(parts), layout)
            if not (piece := _piece(text)).peek():
                return


def _piece(text: Text) -> Text:
    """The whole lines that have come, as a text that ends."""
    line = text.line
    piece = Text(text.name, io.BytesIO(text.take(0)), "utf-8")
    piece.line = line
    return piece


class _Impatient:
    """A stream that gives what has come, once some lines have."""

    def __init__(self, pipe: Any, lines: int) -> None:
        self._pipe, self._awaited = pipe, lines

    def read(self, size: int) -> bytes:
        data = b""
        while more := self._pipe.read1(size):
            data += more
            self._awaited -= more.count(b"\n")
            if self._awaited <= 0 or len(data) >= size:
                break
        return data
