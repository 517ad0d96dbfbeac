"""Conditions: paths from the root, by which a task names a node that any worker can rebuild."""

import struct
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from hec_miners.arrays import Floats, Ints

_STEP = struct.Struct("3d")


class Step(NamedTuple):
    attribute: int
    threshold: float
    branch: int


class Condition(NamedTuple):
    """Its steps are packed, so that even a path of thousands is quick to send and to look up."""

    steps: bytes = b""

    @property
    def depth(self) -> int:
        return len(self.steps) // _STEP.size

    @property
    def last(self) -> Step:
        attribute, threshold, branch = _STEP.unpack(self.steps[-_STEP.size :])
        return Step(int(attribute), threshold, int(branch))

    @property
    def parent(self) -> "Condition":
        return Condition(self.steps[: -_STEP.size])

    def ancestor(self, depth: int) -> "Condition":
        return Condition(self.steps[: depth * _STEP.size])

    def child(self, step: Step) -> "Condition":
        return Condition(self.steps + _STEP.pack(*step))

    def sibling(self, branch: int) -> "Condition":
        """Another outcome of the last test."""
        return self.parent.child(self.last._replace(branch=branch))


ROOT = Condition()


@dataclass(frozen=True)
class Conditions:
    """Some conditions as arrays, with the number of cases that each stands for."""

    steps: Floats
    depths: Ints
    cases: Ints

    @staticmethod
    def of(conditions: Sequence[Condition], cases: Iterable[int]) -> "Conditions":
        return Conditions(
            np.frombuffer(b"".join(condition.steps for condition in conditions)).reshape(-1, 3),
            np.array([condition.depth for condition in conditions], np.int64),
            np.fromiter(cases, np.int64),
        )

    def unpack(self) -> list[Condition]:
        bounds = pairwise(accumulate(self.depths.tolist(), initial=0))
        return [Condition(self.steps[start:stop].tobytes()) for start, stop in bounds]

    def tested_attributes(self) -> list[int]:
        tested: list[int] = np.flatnonzero(np.bincount(self.steps[:, 0].astype(int))).tolist()
        return tested
