"""What a picture of a tree shows: which boxes, and the words in them."""

from collections import Counter
from dataclasses import dataclass
from functools import singledispatch
from numbers import Integral

import numpy as np

from hec.exports.looks import counted, in_unit, percent, visible
from hec.exports.refusal import refusal
from hec_miners.errors import HecError
from hec_miners.model import Model
from hec_miners.trees.model import TreeModel
from hec_miners.trees.paths import last_condition
from hec_miners.trees.tree import Tree

# Without a max depth, a picture stays within these.
_MOST_ENDS = 40
_MOST_LEVELS = 8
_MOST_BRANCHES = 12  # of one test, once the tree is too big to draw whole
_MOST_LETTERS = 32


@dataclass(frozen=True)
class Box:
    parent: int  # a position among the boxes, which are in depth-first order; the root's is 0
    depth: int
    edge: str  # the outcome of its parent's test
    title: str
    detail: str
    counts: dict[int, float]  # by class
    label: int | None = None  # of a leaf
    folded: bool = False  # it stands for more than is drawn


@dataclass(frozen=True)
class Outline:
    boxes: list[Box]
    heading: str
    caption: str
    classes: list[str]


@singledispatch
def outline(model: Model, format: str, max_depth: int | None) -> Outline:
    raise refusal(model, format, "only a tree can be drawn", "html, which has a table of rules")


@outline.register
def _tree_outline(model: TreeModel, format: str, max_depth: int | None) -> Outline:
    if max_depth is not None and not (isinstance(max_depth, Integral) and max_depth >= 1):
        raise HecError(f"max depth must be a whole number from 1, not {max_depth!r}.")
    tree, size = model.tree, model.size()
    branches = len(tree) if max_depth or size["leaves"] <= _MOST_ENDS else _MOST_BRANCHES
    levels = max_depth or _legible_depth(tree, branches)
    boxes = _Boxes(model).down_to(levels, branches)
    leaves = counted(size["leaves"], "leaf", "leaves")
    caption = f"{leaves}, from {in_unit(model.counts.totals[0], model.unit)}."
    if levels < size["depth"]:
        caption += f" Drawn to depth {levels} of {size['depth']}."
    if any(box.folded for box in boxes):
        caption += " Dashed boxes stand for the rest."
    heading = f"Predicting {_short(model.schema.target.name)}"
    return Outline(boxes, heading, caption, list(map(_short, model.schema.classes)))


def _legible_depth(tree: Tree, most_branches: int) -> int:
    ends, level = 1, [0]
    for depth in range(_MOST_LEVELS):
        tests = [node for node in level if tree.branches[node]]
        ends += sum(min(tree.branches[node], most_branches + 1) - 1 for node in tests)
        if ends > _MOST_ENDS:
            return depth
        level = [child for node in tests for child in _largest(tree, node, most_branches)]
    return _MOST_LEVELS


def _largest(tree: Tree, node: int, count: int) -> list[int]:
    return sorted(sorted(tree.children_of(node), key=lambda child: -tree.weight[child])[:count])


class _Boxes:
    def __init__(self, model: TreeModel) -> None:
        self._model, self._tree, self._schema = model, model.tree, model.schema
        self._leaves = model.tree.is_leaf.astype(np.int64)
        for node in range(len(model.tree) - 1, 0, -1):
            self._leaves[model.tree.parent[node]] += self._leaves[node]

    def down_to(self, levels: int, most_branches: int) -> list[Box]:
        tree, boxes, pending = self._tree, list[Box](), [(0, [0])]
        while pending:
            parent, nodes = pending.pop()
            node = nodes[0]
            if len(nodes) == 1 and tree.is_leaf[node]:
                boxes.append(self._leaf(parent, node))
            elif len(nodes) > 1 or tree.depth[node] == levels:
                boxes.append(self._folded(parent, nodes))
            else:
                drawn = _largest(tree, node, most_branches)
                others = sorted(set(tree.children_of(node)) - set(drawn))
                groups = [[child] for child in drawn]
                if others:
                    groups.append(others)
                pending += [(len(boxes), group) for group in reversed(groups)]
                boxes.append(self._test(parent, node))
        return boxes

    def _test(self, parent: int, node: int) -> Box:
        name = self._schema.attributes[self._tree.attribute[node]].name
        return self._box(parent, [node], name)

    def _leaf(self, parent: int, node: int) -> Box:
        label, counts = int(self._model.labels[node]), self._model.counts.line(node)
        right = f", {percent(counts.get(label, 0) / sum(counts.values()))}" if counts else ""
        return self._box(parent, [node], self._schema.classes[label], right, label)

    def _folded(self, parent: int, nodes: list[int]) -> Box:
        leaves = counted(self._leaves[nodes].sum(), "leaf", "leaves")
        return self._box(parent, nodes, leaves, folded=True)

    def _box(
        self,
        parent: int,
        nodes: list[int],
        title: str,
        remark: str = "",
        label: int | None = None,
        folded: bool = False,
    ) -> Box:
        counts = Counter[int]()
        for node in nodes:
            counts.update(self._model.counts.line(node))
        edge = self._edge(nodes[0]) if len(nodes) == 1 else f"{len(nodes):,} other values"
        detail = in_unit(sum(counts.values()), self._model.unit) + remark
        depth = int(self._tree.depth[nodes[0]])
        return Box(
            parent, depth, edge, _short(title), detail, dict(sorted(counts.items())), label, folded
        )

    def _edge(self, node: int) -> str:
        if not node:
            return ""
        condition = last_condition(self._tree, node)
        sign, operand = condition.comparison(self._schema.attributes[condition.attribute])
        return _short(operand) if sign == "=" else f"{sign.replace('<=', '≤')} {operand}"


def _short(text: str) -> str:
    """Long names often differ only at the end, so the middle goes."""
    text, half = visible(text), _MOST_LETTERS // 2
    return text if len(text) <= _MOST_LETTERS else f"{text[:half]}…{text[1 - half :]}"
