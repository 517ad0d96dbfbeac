"""OneR's plan. The census holds every count that it needs."""

from dataclasses import dataclass

import numpy as np

from hec_miners.rules.counts import TASKS, take_census
from hec_miners.rules.items import ClassRules
from hec_miners.rules.model import RuleList
from hec_miners.seam import Algorithm, Context, Plan


@dataclass(frozen=True)
class OneRSettings:
    """There is nothing to choose."""


def plan(context: Context, settings: OneRSettings) -> Plan[RuleList]:
    census = yield from take_census(context)
    items, counts = census.items, census.item_counts.T
    chosen, left = np.empty(0, np.int64), census.class_counts
    if len(items):
        gaps = census.class_counts - np.add.reduceat(counts, items.offsets)
        right = np.add.reduceat(counts.max(axis=1), items.offsets) + gaps.max(axis=1)
        best = right.argmax()
        chosen, left = np.flatnonzero((items.columns == best) & counts.any(axis=1)), gaps[best]
    bodies = chosen.astype(np.int32)[:, np.newaxis]
    rules = ClassRules(bodies, counts[chosen].argmax(axis=1), counts[chosen])
    return RuleList("oner", rules=items.records(rules), **census.model_fields(settings, left))


ONER = Algorithm("oner", OneRSettings, plan, RuleList, TASKS)
