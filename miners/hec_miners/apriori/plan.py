"""Apriori's plan, with the searches that spare users from guessing a support."""

import decimal
import difflib
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from hec_miners.apriori.itemsets import TooManyError
from hec_miners.apriori.mining import Census, mine, take_census
from hec_miners.apriori.patterns import Patterns
from hec_miners.apriori.settings import DEFAULT_SUPPORT, AprioriSettings
from hec_miners.apriori.tasks import CountItems, CountPairs, CountSets
from hec_miners.counting.thresholds import minimum_count
from hec_miners.errors import HecError
from hec_miners.seam import Algorithm, Context, Plan

_STEP = 0.8  # by which a search lowers the minimum count
_POOL = 1000  # rules to choose the top ones from, at least
_CHANCE_COUNT = 5  # rules rarer than this are not sought just to fill that pool


def plan(context: Context, settings: AprioriSettings) -> Plan[Patterns]:
    names = context.layout.schema.classes
    consequents = _positions(names, settings.consequent or settings.classes)
    census = yield from take_census(context, consequents)
    if settings.top and settings.min_count is None and settings.min_support is None:
        min_count, found = yield from _top(context, census, settings, settings.top)
    else:
        support = DEFAULT_SUPPORT if settings.min_support is None else settings.min_support
        min_count = settings.min_count or minimum_count(support, context.layout.rows)
        found = yield from mine(context, census, settings, min_count)
    if not len(found):
        context.notices.append((yield from _advice(context, census, settings, min_count)))
    if settings.classes:
        places = np.zeros(len(names), np.int64)
        places[consequents] = np.arange(len(consequents))
        found = found.take(places[found.consequents.items].argsort(kind="stable"))
    return found


def _positions(names: tuple[str, ...], given: tuple[str, ...]) -> list[int]:
    """The items that a user names, one at a time or with commas between. Blanks need not match."""
    if not given:
        return []
    known = {name.replace(" ", ""): item for item, name in enumerate(names)}
    known |= {name: item for item, name in enumerate(names)}
    positions = []
    for text in given:
        for name in [text] if text in known else text.split(","):
            item = known.get(name.strip(), known.get(name.replace(" ", "")))
            if item is None:
                close = difflib.get_close_matches(name, names, 3, cutoff=0.5) or names[:3]
                raise HecError(
                    f"no basket holds an item {name!r}. Items are named like "
                    f"{', '.join(map(repr, close))}."
                )
            positions.append(item)
    return list(dict.fromkeys(positions))


def _descend(
    context: Context,
    census: Census,
    settings: AprioriSettings,
    start: int,
    enough: Callable[[Patterns, int], bool],
) -> Plan[tuple[int, Patterns]]:
    """Lower the minimum count until there is enough, or the next step would give too much."""
    count = max(1, min(start, census.highest))
    found = yield from mine(context, census, settings, count)
    while count > 1 and not enough(found, count):
        lower = max(1, int(count * _STEP))
        try:
            found, count = (yield from mine(context, census, settings, lower)), lower
        except TooManyError:
            break
    return count, found


def _top(
    context: Context, census: Census, settings: AprioriSettings, top: int
) -> Plan[tuple[int, Patterns]]:
    """Support and leverage have an exact top. The other measures peak on rules seen once."""
    by, baskets = settings.measure, context.layout.rows
    exact = by in ("support", "leverage")
    pool = top if exact else max(_POOL, 10 * top)

    def enough(found: Patterns, count: int) -> bool:
        if len(found) < top:
            return False
        if exact:  # no rule's leverage reaches its support
            return by == "support" or found.measure(by)[-1] * baskets >= count - 1
        return len(found) == pool or count <= _CHANCE_COUNT

    count, found = yield from _descend(
        context, census, replace(settings, top=pool), baskets, enough
    )
    if count > 1 and not enough(found, count):
        context.notices.append(
            f"Ranked only what occurs in at least {count:,} baskets, because below that there are "
            "too many itemsets. Give --max-length to search further."
        )
    elif count > 1 and not exact:
        context.notices.append(
            f"Ranked the rules that hold in at least {count:,} baskets. Give --min-count or "
            "--min-support to choose that yourself."
        )
    return count, found.best(by, top)


def _advice(context: Context, census: Census, settings: AprioriSettings, count: int) -> Plan[str]:
    """For an empty result: thresholds that give one."""
    asked = f"No {'itemset' if settings.itemsets else 'rule'} has a count of at least {count:,}"
    if not settings.itemsets:
        asked += f" and a confidence of at least {settings.min_confidence:g}"
    lenient = replace(settings, min_confidence=0, by=None, top=None if settings.classes else 1)
    _, found = yield from _descend(context, census, lenient, count, lambda some, _: len(some) > 0)
    if not len(found):
        return f"{asked}, and lower thresholds gave none either."
    both, options = int(found.counts[0]), []
    if both < count and settings.min_support is not None:
        options.append(f"--min-support {_rounded_down(both, found.baskets)}")
    elif both < count:
        options.append(f"--min-count {both}")
    if found.measure("confidence")[0] < settings.min_confidence:
        options.append(f"--min-confidence {_rounded_down(both, int(found.antecedent_counts[0]))}")
    return f"{asked}. There is one with {' '.join(options)}."


def _rounded_down(part: int, whole: int) -> str:
    return f"{decimal.Context(prec=2, rounding=decimal.ROUND_DOWN).divide(part, whole):f}"


APRIORI = Algorithm("apriori", AprioriSettings, plan, Patterns, (CountItems, CountPairs, CountSets))
