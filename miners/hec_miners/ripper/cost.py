"""The cost of a class's rules: the bits that describe them, and the rows that they get wrong."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from hec_miners.ripper.conditions import DECIMALS, Body

_NEARLY_CERTAIN = 1 - 1e-12
_REDUNDANCY = 0.5  # Cohen's allowance for conditions that say the same


class RuleTally(NamedTuple):
    """Some rows, and the positives among them: those of the class being learnt."""

    positives: int
    rows: int

    @property
    def negatives(self) -> int:
        return self.rows - self.positives

    @property
    def mostly_positive(self) -> bool:
        return self.positives > self.negatives

    def plus(self, other: "RuleTally") -> "RuleTally":
        return RuleTally(self.positives + other.positives, self.rows + other.rows)

    def less(self, other: "RuleTally") -> "RuleTally":
        return RuleTally(self.positives - other.positives, self.rows - other.rows)


@dataclass(frozen=True)
class Costs:
    possible_conditions: int
    class_share: float  # of itself and the later classes, in the whole table
    everything: RuleTally  # the rows that earlier classes' rules leave

    def of_list(self, bodies: Iterable[Body], unmatched: RuleTally) -> float:
        rules = math.fsum(self._of_rule(len(body)) for body in bodies)
        return round(rules + self._of_errors(unmatched), DECIMALS)

    def _of_rule(self, length: int) -> float:
        bits = math.log2(length)
        if length > 1:
            bits += 2 * math.log2(bits)
        choice = _subset_bits(self.possible_conditions, length, length / self.possible_conditions)
        return _REDUNDANCY * (bits + choice)

    def _of_errors(self, unmatched: RuleTally) -> float:
        """The larger side is coded as if it had its class's share of all the errors."""
        matched = self.everything.less(unmatched)
        wrong, missed = matched.negatives, unmatched.positives
        expected_wrong, expected_missed = float(wrong), float(missed)
        if matched.rows > unmatched.rows:
            expected_wrong = self.class_share * (wrong + missed)
        else:
            expected_missed = (1 - self.class_share) * (wrong + missed)
        sides = (matched.rows, wrong, expected_wrong), (unmatched.rows, missed, expected_missed)
        return sum(_subset_bits(rows, k, expected / rows) for rows, k, expected in sides if rows)


def _subset_bits(things: int, chosen: int, chance: float) -> float:
    """To say which things are chosen, if each has this chance."""
    chance = min(chance, _NEARLY_CERTAIN)
    for_chosen = -chosen * math.log2(chance) if chosen else 0.0
    return for_chosen - (things - chosen) * math.log2(1 - chance)
