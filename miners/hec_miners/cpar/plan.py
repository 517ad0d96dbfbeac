"""CPAR's plan: grow rules, rank them, and drop those that add nothing."""

import numpy as np

from hec_miners.arrays import Bools, Int32s, Ints
from hec_miners.cpar.growth import grow_rules
from hec_miners.cpar.model import RuleVote
from hec_miners.cpar.settings import CPARSettings
from hec_miners.cpar.weighing import Weigh
from hec_miners.rules.counts import TASKS, count_uncovered, take_census
from hec_miners.rules.items import NO_ITEM, Items
from hec_miners.seam import Algorithm, Context, Plan


def plan(context: Context, settings: CPARSettings) -> Plan[RuleVote]:
    census = yield from take_census(context)
    items = census.items
    bodies, labels = yield from grow_rules(context, census, settings)
    none = np.zeros(len(labels), np.bool_)
    counts = (yield from count_uncovered(context, items, bodies, none))[:-1]

    correct = counts[np.arange(len(labels)), labels]
    accuracies = (correct + 1) / (counts.sum(axis=1) + np.count_nonzero(census.class_counts))
    lengths = (bodies != NO_ITEM).sum(axis=1)
    order = np.lexsort([labels, *bodies.T[::-1], lengths, -correct, -accuracies])
    left = census.class_counts
    if not settings.unpruned:
        kept, left = yield from _coverage_pass(context, items, bodies[order], labels[order])
        order = order[kept]
    rules = items.rules(bodies[order], labels[order], counts[order])
    fields = census.model_fields(settings, left)
    return RuleVote("cpar", rules=rules, best_k=int(settings.best_k), **fields)


def _coverage_pass(
    context: Context, items: Items, bodies: Int32s, labels: Ints
) -> Plan[tuple[Bools, Ints]]:
    """Keep a rule if its class leads among the rows that no earlier kept rule matches.

    Returns which are kept, and the class counts of the rows left. Rather than take a round for
    each rule, it guesses all the answers and corrects them. Those up to the first wrong guess are
    then right, so it ends with the answers of a pass in order, usually in a few rounds.
    """
    kept = np.ones(len(labels), np.bool_)
    number = 0
    while True:
        number += 1
        counts = yield from count_uncovered(context, items, bodies, kept, f"pass {number}")
        leading = (counts[:-1].argmax(axis=1) == labels) & counts[:-1].any(axis=1)
        if np.array_equal(leading, kept):
            return kept, counts[-1]
        kept = leading


CPAR = Algorithm("cpar", CPARSettings, plan, RuleVote, (*TASKS, Weigh))
