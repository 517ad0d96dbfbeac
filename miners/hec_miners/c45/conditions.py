"""Conditions: paths from the root, by which a task names a node that any worker can rebuild."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from hec_miners.arrays import Floats, Ints


class Step(NamedTuple):
    attribute: int
    threshold: float
    branch: int


Condition = tuple[Step, ...]


@dataclass(frozen=True)
class Conditions:
    """Some conditions as arrays, with the number of cases that each stands for."""

    steps: Floats
    depths: Ints
    cases: Ints

    @staticmethod
    def of(conditions: Sequence[Condition], cases: Iterable[int]) -> "Conditions":
        steps = [number for condition in conditions for step in condition for number in step]
        depths = [len(condition) for condition in conditions]
        return Conditions(
            np.array(steps, np.float64).reshape(-1, 3),
            np.array(depths, np.int64),
            np.fromiter(cases, np.int64),
        )

    def unpack(self) -> list[Condition]:
        steps = [Step(int(a), threshold, int(j)) for a, threshold, j in self.steps.tolist()]
        bounds = pairwise(accumulate(self.depths.tolist(), initial=0))
        return [tuple(steps[start:stop]) for start, stop in bounds]

    def tested_attributes(self) -> list[int]:
        return sorted({int(a) for a in self.steps[:, 0].tolist()})


def sibling(condition: Condition, branch: int) -> Condition:
    """Another outcome of a condition's last test."""
    return (*condition[:-1], Step(condition[-1].attribute, condition[-1].threshold, branch))
