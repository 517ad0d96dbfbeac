"""HEC4.5's loop on the server: share out a level's conditions, and consolidate the replies."""

from itertools import pairwise
from math import isqrt
from typing import NamedTuple

import numpy as np

from hec_miners.c45.choice import choose_attribute
from hec_miners.c45.conditions import ROOT, Conditions, Step
from hec_miners.c45.evaluate import Evaluate, Evaluation
from hec_miners.c45.owners import Owners
from hec_miners.c45.recipe import Recipe, with_root_scored
from hec_miners.c45.top import Node, balance
from hec_miners.seam import Context, Plan, gather
from hec_miners.trees.tree import LEAF, branch_count

# Every worker in a level's round gets each test's marks, or its whole column unless they are
# linked. Past so many workers, those copies cost more than the workers save.
MAX_SHARES = 10


class Levels(NamedTuple):
    small: list[Node]  # still to grow
    recipe: Recipe  # with what the first level showed of the table
    owners: Owners


def grow_levels(context: Context, recipe: Recipe, roots: list[Node]) -> Plan[Levels]:
    """Split the large nodes, a level a round."""
    small = [root for root in roots if root.cases <= recipe.branch_cases]
    # A root is scored as if it were the one outcome of a test.
    level = [Node(ROOT, r.cases, children=[r]) for r in roots if r.cases > recipe.branch_cases]
    owners, depth = Owners(), 0
    ranges, batch_count = _share_out(context, recipe)
    while level:
        if not recipe.linked:  # owners keep their columns when other workers come and go
            ranges, batch_count = _share_out(context, recipe)
        batches = balance(level, batch_count)
        tasks = [
            Evaluate(recipe, owners, tests, depth == 0, attributes.start, attributes.stop, k)
            for k, tests in enumerate(map(_tests, batches))
            for attributes in ranges
        ]
        replies = yield from gather(tasks, "growing", f"level {depth + 1}")
        if recipe.linked:
            answered = zip(context.workers, ranges, strict=True)
            owners = Owners(tuple(worker for worker, own in answered for _ in own))
        level = []
        for k, parents in enumerate(batches):
            children = [child for parent in parents for child in parent.children]
            _consolidate(context, recipe, children, replies[k * len(ranges) :][: len(ranges)])
            level += [child for child in children if child.children]
            small += [
                child
                for child in children
                if child.cases <= recipe.branch_cases
                and recipe.may_split(child.class_weights, child.condition.depth)
            ]
        if len(recipe.gaps) == 0:
            gaps = np.concatenate([reply.gaps for reply in replies])
            recipe = with_root_scored(recipe, context.layout, gaps, replies[0].weighted)
        depth += 1
    return Levels(small, recipe, owners)


def _share_out(context: Context, recipe: Recipe) -> tuple[list[range], int]:
    """Ranges of attributes, each to stay with its worker, and how many batches of tests."""
    attributes = len(context.layout.schema.attributes)
    # Marks cost in proportion to the shares, and scoring to the attributes over the shares.
    slots = min(context.slots, max(MAX_SHARES, 2 * isqrt(attributes) * recipe.linked))
    count = max(1, min(slots, attributes))
    ranges = [range(a, b) for a, b in pairwise(attributes * k // count for k in range(count + 1))]
    # An owner must know the cases of every node.
    return ranges, 1 if recipe.linked else slots // count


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
        if not recipe.is_large(cases, class_weights, node.condition.depth):
            continue
        gains, ratios, thresholds = next(scores).T
        a = choose_attribute(gains, ratios, recipe.many_valued)
        if a != LEAF:
            branches = range(branch_count(context.layout.schema.attributes[a]))
            steps = (Step(a, float(thresholds[a]), j) for j in branches)
            node.children = [Node(node.condition.child(step), 0) for step in steps]
