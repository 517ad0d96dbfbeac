"""C4.5's decisions at a node: whether to split it, and by which test.

Plain loops, because the server runs them as Python and the subtree kernel compiles them.
"""

import math

from hec_miners.arrays import Bools, Floats
from hec_miners.trees.tree import EPSILON, LEAF

NO_GAIN = -math.inf  # the gain of an attribute that is no candidate
_AVERAGE_SLACK = 1e-3  # J48's


def weight_and_errors(class_weights: Floats) -> tuple[float, float]:
    """A node's weight, and that of all classes but its own."""
    most = 0.0
    for c in range(len(class_weights)):
        most = max(most, class_weights[c])
    own, errors, found = 0.0, 0.0, False
    for c in range(len(class_weights)):
        if not found and class_weights[c] >= most - EPSILON:
            own, found = class_weights[c], True
        else:
            errors += class_weights[c]  # subtracting would lose a few cases among millions
    return own + errors, errors


def worth_splitting(class_weights: Floats, min_cases: float) -> bool:
    weight, errors = weight_and_errors(class_weights)
    return weight >= 2 * min_cases - EPSILON and errors >= EPSILON


def choose_attribute(gains: Floats, ratios: Floats, many_valued: Bools) -> int:
    """The first best by gain ratio of the attributes with at least average gain, or LEAF."""
    total, candidates = 0.0, 0
    for a in range(len(gains)):
        if gains[a] != NO_GAIN and not many_valued[a]:
            total += gains[a]
            candidates += 1
    if candidates == 0:
        return LEAF
    least_gain, best = total / candidates - _AVERAGE_SLACK, 0.0
    for a in range(len(gains)):
        if gains[a] >= least_gain:
            best = max(best, ratios[a])
    for a in range(len(gains)):
        if gains[a] >= least_gain and ratios[a] > EPSILON and ratios[a] >= best - EPSILON:
            return a
    return LEAF
