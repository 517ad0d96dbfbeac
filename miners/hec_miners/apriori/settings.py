"""What a user may choose about mining."""

from dataclasses import dataclass
from typing import get_args

from hec_miners.apriori.patterns import Measure
from hec_miners.errors import HecError
from hec_miners.settings import check_count, check_fraction

DEFAULT_SUPPORT = 0.01

_EXCLUSIVE = [
    ("min_support", "min_count"),
    ("closed", "maximal"),
    ("itemsets", "consequent"),
    ("consequent", "max_consequent"),
    ("itemsets", "max_consequent"),
    *(
        ("classes", other)
        for other in ("itemsets", "consequent", "max_consequent", "closed", "maximal", "top")
    ),
]


@dataclass(frozen=True)
class AprioriSettings:
    min_support: float | None = None
    min_count: int | None = None
    min_confidence: float = 0.5
    itemsets: bool = False
    max_length: int | None = None  # items in an itemset, or on both sides of a rule
    max_consequent: int | None = None  # items in a consequent; None is 1
    consequent: tuple[str, ...] = ()
    classes: tuple[str, ...] = ()
    closed: bool = False
    maximal: bool = False
    top: int | None = None
    by: Measure | None = None
    max_results: int = 5_000_000

    def __post_init__(self) -> None:
        if self.min_support is not None:
            check_fraction("min_support", self.min_support)
        check_fraction("min_confidence", self.min_confidence)
        for name in ("min_count", "max_length", "max_consequent", "top", "max_results"):
            if getattr(self, name) is not None:
                check_count(name, getattr(self, name))
        for pair in _EXCLUSIVE:
            if all(getattr(self, name) for name in pair):
                flags = " and ".join("--" + name.replace("_", "-") for name in pair)
                raise HecError(f"{flags} do not go together. Give one of them.")
        measures = ("support",) if self.itemsets else get_args(Measure)
        if self.by not in (None, *measures):
            what = "itemsets" if self.itemsets else "rules"
            raise HecError(f"{what} can be ranked by {', '.join(measures)}, not by {self.by!r}.")
        if self.max_length == 1 and not self.itemsets:
            raise HecError("--max-length counts both sides of a rule, so it must be at least 2.")

    @property
    def measure(self) -> Measure:
        return self.by or ("support" if self.itemsets else "confidence")
