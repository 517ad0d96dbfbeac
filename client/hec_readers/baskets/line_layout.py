"""Telling from its first lines whether text has a basket a line, and how."""

import itertools
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from hec_miners.errors import HecError
from hec_miners.wording import named
from hec_readers.baskets import signs
from hec_readers.baskets.lines import Lines, unclear_delimiter, unwrapped, without_comments
from hec_readers.baskets.shape import Shape
from hec_readers.baskets.signs import GAP_WORDS, SAMPLE_ROWS, SURE_ROWS
from hec_readers.baskets.splitting import BLANKS, cell_items, find_mark, is_list, split_rows
from hec_readers.formats.delimited import choose_delimiter
from hec_readers.formats.header import Row
from hec_readers.formats.streams import Text
from hec_readers.options import ReadOptions
from hec_readers.source import Field, Source, numbered

_SAMPLE_BYTES = 1 << 17
_TITLE_ROWS = 5
_DECLARATIONS = re.compile(r"(?:@[A-Z_]+(?:=.*)?\n|[#%].*\n|\n)*+")  # SPMF's


class _UnclearError(HecError):
    """The text could be baskets or a table."""


@dataclass(frozen=True)
class Tabular:
    """The text is a table, whose columns must tell how it holds baskets."""

    header: bool | None
    delimiter: str
    skip_rows: int


def find_lines(
    text: Text, shape: Shape, options: ReadOptions, usual: str | None, expect_table: bool = False
) -> Lines | Tabular:
    """`usual` is the delimiter of like data, for lines that show none."""
    text.skip(options.skip_rows)
    names, start = _declared_names(text), text.line
    given: str | None = choose_delimiter(text, options.delimiter)
    if text.line == start:  # there was no line that names the delimiter
        given = options.delimiter
    head = text.peek()
    head = head[: head.find(b"\n", _SAMPLE_BYTES) + 1 or len(head)]
    if b"\0" in head:
        raise text.wrong_encoding(text.line)
    if re.match(rb"""\s*(\[\s*[\[{]|\{\s*"[^"]*"\s*:)""", head):
        raise HecError(f"{text.name} is JSON. Save a basket a line, or load it in Python.")
    comments = _comment_starts(text.decode(head, text.line).split("\n")[:SAMPLE_ROWS])
    lines = without_comments(head, comments).decode().split("\n")
    lines = lines[: SAMPLE_ROWS + next((i for i, line in enumerate(lines) if line), 0)]
    if given != options.delimiter and _within_cells(lines):
        given = None
    delimiter, nested = _find_delimiter(text.name, lines, given or shape.item_mark, usual)
    if nested:
        cells = (cell_items(unwrapped(line), delimiter) for line in lines)
        every = list(itertools.starmap(Row, enumerate(cells, text.line)))
    else:
        every = list(split_rows("\n".join(lines), delimiter, text.line))
    width = max((row.used for row in every), default=0)  # without any trailing separators
    rows = [Row(row.line, row.cells[:width]) for row in every if row.used]
    if not nested and shape.format != "baskets":
        try:
            header = _table_header(text.name, rows, shape, options.header, expect_table)
        except _UnclearError:
            if usual is None:
                raise
            header = None  # like data had a basket a line
        if header:
            return Tabular(options.header, delimiter, options.skip_rows)
        if header is not None:
            return Tabular(False, delimiter, _title_lines(rows, options))
    heading, body = _heading(rows, options.header)
    if options.numeric or options.categorical:
        raise HecError(
            f"{text.name} is read as a basket a line, so its columns have no kinds. If it is a "
            f"table, give {named('format', 'table')}."
        )
    padding, gaps = _padding(body)
    dropped = _other_columns(heading, body, gaps) | _ignored(text.name, heading, body, options)
    first_line = text.line
    if len(body) < len(rows):
        first_line = body[0].line if body else rows[-1].line + 1
    return Lines(
        delimiter,
        given is None,
        nested,
        first_line,
        comments,
        tuple(sorted(dropped)),
        padding,
        (*gaps, *options.missing),
        names,
    )


def _declared_names(text: Text) -> dict[str, str]:
    names: dict[str, str] = {}
    while True:
        found = _DECLARATIONS.match(text.peek().decode(errors="replace"))
        if not found or not re.search(r"(?m)^@(CONVERTED|ITEM=)", found[0]):
            return names
        names.update(re.findall(r"(?m)^@ITEM=(\d+)=(.+)", found[0]))
        text.skip(found[0].count("\n"))


