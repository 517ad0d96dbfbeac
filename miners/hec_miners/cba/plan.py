"""CBA's plan: mine, select and cut."""

from hec_miners.cba.mining import CountCandidates, CountClasses, mine_class_rules, uniform_minimums
from hec_miners.cba.selection import CountClaims, cut_list, select_rules
from hec_miners.cba.settings import CBASettings
from hec_miners.rules.counts import TASKS, Census, model_rules, take_census
from hec_miners.rules.model import RuleList
from hec_miners.seam import Algorithm, Context, Plan


def plan(context: Context, settings: CBASettings) -> Plan[RuleList]:
    census = yield from take_census(context)
    min_counts = uniform_minimums(context, census, settings.min_support)
    return (yield from learn_list("cba", context, census, min_counts, settings))


def learn_list(
    algorithm: str, context: Context, census: Census, min_counts: list[int], settings: CBASettings
) -> Plan[RuleList]:
    items = census.items
    rules = yield from mine_class_rules(context, census, min_counts, settings)
    rules = yield from select_rules(context, items, rules, coverage=1)
    rules, left = yield from cut_list(context, items, rules)
    records = yield from model_rules(context, items, rules)
    return RuleList(algorithm, rules=records, **census.model_fields(settings, left))


CBA = Algorithm(
    "cba", CBASettings, plan, RuleList, (*TASKS, CountCandidates, CountClasses, CountClaims)
)
