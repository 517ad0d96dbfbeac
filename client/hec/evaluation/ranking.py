"""The counts behind each class's AUC: how often its own rows get a higher probability than others.

Rows come in batches. A readable model gives few distinct probabilities, most of them 0 when there
are many classes, so only the distinct ones above 0 are kept, with their numbers of rows.
"""

from typing import NamedTuple

import numpy as np

from hec_miners.arrays import Floats, Ints

_DIGITS = 12  # probabilities that differ by rounding alone are ties


class _Levels(NamedTuple):
    label: Ints
    probability: Floats
    own: Ints  # rows of that class that were given this probability of it
    others: Ints


class Ranking:
    def __init__(self) -> None:
        self._batches: list[_Levels] = []

    def add(self, probabilities: Floats, labels: Ints) -> None:
        probabilities = probabilities.round(_DIGITS)
        rows, classes = np.nonzero(probabilities)
        own = (labels[rows] == classes).astype(np.int64)
        self._batches.append(_merged(_Levels(classes, probabilities[rows, classes], own, 1 - own)))

    def wins(self, class_rows: Ints) -> Floats:
        """For each class, the pairs of its row and another that are in order. A tie is a half."""
        classes = np.arange(len(class_rows))
        levels = _joined(self._batches)
        own = np.bincount(levels.label, levels.own, len(classes)).astype(np.int64)
        others = np.bincount(levels.label, levels.others, len(classes)).astype(np.int64)
        all_others = class_rows.sum() - class_rows
        zeros = _Levels(classes, np.zeros(len(classes)), class_rows - own, all_others - others)
        levels = _merged(_joined([zeros, levels]))
        in_earlier_classes = (np.cumsum(all_others) - all_others)[levels.label]
        beaten = np.cumsum(levels.others) - in_earlier_classes - levels.others / 2
        return np.bincount(levels.label, levels.own * beaten).astype(np.float64)


def _joined(parts: list[_Levels]) -> _Levels:
    return _Levels(*map(np.concatenate, zip(*parts, strict=True)))


def _merged(levels: _Levels) -> _Levels:
    """Sorted by class and probability, with each pair of those once."""
    order = np.lexsort((levels.probability, levels.label))
    label, probability = levels.label[order], levels.probability[order]
    starts = np.flatnonzero(np.diff(label, prepend=-1) | (np.diff(probability, prepend=0) != 0))
    sums = (np.add.reduceat(counts[order], starts) for counts in (levels.own, levels.others))
    return _Levels(label[starts], probability[starts], *sums)
