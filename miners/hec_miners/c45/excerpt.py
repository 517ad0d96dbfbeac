"""The rows of a few nodes as a small table of their own, collected from the columns' owners.

It is all that a worker needs to finish those nodes, and it stays in the processor's cache.
"""

from collections.abc import Collection, Hashable
from itertools import accumulate, pairwise
from typing import TypeVar

import numpy as np

from hec_miners.arrays import Array
from hec_miners.c45.cases import Cases, cases_key
from hec_miners.c45.conditions import Conditions
from hec_miners.c45.lending import CopyArrays, CopyRows
from hec_miners.c45.owners import Owners
from hec_miners.c45.recipe import Recipe
from hec_miners.dataset import Data, Dataset, Layout, Need, UnansweredError
from hec_miners.seam import Plan, drive
from hec_miners.table import column_needs, levels_name
from hec_miners.threads import LocalData

R = TypeVar("R")


def excerpt_needs(
    layout: Layout, owners: Owners, conditions: Conditions, attributes: Collection[int]
) -> list[Need]:
    if owners:
        return []
    return column_needs(layout, sorted({*attributes, *conditions.tested_attributes()}))


def excerpt_key(recipe: Recipe, conditions: Conditions) -> Hashable:
    return "excerpt", *(cases_key(recipe, condition) for condition in conditions.unpack())


class Excerpt:
    def __init__(
        self,
        data: Data,
        recipe: Recipe,
        owners: Owners,
        conditions: Conditions,
        attributes: Collection[int],
    ) -> None:
        from hec_miners.c45.columns import Columns

        tested = conditions.tested_attributes()
        shares = owners.share(attributes) or [(owners.of(0), ())]
        calls: list[tuple[str, CopyRows]] = []
        for worker, own in shares:
            readable = owners.among(worker, tested)
            calls.append((worker, CopyRows(recipe, conditions, own, readable, not calls)))
        replies = data.ask(calls)
        arrays = {name: array for reply in replies for name, array in reply.arrays.items()}
        rows, first = int(conditions.cases.sum()), replies[0]
        counted = (first.weight_counts == 0) | (first.weight_counts == conditions.cases)
        if not counted.all() or first.weight_counts.sum() != len(first.weights):
            raise UnansweredError("the weights of some rows do not fit their cases")
        self.nbytes = first.weights.nbytes + sum(array.nbytes for array in arrays.values())
        self.spans = list(pairwise(accumulate(conditions.cases.tolist(), initial=0)))
        self._weights = np.split(first.weights, first.weight_counts.cumsum()[:-1])
        self._keys = [cases_key(recipe, condition) for condition in conditions.unpack()]
        self._dataset = Dataset(data.layout.schema, [rows], arrays | _levels(data, shares), {})
        self.columns = Columns(LocalData(self._dataset), recipe, attributes)

    def data(self) -> Data:
        """The table, on which the nodes' conditions lead to their own rows."""
        from hec_miners.c45.columns import DESCRIBED

        data = LocalData(self._dataset)
        data.cache.put(DESCRIBED, self.columns)
        for key, span, weights in zip(self._keys, self.spans, self._weights, strict=True):
            data.cache.put(key, Cases(np.arange(*span, dtype=np.uint32), weights))
        return data

    def run(self, plan: Plan[R]) -> R:
        data = self.data()
        return drive(plan, lambda round_: [task.run(data) for task in round_.tasks])

    @property
    def layout(self) -> Layout:
        return self._dataset.layout


def _levels(data: Data, shares: list[tuple[str, tuple[int, ...]]]) -> dict[str, Array]:
    """The values of the ranked columns, which a worker asks for only once."""
    found: dict[str, Array] = {}
    calls = []
    for worker, attributes in shares:
        names = [name for name in map(levels_name, attributes) if name in data.layout.arrays]
        found |= {name: data.cache.peek(name) for name in names}
        if absent := tuple(name for name in names if found[name] is None):
            calls.append((worker, CopyArrays(absent)))
    for reply in data.ask(calls):
        found |= reply
        for name, levels in reply.items():
            data.cache.put(name, levels)
    return found
