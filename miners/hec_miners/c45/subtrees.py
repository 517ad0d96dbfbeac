"""The tasks that return subtrees: growing small ones whole, and pruning those above them."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from hec_miners.arrays import Floats, Ints
from hec_miners.c45.conditions import ROOT, Conditions
from hec_miners.c45.recipe import Recipe
from hec_miners.dataset import Data, Layout, Need
from hec_miners.seam import Task
from hec_miners.table import column_needs
from hec_miners.trees.tree import Tree


class Subtree(NamedTuple):
    """`errors` is NaN, except at the roots of parts that are collapsed and pruned already.

    There it holds the part's training errors as it was grown, by which its ancestors collapse.
    """

    tree: Tree
    errors: Floats


@dataclass(frozen=True)
class Forest:
    """Subtrees end to end."""

    nodes: Tree
    errors: Floats
    sizes: Ints

    @staticmethod
    def of(subtrees: Sequence[Subtree]) -> "Forest":
        trees, errors = zip(*subtrees, strict=True)
        return Forest(
            Tree.join(trees), np.concatenate(errors), np.fromiter(map(len, trees), np.int64)
        )

    def unpack(self) -> list[Subtree]:
        bounds = pairwise(accumulate(self.sizes.tolist(), initial=0))
        return [Subtree(self.nodes[a:b], self.errors[a:b]) for a, b in bounds]


def growing_cost(layout: Layout, conditions: Conditions) -> float:
    return float(conditions.cases @ np.log2(conditions.cases + 1)) * len(layout.schema.attributes)


@dataclass(frozen=True)
class GrowSubtrees(Task[Forest]):
    """Grow, collapse and prune all that lies under each condition."""

    kind = "c45.subtrees"
    recipe: Recipe
    conditions: Conditions

    def needs(self, layout: Layout) -> list[Need]:
        return column_needs(layout, list(range(len(layout.schema.attributes))))

    def cost(self, layout: Layout) -> float:
        return growing_cost(layout, self.conditions)

    def memory(self, layout: Layout) -> int:
        return self.recipe.routing_memory(layout) + self.recipe.subtree_memory(layout)

    def run(self, data: Data) -> Forest:
        from hec_miners.c45.finishing import SubtreeGrower, simplify
        from hec_miners.c45.sample import Sample

        sample = Sample(data, self.recipe, range(len(data.layout.schema.attributes)))
        grower, subtrees = SubtreeGrower(sample), []
        for condition in self.conditions.unpack():
            cases = sample.cases(condition)
            sample.forget(condition)
            tree = grower.grow(cases, condition.depth)
            subtrees.append(simplify(sample, Subtree(tree, np.full(len(tree), np.nan)), cases))
        return Forest.of(subtrees)


@dataclass(frozen=True)
class PruneSubtrees(Task[Forest]):
    """Collapse and prune the subtree under each condition. Raising a branch needs its rows."""

    kind = "c45.prune"
    recipe: Recipe
    conditions: Conditions
    forest: Forest

    def needs(self, layout: Layout) -> list[Need]:
        return column_needs(layout, self.read_attributes())

    def cost(self, layout: Layout) -> float:
        return float(self.conditions.cases.sum())

    def memory(self, layout: Layout) -> int:
        return self.recipe.routing_memory(layout)

    def run(self, data: Data) -> Forest:
        from hec_miners.c45.finishing import simplify
        from hec_miners.c45.sample import Sample

        sample, subtrees = Sample(data, self.recipe, self.read_attributes()), []
        for condition, subtree in zip(self.conditions.unpack(), self.forest.unpack(), strict=True):
            cases = None if self.recipe.settings.unpruned else sample.cases(condition)
            sample.forget(condition)
            if condition == ROOT:
                data.cache.clear()  # the root needs the most room, and nothing that is cached
            subtrees.append(simplify(sample, subtree, cases))
        return Forest.of(subtrees)

    def read_attributes(self) -> list[int]:
        if self.recipe.settings.unpruned:
            return []
        return sorted(
            {*self.conditions.tested_attributes(), *self.forest.nodes.tested_attributes()}
        )
