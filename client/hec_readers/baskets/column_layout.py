"""Telling from a table's names and first rows how it holds baskets."""

from collections import Counter

from hec_miners.errors import HecError
from hec_miners.wording import listing, named, quote
from hec_readers.arrow import Cells
from hec_readers.baskets import signs
from hec_readers.baskets.columns import ItemColumn, ItemColumns, holds_lists
from hec_readers.baskets.shape import Shape
from hec_readers.baskets.splitting import BLANKS, cell_items, find_mark, is_list
from hec_readers.cells import as_text, simplified
from hec_readers.options import ReadOptions
from hec_readers.source import Source, numbered

_SAMPLE_CELLS = 50_000
_Sample = dict[str, list[str]]  # each column's first cells, as trimmed text


def find_columns(
    source: Source, shape: Shape, options: ReadOptions
) -> ItemColumn | ItemColumns | None:
    """None for an ordinary table. This uses up the source."""
    ignored, gaps = source.chosen(options.ignore, "ignore"), options.missing
    if shape.id_column and shape.item_column is not None:
        ids = sorted(source.chosen(shape.id_column, "id_column"))
        source.position(shape.item_column, f"which {named('item_column')} names")
        keys = tuple(source.names[j] for j in ids)
        return ItemColumn(shape.item_column, keys, shape.item_mark, gaps)
    wanted = [j for j in range(len(source.fields)) if j not in ignored]
    if not wanted:
        raise HecError("there are no columns left to mine. Leave fewer out.")
    names, left_out = [source.names[j] for j in wanted], tuple(source.names[j] for j in ignored)
    batch = next(source.batches(wanted), None)
    if batch is None:
        return ItemColumns("places", left_out, gaps)
    rows = min(signs.SAMPLE_ROWS, max(100, _SAMPLE_CELLS // len(names)))
    columns = dict(zip(names, batch.columns, strict=True))
    lists = [name for name, cells in columns.items() if holds_lists(cells)]
    usable = [name for name, j in zip(names, wanted, strict=True) if not source.fields[j].unusable]
    sample = _without_blank_rows({name: _texts(columns[name][:rows], gaps) for name in usable})

    if shape.item_column is not None and shape.format != "long":
        item = source.names[source.position(shape.item_column, "which should hold the items")]
        mark = shape.item_mark or _mark_within(sample.get(item, [])) or ","
        return ItemColumn(item, (), mark, gaps)
    if shape.format == "long":
        return _long(source.name, sample, shape, gaps)
    if len(lists) == 1 and shape.format in (None, "baskets"):
        return ItemColumn(lists[0], (), None, gaps)
    labels = [name for j, name in enumerate(sample) if _is_label(name, j, sample)]
    others = (*left_out, *labels, *(name for name in names if name not in usable))
    rest = {name: cells for name, cells in sample.items() if name not in labels}
    if shape.format == "matrix":
        return ItemColumns("matrix", others, gaps)
    if shape.format == "table" or options.numeric or options.categorical:
        words = {cell.lower() for cells in sample.values() for cell in cells}
        plain = shape.format and words <= {"", "0", "1", "0.0", "1.0", "true", "false"}
        return ItemColumns("matrix", others, gaps) if plain and not options.categorical else None
    if cell := _basket_column(source.name, sample, shape):
        return ItemColumn(cell[0], (), cell[1], gaps)
    flags = rest and signs.are_flags(cell for cells in rest.values() for cell in cells)
    if flags and not shape.format and (len(rest) > 1 or not labels):
        return ItemColumns("matrix", others, gaps)
    places = [name for name in rest if signs.is_heading(name) and name[-1].isdigit()]
    if len(places) > 1 and not _are_amounts(rest) and _seldom_repeat(sample, places):
        others = (*left_out, *(name for name in names if name not in places))
        return ItemColumns("places", others, (*gaps, *signs.GAP_WORDS))
    if shape.format == "baskets" or _hold_places(names, rest):
        return ItemColumns("places", others, (*gaps, *signs.GAP_WORDS))
    if len(rest) > 1 and _are_quantities(source.name, rest):
        return ItemColumns("matrix", others, gaps)
    if len(sample) == 2 and _id_of_two(sample, sure=True) is not None:
        return _long(source.name, sample, shape, gaps)
    if len(names) == 2 or (any(map(signs.names_id, names)) and any(map(signs.names_item, names))):
        raise HecError(
            f"{source.name} has the columns {listing(names)}, which can be read in two ways. Give "
            f"{named('id_column')} and {named('item_column')} for a row per item, or "
            f"{named('format', 'table')} for a row per basket."
        )
    return None


def _texts(cells: Cells, gaps: tuple[str, ...]) -> list[str]:
    texts = ((text or "").strip() for text in as_text(simplified(cells)).to_pylist())
    return ["" if text in gaps else text for text in texts]


def _without_blank_rows(sample: _Sample) -> _Sample:
    filled = [i for i, row in enumerate(zip(*sample.values(), strict=True)) if any(row)]
    return {name: [cells[i] for i in filled] for name, cells in sample.items()}


def _is_label(name: str, position: int, sample: _Sample) -> bool:
    """Whether a column is about each row, and no item of it."""
    cells = sample[name]
    if signs.are_flags(cells):
        return False
    if len(set(cells)) == 1 < len(cells) and len(sample) > 3 and not signs.is_number(cells[0]):
        return True  # a remark that is the same in every row
    if signs.names_id(name) or signs.names_date(name):
        return 2 * len(set(cells)) > len(cells) or not any(map(signs.is_number, cells))
    if position > 0 or len(set(cells)) < len(cells):
        return False
    many = len(cells) > signs.SURE_ROWS
    if name == numbered(0) or not any(map(signs.is_number, cells)):
        return many or signs.are_codes(cells)
    # Other numbers may be measurements, unless they count the rows.
    counting = all(map(str.isdecimal, cells)) and sorted(cells, key=int) == cells
    return many and counting and len(sample) > 3


def _mark_within(cells: list[str]) -> str | None:
    """What separates items, if the cells seem to hold several."""
    filled = [cell for cell in cells if cell]
    if filled and all(map(is_list, filled)):
        return find_mark(filled) or BLANKS
    numbers = all(word.isdigit() for cell in filled for word in cell.split())
    return find_mark(filled) or (BLANKS if numbers and any(BLANKS in c for c in filled) else None)


def _basket_column(source: str, sample: _Sample, shape: Shape) -> tuple[str, str] | None:
    """The column with a whole basket in each cell, and its delimiter."""
    for name, cells in sample.items():
        beside = [other for key, other in sample.items() if key != name]
        one_row_each = len(beside) < 2 and all(len(set(other)) == len(other) for other in beside)
        # Python's lists of words are baskets anywhere, but (1, 2) could be a place on a map.
        lists = any("'" in c or '"' in c for c in cells) and all(map(is_list, filter(None, cells)))
        if not (one_row_each or signs.names_basket(name) or lists):
            continue
        mark = shape.item_mark or _mark_within(cells)
        if mark != BLANKS and signs.are_codes(cells) and not signs.names_basket(name):
            continue  # figures such as 1,5
        holders = Counter(i for cell in set(cells) for i in set(cell_items(cell, mark or BLANKS)))
        shared = any(count > 1 for count in holders.values())
        if mark and (shared or not beside or signs.names_basket(name)):
            return name, mark
        if shared and one_row_each and len(holders) < len(set(cells)):
            raise HecError(
                f"{source}: each cell of {quote(name)} may be one item or several. Give "
                f"{named('item_column', name)}, with {named('item_delimiter', 'space')} if blanks "
                "separate the items."
            )
    return None


def _seldom_repeat(sample: _Sample, names: list[str]) -> bool:
    """Whether no row has an item twice, as it may well have an answer."""
    rows = zip(*(sample[name] for name in names), strict=True)
    items = [[cell for cell in row if not signs.is_gap(cell)] for row in rows]
    return 2 * sum(len(set(row)) < len(row) for row in items) < len(items)


def _hold_places(names: list[str], sample: _Sample) -> bool:
    """Whether each row lists a basket's items, with gaps after them."""
    rows = list(zip(*sample.values(), strict=True))
    gaps = [[*map(signs.is_gap, row)] for row in rows]
    if len(sample) < 2 or any(row != sorted(row) for row in gaps):
        return False
    if not signs.are_positions(names):
        return len(sample) > 2 and any(map(any, gaps)) and signs.like_baskets(rows)
    repeats = not _seldom_repeat(sample, list(sample))
    words = not any(signs.is_number(cell) for row in rows for cell in row)
    moving = len({(j, c) for row in rows for j, c in enumerate(row) if c}) > len(
        {cell for row in rows for cell in row if cell}
    )
    return moving and not repeats and (words or any(map(any, gaps)))


def _are_amounts(sample: _Sample) -> bool:
    cells = {cell for cells in sample.values() for cell in cells}
    return not cells.isdisjoint(["0", "0.0"]) and None not in map(signs.quantity, cells)


def _are_quantities(source: str, sample: _Sample) -> bool:
    """Whether the columns hold amounts, of which many are nothing."""
    amounts: Counter[float | None] = Counter()
    lacking = 0
    for cells in sample.values():
        own = Counter(cells)
        found = {cell: signs.quantity(cell) for cell in own}
        if None in found.values():
            return False
        lacking += 0 in found.values()
        for cell, count in own.items():
            amounts[found[cell]] += count
    if not amounts or lacking < 0.7 * len(sample):
        return False
    nothing = amounts[0] / amounts.total()
    whole = all(amount is not None and amount >= 0 and amount % 1 == 0 for amount in amounts)
    if nothing >= (0.4 if whole else 0.6):
        return True
    if nothing >= 0.3:
        raise HecError(
            f"{source} holds only numbers, and many are 0. Give {named('format', 'matrix')} if "
            f"they are quantities of items, or {named('format', 'table')} for an ordinary table."
        )
    return False


def _id_of_two(sample: _Sample, sure: bool) -> int | None:
    """Which of two columns names the basket, by their names or else by their cells."""
    names = list(sample)
    ids = [j for j, name in enumerate(names) if signs.names_id(name) and not signs.names_item(name)]
    if len(ids) == 1 and (ids == [0] or signs.names_item(names[0]) or not sure):
        return ids[0]
    items = [j for j, name in enumerate(names) if signs.names_item(name)]
    if len(items) == 1 and not sure:
        return 1 - items[0]
    coded = [j for j, cells in enumerate(sample.values()) if signs.are_codes(cells)]
    return coded[0] if len(coded) == 1 and (signs.are_positions(names) or not sure) else None


def _long(source: str, sample: _Sample, shape: Shape, gaps: tuple[str, ...]) -> ItemColumn:
    names = list(sample)
    if len(names) != 2:
        raise HecError(
            f"{source} has the columns {listing(names)}. Name the ones to read with "
            f"{named('id_column')} and {named('item_column')}."
        )
    if shape.item_column in names:
        key = 1 - names.index(shape.item_column)
    else:
        key = _id_of_two(sample, sure=False) or 0
    return ItemColumn(names[1 - key], (names[key],), shape.item_mark, gaps)
