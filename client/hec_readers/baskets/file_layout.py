"""Telling from their starts how some files hold baskets."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from hec_miners.errors import HecError
from hec_miners.wording import named
from hec_readers.baskets.column_layout import find_columns
from hec_readers.baskets.columns import ItemColumn, ItemColumns
from hec_readers.baskets.line_layout import Tabular, find_lines
from hec_readers.baskets.lines import Lines, unclear_delimiter
from hec_readers.baskets.opening import is_sheet, opened_start, opened_text
from hec_readers.baskets.shape import Shape
from hec_readers.baskets.splitting import BLANKS
from hec_readers.baskets.tables import TableItems
from hec_readers.formats.files import TableFile
from hec_readers.formats.streams import Text
from hec_readers.options import ReadOptions
from hec_readers.parallel import Pool

Layout = Lines | ItemColumn | ItemColumns | TableItems
_OnLines = Callable[[Text, Lines], None]


@dataclass(frozen=True, eq=False)
class Understanding:
    """With neither `lines` nor `columns`, the files are an ordinary table."""

    options: ReadOptions  # to read them with
    lines: tuple[Lines, ...] = ()  # for each file
    columns: ItemColumn | ItemColumns | None = None
    notices: tuple[str, ...] = ()


def understand(
    files: Sequence[TableFile],
    shape: Shape,
    options: ReadOptions,
    pool: Pool,
    like: Layout | None,
    on_lines: _OnLines,
) -> Understanding:
    """`on_lines` is given each file that has a basket a line, open at its first basket."""
    found = _as_lines(files, shape, options, like, on_lines)
    if isinstance(found, Understanding):
        return found
    if found is not None:
        options = replace(options, header=found.header, skip_rows=found.skip_rows)
        if found.delimiter == BLANKS:
            options = replace(options, delimiter=BLANKS)
    if isinstance(like, TableItems):
        return Understanding(options)
    with opened_start(files[0], options, pool) as source:
        return Understanding(options, columns=find_columns(source, shape, options))


def _as_lines(
    files: Sequence[TableFile],
    shape: Shape,
    options: ReadOptions,
    like: Layout | None,
    on_lines: _OnLines,
) -> Understanding | Tabular | None:
    """Unless the first file is a table: in text, or None in another format."""
    usual = like.delimiter if isinstance(like, Lines) and not like.nested else None
    layouts: list[Lines] = []
    notices: list[str] = []
    for file in files:
        with opened_text(file.path, options) as opened:
            found = None
            if opened is not None:
                text, noted = opened
                table = like is not None and not isinstance(like, Lines)
                found = find_lines(text, shape, options, usual, table)
                if isinstance(found, Lines) and found.delimiter == BLANKS and is_sheet(file.path):
                    found = replace(found, delimiter=",")  # a sheet's cells are whole items
            if not isinstance(found, Lines):
                if not layouts:
                    return found
                raise HecError(
                    f"{file.path} is a table, unlike {files[0].path}. Files that are read "
                    f"together must be alike. If they are, give {named('format')}."
                )
            earlier = zip(files, layouts, strict=False)
            if usual == BLANKS != found.delimiter and any(_splits(*e, options) for e in earlier):
                raise unclear_delimiter(str(file.path), found.delimiter)
            text.skip(found.first_line - text.line)
            on_lines(text, found)
        layouts.append(found)
        notices += [*file.notices, *noted]
        if not found.nested:
            usual = found.delimiter
    return Understanding(options, tuple(layouts), notices=tuple(notices))


def _splits(file: TableFile, lines: Lines, options: ReadOptions) -> bool:
    """Whether any line has been taken for several items."""
    return any((part.sizes > 1).any() for part in lines.read(file.path, options))
