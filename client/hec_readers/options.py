"""What a user can say about a table, and the limits on what is read."""

from dataclasses import dataclass
from typing import Literal

from hec_miners.errors import HecError
from hec_miners.settings import setting
from hec_miners.wording import named

MAX_COLUMNS = 100_000
MAX_CELL_BYTES = 1 << 20
MAX_ROW_BYTES = 16 << 20


@dataclass(frozen=True)
class ReadOptions:
    """The commands' options are made from these fields. None leaves the choice to the file."""

    delimiter: str | None = setting(
        None, "What separates cells. [found: comma, semicolon, tab, bar or blanks]"
    )
    encoding: str = setting("utf-8", "Such as cp1252. [utf-8]")
    decimal: Literal[".", ","] | None = setting(None, "The decimal mark. [found]")
    date_order: Literal["dmy", "mdy"] | None = setting(None, "For dates like 01/02/2024. [found]")
    skip_rows: int = setting(0, "Lines to skip above the header.")
    header: bool | None = setting(None, "Whether the first row names the columns.")
    short_rows: bool = setting(False, "Count the cells that a row leaves off its end as missing.")
    sheet: str | None = setting(None, "The sheet of a workbook. [the first]")
    missing: tuple[str, ...] = setting((), "A mark for a missing value. Repeatable.")
    ignore: tuple[str, ...] = setting((), "Leave these columns out.")
    numeric: tuple[str, ...] = setting((), "Read as numbers, and keep; other cells are missing.")
    categorical: tuple[str, ...] = setting((), "Read as categories, and keep.")

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise HecError(f"{named('decimal')} can be '.' or ',', not {self.decimal!r}.")
        if self.date_order not in (None, "dmy", "mdy"):
            raise HecError(f"{named('date_order')} can be 'dmy' or 'mdy', not {self.date_order!r}.")
