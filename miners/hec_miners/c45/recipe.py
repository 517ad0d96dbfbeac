"""What every task of one tree must agree on: the settings, and facts about the whole table."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import numpy as np

from hec_miners.arrays import Bools, Floats
from hec_miners.c45.choice import worth_splitting
from hec_miners.c45.settings import C45Settings
from hec_miners.dataset import Data, Layout, Need
from hec_miners.errors import HecError
from hec_miners.seam import Context, Plan, Task, gather
from hec_miners.table import LABELS, MAX_CLASSES, WEIGHTS, cells_name, column_needs, levels_name
from hec_miners.trees.tree import EPSILON

SORTING_BYTES = 56  # a case, to make one sorted list and scan it
_LIST_BYTES = 16  # a case, for one attribute's list with room to spread
_EXCERPT_BYTES = 1 << 26
_MAX_HISTOGRAM = 1 << 17
_IN_CACHE = 1 << 14  # cases
_LEAST_BRANCHES = 10
_MANY_VALUED = 0.3  # values per row, from which a nominal attribute is left out of the average gain


@dataclass(frozen=True)
class Recipe:
    settings: C45Settings
    many_valued: Bools
    class_factors: Floats  # of a row's weight; empty when all are 1
    # A node with at most so many cases is finished in one task. It depends on the data alone, so
    # that each node is scored by the same arithmetic however many workers there are.
    subtree_cases: int
    branch_cases: int  # larger nodes are split in a level's round, and others by a single task
    table_rows: int
    linked: bool = False  # each column stays with its owner, which other workers ask
    excerpt_bytes: int = 0  # for each case of an excerpt
    # Known once the root has been scored:
    gaps: Bools = field(default_factory=lambda: np.empty(0, bool))  # by attribute
    whole: bool = False  # every case at every node weighs 1

    @property
    def tries_raising_apart(self) -> bool:
        return self.linked and self.whole and not self.settings.unpruned

    def depth_left(self, depth: int) -> int:
        return (self.settings.max_depth or 2**31) - depth

    def routing_memory(self, layout: Layout) -> int:
        """The bytes that it takes to split the root's cases, as any task may have to."""
        weighted = WEIGHTS in layout.arrays or len(self.class_factors)
        return layout.rows * (48 if weighted else 16)

    def subtree_memory(self, layout: Layout) -> int:
        return _LIST_BYTES * (len(layout.schema.attributes) + 8) * self.subtree_cases

    def excerpt_count(self, cases: Iterable[int]) -> int:
        """For nodes with these cases: enough that each is half as large as a branch may be."""
        return -(-2 * sum(cases) // self.branch_cases)

    def may_split(self, class_weights: Floats, depth: int) -> bool:
        return self.depth_left(depth) > 0 and worth_splitting(
            class_weights, self.settings.min_cases
        )

    def is_large(self, cases: int, class_weights: Floats, depth: int) -> bool:
        """Whether a node's attributes are scored in a level's round."""
        return cases > self.branch_cases and self.may_split(class_weights, depth)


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


def make_recipe(context: Context, settings: C45Settings) -> Plan[Recipe]:
    layout = context.layout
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
    elif settings.class_weight is not None:
        factors = np.array(
            [settings.class_weight.get(c, 1.0) for c in layout.schema.classes], float
        )
    small = subtree_cases(layout.rows)
    recipe = Recipe(settings, many & ~many.all(), factors, small, small, layout.rows)
    return _with_branches(context, recipe)


def _with_branches(context: Context, recipe: Recipe) -> Recipe:
    """As few levels as leave enough branches to share out, each with an excerpt that fits."""
    layout, attributes = context.layout, range(len(context.layout.schema.attributes))
    if not attributes or layout.rows <= recipe.subtree_cases:
        return recipe
    lists, subtree = _count_lists(layout), _whole_subtree_cases(layout)
    # Its cells as they arrive and as they are kept, and its lists.
    case_bytes = 2 * row_bytes(layout, attributes) + 8 * lists + SORTING_BYTES
    cases = _EXCERPT_BYTES // case_bytes
    if context.memory is not None:
        growing = replace(recipe, subtree_cases=subtree).subtree_memory(layout)
        spare = context.memory - recipe.routing_memory(layout) - growing
        fitting = spare // (2 * case_bytes)  # a batch may have more than one branch
        if fitting < subtree:
            return recipe
        cases = min(cases, fitting)
    cases = min(cases, layout.rows // max(_LEAST_BRANCHES, 3 * context.slots // 2))
    # An excerpt's lists must be sorted again, which pays only if it saves a cluster many rounds.
    if lists and not (context.linked and cases > 4 * subtree):
        cases = 0
    cases = max(cases, recipe.subtree_cases)
    return replace(recipe, branch_cases=cases, linked=context.linked, excerpt_bytes=case_bytes)


def with_root_scored(recipe: Recipe, layout: Layout, gaps: Bools, weighted: bool) -> Recipe:
    if gaps.any() or weighted:
        return replace(recipe, gaps=gaps)
    subtree = _whole_subtree_cases(layout)
    branch = max(recipe.branch_cases, subtree)
    return replace(recipe, gaps=gaps, whole=True, subtree_cases=subtree, branch_cases=branch)


def _whole_subtree_cases(layout: Layout) -> int:
    """Larger where few histograms gain by more levels, as a subtree is sorted just once.

    Not for fractions, whose sums would then depend on which form a column was given.
    """
    cases, attributes = subtree_cases(layout.rows), len(layout.schema.attributes)
    if 2 * _count_lists(layout) <= attributes:
        return cases
    roomy = _EXCERPT_BYTES // (_LIST_BYTES * attributes)
    return max(cases, min(layout.rows // 16, 4 * _IN_CACHE, roomy))


def subtree_cases(rows: int) -> int:
    """Enough subtrees to share out, each small enough for the processor's cache if possible."""
    if rows <= _IN_CACHE:
        return rows
    return max(_IN_CACHE // 4, min(rows // 16, _IN_CACHE), min(rows // 512, 16 * _IN_CACHE))


def histogram_cells(layout: Layout, a: int, table_rows: int) -> int:
    """The size of an attribute's histogram, or 0 if a sorted list serves it better."""
    attribute = layout.schema.attributes[a]
    if not attribute.nominal and levels_name(a) not in layout.arrays:
        return 0
    codes = len(attribute.values) if attribute.nominal else layout.arrays[levels_name(a)] // 8
    cells = (codes + 1) * len(layout.schema.classes)
    return cells if cells <= min(_MAX_HISTOGRAM, max(table_rows // 4, 4096)) else 0


def _count_lists(layout: Layout) -> int:
    attributes = range(len(layout.schema.attributes))
    return sum(not histogram_cells(layout, a, layout.rows) for a in attributes)


def row_bytes(layout: Layout, attributes: Iterable[int]) -> int:
    return sum(layout.arrays[cells_name(a)] for a in attributes) // layout.rows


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
