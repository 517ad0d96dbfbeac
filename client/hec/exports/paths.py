"""The way down to a node of a tree, with one condition for each column that it tests."""

from dataclasses import replace
from typing import NamedTuple

from hec_miners.rules.rule import Condition
from hec_miners.trees.model import TreeModel


class Step(NamedTuple):
    condition: Condition
    share: float  # the part of a row that comes this way if its value is missing


class Paths:
    def __init__(self, model: TreeModel) -> None:
        tree = model.tree
        self._parent: list[int] = tree.parent.tolist()
        tested, thresholds = tree.attribute[tree.parent], tree.threshold[tree.parent]
        columns = (array[1:].tolist() for array in (tested, tree.branch, thresholds, tree.share))
        self._steps = {
            node: Step(_outcome(model, j, branch, threshold), share)
            for node, (j, branch, threshold, share) in enumerate(zip(*columns, strict=True), 1)
        }

    def between(self, top: int, node: int) -> list[Step]:
        """From the ancestor `top`, in the order that the columns are first tested."""
        upwards = []
        while node != top:
            upwards.append(self._steps[node])
            node = self._parent[node]
        merged: dict[tuple[int, int | None], Step] = {}
        for step in reversed(upwards):
            key = step.condition.attribute, step.condition.value
            merged[key] = _both(merged[key], step) if key in merged else step
        return list(merged.values())


def _outcome(model: TreeModel, attribute: int, branch: int, threshold: float) -> Condition:
    if model.schema.attributes[attribute].nominal:
        return Condition(attribute, value=branch)
    return (
        Condition(attribute, above=threshold) if branch else Condition(attribute, up_to=threshold)
    )


def _both(first: Step, second: Step) -> Step:
    pair = first.condition, second.condition
    above = max((c.above for c in pair if c.above is not None), default=None)
    up_to = min((c.up_to for c in pair if c.up_to is not None), default=None)
    return Step(replace(first.condition, above=above, up_to=up_to), first.share * second.share)


def one_sided(condition: Condition) -> list[Condition]:
    """The condition as single comparisons."""
    if condition.above is None or condition.up_to is None:
        return [condition]
    return [replace(condition, up_to=None), replace(condition, above=None)]
