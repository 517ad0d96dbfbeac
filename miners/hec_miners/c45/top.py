"""The top of the tree, as the plan holds it between rounds."""

import heapq
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from hec_miners.arrays import Floats
from hec_miners.c45.conditions import Condition, Conditions
from hec_miners.c45.subtrees import Forest, Subtree
from hec_miners.seam import Plan, Task, gather
from hec_miners.trees.tree import Tree


@dataclass(eq=False)
class Node:
    condition: Condition
    cases: int
    class_weights: Floats = field(default_factory=lambda: np.empty(0))
    children: list["Node"] = field(default_factory=list)  # as they were grown
    returned: Subtree | None = None  # all that lies under it, once a task has returned that

    @property
    def open_children(self) -> list["Node"]:
        return self.children if self.returned is None else []

    @property
    def pruned(self) -> bool:
        if self.returned is None:
            return not self.children
        return len(self.returned.tree) == 1 or not np.isnan(self.returned.errors[0])

    def walk(self, below: Callable[["Node"], list["Node"]]) -> Iterator["Node"]:
        """Depth first."""
        pending = [self]
        while pending:
            yield (node := pending.pop())
            pending += reversed(below(node))

    def parts(self) -> Iterator["Node"]:
        """Each open test, leaf and returned subtree, in the order of the tree's nodes."""
        return self.walk(lambda node: node.open_children)

    def subtree(self) -> Subtree:
        forest = Forest.of([node.returned or node._alone() for node in self.parts()])
        return Subtree(forest.nodes, forest.errors)

    def _alone(self) -> Subtree:
        if not self.children:
            return Subtree(Tree.node(self.class_weights), np.array([np.nan]))
        attribute, threshold, _ = self.children[0].condition.last
        tree = Tree.node(self.class_weights, attribute, len(self.children), threshold)
        return Subtree(tree, np.array([np.nan]))


def conditions_of(nodes: Sequence[Node]) -> Conditions:
    return Conditions.of([node.condition for node in nodes], (node.cases for node in nodes))


def forest_of(nodes: Sequence[Node]) -> Forest:
    return Forest.of([node.subtree() for node in nodes])


def balance(nodes: Sequence[Node], batches: int) -> list[list[Node]]:
    """At most so many batches, with about the same number of cases in each."""
    members: list[list[Node]] = [[] for _ in range(min(batches, len(nodes)))]
    loads = [(0, k) for k in range(len(members))]
    for node in sorted(nodes, key=lambda node: -node.cases):
        load, lightest = loads[0]
        members[lightest].append(node)
        heapq.heapreplace(loads, (load + node.cases + 1, lightest))
    return members


def replace_subtrees(
    batches: list[list[Node]], task: Callable[[list[Node]], Task[Forest]], phase: str
) -> Plan[None]:
    """Replace what lies under each node by the subtree that its batch's task returns for it."""
    forests = yield from gather(list(map(task, batches)), phase)
    for batch, forest in zip(batches, forests, strict=True):
        for node, subtree in zip(batch, forest.unpack(), strict=True):
            node.returned = subtree
