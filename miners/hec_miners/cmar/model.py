"""CMAR's model: all the matching rules vote, each with its weighted chi-squared."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from hec_miners.arrays import Floats, Ints
from hec_miners.records import RecordError
from hec_miners.rules.model import RuleModel
from hec_miners.rules.rule import Rule, matches

_UNIT = 1 << 40  # the votes of a rule that matches all of its class and nothing else
_NAMED = 3  # rules in an explanation


@dataclass(frozen=True, eq=False)
class WeightedVote(RuleModel):
    """The class whose matching rules have the most votes wins, and the first class in a tie."""

    def __post_init__(self) -> None:
        super().__post_init__()
        for number, rule in enumerate(self.rules, 1):
            too_many = any(count > self.class_counts[c] for c, count in rule.class_counts)
            if too_many or self._excess(rule, rule.correct) <= 0:
                raise RecordError(f"rule {number} does not speak for its class")

    def votes(self, rule: Rule) -> int:
        """The rule's weight as a whole number, so that sums are the same in any order."""
        rows, in_class = self.training_rows, self.class_counts[rule.label]
        margins = rule.matched * (rows - rule.matched) * in_class * (rows - in_class)
        greatest = self._excess(rule, min(rule.matched, in_class))
        return -(-_UNIT * self._excess(rule, rule.correct) ** 4 // (greatest**2 * margins))

    def weight(self, rule: Rule) -> float:
        """Its chi-squared, squared, over the greatest that a rule with as many rows could have."""
        return self.votes(rule) * self.training_rows / _UNIT

    def probabilities(self, matrix: Floats) -> Floats:
        if self._has_first_counts.any():
            return super().probabilities(matrix)
        # A model from release 0.2.0 has only its votes to go by.
        shares = np.empty((len(matrix), len(self.class_counts)))
        for chunk, votes in self._tallies(matrix):
            votes[~votes.any(axis=1)] = self.default_counts
            shares[chunk] = votes / votes.sum(axis=1, keepdims=True)
        return shares

    def elect(self, matrix: Floats) -> Ints:
        labels = np.empty(len(matrix), np.int64)
        for chunk, votes in self._tallies(matrix):
            labels[chunk] = np.where(votes.any(axis=1), votes.argmax(axis=1), self.default)
        return labels

    def _explain_election(self, matrix: Floats) -> tuple[Ints, list[str]]:
        return self._reasons(len(matrix), self._heaviest_voters(matrix))

    def _figures(self, position: int) -> str:
        return f"{super()._figures(position)}, weight {self.weight(self.rules[position]):.2f}"

    def _excess(self, rule: Rule, correct: int) -> int:
        """How far `correct` lies above what chance would give, times the rows."""
        return correct * self.training_rows - rule.matched * self.class_counts[rule.label]

    def _tallies(self, matrix: Floats) -> Iterator[tuple[slice, Ints]]:
        """Chunks of rows with their votes by class."""
        classes, votes = len(self.class_counts), list(map(self.votes, self.rules))
        for chunk, matched_by_rule in matches(self.rules, matrix, row_bytes=16 * classes):
            sums = np.zeros((classes, len(matrix[chunk])), np.int64)
            for rule, own, matched in zip(self.rules, votes, matched_by_rule, strict=True):
                sums[rule.label][np.flatnonzero(matched)] += own
            yield chunk, sums.T

    def _heaviest_voters(self, matrix: Floats) -> Iterator[tuple[slice, Ints]]:
        winners, none = self.elect(matrix), len(self.rules)
        order = sorted(range(none), key=lambda position: -self.votes(self.rules[position]))
        for chunk, matched_by_rule in matches([self.rules[i] for i in order], matrix):
            won = winners[chunk]
            voters, named = np.full((len(won), _NAMED), none), np.zeros(len(won), np.int64)
            for position, matched in zip(order, matched_by_rule, strict=True):
                rows = np.flatnonzero(matched)
                rows = rows[(won[rows] == self.rules[position].label) & (named[rows] < _NAMED)]
                voters[rows, named[rows]] = position
                named[rows] += 1
            yield chunk, voters
