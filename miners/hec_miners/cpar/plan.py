"""CPAR's plan: grow rules, rank them, and prune."""

import numpy as np

from hec_miners.cpar.growth import grow_rules
from hec_miners.cpar.model import RuleVote
from hec_miners.cpar.pruning import prune
from hec_miners.cpar.settings import CPARSettings
from hec_miners.cpar.thresholds import find_thresholds
from hec_miners.cpar.weighing import Weigh
from hec_miners.memory import check_classes
from hec_miners.rules.counts import TASKS, count_uncovered, model_rules, take_census
from hec_miners.rules.items import ClassRules
from hec_miners.rules.offers import Offers
from hec_miners.seam import Algorithm, Context, Plan


def plan(context: Context, settings: CPARSettings) -> Plan[RuleVote]:
    context.notices += check_classes(context.layout)
    if settings.as_published:
        census = yield from take_census(context)
        offers = Offers(census.items, thresholds=[], intervals=census.items.attributes)
    else:
        census, offers = yield from find_thresholds(context)
    items, class_counts = census.items, census.class_counts
    bodies, labels = yield from grow_rules(context, census, offers, settings)
    counts = yield from count_uncovered(context, items, bodies, np.zeros(len(labels), np.bool_))
    rules = ClassRules(bodies, labels, counts[:-1])
    rules = rules.ranked((rules.correct + 1) / (rules.matched + np.count_nonzero(class_counts)))
    exceptions, left = 0, class_counts
    if not settings.unpruned:
        rules, exceptions, left = yield from prune(context, items, rules, class_counts)
    records = yield from model_rules(context, items, rules)
    return RuleVote(
        "cpar",
        rules=records,
        best_k=int(settings.best_k),
        exceptions=exceptions,
        **census.model_fields(settings, left),
    )


CPAR = Algorithm("cpar", CPARSettings, plan, RuleVote, (*TASKS, Weigh))
