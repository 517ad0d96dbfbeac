"""Which class rules to mine."""

from dataclasses import dataclass

from hec_miners.counting.thresholds import check_count, check_fraction


@dataclass(frozen=True)
class CBASettings:
    min_support: float = 0.01
    min_confidence: float = 0.5
    max_length: int | None = None
    max_candidates: int = 80_000

    def __post_init__(self) -> None:
        check_fraction("min_support", self.min_support)
        check_fraction("min_confidence", self.min_confidence)
        check_count("max_candidates", self.max_candidates)
        if self.max_length is not None:
            check_count("max_length", self.max_length)
