"""The counts that every rule classifier starts and ends with."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from hec_miners.arrays import Bools, Int32s, Ints
from hec_miners.counting.blocks import add_up
from hec_miners.dataset import Data
from hec_miners.discretise import plan as discretising
from hec_miners.errors import HecError
from hec_miners.records import from_plain, to_plain
from hec_miners.rules.block import ItemTask
from hec_miners.rules.items import Items, padded, stacked
from hec_miners.seam import Context, Plan


@dataclass(frozen=True, eq=False)
class CountItems(ItemTask[Ints]):
    kind: ClassVar[str] = "rules.items"

    def run(self, data: Data) -> Ints:
        return self.rows(data).item_counts


@dataclass(frozen=True, eq=False)
class CountUncovered(ItemTask[Ints]):
    """Class counts of each rule's rows, less those of earlier rules that cover theirs."""

    kind: ClassVar[str] = "rules.uncovered"
    bodies: Int32s
    covers: Bools

    def run(self, data: Data) -> Ints:
        from hec_miners.rules.kernels import cover

        rows = self.rows(data)
        left = rows.planes[0].copy()
        counts = np.empty((len(self.bodies), len(rows.item_counts)), np.int64)
        for some, bits in rows.batches(self.bodies):
            cover(bits, self.covers[some], rows.bounds, left, counts[some])
        return counts


TASKS = (*discretising.TASKS, CountItems, CountUncovered)


@dataclass(frozen=True, eq=False)
class Census:
    """The training rows as items."""

    items: Items
    item_counts: Ints  # a row per class; gaps count as 0
    class_counts: Ints
    complete: set[int]  # the attributes with items that no training row lacks

    @property
    def rows(self) -> int:
        return int(self.class_counts.sum())

    def model_fields(self, settings: object, left: Ints) -> dict[str, Any]:
        """A `RuleModel`'s fields but its algorithm and rules, given the rows that none matches."""
        default_counts = left if left.any() else self.class_counts
        return {
            # Through its own types, so that a support of 1 and one of 1.0 give one file.
            "settings": to_plain(from_plain(type(settings), to_plain(settings))),
            "schema": self.items.schema,
            "cuts": self.items.cuts,
            "class_counts": tuple(self.class_counts.tolist()),
            "default": int(default_counts.argmax()),
            "default_counts": tuple(default_counts.tolist()),
        }


def take_census(context: Context) -> Plan[Census]:
    """Discretise the ordered columns, then count every item by class."""
    no_rows = HecError("no row has a class, so there is nothing to learn from.")
    if not context.layout.rows:
        raise no_rows
    cuts = yield from discretising.discretise(context)
    items = Items(context.layout.schema, cuts)
    shape = (len(items.schema.classes), len(items) + 1)
    counts = yield from add_up(context, lambda b, i, _: CountItems(b, i, cuts), shape, "counting")
    if not counts.any():
        raise no_rows
    lacking = counts[:, items.gaps].sum(axis=0)
    complete = {a for a, lacks in zip(items.attributes, lacking, strict=True) if not lacks}
    counts[:, items.gaps] = 0
    return Census(items, counts[:, :-1], counts[:, -1], complete)


def count_uncovered(context: Context, items: Items, bodies: Int32s, covers: Bools) -> Plan[Ints]:
    """`CountUncovered` over all rows, with a last row of counts for the rows left at the end."""
    bodies, covers = stacked([bodies, padded([()])]), np.append(covers, False)
    shape = (len(bodies), len(items.schema.classes))

    def task(block: int, share: int, _: slice) -> CountUncovered:
        return CountUncovered(block, share, items.cuts, bodies, covers)

    return (yield from add_up(context, task, shape, "selecting"))
