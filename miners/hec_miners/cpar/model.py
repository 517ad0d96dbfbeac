"""CPAR's model: each class is scored by its best few matching rules."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from hec_miners.arrays import Bools, Floats, Ints
from hec_miners.class_counts import ClassCounts, decide
from hec_miners.records import RecordError
from hec_miners.rules.model import RuleModel, class_shares
from hec_miners.rules.rule import FirstMatch, Rule, counts_of, matches


@dataclass(frozen=True, eq=False)
class RuleVote(RuleModel):
    """The first `exceptions` rules are a list, in which the first match decides. The others vote.

    Those are in order of falling Laplace accuracy. A class scores the mean accuracy of its first
    `best_k` rules that match, added in that order, or 0 with none. The highest score wins; ties go
    to the class with more training rows, then to the first.
    """

    best_k: int
    exceptions: int

    def __post_init__(self) -> None:
        super().__post_init__()
        if not (1 <= self.best_k < 2**62 and 0 <= self.exceptions <= len(self.rules)):
            raise RecordError("its best_k or its number of exceptions is out of range")

    def accuracy(self, rule: Rule) -> float:
        """The rule's Laplace accuracy."""
        classes = len(self.class_counts) - self.class_counts.count(0)
        return (rule.correct + 1) / (rule.matched + classes)

    def probabilities(self, matrix: Floats) -> Floats:
        if self._has_first_counts.any():
            return super().probabilities(matrix)
        # A model from release 0.2.0 has only its scores to go by.
        shares = np.empty((len(matrix), len(self.class_counts)))
        for chunk, scores, winners in self._votes(matrix):
            shares[chunk] = class_shares(scores, winners)
        return shares

    def elect(self, matrix: Floats) -> Ints:
        labels = np.empty(len(matrix), np.int64)
        for chunk, _, winners in self._votes(matrix):
            labels[chunk] = winners
        return labels

    def _explain_election(self, matrix: Floats) -> tuple[Ints, list[str]]:
        return self._reasons(len(matrix), self._voters(matrix))

    def _voters(self, matrix: Floats) -> Iterator[tuple[slice, Ints]]:
        """Chunks of rows with the positions of the rules that decided each."""
        winners, none = self.elect(matrix), len(self.rules)
        for chunk, matched_by_rule in self._matches(matrix):
            won = winners[chunk]
            voters = np.full((len(won), min(self.best_k, none + 1)), none)
            for position, rows, earlier in self._ballots(matched_by_rule, len(won)):
                deciding = won[rows] == self.rules[position].label
                voters[rows[deciding], earlier[deciding]] = position
            rows, exceptions = self._excepted(matrix[chunk])
            voters[rows], voters[rows, 0] = none, exceptions
            yield chunk, voters

    def _figures(self, position: int) -> str:
        rule = self.rules[position]
        figures = f"{rule.correct} of {rule.matched}, Laplace accuracy {self.accuracy(rule):.3f}"
        return f"{figures}, decides without a vote" if position < self.exceptions else figures

    def _excepted(self, matrix: Floats) -> tuple[Ints, Ints]:
        """The rows that an exception decides, and its position for each."""
        first = FirstMatch(self.rules[: self.exceptions]).positions(matrix)
        rows = np.flatnonzero(first < self.exceptions)
        return rows, first[rows]

    def _matches(self, matrix: Floats) -> Iterator[tuple[slice, Iterator[Bools]]]:
        numbers = 5 * len(self.class_counts) + min(self.best_k, len(self.rules))
        return matches(self.rules[self.exceptions :], matrix, row_bytes=8 * numbers)

    def _ballots(self, by_rule: Iterator[Bools], size: int) -> Iterator[tuple[int, Ints, Ints]]:
        """Each voter's position, the rows it votes on, and their earlier votes for its class."""
        votes = np.zeros((len(self.class_counts), size), np.int64)
        for position, matched in enumerate(by_rule, self.exceptions):
            own, rows = votes[self.rules[position].label], np.flatnonzero(matched)
            rows = rows[own[rows] < self.best_k]
            yield position, rows, own[rows]
            own[rows] += 1

    def _votes(self, matrix: Floats) -> Iterator[tuple[slice, Floats, Ints]]:
        """Chunks of rows with their scores by class and their winners."""
        accuracies = [self.accuracy(rule) for rule in self.rules]
        labels = np.array([rule.label for rule in self.rules], np.int64)
        preferred = np.argsort(np.negative(self.class_counts), kind="stable")
        counts = counts_of(self.rules)
        for chunk, matched_by_rule in self._matches(matrix):
            sums, votes = np.zeros((2, len(preferred), len(matrix[chunk])))
            for position, rows, earlier in self._ballots(matched_by_rule, sums.shape[1]):
                sums[labels[position]][rows] += accuracies[position]
                votes[labels[position]][rows] = earlier + 1
            scores = (sums / np.maximum(votes, 1)).T
            winners = preferred[decide(ClassCounts.of(scores[:, preferred]), margin=0)]
            unmatched = ~votes.any(axis=0)
            scores[unmatched], winners[unmatched] = self.default_counts, self.default
            rows, exceptions = self._excepted(matrix[chunk])
            scores[rows] = counts[exceptions].dense(len(preferred))
            winners[rows] = labels[exceptions]
            yield chunk, scores, winners
