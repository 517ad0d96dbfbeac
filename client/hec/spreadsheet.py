"""CSV whose text stays text when a spreadsheet opens it."""

import re
from collections.abc import Iterable

_FORMULA = re.compile(r"\s*[=+\-@]")
# A signed number or amount, or signs alone, as in grades: nothing that could call a function.
_HARMLESS = re.compile(r"[+-](\d+([.,]\d*)*|[.,]\d+)([eE][+-]?\d+|%)?|[+\-/]+|[=@]")
# Some locales split on semicolons or tabs, which would start a new cell inside unquoted text.
_NEEDS_QUOTES = re.compile(r'[",;\t\r\n]|^\s|\s$|^$')


def csv_cell(text: str) -> str:
    """Text as one CSV cell. What a spreadsheet would run gets an apostrophe in front."""
    if _FORMULA.match(text) and not _HARMLESS.fullmatch(text):
        text = "'" + text
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def csv_line(cells: Iterable[str | float | None]) -> str:
    """One row. Numbers keep their full precision, and None is an empty cell."""
    texts = ("" if c is None else csv_cell(c) if isinstance(c, str) else str(c) for c in cells)
    return ",".join(texts) + "\n"
