"""CPAR's model: each class is scored by its best few matching rules."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from hec_miners.arrays import Bools, Floats, Ints
from hec_miners.records import RecordError
from hec_miners.rules.model import RuleModel
from hec_miners.rules.rule import Rule, matches


@dataclass(frozen=True, eq=False)
class RuleVote(RuleModel):
    """`rules` are in order of falling Laplace accuracy.

    A class scores the mean accuracy of its first `best_k` rules that match, added in that order,
    or 0 with none. The highest score wins; ties go to the class with more training rows, then to
    the first. Probabilities are the scores scaled to a sum of 1.
    """

    best_k: int

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 1 <= self.best_k < 2**62:
            raise RecordError("its best_k is not a count")

    def accuracy(self, rule: Rule) -> float:
        """The rule's Laplace accuracy."""
        classes = len(self.class_counts) - self.class_counts.count(0)
        return (rule.correct + 1) / (rule.matched + classes)

    def probabilities(self, matrix: Floats) -> Floats:
        shares = np.empty((len(matrix), len(self.class_counts)))
        for chunk, scores, winners in self._votes(matrix):
            scores[~scores.any(axis=1)] = self.default_counts
            scores /= scores.sum(axis=1, keepdims=True)
            # The winner of a tie gets the next float up, so that the largest is the prediction.
            tied = np.flatnonzero(scores.argmax(axis=1) != winners)
            scores[tied, winners[tied]] = np.nextafter(scores[tied].max(axis=1), 1)
            shares[chunk] = scores
        return shares

    def predict(self, matrix: Floats) -> Ints:
        labels = np.empty(len(matrix), np.int64)
        for chunk, _, winners in self._votes(matrix):
            labels[chunk] = winners
        return labels

    def explain(self, matrix: Floats) -> tuple[Ints, list[str]]:
        winners, positions = self.predict(matrix), np.empty(len(matrix), np.int64)
        reasons: dict[tuple[int, ...], int] = {}
        for chunk, matched_by_rule in matches(self.rules, matrix):
            won = winners[chunk]
            voters = np.full((len(won), min(self.best_k, len(self.rules) + 1)), len(self.rules))
            for position, rows, earlier in self._ballots(matched_by_rule, len(won)):
                deciding = won[rows] == self.rules[position].label
                voters[rows[deciding], earlier[deciding]] = position
            distinct, which = np.unique(voters, axis=0, return_inverse=True)
            known = [reasons.setdefault(tuple(row), len(reasons)) for row in distinct.tolist()]
            positions[chunk] = np.array(known)[which]
        return positions, [self._reason(list(voters)) for voters in reasons]

    def _figures(self, rule: Rule) -> str:
        return f"{rule.correct} of {rule.matched}, Laplace accuracy {self.accuracy(rule):.3f}"

    def _ballots(self, by_rule: Iterator[Bools], size: int) -> Iterator[tuple[int, Ints, Ints]]:
        """Each rule's position, the rows that it votes on, and their earlier votes for its class."""
        votes = np.zeros((len(self.class_counts), size), np.int64)
        for position, matched in enumerate(by_rule):
            own, rows = votes[self.rules[position].label], np.flatnonzero(matched)
            rows = rows[own[rows] < self.best_k]
            yield position, rows, own[rows]
            own[rows] += 1

    def _votes(self, matrix: Floats) -> Iterator[tuple[slice, Floats, Ints]]:
        """Chunks of rows with their scores by class and their winners."""
        accuracies = [self.accuracy(rule) for rule in self.rules]
        preferred = np.argsort(np.negative(self.class_counts), kind="stable")
        for chunk, matched_by_rule in matches(self.rules, matrix):
            sums, votes = np.zeros((2, len(preferred), len(matrix[chunk])))
            for position, rows, earlier in self._ballots(matched_by_rule, sums.shape[1]):
                label = self.rules[position].label
                sums[label][rows] += accuracies[position]
                votes[label][rows] = earlier + 1
            scores = sums / np.maximum(votes, 1)
            winners = preferred[scores[preferred].argmax(axis=0)]
            yield chunk, scores.T, np.where(votes.any(axis=0), winners, self.default)
