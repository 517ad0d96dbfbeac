"""Reading tables from files and from memory.

Each format gives a `Source` of cells in batches. For training, `kinds` decides what each column is
and `columns` encodes it; for prediction, `matrices` encodes the cells for a model's own schema.
"""

from hec_readers.encoding.matrices import MatrixReader, Rows, matrix_rows
from hec_readers.inference.identifiers import set_aside_identifiers
from hec_readers.memory import memory_columns, memory_matrix, memory_table
from hec_readers.options import ReadOptions
from hec_readers.reading import Columns, Reading, read_columns, read_table

__all__ = [
    "Columns",
    "MatrixReader",
    "ReadOptions",
    "Reading",
    "Rows",
    "matrix_rows",
    "memory_columns",
    "memory_matrix",
    "memory_table",
    "read_columns",
    "read_table",
    "set_aside_identifiers",
]
