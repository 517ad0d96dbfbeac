"""Finding the cuts of all ordered columns side by side."""

import itertools

from hec_miners.counting.blocks import shares, waves
from hec_miners.discretise.bins import Bins, CountBins, Ranges
from hec_miners.discretise.mdl import CutSearch, midpoint
from hec_miners.schema import Attribute
from hec_miners.seam import Context, Plan, gather

Cuts = tuple[tuple[float, ...], ...]  # ascending, for each attribute; a value on a cut goes left

TASKS = (CountBins,)

_DAY = 86_400
_STEPS_PER_CELL = 16


def discretise(context: Context) -> Plan[Cuts]:
    schema = context.layout.schema
    searches = [CutSearch(j, len(schema.classes)) for j in range(len(schema.attributes))]
    unfinished = [s for s in searches if not schema.attributes[s.attribute].nominal]
    for number in itertools.count(1):
        if not unfinished:
            break
        counted = yield from _count(context, [s.ranges() for s in unfinished], f"pass {number}")
        for search in unfinished:
            search.learn(counted[search.attribute])
        unfinished = [search for search in unfinished if not search.done]
    return tuple(
        tuple(_cut(attribute, *gap) for gap in sorted(search.gaps))
        for attribute, search in zip(schema.attributes, searches, strict=True)
    )


def _count(context: Context, columns: list[Ranges], step: str) -> Plan[dict[int, Bins]]:
    layout = context.layout
    parts = shares(context, len(columns), layout.rows * len(columns) * _STEPS_PER_CELL)
    reply_size = sum(len(column.firsts) for column in columns) * (len(layout.schema.classes) + 2)
    totals: dict[int, Bins] = {}
    for blocks in waves(context, reply_size):
        tasks = [CountBins(b, i, tuple(columns[p])) for b in blocks for i, p in enumerate(parts)]
        replies = yield from gather(tasks, "discretising", step)
        for task, reply in zip(tasks, replies, strict=True):
            for column, bins in zip(task.columns, reply, strict=True):
                j = column.attribute
                totals[j] = totals[j].plus(bins) if j in totals else bins
    return totals


def _cut(attribute: Attribute, low: float, high: float) -> float:
    middle = midpoint(low, high)
    # A date is shown without a time, so its cut is the start of the day shown.
    return max(low, middle // _DAY * _DAY) if attribute.kind == "date" else middle
