"""The cases at a node, and where a worker keeps them."""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np

from hec_miners.arrays import Floats, UInt32s
from hec_miners.c45.conditions import Condition
from hec_miners.c45.recipe import Recipe

UNWEIGHTED = np.empty(0)


class Cases(NamedTuple):
    """A node's rows in ascending order, and their weights unless all are 1."""

    rows: UInt32s
    weights: Floats

    def copy(self) -> "Cases":
        return Cases(self.rows.copy(), self.weights.copy())


def cases_key(recipe: Recipe, condition: Condition) -> Hashable:
    return "cases", recipe.class_factors.tobytes(), condition
