"""How kernels are compiled. Importing this imports numba, so tasks do it only when they run.

numba notices a change only in a kernel's own file: keep kernels that call each other together.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

F = TypeVar("F", bound=Callable[..., Any])

_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: F) -> F:
    """A function that Python calls: compiled on first use, cached, and run without the GIL."""
    return cast(F, numba.njit(cache=True, **_OPTIONS)(function))


def subkernel(function: F) -> F:
    """A function that only kernels call. It compiles faster, having no entry for Python."""
    return cast(F, numba.extending.register_jitable(**_OPTIONS)(function))
