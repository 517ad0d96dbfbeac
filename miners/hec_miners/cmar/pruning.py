"""The tests that drop mined rules before any is selected."""

import numpy as np

from hec_miners.arrays import Bools, Int32s, Ints
from hec_miners.counting.lattice import distinct
from hec_miners.rules.items import NO_ITEM, ClassRules

_CRITICAL = 3.8415  # chi-squared with one degree of freedom, at the 5% level


def correlated(rules: ClassRules, class_counts: Ints) -> Bools:
    """Whether each rule's class is significantly more common where it matches than elsewhere."""
    rows, matched, in_class = class_counts.sum(), rules.matched, class_counts[rules.labels]
    excess = (rules.correct * rows - matched * in_class).astype(np.float64)
    margins = (matched * (rows - matched)).astype(np.float64) * (in_class * (rows - in_class))
    return np.asarray((excess > 0) & (rows * excess * excess >= _CRITICAL * margins))


def overshadowed(bodies: Int32s) -> Bools:
    """For rules in order of precedence, whether an earlier one has only some of their conditions.

    A subset may be no rule though a smaller one is. So this lists all the subsets, longest first,
    and then hands the first rank within each set back up.
    """
    lengths = (bodies != NO_ITEM).sum(axis=1)
    levels, wanted = [], bodies[:0]
    for length in range(bodies.shape[1], 0, -1):
        ranks = np.flatnonzero(lengths == length)
        sets, places = distinct(np.vstack([bodies[ranks, :length], wanted]))
        levels.append((len(sets), ranks, places[: len(ranks)], places[len(ranks) :]))
        wanted = np.vstack([np.delete(sets, j, axis=1) for j in range(length)])

    beaten, of_subsets = np.zeros(len(bodies), np.bool_), np.full(len(wanted), len(bodies))
    for length, (size, ranks, own_places, wanted_places) in enumerate(reversed(levels), 1):
        first = of_subsets.reshape(length, size).min(axis=0)
        beaten[ranks] = first[own_places] < ranks
        first[own_places] = np.minimum(first[own_places], ranks)
        of_subsets = first[wanted_places]
    return beaten
