"""Models made of rules, and the simplest of them: a list in which the first match decides."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from hec_miners.arrays import Array, Floats, Ints
from hec_miners.class_counts import ClassCounts
from hec_miners.model import Model
from hec_miners.records import RecordError
from hec_miners.rules.rule import FirstMatch, Pairs, Rule, as_pairs, counts_of


@dataclass(frozen=True, eq=False)
class RuleModel(Model):
    cuts: tuple[tuple[float, ...], ...]  # of each attribute, as it was discretised
    class_counts: tuple[int, ...]  # of all training rows
    rules: tuple[Rule, ...]
    default: int  # the class of a row that no rule matches
    default_counts: tuple[int, ...]  # of such training rows, or of all if there were none

    def __post_init__(self) -> None:
        classes = len(self.schema.classes)
        tallies = self.class_counts, self.default_counts
        if not (
            all(len(t) == classes and 0 < sum(t) < 2**62 and min(t) >= 0 for t in tallies)
            and all(_are_counts(rule.class_counts, classes) for rule in self.rules)
        ):
            raise RecordError("its class counts do not fit its classes")
        if len(self.cuts) != len(self.schema.attributes) or self.default not in range(classes):
            raise RecordError("its cuts or default class do not fit its columns")
        for number, rule in enumerate(self.rules, 1):
            fitting = rule.conditions and all(c.fits(self.schema) for c in rule.conditions)
            if not fitting or rule.label not in range(classes) or not self.class_counts[rule.label]:
                raise RecordError(f"rule {number} does not fit its columns and classes")

    def default_rule(self) -> Rule:
        """The default class as a last rule, which all training rows would match."""
        return Rule((), self.default, as_pairs(self.class_counts))

    @cached_property
    def training_rows(self) -> int:
        return sum(self.class_counts)

    def support(self, rule: Rule) -> float:
        """The share of the training rows that the rule matches and gets right."""
        return rule.correct / self.training_rows

    def lift(self, rule: Rule) -> float:
        return rule.correct * self.training_rows / (rule.matched * self.class_counts[rule.label])

    def used_attributes(self) -> list[int]:
        return sorted({condition.attribute for rule in self.rules for condition in rule.conditions})

    def size(self) -> dict[str, int]:
        return {"rules": len(self.rules), "conditions": sum(len(r.conditions) for r in self.rules)}

    def text(self) -> str:
        width = len(str(len(self.rules)))
        lines = [
            f"{number:>{width}}. {rule.text(self.schema)}  ({self._figures(number - 1)})\n"
            for number, rule in enumerate(self.rules, 1)
        ]
        return "".join(lines) + f"otherwise {self.schema.classes[self.default]}\n"

    def _figures(self, position: int) -> str:
        rule = self.rules[position]
        return f"{rule.correct} of {rule.matched}, confidence {rule.confidence:.3f}"

    def _reason(self, positions: list[int]) -> str:
        """Names the rules at these positions; one past the last rule stands for none."""
        reasons = [
            f"rule {i + 1}: {self.rules[i].text(self.schema)}"
            for i in positions
            if i < len(self.rules)
        ]
        return "; ".join(reasons) or f"no rule matches, so {self.schema.classes[self.default]}"

    def _reasons(self, rows: int, chunks: Iterable[tuple[slice, Ints]]) -> tuple[Ints, list[str]]:
        """What `explain` returns, from chunks of rows with the positions of the rules to name."""
        positions, reasons = np.empty(rows, np.int64), dict[tuple[int, ...], int]()
        for chunk, voters in chunks:
            distinct, which = np.unique(voters, axis=0, return_inverse=True)
            known = [reasons.setdefault(tuple(row), len(reasons)) for row in distinct.tolist()]
            positions[chunk] = np.array(known)[which]
        return positions, [self._reason(list(voters)) for voters in reasons]


@dataclass(frozen=True, eq=False)
class RuleList(RuleModel):
    """The first rule that matches decides, and its class counts give the probabilities."""

    def probabilities(self, matrix: Floats) -> Floats:
        deciding, positions = np.unique(self._first.positions(matrix), return_inverse=True)
        counts = self._counts[deciding].dense(len(self.schema.classes))
        return class_shares(counts, self._labels[deciding])[positions]

    def predict(self, matrix: Floats) -> Ints:
        return self._labels[self._first.positions(matrix)]

    def explain(self, matrix: Floats) -> tuple[Ints, list[str]]:
        reasons = [self._reason([i]) for i in range(len(self.rules) + 1)]
        return self._first.positions(matrix), reasons

    @cached_property
    def _counts(self) -> ClassCounts:
        return counts_of([*self.rules, Rule((), self.default, as_pairs(self.default_counts))])

    @cached_property
    def _first(self) -> FirstMatch:
        return FirstMatch(self.rules)

    @cached_property
    def _labels(self) -> Ints:
        return np.array([*(rule.label for rule in self.rules), self.default], np.int64)


def _are_counts(pairs: Pairs, classes: int) -> bool:
    labels = [-1, *(label for label, _ in pairs), classes]
    in_order = all(label < following for label, following in pairwise(labels))
    return bool(pairs) and in_order and all(0 < count < 2**48 for _, count in pairs)


def class_shares(scores: Array, winners: Ints) -> Floats:
    """Rows scaled to a sum of 1. The winner of a tie gets the next float up, and so the largest."""
    shares: Floats = scores / scores.sum(axis=1, keepdims=True)
    rows = np.flatnonzero(shares.argmax(axis=1) != winners)
    tied = rows[shares[rows, winners[rows]] == shares[rows].max(axis=1)]
    shares[tied, winners[tied]] = np.nextafter(shares[tied, winners[tied]], 1)
    return shares
