"""What hec asks of Spark or Dask."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Any, Protocol

from hec_miners.arrays import Array
from hec_readers.source import Source

Loader = Callable[[], AbstractContextManager[Source]]  # opens one partition, on an executor
Added = Callable[[Any], dict[str, Array]]  # new columns for an Arrow or pandas table


@dataclass(frozen=True)
class Orders:
    """All that a host needs to join the driver. The engine carries it."""

    address: str
    key: bytes = field(repr=False)
    memory: int | None
    patience: float  # seconds without the driver, after which a host gives up


class Hosting(Protocol):
    """Hosts that an engine is running. A *share* is the partitions that it feeds one at a go."""

    @property
    def shares(self) -> Collection[str] | None:
        """Those that make up the data, once that is known."""

    def tend(self, hosts: int, offered: Collection[str]) -> None:
        """Replace what has been lost, or raise HecError. It is called often."""

    def stop(self, dismiss: Callable[[], None]) -> None:
        """Start nothing more, have the hosts dismissed, and free the engine's slots."""


class Engine(Protocol):
    def driver_host(self) -> tuple[str, str]:
        """This machine's name for the executors, and the address to listen on."""

    def slots(self) -> int: ...

    def host_frame(self, orders: Orders, frame: Any) -> Hosting: ...

    def host_loaders(self, orders: Orders, loaders: Sequence[Loader]) -> Hosting: ...

    def example(self, frame: Any) -> Any:
        """An Arrow or pandas table with the frame's columns and types, and at most one row."""

    def grouped(self, frame: Any, column: str) -> Any:
        """The frame, shuffled so that rows with one value in this column share a partition."""

    def with_columns(self, frame: Any, added: Added, examples: dict[str, Array]) -> Any:
        """A lazy frame. `examples` show the names and types of the new columns."""

    def mean(self, frame: Any, column: str) -> float: ...


def partition_name(number: int) -> str:
    return f"partition {number} of the frame"


def loaded(loaders: Iterable[tuple[int, Loader]]) -> Iterator[tuple[int, Source]]:
    for number, loader in loaders:
        with loader() as source:
            yield number, source
