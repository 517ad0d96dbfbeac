"""A tree's tests in few bytes, for tasks that each carry all of them."""

from dataclasses import dataclass

import numpy as np

from hec_miners.arrays import Array, Floats, Int32s
from hec_miners.schema import Schema
from hec_miners.trees.tree import LEAF, Tree, branch_count


@dataclass(frozen=True)
class Outline:
    tests: Array  # by node: one more than its attribute, or 0 at a leaf
    thresholds: Array  # of the nodes that are not leaves

    @staticmethod
    def of(tree: Tree) -> "Outline":
        tests, thresholds = tree.attribute - LEAF, tree.threshold[tree.attribute != LEAF]
        codes = np.clip(thresholds, 0, 65_535).astype(np.uint16)
        return Outline(
            tests.astype(np.min_scalar_type(tests.max())),
            codes if np.array_equal(codes, thresholds) else thresholds,
        )

    def tested_attributes(self) -> list[int]:
        tested: list[int] = np.flatnonzero(np.bincount(self.tests)[1:]).tolist()
        return tested

    def arrays(self, schema: Schema) -> tuple[Int32s, Int32s, Floats]:
        """The tree's attributes, branches and thresholds."""
        branches = np.array([0, *map(branch_count, schema.attributes)], np.int32)[self.tests]
        threshold = np.zeros(len(branches))
        threshold[self.tests > 0] = self.thresholds
        return self.tests.astype(np.int32) + LEAF, branches, threshold
