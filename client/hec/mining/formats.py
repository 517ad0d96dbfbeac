"""Telling a basket a line from a long table and from an ordinary one."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Literal, get_args

from hec.readers.source import listing
from hec_miners.errors import HecError

Format = Literal["baskets", "long", "table"]

SAMPLE_ROWS = 2000
_SURE_ROWS = 10  # in fewer, a basket's items may well occur nowhere else
_ID_WORDS = {"id", "tid", "basket", "transaction", "order", "invoice", "receipt", "cart", "session"}
_ID_WORDS |= {"customer", "member", "user"}
_ITEM_WORDS = {"item", "product", "sku", "article", "description"}
_NUMBER = re.compile(r"[-+]?[\d.,]+")
_HEADING = re.compile(r"(items?|products?|baskets?|transactions?)[\W_]*\d*", re.IGNORECASE)
_LONG = "--id-column and --item-column for a row per item"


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
    words = [
        set(re.findall("[a-z]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", n).lower())) for n in names
    ]
    ids, items = ([bool(w & wanted) for w in words] for wanted in (_ID_WORDS, _ITEM_WORDS))
    if len(names) == 2 and ids[0] and (items[1] or not ids[1]):
        return "long"
    if len(names) == 2 or (any(ids) and any(items)):
        raise HecError(
            f"{source} has the columns {listing(names)}, which can be read in two ways. Give "
            f"{_LONG}, or --format table for a row per basket."
        )
    return "table"


def format_of_text(source: str, rows: list[list[str]], header: bool | None) -> Format:
    """From the cells of the first lines. A header is a full row of words that occur only there."""
    rows = [row for row in rows if any(row)]
    if len(rows) < 2:
        return "baskets"
    [(width, usual)] = Counter(map(len, rows)).most_common(1)
    even = width > 1 and usual >= 0.9 * len(rows)
    first = next((row for row in rows if len(row) == width and all(row[1:2])), rows[0])
    names = [name for name in (first if even else rows[0]) if name]
    below = {cell for row in rows if row != (first if even else rows[0]) for cell in row}
    copies = rows.count(first) if even else 1
    named = header or (
        header is None
        and not any(name in below or _NUMBER.fullmatch(name) for name in names)
        and copies <= 1 + len(rows) // 50  # files that were joined repeat their header
    )
    if named and not header and all(map(_HEADING.fullmatch, names)) and len(names) != 2:
        raise HecError(
            f"{source} starts with {listing(names, 3)}. If that is a heading, give --format "
            "baskets --header; if it is a basket, give --format baskets."
        )
    if even and named and (header or len(rows) > _SURE_ROWS):
        return format_of_table(source, names)
    numbered = width == 2 and all(r[0].isdigit() and not r[-1].isdigit() for r in rows)
    if even and (named or numbered):
        raise HecError(
            f"{source} has {width} cells in every line, so it could be a table. Give --format "
            "baskets for a basket a line, --format long for an id and an item a line, or --format "
            "table for an ordinary table."
        )
    return "baskets"
