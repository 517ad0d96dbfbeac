"""The conditions that a rule may have. Each is a range of one column's items.

An interval offers "this or higher" and "this or lower", and a category only itself:

    item        sky = rain   sky = sun   age <= 30   30 < age <= 45            age > 45
    condition   0            1           2           3           4             5
    means       sky = rain   sky = sun   age <= 30   age > 30    age <= 45     age > 45

Ties go to the lowest number. A *body* is a rule's conditions, in the order in which they were
added. Tasks get several bodies in one array, each followed by END.
"""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from hec_miners.arrays import Int32s, Ints
from hec_miners.condition import Condition
from hec_miners.rules.items import Items

Body = tuple[int, ...]

END = -1
DECIMALS = 9  # gains and costs are rounded to these, so that no machine's last bit settles a tie


class Choice(NamedTuple):
    """A condition, and the growing rows that it keeps."""

    number: int
    positives: int
    rows: int


def joined(bodies: Iterable[Body]) -> Int32s:
    return np.array([number for body in bodies for number in (*body, END)], np.int32)


class Conditions:
    def __init__(self, items: Items) -> None:
        self.items = items
        own = np.arange(len(items))
        lowest, highest = items.offsets[items.columns], items.gaps[items.columns] - 1
        ordered = np.array([bool(items.cuts[j]) for j in items.attributes], bool)[items.columns]
        # A range of all intervals is left out: it would only say that a cell is not missing.
        upwards = (own <= highest) & ((own > lowest) | ~ordered)
        downwards = (own < highest) & ordered
        offered = np.column_stack([upwards, downwards])
        self._offering = np.column_stack([own, own])[offered]
        self.firsts = np.column_stack([own, lowest])[offered]
        self.lasts = np.column_stack([np.where(ordered, highest, own), own])[offered]
        # What a description must choose among: every category, and every interval twice.
        columns = zip(items.schema.attributes, items.cuts, strict=True)
        self.possible = sum(len(a.values) if a.nominal else 2 * (len(c) + 1) for a, c in columns)

    def best(self, item_counts: Ints, positives: int, rows: int) -> Choice | None:
        """The condition of most FOIL gain, if any gains.

        `item_counts` has a line of positives and a line of rows.
        """
        below = np.zeros((2, item_counts.shape[1] + 1), np.int64)
        item_counts.cumsum(axis=1, out=below[:, 1:])
        tried = np.flatnonzero(item_counts[1, self._offering])
        kept, matched = below[:, self.lasts[tried] + 1] - below[:, self.firsts[tried]]
        bits = np.log2((kept + 1) / (matched + 1)) - np.log2((positives + 1) / (rows + 1))
        gains = (kept * bits).round(DECIMALS)
        if gains.max(initial=0) <= 0:
            return None
        best = gains.argmax()
        return Choice(int(tried[best]), int(kept[best]), int(matched[best]))

    def merged(self, body: Body) -> tuple[Condition, ...]:
        """As a model holds them: one for each column."""
        by_attribute: dict[int, Condition] = {}
        for number in body:
            first, last = map(self.items.condition, (self.firsts[number], self.lasts[number]))
            condition = replace(first, up_to=last.up_to)
            if earlier := by_attribute.get(condition.attribute):
                condition = earlier.narrowed(condition)
            by_attribute[condition.attribute] = condition
        return tuple(by_attribute.values())
