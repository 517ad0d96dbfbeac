"""What every task of one tree must agree on: the settings, and facts about the whole table."""

from dataclasses import dataclass

import numpy as np

from hec_miners.arrays import Bools, Floats
from hec_miners.c45.choice import worth_splitting
from hec_miners.c45.settings import C45Settings
from hec_miners.dataset import Data, Layout, Need
from hec_miners.errors import HecError
from hec_miners.seam import Plan, Task, gather
from hec_miners.table import LABELS, MAX_CLASSES, WEIGHTS, column_needs
from hec_miners.trees.tree import EPSILON

_IN_CACHE = 1 << 14  # cases
_MANY_VALUED = 0.3  # values per row, from which a nominal attribute is left out of the average gain


@dataclass(frozen=True)
class Recipe:
    settings: C45Settings
    many_valued: Bools
    class_factors: Floats  # of a row's weight; empty when all are 1
    # A node with at most so many cases is finished in one task. It depends on the data alone, so
    # that each node is scored by the same arithmetic however many workers there are.
    subtree_cases: int

    def depth_left(self, depth: int) -> int:
        return (self.settings.max_depth or 2**31) - depth

    def routing_memory(self, layout: Layout) -> int:
        """The bytes that it takes to split the root's cases, as any task may have to."""
        weighted = WEIGHTS in layout.arrays or len(self.class_factors)
        return layout.rows * (48 if weighted else 16)

    def may_split(self, class_weights: Floats, depth: int) -> bool:
        return self.depth_left(depth) > 0 and worth_splitting(
            class_weights, self.settings.min_cases
        )

    def is_large(self, cases: int, class_weights: Floats, depth: int) -> bool:
        """Whether a node's attributes are scored in a level's round."""
        return cases > self.subtree_cases and self.may_split(class_weights, depth)


@dataclass(frozen=True)
class WeighClasses(Task[Floats]):
    """The weight of each class, then that of the rows with none."""

    kind = "c45.classes"

    def needs(self, layout: Layout) -> list[Need]:
        return column_needs(layout, [])

    def run(self, data: Data) -> Floats:
        totals = np.zeros(len(data.layout.schema.classes) + 1)
        for block in range(len(data.layout.block_rows)):
            weights = data.part(WEIGHTS, block) if WEIGHTS in data.layout.arrays else None
            labels = data.part(LABELS, block)
            # A running sum, so that the result does not depend on where blocks end.
            if weights is None:
                totals += np.bincount(labels, minlength=len(totals))
            else:
                np.add.at(totals, labels, weights)
        return totals


def make_recipe(layout: Layout, settings: C45Settings) -> Plan[Recipe]:
    _check_size(layout)
    (totals,) = yield from gather([WeighClasses()], "growing", "classes")
    by_class = totals[:-1]
    if by_class.sum() <= EPSILON:
        raise HecError(f"no row has a class in {layout.schema.target.name!r} to learn from.")
    limit = _MANY_VALUED * totals.sum() - EPSILON
    many = np.array([a.nominal and len(a.values) >= limit for a in layout.schema.attributes], bool)
    factors = np.empty(0)
    if settings.class_weight == "balanced":
        even = by_class.sum() / np.count_nonzero(by_class)
        factors = even / np.where(by_class > 0, by_class, even)
    return Recipe(settings, many & ~many.all(), factors, subtree_cases(layout.rows))


def subtree_cases(rows: int) -> int:
    """Enough subtrees to share out, each small enough for the processor's cache if possible."""
    if rows <= _IN_CACHE:
        return rows
    return max(_IN_CACHE // 4, min(rows // 16, _IN_CACHE), min(rows // 512, 16 * _IN_CACHE))


def _check_size(layout: Layout) -> None:
    classes = len(layout.schema.classes)
    if classes > MAX_CLASSES:
        raise HecError(
            f"{layout.schema.target.name!r} has {classes:,} classes, and C4.5 takes at most "
            f"{MAX_CLASSES:,}. Is it the right target?"
        )
    # A row's number, its rank and its class must fit in one integer.
    most_rows = 2 ** ((63 - (classes - 1).bit_length()) // 2) - 1
    if layout.rows > most_rows:
        raise HecError(
            f"C4.5 takes at most {most_rows:,} rows with {classes} classes, and the table has "
            f"{layout.rows:,}. Train on a sample, or use CBA or CPAR."
        )
