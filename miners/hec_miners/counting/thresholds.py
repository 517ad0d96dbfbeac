"""Supports and confidences as users give them."""

import math
from fractions import Fraction


def minimum_count(min_support: float, rows: int) -> int:
    """Exact for a decimal fraction: 0.07 of 100 is 7, though in floating point it is more."""
    return max(1, math.ceil(Fraction(str(min_support)) * rows))
