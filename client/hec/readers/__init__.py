"""Reading tables from files and from memory."""

from hec.readers.options import ReadOptions
from hec.readers.reading import Columns, Reading, read_columns, read_table

__all__ = ["Columns", "ReadOptions", "Reading", "read_columns", "read_table"]
