"""Pruning the top of the tree, from the branches up to the root."""

from hec_miners.c45.branches import PruneBranches
from hec_miners.c45.doubts import Grown, find_doubts
from hec_miners.c45.owners import Owners
from hec_miners.c45.recipe import Recipe
from hec_miners.c45.subtrees import Forest, PruneSubtrees
from hec_miners.c45.top import Node, balance, conditions_of, forest_of, replace_subtrees
from hec_miners.seam import Context, Plan, Task

_BATCHES_PER_SLOT = 4
_PRUNED_APART = 4  # subtrees with at most this part of the rows are pruned side by side
_TRIAL_ROUNDS = 4  # a change casts doubt on the nodes above it, but rarely changes them
_MOST_COLLECTED = 1 << 28  # bytes of memory; larger nodes are pruned on columns mapped from disk


def prune_top(
    context: Context, recipe: Recipe, owners: Owners, root: Node, grown: Grown
) -> Plan[None]:
    def task(batch: list[Node]) -> Task[Forest]:
        mapped = PruneSubtrees(recipe, conditions_of(batch), forest_of(batch))
        if not owners or recipe.settings.unpruned:
            return mapped
        collected, layout = PruneBranches(mapped, owners), context.layout
        room = min(mapped.memory(layout) + _MOST_COLLECTED, context.memory or 1 << 62)
        return collected if collected.memory(layout) <= room else mapped

    def prune(nodes: list[Node]) -> Plan[None]:
        unpruned = [node for node in nodes if not node.pruned]
        return replace_subtrees(
            balance(unpruned, _BATCHES_PER_SLOT * context.slots), task, "pruning"
        )

    for _ in range(_TRIAL_ROUNDS if recipe.tries_raising_apart else 0):
        if not root.pruned:
            yield from prune((yield from find_doubts(recipe, owners, root, grown)))
    most = context.layout.rows // _PRUNED_APART
    highest = root.walk(lambda node: node.open_children if node.cases > most else [])
    yield from prune([node for node in highest if node.cases <= most])
    yield from prune([root])
