"""Frames and files as tables to train on, with hosts for as long as they are open."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from typing import Any

from hec.cluster.client import Report
from hec.engines import engine_of
from hec.engines.crew import Crew
from hec.engines.engine import Engine
from hec.engines.files import table_loaders
from hec.engines.table import SpreadTable
from hec_readers import ReadOptions


@contextmanager
def frame_table(frame: Any, options: ReadOptions, target: str) -> Iterator[SpreadTable]:
    engine = engine_of(frame)
    with Crew(engine, partial(engine.host_frame, frame=frame)) as crew:
        yield SpreadTable(crew, options, target)


@contextmanager
def file_table(
    open_engine: Callable[[], AbstractContextManager[Engine]],
    paths: Sequence[str],
    options: ReadOptions,
    target: str | None,
    report: Report,
) -> Iterator[SpreadTable]:
    loaders = table_loaders(paths, options)  # a wrong path fails before the engine starts
    with (
        open_engine() as engine,
        Crew(engine, partial(engine.host_loaders, loaders=loaders), report) as crew,
    ):
        yield SpreadTable(crew, options, target)
