"""The counts that every rule classifier starts and ends with."""

from dataclasses import dataclass, replace
from itertools import compress
from typing import Any, ClassVar

import numpy as np

from hec_miners.arrays import Bools, Int32s, Ints
from hec_miners.class_counts import ClassCounts, decide
from hec_miners.counting.blocks import add_up, sum_blocks
from hec_miners.dataset import Layout
from hec_miners.discretise import plan as discretising
from hec_miners.errors import HecError
from hec_miners.memory import check_counts
from hec_miners.records import from_plain, to_plain
from hec_miners.rules.block import ItemTask
from hec_miners.rules.items import ClassRules, Items, padded, stacked
from hec_miners.rules.rule import Rule, as_pairs
from hec_miners.seam import Context, Data, Plan


@dataclass(frozen=True, eq=False)
class CountItemsByClass(ItemTask[ClassCounts]):
    kind: ClassVar[str] = "rules.items"

    def run(self, data: Data) -> ClassCounts:
        return self.rows(data).count_items()

    def add(self, total: ClassCounts, reply: ClassCounts) -> ClassCounts:
        return total.plus(reply)


@dataclass(frozen=True, eq=False)
class CountUncovered(ItemTask[Ints]):
    """Class counts of each rule's rows, less those of earlier rules that cover theirs."""

    kind: ClassVar[str] = "rules.uncovered"
    bodies: Int32s
    covers: Bools

    def memory(self, layout: Layout) -> int:
        return super().memory(layout) + counts_memory(layout, len(self.bodies))

    def run(self, data: Data) -> Ints:
        from hec_miners.rules.kernels import cover

        rows = self.rows(data)
        left = rows.planes[0].copy()
        counts = np.empty((len(self.bodies), len(rows.class_sizes)), np.int64)
        for some, bits in rows.batches(self.bodies):
            cover(bits, self.covers[some], rows.bounds, left, counts[some])
        return counts


def counts_memory(layout: Layout, rules: int) -> int:
    """For a count of every class for each rule: a block's, their sum, and that on its way."""
    return 3 * 8 * rules * len(layout.schema.classes)


TASKS = (*discretising.TASKS, CountItemsByClass, CountUncovered)


@dataclass(frozen=True, eq=False)
class Census:
    """The training rows as items."""

    items: Items
    item_counts: ClassCounts  # a line for each item; those of the gaps are empty
    gap_counts: ClassCounts  # a line for each attribute that has items
    class_counts: Ints

    @property
    def rows(self) -> int:
        return int(self.class_counts.sum())

    @property
    def complete(self) -> set[int]:
        """The attributes with items that no training row lacks."""
        return set(compress(self.items.attributes, self.gap_counts.sizes == 0))

    def model_fields(self, settings: object, left: Ints) -> dict[str, Any]:
        """A `RuleModel`'s fields but its algorithm and rules, given the rows that none matches."""
        default_counts = left if left.any() else self.class_counts
        return {
            # Through its own types, so that a support of 1 and one of 1.0 give one file.
            "settings": to_plain(from_plain(type(settings), to_plain(settings))),
            "schema": self.items.schema,
            "cuts": self.items.cuts,
            "class_counts": tuple(self.class_counts.tolist()),
            "default": int(decide(ClassCounts.of(default_counts[np.newaxis]))[0]),
            "default_counts": tuple(default_counts.tolist()),
        }


def take_census(context: Context) -> Plan[Census]:
    """Discretise the ordered columns, then count every item by class."""
    no_rows = HecError("no row has a class, so there is nothing to learn from.")
    if not context.layout.rows:
        raise no_rows
    cuts = yield from discretising.discretise(context)
    items = Items(context.layout.schema, cuts)
    counts = yield from sum_blocks(context, CountItemsByClass(0, 0, cuts), "counting")
    class_counts = counts[-1:].by_class(len(items.schema.classes)).astype(np.int64)
    if not class_counts.any():
        raise no_rows
    cells = np.flatnonzero(~np.isin(counts.lines, [*items.gaps, len(items)]))
    known = counts.lines[cells], counts.labels[cells], counts.amounts[cells]
    return Census(items, ClassCounts.of_cells(len(items), *known), counts[items.gaps], class_counts)


def count_uncovered(context: Context, items: Items, bodies: Int32s, covers: Bools) -> Plan[Ints]:
    """`CountUncovered` over all rows, with a last row of counts for the rows left at the end."""
    check_counts(context, len(bodies), "rule")
    bodies, covers = stacked([bodies, padded([()])]), np.append(covers, False)
    shape = (len(bodies), len(items.schema.classes))

    def task(block: int, share: int, _: slice) -> CountUncovered:
        return CountUncovered(block, share, items.cuts, bodies, covers)

    return (yield from add_up(context, task, shape, "selecting"))


def model_rules(context: Context, items: Items, rules: ClassRules) -> Plan[tuple[Rule, ...]]:
    """The rules as a model holds them, each with the counts of the rows that it matches first."""
    every = np.ones(len(rules.labels), np.bool_)
    counts = yield from count_uncovered(context, items, rules.bodies, every)
    by_rule = zip(items.records(rules), counts[:-1].tolist(), strict=True)
    return tuple(replace(rule, first_counts=as_pairs(first)) for rule, first in by_rule)
