"""The rounds that the plan asks for, each summed over all blocks."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from hec_miners.arrays import Ints
from hec_miners.counting.blocks import add_up
from hec_miners.ripper.conditions import Body, Conditions, joined
from hec_miners.ripper.cost import RuleTally
from hec_miners.ripper.rows import GrowAndPrune
from hec_miners.ripper.tasks import CountFirstMatches, CountGrowing, CountPrefixes
from hec_miners.rules.block import ItemTask
from hec_miners.seam import Context, Plan
from hec_miners.wording import counted


class Prefixes(NamedTuple):
    """Tallies for each length of a body, from 0."""

    all_rows: list[RuleTally]
    pruning: list[RuleTally]

    def unmatched(self, length: int) -> RuleTally:
        return self.all_rows[0].less(self.all_rows[length])


class RuleCounter:
    """Counts among the rows that the finished classes' rules and some `earlier` ones leave."""

    def __init__(self, context: Context, conditions: Conditions, by_block: Ints, seed: int) -> None:
        self.conditions, self.phase = conditions, "growing"
        self._context, self._cuts = context, conditions.items.cuts
        self._firsts, self._seed, self._draws = by_block.cumsum(axis=0) - by_block, seed, 0
        self._finished, self._finished_rules = joined([]), 0

    def finish_class(self, bodies: Sequence[Body]) -> None:
        self._finished = np.concatenate([self._finished, joined(bodies)])
        self._finished_rules += len(bodies)

    def draw_split(self) -> GrowAndPrune:
        self._draws += 1
        return GrowAndPrune(self._firsts, self._seed, self._draws)

    def growing(
        self, label: int, earlier: Sequence[Body], body: Body, split: GrowAndPrune | None
    ) -> Plan[tuple[Ints, RuleTally]]:
        """A line of positives and one of rows by item, and the tally of the body's growing rows."""
        fields = self._cuts, self._finished, joined(earlier), label, np.array(body, np.int32)
        shape = (2, len(self.conditions.items) + 1)
        counts = yield from self._sum(
            lambda b, i, _: CountGrowing(b, i, *fields, split), shape, earlier
        )
        return counts[:, :-1], RuleTally(*counts[:, -1].tolist())

    def prefixes(
        self,
        label: int,
        earlier: Sequence[Body],
        body: Body,
        later: Sequence[Body],
        split: GrowAndPrune | None,
    ) -> Plan[Prefixes]:
        rules = self._finished, joined(earlier), label, np.array(body, np.int32), joined(later)
        counts = yield from self._sum(
            lambda b, i, _: CountPrefixes(b, i, self._cuts, *rules, split),
            (2, len(body) + 1, 2),
            earlier,
        )
        return Prefixes(*([RuleTally(*pair) for pair in side] for side in counts.tolist()))

    def first_matches(self, bodies: Sequence[Body]) -> Plan[Ints]:
        """Class counts for each of a class's rules, and last for the rows that they leave."""
        fields = self._cuts, self._finished, joined([]), joined(bodies)
        shape = (len(bodies) + 1, self._firsts.shape[1])
        return (
            yield from self._sum(lambda b, i, _: CountFirstMatches(b, i, *fields), shape, bodies)
        )

    def _sum(
        self,
        task: Callable[[int, int, slice], ItemTask[Ints]],
        shape: tuple[int, ...],
        earlier: Sequence[Body],
    ) -> Plan[Ints]:
        step = counted(self._finished_rules + len(earlier), "rule")
        return (yield from add_up(self._context, task, shape, self.phase, step))
