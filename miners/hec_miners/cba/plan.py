"""CBA's settings and plan."""

from dataclasses import dataclass

from hec_miners.cba.mining import CountCandidates, CountClasses, mine_class_rules
from hec_miners.cba.selection import CountClaims, cut_list, select_rules
from hec_miners.counting.thresholds import check_count, check_fraction, minimum_count
from hec_miners.rules import counts
from hec_miners.rules.model import RuleList
from hec_miners.seam import Algorithm, Context, Plan

_NAMED_CLASSES = 5


@dataclass(frozen=True)
class CBASettings:
    min_support: float = 0.01
    min_confidence: float = 0.5
    max_length: int | None = None
    max_candidates: int = 80_000

    def __post_init__(self) -> None:
        check_fraction("min_support", self.min_support)
        check_fraction("min_confidence", self.min_confidence)
        check_count("max_candidates", self.max_candidates)
        if self.max_length is not None:
            check_count("max_length", self.max_length)


def plan(context: Context, settings: CBASettings) -> Plan[RuleList]:
    census = yield from counts.take_census(context)
    items, min_count = census.items, minimum_count(settings.min_support, census.rows)
    _note_rare_classes(context, census, min_count)
    rules = yield from mine_class_rules(
        context,
        census,
        [min_count] * len(census.class_counts),
        settings.min_confidence,
        settings.max_length,
        settings.max_candidates,
    )
    rules = yield from select_rules(context, items, rules)
    rules, left = yield from cut_list(context, items, rules)
    return RuleList("cba", rules=items.records(rules), **census.model_fields(settings, left))


def _note_rare_classes(context: Context, census: counts.Census, min_count: int) -> None:
    sizes = zip(census.items.schema.classes, census.class_counts, strict=True)
    if rare := [repr(name) for name, size in sizes if 0 < size < min_count]:
        names = ", ".join(rare[:_NAMED_CLASSES]) + ", ..." * (len(rare) > _NAMED_CLASSES)
        context.notices.append(
            f"A rule must get {min_count:,} rows right, so there is none for a smaller class: "
            f"{names}. Lower --min-support, or use cpar."
        )


CBA = Algorithm(
    "cba", CBASettings, plan, RuleList, (*counts.TASKS, CountCandidates, CountClasses, CountClaims)
)
