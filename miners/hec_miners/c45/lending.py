"""What the owner of some columns does for a task on another worker."""

from dataclasses import dataclass

import numpy as np

from hec_miners.arrays import Array, Floats, Ints, UInt64s
from hec_miners.c45.conditions import Conditions
from hec_miners.c45.recipe import Recipe
from hec_miners.dataset import Data, Layout, Need
from hec_miners.seam import Task
from hec_miners.table import LABELS, cells_name, column_needs


@dataclass(frozen=True)
class MarkCases(Task[tuple[UInt64s, ...]]):
    """The branch that each case takes at each test. The owner has these `attributes`."""

    kind = "c45.marks"
    recipe: Recipe
    tests: Conditions
    attributes: tuple[int, ...]

    def needs(self, layout: Layout) -> list[Need]:
        return column_needs(layout, list(self.attributes))

    def run(self, data: Data) -> tuple[UInt64s, ...]:
        from hec_miners.c45.sample import Sample

        sample = Sample(data, self.recipe, self.attributes)
        return tuple(map(sample.marks, self.tests.unpack()))


@dataclass(frozen=True)
class Rows:
    """The cases of some nodes, end to end."""

    arrays: dict[str, Array]
    weights: Floats
    weight_counts: Ints  # by node: as many as its cases, or none


@dataclass(frozen=True)
class CopyRows(Task[Rows]):
    """The cells of each node's first `conditions.cases`, and perhaps their labels and weights.

    The owner may read the `tested` attributes to find the cases again.
    """

    kind = "c45.rows"
    recipe: Recipe
    conditions: Conditions
    attributes: tuple[int, ...]
    tested: tuple[int, ...]
    labelled: bool

    def needs(self, layout: Layout) -> list[Need]:
        return column_needs(layout, sorted({*self.attributes, *self.tested}))

    def run(self, data: Data) -> Rows:
        from hec_miners.c45.sample import Sample

        sample, sizes = Sample(data, self.recipe, self.tested), self.conditions.cases.tolist()
        nodes = list(zip(map(sample.cases, self.conditions.unpack()), sizes, strict=True))
        rows = np.concatenate([cases.rows[:size] for cases, size in nodes], dtype=np.intp)
        weights = [cases.weights[: size * self.labelled] for cases, size in nodes]
        names = [*map(cells_name, self.attributes), *[LABELS] * self.labelled]
        return Rows(
            {name: data.whole(name).take(rows) for name in names},
            np.concatenate(weights),
            np.fromiter(map(len, weights), np.int64),
        )


@dataclass(frozen=True)
class CopyArrays(Task[dict[str, Array]]):
    kind = "c45.arrays"
    names: tuple[str, ...]

    def needs(self, layout: Layout) -> list[Need]:
        return [Need(self.names)]

    def run(self, data: Data) -> dict[str, Array]:
        return {name: data.whole(name).copy() for name in self.names}
