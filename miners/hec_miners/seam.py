"""The seam between algorithms and whatever runs them.

An algorithm is a *plan*: a generator that yields a round of tasks, receives their replies in task
order, and finally returns its result. Tasks, replies, settings and results are records.
"""

import functools
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Generic, Protocol, TypeVar, get_type_hints

from hec_miners.dataset import Data, Dataset, Layout, Need

R = TypeVar("R")
R_co = TypeVar("R_co", covariant=True)
S = TypeVar("S")


class Task(ABC, Generic[R_co]):
    """A frozen dataclass whose reply depends only on its fields and the dataset."""

    kind: ClassVar[str]

    @abstractmethod
    def run(self, data: Data) -> R_co: ...

    @abstractmethod
    def needs(self, layout: Layout) -> list[Need]: ...

    def cost(self, layout: Layout) -> float:
        """Roughly the cells visited. Comparable within a round; the costliest start first."""
        return 1.0

    def memory(self, layout: Layout) -> int:
        """Working memory in bytes, beyond the arrays that it needs."""
        return 0

    def lane(self) -> str | None:
        """Tasks of one lane reuse cached state, so a job should keep a lane on one worker.

        A worker's name is a lane that starts with that worker.
        """
        return None

    def alone(self) -> "Task[R_co]":
        """A task with the same reply that asks no other worker, and so needs more data."""
        return self

    @classmethod
    def reply_type(cls) -> Any:
        return _return_type(cls.run)


@functools.cache
def _return_type(function: Callable[..., object]) -> Any:
    return get_type_hints(function, include_extras=True)["return"]


@dataclass(frozen=True)
class Round:
    tasks: Sequence[Task[Any]]
    phase: str  # rounds of one phase are timed together
    step: str = ""  # where in the phase, for progress


Plan = Generator[Round, list[Any], R]


def gather(tasks: Sequence[Task[R]], phase: str, step: str = "") -> Plan[list[R]]:
    """Run one round: `replies = yield from gather(tasks, "growing", "level 3")`."""
    if not tasks:
        return []
    return (yield Round(tasks, phase, step))


@dataclass
class Context:
    """A plan's view of its job. The executor updates its view of the workers before each step.

    That may shape the tasks but never the result. Given the same view at each step and the
    same replies, a plan yields the same rounds, which is how a restarted server resumes it.
    """

    layout: Layout
    slots: int = 1  # tasks that can run at once
    memory: int | None = None  # the most working memory that a task should take
    linked: bool = False  # there are several workers, and they can ask each other
    workers: list[str] = field(default_factory=list)  # who answered each task of the last round
    notices: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Algorithm(Generic[S, R]):
    name: str
    settings: type[S]
    plan: Callable[[Context, S], Plan[R]]
    result: type[R]
    tasks: tuple[type[Task[Any]], ...]


@dataclass(frozen=True)
class Progress:
    phase: str
    step: str = ""
    done: int = 0
    total: int = 0


@dataclass(frozen=True)
class Outcome(Generic[R]):
    result: R
    notices: tuple[str, ...]
    seconds: dict[str, float]  # by phase
    tasks: dict[str, dict[str, int]]  # by worker, then by kind


class Executor(Protocol):
    """Runs plans. Several threads may call `run` at once; their jobs then share the slots."""

    def run(
        self,
        algorithm: Algorithm[S, R],
        settings: S,
        dataset: Dataset,
        report: Callable[[Progress], None] | None = None,
    ) -> Outcome[R]: ...


def drive(plan: Plan[R], run_round: Callable[[Round], list[Any]]) -> R:
    """Take a plan to its end."""
    try:
        round_ = next(plan)
        while True:
            round_ = plan.send(run_round(round_))
    except StopIteration as end:
        result: R = end.value
        return result
