"""RIPPER's plan: rules for each class in turn, from the rarest. The commonest gets none."""

from hec_miners.arrays import Ints
from hec_miners.counting.blocks import add_up
from hec_miners.discretise import plan as discretising
from hec_miners.discretise.plan import discretise
from hec_miners.errors import HecError
from hec_miners.memory import check_classes
from hec_miners.records import to_plain
from hec_miners.ripper import tasks
from hec_miners.ripper.conditions import Conditions
from hec_miners.ripper.cost import Costs, RuleTally
from hec_miners.ripper.counter import RuleCounter
from hec_miners.ripper.cuts import QuantileSearch
from hec_miners.ripper.learning import ClassLearner
from hec_miners.ripper.settings import RipperSettings
from hec_miners.rules.items import Items
from hec_miners.rules.model import RuleList
from hec_miners.rules.rule import Rule, as_pairs
from hec_miners.seam import Algorithm, Context, Plan


def plan(context: Context, settings: RipperSettings) -> Plan[RuleList]:
    context.notices += check_classes(context.layout)
    items, by_block = yield from _survey(context)
    conditions, class_counts = Conditions(items), by_block.sum(axis=0)
    counter = RuleCounter(context, conditions, by_block, int(settings.split_seed))
    rules, left, remaining = list[Rule](), class_counts, int(class_counts.sum())
    for label in class_counts.argsort(kind="stable")[:-1].tolist():
        if left[label]:
            everything = RuleTally(int(left[label]), int(left.sum()))
            costs = Costs(conditions.possible, int(class_counts[label]) / remaining, everything)
            learner = ClassLearner(counter, settings, label, costs)
            *by_rule, left = yield from learner.learn()
            counter.finish_class(learner.bodies)
            for body, counts in zip(learner.bodies, by_rule, strict=True):
                rules.append(Rule(conditions.merged(body), label, as_pairs(counts.tolist())))
        remaining -= int(class_counts[label])
    default_counts = left if left.any() else class_counts
    return RuleList(
        "ripper",
        to_plain(settings),
        items.schema,
        cuts=_cuts_used(rules, len(items.cuts)),
        class_counts=tuple(class_counts.tolist()),
        rules=tuple(rules),
        default=int(default_counts.argmax()),
        default_counts=tuple(default_counts.tolist()),
    )


def _survey(context: Context) -> Plan[tuple[Items, Ints]]:
    """The items, and the class counts of each block."""
    layout, schema = context.layout, context.layout.schema
    no_rows = HecError("no row has a class, so there is nothing to learn from.")
    if not layout.rows:
        raise no_rows
    cuts = yield from discretise(context, QuantileSearch)
    shape = (len(layout.block_rows), len(schema.classes))
    by_block = yield from add_up(
        context, lambda b, i, _: tasks.CountBlockClasses(b, i, cuts), shape, "counting"
    )
    if not by_block.any():
        raise no_rows
    return Items(schema, cuts), by_block


def _cuts_used(rules: list[Rule], attributes: int) -> discretising.Cuts:
    """The others would be most of a model's file."""
    used: list[set[float]] = [set() for _ in range(attributes)]
    for rule in rules:
        for condition in rule.conditions:
            ends = condition.above, condition.up_to
            used[condition.attribute].update(end for end in ends if end is not None)
    return tuple(tuple(sorted(own)) for own in used)


_TASKS = (tasks.CountBlockClasses, tasks.CountGrowing, tasks.CountPrefixes, tasks.CountFirstMatches)

RIPPER = Algorithm("ripper", RipperSettings, plan, RuleList, (*discretising.TASKS, *_TASKS))
