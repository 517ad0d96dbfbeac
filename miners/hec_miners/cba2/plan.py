"""CBA2's plan."""

from hec_miners.cba.plan import CBA, learn_list
from hec_miners.cba.settings import CBASettings
from hec_miners.counting.thresholds import minimum_count
from hec_miners.rules.counts import take_census
from hec_miners.rules.model import RuleList
from hec_miners.seam import Algorithm, Context, Plan


def plan(context: Context, settings: CBASettings) -> Plan[RuleList]:
    census = yield from take_census(context)
    min_counts = [minimum_count(settings.min_support, n) for n in census.class_counts.tolist()]
    return (yield from learn_list("cba2", context, census, min_counts, settings))


CBA2 = Algorithm("cba2", CBASettings, plan, RuleList, CBA.tasks)
