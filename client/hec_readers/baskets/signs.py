"""What the names and first cells of columns suggest about them."""

import re
from collections.abc import Iterable, Sequence

from hec_readers.parsing.numerals import MISSING_WORDS

SAMPLE_ROWS = 500
SURE_ROWS = 10  # in fewer, a basket's items may well occur nowhere else
GAP_WORDS = ("NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "None", "?", "\\N")

_ID_WORDS = {"id", "tid", "basket", "transaction", "order", "invoice", "receipt", "cart", "session"}
_ID_WORDS |= {"customer", "member", "user"}
_ITEM_WORDS = {"item", "product", "sku", "article", "description"}
_BASKET_WORDS = {"items", "products", "articles", "basket", "transaction", "cart", "itemset"}
_HEADING = re.compile(r"(?i)(item|product|article|basket|transaction)(s|\(s\))?[\W_]*\d*")
_NUMBER = re.compile(r"[-+]?[\d.,]+")
_PRESENT = {"true", "t", "yes", "y", "x", "\N{CHECK MARK}"}
_ABSENT = {"false", "f", "no", "n", *MISSING_WORDS}


def names_id(name: str) -> bool:
    return not _ID_WORDS.isdisjoint(_words(name))


def names_item(name: str) -> bool:
    return not _ITEM_WORDS.isdisjoint(_words(name))


def names_basket(name: str) -> bool:
    return not _BASKET_WORDS.isdisjoint(_words(name)[-1:])


def names_date(name: str) -> bool:
    return not {"date", "time", "timestamp", "day"}.isdisjoint(_words(name))


def is_heading(name: str) -> bool:
    """Such as `Item 3`: the name of a place in a basket."""
    return bool(_HEADING.fullmatch(name))


def are_positions(names: Sequence[str]) -> bool:
    """Names that only count the columns, as pandas, R and hec give them."""
    return any(
        list(names) == [f"{prefix}{j + first}" for j in range(len(names))]
        for prefix, first in (("", 0), ("", 1), ("x", 0), ("V", 1), ("X", 1), ("column", 1))
    )


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell))


def quantity(cell: str) -> float | None:
    """How much of an item a cell of a matrix stands for. None if it is no flag or number."""
    word = cell.strip().lower()
    if word in _PRESENT or word in _ABSENT:
        return float(word in _PRESENT)
    return (
        float(word.replace(",", "."))
        if re.fullmatch(r"-?\d+([.,]\d+)?(e[-+]?\d+)?", word)
        else None
    )


def are_flags(cells: Iterable[str]) -> bool:
    return all(quantity(cell) in (0, 1) for cell in set(cells))


def are_codes(cells: Iterable[str]) -> bool:
    """Numbers, or numbers in one frame, as in T1, T2 and T10."""
    frames = {re.sub(r"\d+", "0", cell) for cell in set(cells) if cell}
    return len(frames) == 1 and "0" in frames.pop()


def like_baskets(rows: Iterable[Sequence[str]]) -> bool:
    """Whether words move between columns, yet none comes twice in a row."""
    words = [
        [(j, cell) for j, cell in enumerate(row) if not is_gap(cell) and not is_number(cell)]
        for row in rows
    ]
    placed = {pair for row in words for pair in row}
    moving = len(placed) > len({word for _, word in placed})
    return moving and all(len({word for _, word in row}) == len(row) for row in words)


def is_gap(cell: str) -> bool:
    return not cell or cell in GAP_WORDS


def _words(name: str) -> list[str]:
    return re.findall("[a-z]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", name).lower())
