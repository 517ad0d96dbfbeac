"""Describing a dataset's columns to the kernels."""

from collections.abc import Iterable

import numpy as np

from hec_miners.arrays import Array, UInt16s
from hec_miners.c45.kernels.cells import FIELDS, Source
from hec_miners.c45.recipe import Recipe
from hec_miners.dataset import Data
from hec_miners.errors import HecError
from hec_miners.table import LABELS, read_column

DESCRIBED = "c45 columns"  # the cache key of an excerpt's own, which never move in memory


class Columns:
    """Kernels may read only the given attributes of `source`, and only while this object lives."""

    def __init__(self, data: Data, recipe: Recipe, attributes: Iterable[int]) -> None:
        self._held: list[Array | None] = []
        schema = data.layout.schema
        columns = np.zeros((len(schema.attributes), FIELDS), np.int64)
        for a in attributes:
            columns[a] = self._describe(data, recipe, a)
        labels: UInt16s = data.cache.get("c45 labels", lambda: data.whole(LABELS).astype(np.uint16))
        if len(labels) != data.layout.rows:
            raise HecError("the dataset's labels do not match its rows.")
        self.source = Source(columns, labels, len(schema.classes))

    def _describe(self, data: Data, recipe: Recipe, a: int) -> tuple[int, ...]:
        layout = data.layout
        attribute, column = layout.schema.attributes[a], read_column(data, a)
        cells, levels = column.cells, column.levels
        # Kernels read by address, so an array that is not what it should be must stop here.
        coded = attribute.nominal if levels is None else levels.dtype == np.float64
        forms = (
            (np.uint8, np.uint16, np.uint32) if coded else () if levels is not None else (float,)
        )
        if cells.shape != (layout.rows,) or cells.dtype not in forms:
            raise HecError(f"the dataset's column {attribute.name!r} is malformed.")
        cells = np.ascontiguousarray(cells)
        levels = None if levels is None or attribute.nominal else np.ascontiguousarray(levels)
        self._held += cells, levels
        codes = len(attribute.values if levels is None else levels)
        if len(recipe.gaps):
            gaps = recipe.gaps[a]
        else:  # the greatest cell is NaN, or the missing code, if any cell is missing
            gaps = not cells.max() < (codes if coded else np.inf)
        levels_address = 0 if levels is None else levels.ctypes.data
        return cells.ctypes.data, cells.itemsize, codes, levels_address, attribute.nominal, gaps
