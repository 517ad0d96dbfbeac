"""What a user can say about a table, and the limits on what is read."""

from dataclasses import dataclass

MAX_COLUMNS = 100_000
MAX_CELL_BYTES = 1 << 20
MAX_ROW_BYTES = 16 << 20


@dataclass(frozen=True)
class ReadOptions:
    """Each field is the command-line option of that name. None leaves it to the file."""

    delimiter: str | None = None
    encoding: str = "utf-8"
    decimal: str | None = None  # "." or ","
    date_order: str | None = None  # "dmy" or "mdy"
    skip_rows: int = 0
    header: bool | None = None
    sheet: str | None = None
    missing: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    numeric: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
