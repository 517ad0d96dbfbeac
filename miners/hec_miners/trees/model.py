"""A decision tree as a classifier."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from hec_miners.arrays import Floats, Ints
from hec_miners.model import Model
from hec_miners.records import RecordError
from hec_miners.trees.text import path_text, tree_text
from hec_miners.trees.tree import EPSILON, LEAF, Tree, branch_count, first_best

if TYPE_CHECKING:
    from hec_miners.trees.kernels import Routes


@dataclass(frozen=True, eq=False)
class TreeModel(Model):
    tree: Tree

    def __post_init__(self) -> None:
        tree, attributes = self.tree, self.schema.attributes
        nodes = (tree.attribute.size,)
        _require(
            tree.attribute.shape == tree.branches.shape == tree.threshold.shape == nodes
            and tree.class_weights.shape == (*nodes, len(self.schema.classes))
            and tree.class_weights.size > 0,
            "the tree's arrays differ in length",
        )
        _require(
            np.all((tree.attribute >= LEAF) & (tree.attribute < len(attributes))),
            "the tree tests an unknown column",
        )
        branches = np.array([*map(branch_count, attributes), 0])
        to_come = 1 + np.cumsum(tree.branches - 1, dtype=np.int64)
        _require(
            np.array_equal(tree.branches, branches[tree.attribute])
            and np.array_equal(tree.branches == 0, tree.attribute == LEAF)
            and to_come[-1] == 0
            and np.all(to_come[:-1] > 0),
            "the tree's branches do not match its tests",
        )
        _require(
            np.isfinite(tree.threshold).all()
            and np.isfinite(tree.weight).all()
            and np.all(tree.class_weights >= 0)
            and np.all(tree.weight[tree.parent] > EPSILON),
            "the tree has an impossible weight or threshold",
        )

    def probabilities(self, matrix: Floats) -> Floats:
        from hec_miners.trees.kernels import blend

        tree, matrix = self.tree, self._checked(matrix)
        probabilities = np.zeros((len(matrix), len(self.schema.classes)))
        stack = np.empty(len(tree), np.int64), np.empty(len(tree))
        blend(self._routes(), tree.share, tree.distribution, matrix, *stack, probabilities)
        return probabilities

    def predict(self, matrix: Floats) -> Ints:
        reached = self._descend(matrix)
        by_leaf = np.where(self.tree.attribute == LEAF, first_best(self.tree.distribution), -1)
        classes: Ints = by_leaf[reached]
        shared = np.flatnonzero(classes < 0)
        if len(shared):
            classes[shared] = first_best(self.probabilities(matrix[shared]))
        return classes

    def explain(self, matrix: Floats) -> tuple[Ints, list[str]]:
        nodes, positions = np.unique(self._descend(matrix), return_inverse=True)
        return positions, [self._reason(node) for node in nodes]

    def used_attributes(self) -> list[int]:
        return self.tree.tested_attributes()

    def size(self) -> dict[str, int]:
        return {
            "leaves": int(np.sum(self.tree.attribute == LEAF)),
            "nodes": len(self.tree),
            "depth": int(self.tree.depth.max()),
        }

    def text(self) -> str:
        return tree_text(self.tree, self.schema)

    def importances(self) -> Floats:
        """Each attribute's share of the class entropy that the tree's tests remove."""
        tree = self.tree
        logs = np.log2(tree.distribution, where=tree.distribution > 0, out=0 * tree.distribution)
        entropy = -(tree.class_weights * logs).sum(axis=1)
        removed = entropy - np.bincount(tree.parent[1:], entropy[1:], len(tree))
        tests = tree.attribute != LEAF
        totals = np.zeros(len(self.schema.attributes))
        np.add.at(totals, tree.attribute[tests], np.maximum(removed[tests], 0))
        return totals / (totals.sum() or 1.0)

    def _reason(self, node: int) -> str:
        path, attribute = path_text(self.tree, self.schema, node), self.tree.attribute[node]
        if attribute == LEAF:
            return path or "the tree is one leaf"
        missing = f"{self.schema.attributes[attribute].name} is unknown, so its branches vote"
        return f"{path} and {missing}" if path else missing

    def _descend(self, matrix: Floats) -> Ints:
        from hec_miners.trees.kernels import descend

        reached = np.empty(len(matrix), np.int64)
        descend(self._routes(), self._checked(matrix), reached)
        return reached

    def _checked(self, matrix: Floats) -> Floats:
        """Always read-only and contiguous, so that each kernel is compiled once."""
        view = np.ascontiguousarray(matrix, np.float64).reshape(
            len(matrix), len(self.schema.attributes)
        )
        view.flags.writeable = False
        return view

    def _routes(self) -> "Routes":
        from hec_miners.trees.kernels import Routes

        tree = self.tree
        nominal = np.array([a.nominal for a in self.schema.attributes] + [False])[tree.attribute]
        return Routes(
            tree.attribute, tree.branches, tree.threshold, nominal, tree.first_child, tree.children
        )


def _require(holds: bool | np.bool_, problem: str) -> None:
    if not holds:
        raise RecordError(problem)
