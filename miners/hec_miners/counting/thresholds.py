"""Supports and confidences as users give them."""

import math
from fractions import Fraction
from numbers import Integral, Real

from hec_miners.errors import HecError


def minimum_count(min_support: float, rows: int) -> int:
    """Exact for a decimal fraction: 0.07 of 100 is 7, though in floating point it is more."""
    return max(1, math.ceil(Fraction(str(min_support)) * rows))


def check_fraction(name: str, value: object) -> None:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 <= float(value) <= 1:
        raise HecError(f"{name} must be a fraction from 0 to 1 (0.05 for 5%), not {value!r}.")


def check_count(name: str, value: object) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or not 1 <= int(value) < 2**62:
        raise HecError(f"{name} must be a whole number of at least 1, not {value!r}.")
