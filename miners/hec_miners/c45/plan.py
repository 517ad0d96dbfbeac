"""HEC4.5: large nodes level by level, then whole branches, then pruning up to the root."""

from hec_miners.c45.branches import GrowBranches, PruneBranches
from hec_miners.c45.conditions import ROOT
from hec_miners.c45.evaluate import Evaluate
from hec_miners.c45.lending import CopyArrays, CopyRows, MarkCases
from hec_miners.c45.levels import grow_levels
from hec_miners.c45.pruning import prune_top
from hec_miners.c45.recipe import WeighClasses, make_recipe
from hec_miners.c45.settings import C45Settings
from hec_miners.c45.subtrees import Forest, GrowSubtrees, PruneSubtrees
from hec_miners.c45.thresholds import FindThresholds, settle_thresholds
from hec_miners.c45.top import Node, balance, conditions_of, replace_subtrees
from hec_miners.c45.trials import TryRaising
from hec_miners.records import to_plain
from hec_miners.seam import Algorithm, Context, Plan, Task
from hec_miners.trees.model import TreeModel

_BATCHES_PER_SLOT = 10  # so that a faster worker can take more, and all end together


def train(context: Context, settings: C45Settings) -> Plan[TreeModel]:
    layout = context.layout
    root = Node(ROOT, layout.rows)
    recipe = yield from make_recipe(context, settings)
    small, recipe, owners = yield from grow_levels(context, recipe, [root])
    on_excerpts = bool(owners) or recipe.branch_cases > recipe.subtree_cases

    def grow(batch: list[Node]) -> Task[Forest]:
        if on_excerpts:
            return GrowBranches(recipe, owners, conditions_of(batch))
        return GrowSubtrees(recipe, conditions_of(batch))

    if on_excerpts:
        batches = balance(small, recipe.excerpt_count(node.cases for node in small))
    else:
        batches = balance(small, _BATCHES_PER_SLOT * context.slots)
    yield from replace_subtrees(batches, grow, "subtrees")
    grown = list(zip(context.workers, batches, strict=False))
    yield from prune_top(context, recipe, owners, root, grown)
    tree = yield from settle_thresholds(layout, owners, root.subtree().tree)
    return TreeModel(C45.name, to_plain(settings), layout.schema, tree)


C45: Algorithm[C45Settings, TreeModel] = Algorithm(
    "c45",
    C45Settings,
    train,
    TreeModel,
    (
        *(WeighClasses, Evaluate, GrowSubtrees, GrowBranches, TryRaising),
        *(PruneSubtrees, PruneBranches, FindThresholds, MarkCases, CopyRows, CopyArrays),
    ),
)
