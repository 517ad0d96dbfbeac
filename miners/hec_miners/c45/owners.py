"""Which worker has which columns, on a cluster whose workers can ask each other."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import groupby


@dataclass(frozen=True)
class Owners:
    """With no `workers`, a task needs every column that it reads."""

    workers: tuple[str, ...] = ()  # by attribute

    def __bool__(self) -> bool:
        return bool(self.workers)

    def of(self, attribute: int) -> str:
        return self.workers[attribute] if self else ""

    def among(self, worker: str, attributes: Iterable[int]) -> tuple[int, ...]:
        return tuple(a for a in attributes if self.of(a) == worker)

    def share(self, attributes: Iterable[int]) -> list[tuple[str, tuple[int, ...]]]:
        """Each owner with those of the attributes that it has."""
        ordered = sorted(attributes, key=self.of)
        return [(worker, tuple(own)) for worker, own in groupby(ordered, self.of)]