def _comment_starts(lines: list[str]) -> tuple[str, ...]:
    """A sign with a blank after it, or alone if it starts no item, as it would a hashtag."""
    starts = []
    for sign in "#", "%", "//":
        marked = [line for line in lines if line.startswith(sign)]
        others = "\n".join(
            line for line in lines if sign in line and not line.startswith(f"{sign} ")
        )
        firsts = [
            re.split(r"[\s,;|]", line)[0] for line in marked if line[len(sign) :][:1].isalnum()
        ]
        in_items = re.search(rf"[ \t,;|]{sign}\w", others) or len(set(firsts)) < len(firsts)
        in_items = in_items or any(re.match(r"#[A-Z/0]+[!?A]", line) for line in marked)  # #N/A
        starts.append(sign if marked and not in_items else f"{sign} ")
    return (*starts, "```")  # the fence of text that was pasted from a page


def _find_delimiter(
    source: str, lines: list[str], given: str | None, usual: str | None
) -> tuple[str, bool]:
    """The delimiter, and whether it is within a line's one cell or list."""
    lines = [line for line in lines if line.strip()]
    inner = list(map(unwrapped, lines))
    if 2 * sum(map(is_list, inner)) > len(lines):
        return given or find_mark(inner) or BLANKS, True
    if given:
        return given, False
    if usual is None and (within := _within_cells(lines)):
        return within, True
    mark = find_mark(lines)
    if mark is None:
        return usual or BLANKS, False
    blanks = sum(BLANKS in line.strip() for line in lines)
    if mark != usual and 20 * sum(mark in line for line in lines) < blanks:
        raise unclear_delimiter(source, mark)
    return mark, False


def _within_cells(lines: list[str]) -> str | None:
    """The mark between items, if each line is one cell."""
    if not any('"' in line for line in lines):
        return None
    lines = [line.rstrip(" \t,;") for line in lines]
    return None if find_mark(lines) else find_mark(list(map(unwrapped, lines)))


def _table_header(
    source: str, rows: list[Row], shape: Shape, header: bool | None, expected: bool
) -> bool | None:
    """Whether the table has a header, or None if the rows are baskets."""
    if len(rows) < 2:
        return header is not False if shape.needs_columns else None
    [(width, usual)] = Counter(len(row.cells) for row in rows).most_common(1)
    even = width > 1 and usual >= 0.9 * len(rows) - (len(rows) > SURE_ROWS)
    if not even:
        return header is not False if shape.needs_columns else None
    # A table may have a title above its header.
    first = next((row for row in rows if len(row.cells) == width and row.cells[1]), rows[0])
    body = [row.cells for row in rows if row.line > first.line and row.cells != first.cells]
    body = [cells for cells in body if len(cells) == width]
    names = [name for name in first.cells if name]
    if header is None:
        repeats = sum(row.cells == first.cells for row in rows) - 1  # as where files were joined
        header = _names_columns(names, body) and repeats <= len(rows) // 50
        if header and width == 2 and signs.are_codes([names[0], *(row[0] for row in body)]):
            header = False
        if not header and shape.format == "table":
            return True  # the tables' own rule will tell
    if shape.needs_columns:
        return header or shape.item_column not in (None, *map(numbered, range(width)))
    flags = width > 2 and signs.are_flags(cell for row in body for cell in row[1:])
    if not header:
        return _headerless_table(source, [first.cells, *body], flags)
    if (width > 2 and sum(map(signs.is_heading, names)) > 1) or signs.are_positions(names):
        return True if flags else None
    if flags or expected or (width == 2 and any(map(signs.names_id, names))):
        return True
    if len(rows) > SURE_ROWS and not signs.like_baskets(body):
        return True
    raise _unclear_format(source, width)


def _title_lines(rows: list[Row], options: ReadOptions) -> int:
    """The lines above a table that has no header."""
    first = next((row for row in rows[:_TITLE_ROWS] if row.used > 1), None)
    return options.skip_rows if first is None or options.header is False else first.line - 1


def _headerless_table(source: str, rows: list[list[str]], flags: bool) -> bool | None:
    """False for a table, or None for baskets that are all of one size."""
    firsts, lasts = [row[0] for row in rows], [row[-1] for row in rows]
    ids, width = set(firsts), len(rows[0])
    if flags and any(row.count("0") > 1 for row in rows):
        return False
    if len(ids) <= SURE_ROWS // 2 and len(set(lasts)) <= SURE_ROWS // 2 and len(rows) > SURE_ROWS:
        return None
    apart, coded = ids.isdisjoint(lasts), signs.are_codes(ids)
    filled = sum(map(bool, lasts)) >= 0.9 * len(lasts)
    if width == 2 and filled and apart and len(rows) > 2:
        if coded != signs.are_codes(lasts):
            return False
        if len(rows) > SURE_ROWS:
            raise _unclear_format(source, width)
    grouped = len([*itertools.groupby(firsts)]) == len(ids)
    if coded and grouped and SURE_ROWS < len(ids) < len(rows) and filled:
        raise _unclear_format(source, width)
    return None


def _unclear_format(source: str, width: int) -> HecError:
    return _UnclearError(
        f"{source} has {width} cells in every line, so it could be a table. Give "
        f"{named('format', 'baskets')} for a basket a line, {named('format', 'long')} for a row "
        f"per item, or {named('format', 'table')} for an ordinary table."
    )


