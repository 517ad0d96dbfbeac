"""Telling a basket a line from a long table and from an ordinary one."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Literal, get_args

from hec_miners.errors import HecError
from hec_miners.wording import listing

Format = Literal["baskets", "long", "table"]

SAMPLE_ROWS = 2000
_SURE_ROWS = 10  # in fewer, a basket's items may well occur nowhere else
_ID_WORDS = {"id", "tid", "basket", "transaction", "order", "invoice", "receipt", "cart", "session"}
_ID_WORDS |= {"customer", "member", "user"}
_ITEM_WORDS = {"item", "product", "sku", "article", "description"}
_NUMBER = re.compile(r"[-+]?[\d.,]+")
_HEADING = re.compile(r"(items?|products?|baskets?|transactions?)[\W_]*\d*", re.IGNORECASE)


@dataclass(frozen=True)
class Shape:
    """What a user can say about how their data holds baskets."""

    format: Format | None = None
    id_column: str | None = None
    item_column: str | None = None
    bins: int = 4

    def __post_init__(self) -> None:
        if not isinstance(self.bins, Integral) or self.bins < 2:
            raise HecError(f"bins must be a whole number of at least 2, not {self.bins!r}.")
        if self.format not in (None, *get_args(Format)):
            raise HecError(f"format must be baskets, long or table, not {self.format!r}.")
        if (self.id_column is None) != (self.item_column is None):
            raise HecError("--id-column and --item-column go together. Give both.")
        if self.id_column is not None and self.format not in (None, "long"):
            raise HecError(f"--id-column is for --format long, not {self.format}. Leave one out.")

    @property
    def declared(self) -> Format | None:
        return self.format if self.id_column is None else "long"


def format_of_table(source: str, names: Sequence[str]) -> Format:
    """For data that is known to have named columns."""
    if _id_and_item(names):
        return "long"
    if len(names) == 2 or (any(_named(names, _ID_WORDS)) and any(_named(names, _ITEM_WORDS))):
        raise HecError(
            f"{source} has the columns {listing(names)}, which can be read in two ways. Give "
            "--id-column and --item-column for a row per item, or --format table for a row per "
            "basket."
        )
    return "table"


def format_of_text(source: str, rows: list[list[str]], header: bool | None) -> Format:
    """From the cells of the first lines. `header` is the user's word on whether there is one."""
    rows = [row for row in rows if any(row)]
    if len(rows) < 2:
        return "baskets"
    [(width, usual)] = Counter(map(len, rows)).most_common(1)
    even = width > 1 and usual >= 0.9 * len(rows)
    # A table may have a title above its header.
    first = next((row for row in rows if even and len(row) == width and row[1]), rows[0])
    names, body = [name for name in first if name], [row for row in rows if row != first]
    named = header or (header is None and _names_columns(names, body, len(rows)))
    if even and named and _id_and_item(names):
        return "long"
    if named and not header and all(map(_HEADING.fullmatch, names)):
        raise HecError(
            f"{source} starts with {listing(names, 3)}. If that is a heading, give --format "
            "baskets --header; if it is a basket, give --format baskets."
        )
    if even and named and (header or (len(rows) > _SURE_ROWS and not _like_baskets(body))):
        return format_of_table(source, names)
    if even and (named or (width == 2 and _like_long(rows))):
        raise HecError(
            f"{source} has {width} cells in every line, so it could be a table. Give --format "
            "baskets for a basket a line, --format long for an id and an item a line, or --format "
            "table for an ordinary table."
        )
    return "baskets"


def _named(names: Sequence[str], words: set[str]) -> list[bool]:
    spaced = (re.sub("(?<=[a-z])(?=[A-Z])", " ", name).lower() for name in names)
    return [not words.isdisjoint(re.findall("[a-z]+", name)) for name in spaced]


def _id_and_item(names: Sequence[str]) -> bool:
    ids = _named(names, _ID_WORDS)
    return len(names) == 2 and ids[0] and (_named(names, _ITEM_WORDS)[1] or not ids[1])


def _names_columns(names: list[str], body: list[list[str]], rows: int) -> bool:
    """A header's words occur only there, or in its copies where files were joined."""
    below = {cell for row in body for cell in row}
    unique = not any(name in below or _NUMBER.fullmatch(name) for name in names)
    return unique and rows - len(body) <= 1 + rows // 50


def _like_long(rows: list[list[str]]) -> bool:
    """Whether many different numbers come first, and never second."""
    ids = {row[0] for row in rows}
    apart = ids.isdisjoint(row[-1] for row in rows)
    return apart and len(ids) > _SURE_ROWS and all(map(str.isdigit, ids))


def _like_baskets(rows: list[list[str]]) -> bool:
    """Whether words move between columns, yet none comes twice in a row."""
    words = [[(j, c) for j, c in enumerate(row) if c and not _NUMBER.fullmatch(c)] for row in rows]
    placed = {pair for row in words for pair in row}
    moving = len(placed) > len({word for _, word in placed})
    return moving and all(len({word for _, word in row}) == len(row) for row in words)
