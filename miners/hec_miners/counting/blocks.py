"""Tasks that each count one block of rows, and the rounds that add their replies up."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import TypeVar

import numpy as np

from hec_miners.arrays import Ints
from hec_miners.dataset import Layout
from hec_miners.seam import Context, Plan, Task, gather

R_co = TypeVar("R_co", covariant=True)

_ROUND_COUNTS = 1 << 22  # numbers in the replies that a plan holds at once
_SHARE_STEPS = 1 << 22  # less work than this is not worth a task of its own


@dataclass(frozen=True, eq=False)
class BlockTask(Task[R_co]):
    """Needs one block only, so it can run where that block lives."""

    block: int
    share: int  # which of the tasks that divide this block's work

    def cost(self, layout: Layout) -> float:
        return layout.block_rows[self.block]

    def lane(self) -> str:
        return f"block {self.block}.{self.share}"


def filled_blocks(layout: Layout) -> list[int]:
    return [block for block, rows in enumerate(layout.block_rows) if rows]


def waves(context: Context, reply_size: int) -> list[list[int]]:
    """The blocks in as few rounds as keep the plan's memory flat however many there are."""
    blocks = filled_blocks(context.layout)
    at_once = max(context.slots, _ROUND_COUNTS // max(reply_size, 1))
    rounds = -(-len(blocks) // at_once)
    # Strided, because neighbouring blocks tend to live on one worker.
    return [blocks[first::rounds] for first in range(rounds)]


def shares(context: Context, length: int, steps: float) -> list[slice]:
    """Divide `length` things to count, which take `steps` in all, so that no slot stays idle."""
    blocks = len(filled_blocks(context.layout))
    count = max(1, min(-(-context.slots // blocks), int(steps / blocks / _SHARE_STEPS), length))
    return [slice(*ends) for ends in pairwise(length * i // count for i in range(count + 1))]


def add_up(
    context: Context,
    task: Callable[[int, int, slice], Task[Ints]],
    shape: tuple[int, ...],
    phase: str,
    step: str = "",
    steps: float = 0,
) -> Plan[Ints]:
    """Counts over all rows. `task(block, share, part)` replies with a block's `counts[part]`.

    Give the work in `steps` only if a task can count a part of the first axis by itself.
    """
    counts = np.zeros(shape, np.int64)
    if counts.size:
        parts = shares(context, shape[0], steps)
        for blocks in waves(context, counts.size):
            tasks = [task(block, i, part) for block in blocks for i, part in enumerate(parts)]
            replies = yield from gather(tasks, phase, step)
            for part, reply in zip(parts * len(blocks), replies, strict=True):
                counts[part] += reply
    return counts