def _names_columns(names: list[str], body: Sequence[Sequence[str]]) -> bool:
    """A header's words occur only there."""
    below = {cell for row in body for cell in row}
    if len(names) > 2 and signs.are_positions(names):
        return not all(map(signs.is_number, filter(None, below))) or signs.are_flags(below)
    if len(set(names)) == len(names) > 2:
        amounts = {cell for row in body for cell in row[1:]}
        if signs.are_flags(amounts):
            return not signs.are_flags(names[1:])
        # Items may be named by numbers, above their quantities.
        worded = None in map(signs.quantity, names[1:]) or signs.names_id(names[0])
        if worded and names[0] not in below and None not in map(signs.quantity, amounts):
            return not signs.are_codes([names[0], *(row[0] for row in body)])
    return below.isdisjoint(names) and 3 * sum(map(signs.is_number, names)) < len(names)


def _heading(rows: list[Row], header: bool | None) -> tuple[Row | None, list[Row]]:
    """The row that names the columns, if any, and the baskets below it and any title."""
    if header is not None:
        return (rows[0], rows[1:]) if header and rows else (None, rows)
    for i, row in enumerate(rows[:_TITLE_ROWS]):
        names, body = list(filter(None, row.cells)), rows[i + 1 :]
        below = {cell for other in body if other.cells != row.cells for cell in other.cells}
        if body and len(names) > 2 and signs.are_positions(names):
            if not all(map(signs.is_number, filter(None, below))):
                return row, body
        elif not below.isdisjoint(names):
            break
        if any(map(signs.is_heading, names)) and not any(map(signs.is_heading, below)):
            known = signs.is_heading, signs.names_id, signs.names_date
            if all(any(test(name) for test in known) for name in names) or _numbered(names):
                return row, body
        gaps = [b.line > a.line + 1 for a, b in itertools.pairwise(rows)]
        if len(body) > SURE_ROWS and gaps[i] and 4 * sum(gaps) < len(gaps):
            return _heading(body, None)
    return None, rows


def _numbered(names: Sequence[str]) -> bool:
    return sum(signs.is_heading(name) and name[-1].isdigit() for name in names) > 1


def _padding(rows: list[Row]) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The words that pad these rows, and all that may pad others. No item comes after padding."""
    filled = [list(filter(None, row.cells)) for row in rows]
    words = set(GAP_WORDS)
    if len({len(cells) for cells in filled}) == 1:
        repeated = {cells[-1] for cells in filled if cells[-2:-1] == cells[-1:]}
        words |= repeated & {"0", "-", "none", "."}
    items = {a for cells in filled for a, b in itertools.pairwise(cells) if b not in words}
    gaps = tuple(sorted(words - items))
    return tuple(sorted({cell for cells in filled for cell in cells}.intersection(gaps))), gaps


def _other_columns(heading: Row | None, rows: list[Row], gaps: tuple[str, ...]) -> set[int]:
    """The columns that name the basket or count its items."""
    dropped = set()
    if heading and any(map(signs.is_heading, heading.cells)):
        numbered_places = _numbered(heading.cells)
        for j, name in enumerate(heading.cells[: heading.used - (not numbered_places)]):
            if not (signs.is_heading(name) and name[-1].isdigit()):
                dropped.add(j)
    for j in range(2):
        own = [row.cell(j) for row in rows]
        rests = [[c for c in row.cells[j + 1 :] if c and c not in gaps] for row in rows]
        if j not in dropped and not _counts_or_names(own, rests):
            break
        dropped.add(j)
    return dropped


def _counts_or_names(cells: list[str], baskets: list[list[str]]) -> bool:
    if len(cells) < 3 or not signs.are_codes(cells) or not all(cells):
        return False
    items = Counter(itertools.chain.from_iterable(baskets))
    unlike_items = not any(signs.are_codes([cells[0], item]) for item in items)
    many = len(cells) > SURE_ROWS
    if cells == [str(len(basket)) for basket in baskets]:
        return len(set(cells)) > 1 and (many or unlike_items)
    if len(set(cells)) < len(cells) or len(items) == items.total():
        return False
    numbers = [int(re.sub(r"\D", "", cell)[-18:]) for cell in cells]
    in_turn = all(b == a + 1 for a, b in itertools.pairwise(numbers))
    return (many and (in_turn or unlike_items)) or (in_turn and unlike_items and numbers[0] <= 1)


def _ignored(source: str, heading: Row | None, rows: list[Row], options: ReadOptions) -> set[int]:
    if not options.ignore:
        return set()
    width = max((row.used for row in rows), default=0)
    names = [(heading and heading.cell(j)) or numbered(j) for j in range(width)]
    try:
        return Source(source, [*map(Field, names)], lambda _: iter(())).chosen(
            options.ignore, "ignore"
        )
    except HecError as problem:
        raise HecError(f"{problem.message} To leave out items, give {named('exclude')}.") from None
