"""What a worker lets tasks read: the files under its data folder, and an engine's partitions."""

import os
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Protocol, TypeVar, cast

from hec_miners.dataset import Dataset, Layout, Need, Stored
from hec_miners.errors import HecError
from hec_miners.seam import Data, Task
from hec_miners.wording import quote
from hec_readers.source import Source

R_co = TypeVar("R_co", covariant=True)


class NoInputError(Exception):
    """This worker cannot read what a task names, though another may."""


class Inputs:
    def __init__(self, folder: Path | None = None, confined: bool = True) -> None:
        """Paths are relative to `folder`. Only a private cluster's workers are not `confined`."""
        self._folder = None if folder is None else folder.resolve()
        self._confined = confined
        self.partitions: dict[int, Callable[[], Source]] = {}

    def path(self, given: str) -> Path:
        if self._folder is None:
            raise NoInputError("it has no data folder. Start hec-worker with --data-dir DIR.")
        if "\0" in given:
            raise HecError(f"{quote(given)} is not the name of a file.")
        return self.permitted(self._folder / given)

    def permitted(self, path: Path) -> Path:
        """Raises HecError if, after links and `..`, the path leads out of the data folder."""
        assert self._folder
        if self._confined and not Path(os.path.realpath(path)).is_relative_to(self._folder):
            raise HecError(
                f"{self.as_given(str(path))} leads outside the workers' --data-dir, and they read "
                "nothing else. Give a path under that folder, such as sales/2024.csv."
            )
        return path

    def as_given(self, text: str) -> str:
        """A text with its paths as the user knows them, without the data folder."""
        return text if self._folder is None else text.replace(f"{self._folder}{os.sep}", "")

    @contextmanager
    def naming(self) -> Iterator[None]:
        """Around reading, for its errors."""
        try:
            yield
        except HecError as problem:
            raise type(problem)(self.as_given(problem.message)) from None
        except OSError as problem:
            name = self.as_given(str(problem.filename or "the data"))
            raise NoInputError(
                f"it cannot read {name}: {problem.strerror or problem}. Every worker needs the "
                "data at the same path under its data folder."
            ) from None


class WorkerData(Data, Protocol):
    @property
    def inputs(self) -> Inputs: ...

    def store(self, dataset: Dataset, shared_names: Collection[str]) -> Stored:
        """Keep some blocks on this worker. Shared arrays have one part, not one for each block."""


class ReadingTask(Task[R_co]):
    """Reads inputs and needs no array, so only a cluster's worker can run it."""

    def needs(self, layout: Layout) -> list[Need]:
        return []


def on_worker(data: Data) -> WorkerData:
    return cast(WorkerData, data)
