"""The tasks that work on an excerpt: growing whole branches of the tree, and pruning them."""

from dataclasses import dataclass, replace

from hec_miners.c45.conditions import Conditions
from hec_miners.c45.excerpt import Excerpt, excerpt_key, excerpt_needs
from hec_miners.c45.levels import grow_levels
from hec_miners.c45.owners import Owners
from hec_miners.c45.recipe import Recipe, row_bytes
from hec_miners.c45.subtrees import Forest, GrowSubtrees, PruneSubtrees, growing_cost
from hec_miners.c45.top import Node, balance, conditions_of, forest_of, replace_subtrees
from hec_miners.dataset import Data, Layout, Need
from hec_miners.seam import Context, Plan, Task


@dataclass(frozen=True)
class GrowBranches(Task[Forest]):
    """Grow all that lies under each condition, by the steps that a plan would take on one thread.

    Fractions must be summed in an order that the data fixes, so where there are any, the large
    nodes are left for the plan to have pruned.
    """

    kind = "c45.branches"
    recipe: Recipe
    owners: Owners
    conditions: Conditions

    def needs(self, layout: Layout) -> list[Need]:
        attributes = range(len(layout.schema.attributes))
        return excerpt_needs(layout, self.owners, self.conditions, attributes)

    def cost(self, layout: Layout) -> float:
        return growing_cost(layout, self.conditions)

    def memory(self, layout: Layout) -> int:
        excerpt = self.recipe.excerpt_bytes * int(self.conditions.cases.sum())
        return self.recipe.routing_memory(layout) + self.recipe.subtree_memory(layout) + excerpt

    def alone(self) -> "GrowBranches":
        return replace(self, owners=Owners())

    def run(self, data: Data) -> Forest:
        attributes = range(len(data.layout.schema.attributes))
        excerpt = Excerpt(data, self.recipe, self.owners, self.conditions, attributes)
        if self.recipe.tries_raising_apart:
            data.cache.put(excerpt_key(self.recipe, self.conditions), excerpt, spare=True)
        roots = list(map(Node, self.conditions.unpack(), self.conditions.cases.tolist()))
        recipe = replace(self.recipe, branch_cases=self.recipe.subtree_cases, linked=False)
        excerpt.run(_grow(Context(excerpt.layout), recipe, roots))
        if recipe.whole and (large := [root for root in roots if not root.pruned]):
            prune = PruneSubtrees(recipe, conditions_of(large), forest_of(large))
            excerpt.run(replace_subtrees([large], lambda _: prune, "pruning"))
        return forest_of(roots)


def _grow(context: Context, recipe: Recipe, roots: list[Node]) -> Plan[None]:
    small = (yield from grow_levels(context, recipe, roots)).small
    yield from replace_subtrees(
        balance(small, 1), lambda batch: GrowSubtrees(recipe, conditions_of(batch)), "subtrees"
    )


@dataclass(frozen=True)
class PruneBranches(Task[Forest]):
    """Prune on just the nodes' own rows."""

    kind = "c45.prune_branches"
    pruning: PruneSubtrees
    owners: Owners

    def needs(self, layout: Layout) -> list[Need]:
        return []

    def cost(self, layout: Layout) -> float:
        return self.pruning.cost(layout)

    def memory(self, layout: Layout) -> int:
        cells = 2 * row_bytes(layout, self.pruning.read_attributes())
        return self.pruning.memory(layout) + cells * int(self.pruning.conditions.cases.sum())

    def alone(self) -> PruneSubtrees:
        return self.pruning

    def run(self, data: Data) -> Forest:
        task = self.pruning
        excerpt = Excerpt(data, task.recipe, self.owners, task.conditions, task.read_attributes())
        return task.run(excerpt.data())
