"""What a user may choose about a C4.5 tree."""

from dataclasses import dataclass
from numbers import Integral, Real
from typing import Literal

from hec_miners.errors import HecError


@dataclass(frozen=True)
class C45Settings:
    unpruned: bool = False
    min_cases: int = 2
    confidence: float = 0.25
    max_depth: int | None = None
    class_weight: Literal["balanced"] | None = None

    def __post_init__(self) -> None:
        if not _is_count(self.min_cases):
            raise HecError(f"min cases must be a whole number from 1, not {self.min_cases!r}.")
        if not (isinstance(self.confidence, Real) and 0 < self.confidence <= 0.5):
            raise HecError(f"confidence must be above 0 and at most 0.5, not {self.confidence!r}.")
        if self.max_depth is not None and not _is_count(self.max_depth):
            raise HecError(f"max depth must be a whole number from 1, not {self.max_depth!r}.")
        if self.class_weight not in (None, "balanced"):
            raise HecError(f"class weight can only be 'balanced', not {self.class_weight!r}.")


def _is_count(value: object) -> bool:
    return isinstance(value, Integral) and 1 <= int(value) < 2**31
