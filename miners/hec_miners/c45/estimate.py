"""A leaf's pessimistic errors. The server runs this on arrays, and a kernel compiles it."""

from statistics import NormalDist
from typing import Any

import numpy as np

from hec_miners.trees.tree import EPSILON


def normal_quantile(confidence: float) -> float:
    return -NormalDist().inv_cdf(confidence)


def estimate_errors(weight: Any, errors: Any, confidence: float, z: float) -> Any:
    """The errors at the upper limit of their confidence interval."""
    n, e = np.maximum(weight, EPSILON), np.maximum(errors, 1.0)
    h = np.minimum(e + 0.5, n)  # the limit is then n itself
    limit = n * (h + z * z / 2 + z * np.sqrt(h * (1 - h / n) + z * z / 4)) / (n + z * z)
    # Below one error, it lies between the exact limit for none and the approximate one for one.
    none = n * (1 - confidence ** (1 / n))
    extra = none + np.minimum(errors, 1.0) * (np.maximum(limit - e, 0.0) - none)
    return (errors + extra) * (weight >= EPSILON)
