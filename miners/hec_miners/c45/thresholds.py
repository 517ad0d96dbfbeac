"""Moving each threshold down to the greatest value of its column in the whole training set.

No training row changes sides by this, so it can wait until the tree is pruned.
"""

from dataclasses import dataclass, replace

import numpy as np

from hec_miners.arrays import Floats
from hec_miners.c45.owners import Owners
from hec_miners.dataset import Data, Layout, Need
from hec_miners.seam import Plan, Task, gather
from hec_miners.table import WEIGHTS, cells_name, levels_name, read_column
from hec_miners.trees.tree import Tree

_BLOCK_ROWS = 1 << 16


@dataclass(frozen=True)
class FindThresholds(Task[tuple[Floats, ...]]):
    """Each attribute's `limits` are midpoints if its column is raw, and codes if it is ranked."""

    kind = "c45.thresholds"
    attributes: tuple[int, ...]
    limits: tuple[Floats, ...]
    owner: str

    def needs(self, layout: Layout) -> list[Need]:
        names = *map(cells_name, self.attributes), *map(levels_name, self.attributes), WEIGHTS
        return [Need(tuple(name for name in names if name in layout.arrays))]

    def memory(self, layout: Layout) -> int:
        return 12 * layout.rows if WEIGHTS in layout.arrays else 0

    def lane(self) -> str | None:
        return self.owner or None

    def run(self, data: Data) -> tuple[Floats, ...]:
        pairs = zip(self.attributes, self.limits, strict=True)
        return tuple(_thresholds(data, a, limits) + 0.0 for a, limits in pairs)  # never -0


def _thresholds(data: Data, attribute: int, limits: Floats) -> Floats:
    column, weighted = read_column(data, attribute), WEIGHTS in data.layout.arrays
    cells = column.cells[data.whole(WEIGHTS) > 0] if weighted else column.cells
    if column.levels is None:
        return _greatest_values(cells, limits)
    codes = np.flatnonzero(np.bincount(cells)) if weighted else np.arange(len(column.levels))
    return column.levels[codes[np.searchsorted(codes, limits, side="right") - 1]]


def _greatest_values(cells: Floats, limits: Floats) -> Floats:
    greatest = np.full(len(limits), -np.inf)
    for start in range(0, len(cells), _BLOCK_ROWS):
        values = np.sort(cells[start : start + _BLOCK_ROWS])
        below = np.searchsorted(values, limits, side="right")
        np.maximum(greatest, values[below - 1], out=greatest, where=below > 0)
    return greatest


def settle_thresholds(layout: Layout, owners: Owners, tree: Tree) -> Plan[Tree]:
    ordered = [a for a in tree.tested_attributes() if not layout.schema.attributes[a].nominal]
    shares = owners.share(ordered) if owners else [("", (a,)) for a in ordered]
    tasks = [
        FindThresholds(own, tuple(tree.threshold[tree.attribute == a] for a in own), owner)
        for owner, own in shares
    ]
    threshold = np.zeros(len(tree))
    for task, reply in zip(tasks, (yield from gather(tasks, "thresholds")), strict=True):
        for a, found in zip(task.attributes, reply, strict=True):
            threshold[tree.attribute == a] = found
    return replace(tree, threshold=threshold)
