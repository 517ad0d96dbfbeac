"""HEC4.5's loop on the server: share out a level's conditions, and consolidate the replies."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from hec_miners.arrays import Floats
from hec_miners.c45.choice import choose_attribute
from hec_miners.c45.conditions import Condition, Conditions, Step
from hec_miners.c45.evaluate import Evaluate, Evaluation, histogram_cells
from hec_miners.c45.recipe import Recipe
from hec_miners.c45.subtrees import Subtree
from hec_miners.seam import Context, Plan, gather
from hec_miners.trees.tree import LEAF, branch_count

# Every worker in a level's round fetches each tested column and splits the rows by it. With more
# workers than this, those copies cost more than the workers save.
MAX_SHARES = 10


@dataclass(eq=False)
class Node:
    """A node of the top of the tree, which the server holds."""

    condition: Condition
    cases: int
    class_weights: Floats = field(default_factory=lambda: np.empty(0))
    children: list["Node"] = field(default_factory=list)
    finished: Subtree | None = None  # all that lies under it, once a task has returned that


def grow_levels(context: Context, recipe: Recipe, root: Node) -> Plan[list[Node]]:
    """Split the large nodes, a level a round. Returns the small ones that are still to grow."""
    if root.cases <= recipe.subtree_cases:
        return [root]
    small: list[Node] = []
    # The root is scored as if it were the one outcome of a test.
    level, depth = [Node((), root.cases, children=[root])], 0
    while level:
        shares = _share_out(context, level)
        tasks = [
            Evaluate(recipe, _tests(parents), attributes.start, attributes.stop, batch)
            for batch, (parents, ranges) in enumerate(shares)
            for attributes in ranges
        ]
        replies = iter((yield from gather(tasks, "growing", f"level {depth + 1}")))
        level = []
        for parents, ranges in shares:
            children = [child for parent in parents for child in parent.children]
            _consolidate(context, recipe, children, [next(replies) for _ in ranges])
            level += [child for child in children if child.children]
            small += [
                child
                for child in children
                if child.cases <= recipe.subtree_cases
                and recipe.may_split(child.class_weights, depth)
            ]
        depth += 1
    return small


def _share_out(context: Context, level: list[Node]) -> list[tuple[list[Node], list[range]]]:
    """Batches of a level's tests, each with the attribute ranges that share it.

    Workers take whole tests when none is more than half of one worker's fair load, and otherwise
    share them. Sorted lists cost more to move than to keep, so they are always shared.
    The ranges are the same from level to level, and each stays with its worker.
    """
    layout, slots = context.layout, min(context.slots, MAX_SHARES)
    attributes = len(layout.schema.attributes)
    lists = not all(histogram_cells(layout, a) for a in range(attributes))
    count = max(1, min(slots, attributes))
    ranges = [range(a, b) for a, b in pairwise(attributes * k // count for k in range(count + 1))]
    load = sum(node.cases for node in level) / slots
    if not lists and max(node.cases for node in level) <= load / 2:
        return [(batch, [range(attributes)]) for batch in balance(level, slots)]
    return [(batch, ranges) for batch in balance(level, slots // count)]


def balance(nodes: Sequence[Node], batches: int) -> list[list[Node]]:
    """At most so many batches, with about the same number of cases in each."""
    members: list[list[Node]] = [[] for _ in range(min(batches, len(nodes)))]
    loads = [0] * len(members)
    for node in sorted(nodes, key=lambda node: -node.cases):
        lightest = loads.index(min(loads))
        members[lightest].append(node)
        loads[lightest] += node.cases + 1
    return members


def _tests(parents: list[Node]) -> Conditions:
    return Conditions.of([p.children[0].condition for p in parents], (p.cases for p in parents))


def _consolidate(
    context: Context, recipe: Recipe, nodes: list[Node], replies: list[Evaluation]
) -> None:
    """Choose each large node's test. The average gain needs every range's reply."""
    scores = iter(np.concatenate([reply.scores for reply in replies], axis=1))
    counted = zip(nodes, replies[0].cases.tolist(), replies[0].class_weights, strict=True)
    for node, cases, class_weights in counted:
        node.cases, node.class_weights = cases, class_weights
        if not recipe.is_large(cases, class_weights, len(node.condition)):
            continue
        gains, ratios, thresholds = next(scores).T
        a = choose_attribute(gains, ratios, recipe.many_valued)
        if a != LEAF:
            branches = range(branch_count(context.layout.schema.attributes[a]))
            steps = (Step(a, float(thresholds[a]), j) for j in branches)
            node.children = [Node((*node.condition, step), 0) for step in steps]
