"""Finding the frequent itemsets, level by level."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from hec_miners.apriori.baskets import EVERY_BASKET
from hec_miners.apriori.patterns import Sets
from hec_miners.apriori.tasks import CountItems, CountPairs, CountSets, Scope
from hec_miners.arrays import Array, Bools, Int32s, Ints
from hec_miners.counting.blocks import add_up, shares, waves
from hec_miners.counting.lattice import Level, candidates, concatenated, single_items
from hec_miners.errors import HecError
from hec_miners.seam import Context, Plan, gather

MAX_FREQUENT_ITEMS = 200_000
_CANDIDATES = 1 << 17  # in one round
_PAIRS = 1 << 22  # in one round
_DENSE = 1 / 16  # the mean share of baskets that hold an item, above which bit sets are quicker


class TooManyError(HecError):
    """The thresholds would give more results than the limit."""


def check_room(found: int, limit: int, what: str, remedy: str) -> None:
    if found > limit:
        raise TooManyError(
            f"there are more than {limit:,} {what}, which could exhaust memory. {remedy} With "
            "memory to spare, raise --max-results."
        )


@dataclass(frozen=True, eq=False)
class Itemsets:
    """`levels[k]` has the sets of k + 1 items, as ranks in `items`, and `counts[k]` the counts."""

    items: Int32s
    levels: list[Level]
    counts: list[Ints]

    def sets(self, k: int, rows: Array) -> Sets:
        return Sets.of(self.items.take(self.levels[k].sets.take(rows, axis=0)))

    def extendable(self, k: int, equally: bool) -> Bools:
        """The sets of a level that have a frequent superset, or one that is `equally` frequent."""
        found = np.zeros(len(self.levels[k]), np.bool_)
        if k + 1 < len(self.levels):
            for rows in self.levels[k + 1].subsets.T:
                found[rows[self.counts[k][rows] == self.counts[k + 1]] if equally else rows] = True
        return found


def count_items(context: Context, within: int = EVERY_BASKET) -> Plan[Ints]:
    shape = (len(context.layout.schema.classes),)
    return (yield from add_up(context, lambda b, i, _: CountItems(b, i, within), shape, "mining"))


def scope_of(items: Int32s, item_counts: Ints, baskets: int, within: int = EVERY_BASKET) -> Scope:
    return Scope(within, items, bool(item_counts[items].sum() >= _DENSE * baskets * len(items)))


def frequent_items(item_counts: Ints, min_count: int) -> Int32s:
    """Rarest first: a set's first item then has few baskets, and a set has few extensions."""
    items = np.flatnonzero(item_counts >= min_count).astype(np.int32)
    return items[item_counts[items].argsort(kind="stable")]


def find_itemsets(
    context: Context,
    scope: Scope,
    item_counts: Ints,
    min_count: int,
    max_length: int | None,
    limit: int,
) -> Plan[Itemsets]:
    ranks = np.arange(len(scope.items), dtype=np.int32)
    levels, counts = [single_items(ranks.astype(np.int64))], [item_counts[scope.items]]
    total = len(ranks)
    while len(levels) != max_length:
        parts = []
        for batch in _batches(context, scope, levels[-1], min_count):
            part = yield from batch
            total += len(part[0])
            shorter = f"give --max-length {len(levels)}, " * (len(levels) > 1)
            remedy = f"Raise --min-support or --min-count, {shorter}or give --top alone."
            what = f"frequent itemsets at a count of {min_count:,}"
            check_room(total, limit, what, remedy)
            parts += [part] if len(part[0]) else []
        if not parts:
            break
        levels.append(concatenated([level for level, _ in parts]))
        counts.append(np.concatenate([found for _, found in parts]))
    return Itemsets(scope.items, levels, counts)


def count_sets(context: Context, scope: Scope, sets: Int32s) -> Plan[Ints]:
    counts = np.empty(len(sets), np.int64)
    for start in range(0, len(sets), _CANDIDATES):
        some = slice(start, start + _CANDIDATES)
        counts[some] = yield from _count_batch(context, scope, sets[some])
    return counts


def _count_batch(context: Context, scope: Scope, sets: Int32s) -> Plan[Ints]:
    def task(block: int, share: int, part: slice) -> CountSets:
        return CountSets(block, share, scope, sets[part])

    step, steps = f"length {sets.shape[1]}", len(sets) * context.layout.rows / 64
    return (yield from add_up(context, task, (len(sets),), "mining", step, steps))


def _batches(
    context: Context, scope: Scope, level: Level, min_count: int
) -> Iterator[Plan[tuple[Level, Ints]]]:
    """Plans that each find some of the next level's frequent sets, in order."""
    items = len(scope.items)
    if scope.dense or level.sets.shape[1] > 1:
        for batch in candidates(level, np.arange(items, dtype=np.int32), _CANDIDATES):
            yield _frequent_sets(context, scope, batch, min_count)
        return
    if items > MAX_FREQUENT_ITEMS:
        raise TooManyError(
            f"{items:,} items are frequent, and the limit is {MAX_FREQUENT_ITEMS:,}. "
            "Raise --min-support or --min-count."
        )
    before = np.append(0, np.arange(items)[::-1].cumsum())  # the pairs before each first item's
    firsts = before.searchsorted(np.arange(0, before[-1], _PAIRS)).tolist()
    for first, stop in pairwise([*firsts, items]):
        yield _frequent_pairs(context, scope, first, before[first : stop + 1], min_count)


def _frequent_sets(
    context: Context, scope: Scope, level: Level, min_count: int
) -> Plan[tuple[Level, Ints]]:
    counts = yield from _count_batch(context, scope, level.sets)
    return level.where(counts >= min_count), counts[counts >= min_count]


def _frequent_pairs(
    context: Context, scope: Scope, first: int, before: Ints, min_count: int
) -> Plan[tuple[Level, Ints]]:
    """Most pairs of many rare items never occur, so these are counted without being listed."""
    before = before - before[0]
    counts = np.zeros(before[-1], np.int64)
    parts = shares(context, len(before) - 1, 4 * len(counts))
    for blocks in waves(context, len(counts) // 2):
        tasks = [
            CountPairs(block, i, scope, first + part.start, first + part.stop)
            for block in blocks
            for i, part in enumerate(parts)
        ]
        replies = yield from gather(tasks, "mining", "length 2")
        for task, (occurring, found) in zip(tasks, replies, strict=True):
            counts[before[task.first - first] :][occurring] += found
    frequent = np.flatnonzero(counts >= min_count)
    rows = before.searchsorted(frequent, "right") - 1
    a = first + rows
    sets = np.column_stack([a, a + 1 + frequent - before[rows]]).astype(np.int32)
    return Level(sets, sets[:, ::-1].copy()), counts[frequent]
