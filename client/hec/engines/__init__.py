"""Running on Spark and Dask.

There is no further executor: the driver runs a private server, and the engine *hosts* ordinary
workers that connect back to it. The engine feeds each *partition* of the data to one host, which
keeps it on disk. The driver's `Crew` then sends the hosts *errands*, to type and encode their
partitions where they are, and runs an ordinary job on the result.
"""

import importlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from hec_miners.errors import HecError

if TYPE_CHECKING:
    from hec.engines.engine import Engine

ENGINES = ("spark", "dask")
_PACKAGES = {"pyspark": "spark", "dask": "dask", "dask_expr": "dask"}


def is_spread(data: Any) -> bool:
    """Whether this is a Spark or Dask DataFrame."""
    return _engine_name(data) is not None


def refuse_cluster(cluster: object) -> None:
    if cluster is not None:
        raise HecError("a Spark or Dask frame is worked on by its own engine. Leave `cluster` out.")


def engine_of(frame: Any) -> "Engine":
    engine: Engine = _adapter(str(_engine_name(frame))).of_frame(frame)
    return engine


@contextmanager
def open_engine(name: str, address: str | None, slots: int | None) -> Iterator["Engine"]:
    """With no address, start one on this machine, with `slots` or else one for each core."""
    with _adapter(name).opened(address, slots) as engine:
        yield engine


def _engine_name(data: Any) -> str | None:
    kind = type(data)
    return (
        _PACKAGES.get(kind.__module__.partition(".")[0]) if kind.__name__ == "DataFrame" else None
    )


def _adapter(name: str) -> Any:
    try:
        return importlib.import_module(f"hec.engines.{name}")
    except ImportError as problem:
        raise HecError(
            f"running on {name} needs more packages ({problem}). "
            f"In hec's folder, run `pip install '.[{name}]'`."
        ) from None
