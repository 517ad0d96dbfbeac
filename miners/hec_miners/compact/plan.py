"""The compact tree's plan."""

import math

from hec_miners.compact.draft import leaves_of
from hec_miners.compact.growth import Growth
from hec_miners.compact.model import CompactModel, OtherSize
from hec_miners.compact.objective import Objective
from hec_miners.compact.pruning import Subtrees
from hec_miners.compact.refining import refine
from hec_miners.compact.rounds import Rounds
from hec_miners.compact.settings import CompactSettings
from hec_miners.compact.settling import SettleTree
from hec_miners.compact.tasks import RefineSplits, ScoreLeaves, WeighClasses
from hec_miners.costs import cost_matrix
from hec_miners.errors import HecError
from hec_miners.records import from_plain, to_plain
from hec_miners.seam import Algorithm, Context, Plan, gather
from hec_miners.trees.growing.facts import SurveyColumns, survey
from hec_miners.trees.growing.placement import LevelPlacement

_OVERGROWTH = 4  # times the budget of leaves
_REFINEMENTS = 4
_MOST_DEPTH = 64
_MOST_ROWS = 2**32 - 1
_SMALL_TABLE = 200_000  # cells; with fewer, one task a round is quickest


def plan(context: Context, settings: CompactSettings) -> Plan[CompactModel]:
    layout, schema, budget = context.layout, context.layout.schema, int(settings.max_leaves)
    if layout.rows > _MOST_ROWS:
        raise HecError(f"a compact tree learns from at most {_MOST_ROWS:,} rows. Give it fewer.")
    placement = LevelPlacement(context, divided=layout.rows * len(schema.attributes) > _SMALL_TABLE)
    facts = yield from survey(context, placement, settings.class_weight)
    rounds = Rounds(placement, facts)
    [class_weights] = yield from gather([WeighClasses(facts, ())], "counting")
    objective = Objective(class_weights, cost_matrix(settings.cost, schema))
    depth = min(settings.max_depth or _MOST_DEPTH, _MOST_DEPTH)
    growth = Growth(rounds, objective.factors, _OVERGROWTH * budget, depth)

    subtrees = Subtrees((yield from growth.grow({})), objective.of_leaf)
    for _ in range(_REFINEMENTS):
        pruned = subtrees.best(budget)
        refined = yield from refine(rounds, objective, subtrees.draft, pruned)
        regrown = Subtrees((yield from growth.grow(refined)), objective.of_leaf)
        if regrown.cost(budget) >= subtrees.cost(budget):
            break
        subtrees = regrown

    task = SettleTree(facts, tuple(subtrees.best(budget).items()))
    [settled] = yield from gather([task], "counting")
    return CompactModel(
        COMPACT.name,
        to_plain(from_plain(CompactSettings, to_plain(settings))),  # 1 and 1.0 give one file
        schema,
        settled.tree,
        settled.rows if facts.weighted else None,
        leaves_decide=True,
        other_sizes=_other_sizes(subtrees, objective, budget),
    )


def _other_sizes(subtrees: Subtrees, objective: Objective, budget: int) -> tuple[OtherSize, ...]:
    counts, sizes = subtrees.draft.counts, {}
    total = math.fsum(counts[()])
    for most in budget // 4, budget // 2, budget, 2 * budget, _OVERGROWTH * budget:
        leaves = leaves_of(subtrees.best(max(most, 1)))
        figures = zip(*(objective.right_and_cost(counts[leaf]) for leaf in leaves), strict=True)
        accuracy, cost = (round(math.fsum(own) / total, 6) for own in figures)
        sizes[len(leaves)] = OtherSize(len(leaves), accuracy, cost)
    return tuple(sizes.values())


COMPACT = Algorithm(
    "compact",
    CompactSettings,
    plan,
    CompactModel,
    (SurveyColumns, WeighClasses, ScoreLeaves, RefineSplits, SettleTree),
)
