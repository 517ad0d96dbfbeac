"""CMAR's settings and plan."""

from dataclasses import dataclass

import numpy as np

from hec_miners.cba.mining import uniform_minimums
from hec_miners.cba.plan import CBA, select_on_best_intervals
from hec_miners.cba.selection import drop_contradicted, select_rules
from hec_miners.cba.settings import CBASettings
from hec_miners.cmar.model import WeightedVote
from hec_miners.cmar.pruning import correlated, overshadowed
from hec_miners.rules.counts import count_uncovered, model_rules, take_census
from hec_miners.seam import Algorithm, Context, Plan
from hec_miners.settings import check_count, setting

_MAX_COVERAGE = 100  # selecting takes time and memory in proportion


@dataclass(frozen=True)
class CMARSettings(CBASettings):
    coverage: int = setting(4, "Selected rules that must match a row before it leaves.")
    # The paper's first pruning step. It leaves rows short of their coverage, which lets in weak
    # rules that outvote the accurate ones.
    prune_specific: bool = setting(False, "Drop a rule if a more general one ranks higher.")

    def __post_init__(self) -> None:
        super().__post_init__()
        check_count("coverage", self.coverage, _MAX_COVERAGE)


def plan(context: Context, settings: CMARSettings) -> Plan[WeightedVote]:
    census = yield from take_census(context)
    min_counts = uniform_minimums(context, census, settings.min_support)
    # CBA's errors choose the intervals, as they are much quicker to count than a vote's.
    chosen = yield from select_on_best_intervals(context, census, min_counts, settings)
    census, items, rules = chosen.census, chosen.census.items, chosen.learnt.mined.rules
    if settings.prune_specific:
        rules = rules.take(~overshadowed(rules.bodies))
    rules = rules.take(correlated(rules, census.class_counts))
    rules = yield from select_rules(context, items, rules, int(settings.coverage))
    # With `prune_specific`, the paper's pruning takes the place of hec's own.
    if not (settings.unpruned or settings.prune_specific):
        rules = yield from drop_contradicted(context, items, rules, int(settings.coverage))
    every = np.ones(len(rules.labels), np.bool_)
    left = (yield from count_uncovered(context, items, rules.bodies, every))[-1]
    records = yield from model_rules(context, items, rules)
    return WeightedVote("cmar", rules=records, **census.model_fields(settings, left))


CMAR = Algorithm("cmar", CMARSettings, plan, WeightedVote, CBA.tasks)
