"""Where a job runs: on threads, on private workers, on a running cluster or on an engine."""

import functools
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import click

from hec.engines import ENGINES, open_engine
from hec_miners.errors import HecError
from hec_miners.seam import Executor
from hec_miners.threads import Threads

if TYPE_CHECKING:
    from hec.cluster.client import Cluster
    from hec.engines.engine import Engine

Command = Callable[..., None]

_SERVER = click.option("--server", metavar="HOST:PORT", help="A running cluster. [HEC_SERVER]")
_KEY = click.option("--key", metavar="FILE", help="That cluster's key file. [HEC_KEY]")
_WORKERS = click.option(
    "--workers",
    type=click.IntRange(1, 256),
    metavar="N",
    help="Run on a private server and N worker processes.",
)
_THREADS = click.option(
    "--threads",
    type=click.IntRange(1, 1024),
    metavar="N",
    help="Threads to run on. [all cores; with --workers, 1 in each]",
)
_ENGINE = click.option("--engine", type=click.Choice(ENGINES), help="Run on Spark or Dask.")
_ADDRESS = click.option(
    "--engine-address",
    metavar="ADDRESS",
    help="Spark's master or Dask's scheduler. [a local one, with a slot for each of --workers]",
)


@dataclass(frozen=True)
class Placement:
    threads: int | None = None
    workers: int | None = None
    server: str | None = None
    key: str | None = None
    engine: str | None = None
    engine_address: str | None = None

    def executor(self) -> AbstractContextManager[Executor]:
        """Enter this before reading the data: a wrong address fails early, and workers start."""
        if self.engine:
            return self._hosted_workers()
        if self.server:
            return self.cluster()
        if self.workers:
            from hec.cluster import local_cluster

            return local_cluster(self.workers, threads=self.threads or 1)
        return nullcontext(Threads(self.threads))

    def open_engine(self) -> AbstractContextManager["Engine"]:
        return open_engine(str(self.engine), self.engine_address, self.workers)

    @contextmanager
    def _hosted_workers(self) -> Iterator[Executor]:
        from hec.engines.crew import Crew

        with (
            self.open_engine() as engine,
            Crew(engine, functools.partial(engine.host_loaders, loaders=())) as crew,
        ):
            yield crew

    def cluster(self) -> "Cluster":
        from hec.cluster import connect

        if not self.server:
            raise HecError("no cluster is named. Give --server HOST:PORT, or set HEC_SERVER.")
        if not self.key:
            raise HecError(
                f"the cluster at {self.server} needs its key. Give --key FILE, or set HEC_KEY: "
                "the file is cluster.key in the server's state folder."
            )
        return connect(self.server, key=self.key, announce=_announce)


def executor_options(command: Command) -> Command:
    """Add the options that say where a job runs. The command receives `placement`."""

    @functools.wraps(command)
    def with_placement(
        threads: int | None,
        workers: int | None,
        server: str | None,
        key: str | None,
        engine: str | None,
        engine_address: str | None,
        **rest: Any,
    ) -> None:
        if engine or engine_address:
            placement = Placement(threads, workers, server, key, engine, engine_address)
            _check_engine(placement)
        elif not (threads or workers):
            placement = _remote(server, key)
            if key and not placement.server:
                raise HecError("--key is for a running cluster. Give --server HOST:PORT with it.")
        elif server or key:
            raise HecError(
                f"{'--workers' if workers else '--threads'} runs the job on this machine, and "
                f"{'--server' if server else '--key'} is for a running cluster. Give one of them."
            )
        else:
            placement = Placement(threads, workers)
        command(placement=placement, **rest)

    return _THREADS(_WORKERS(_SERVER(_KEY(_ENGINE(_ADDRESS(with_placement))))))


def cluster_options(command: Command) -> Command:
    """Add --server and --key. The command receives the connected `cluster`."""

    @functools.wraps(command)
    def with_cluster(server: str | None, key: str | None, **rest: Any) -> None:
        with _remote(server, key).cluster() as cluster:
            command(cluster=cluster, **rest)

    return _SERVER(_KEY(with_cluster))


def _check_engine(given: Placement) -> None:
    if not given.engine:
        raise HecError("--engine-address needs --engine spark or --engine dask. Give that too.")
    others = {"--threads": given.threads, "--server": given.server, "--key": given.key}
    others["--workers"] = given.engine_address and given.workers
    for option in filter(others.get, others):
        raise HecError(f"the engine decides where the job runs, so {option} does not apply.")


def _remote(server: str | None, key: str | None) -> Placement:
    return Placement(server=server or os.getenv("HEC_SERVER"), key=key or os.getenv("HEC_KEY"))


def _announce(job: str) -> None:
    print(f"Job {job} is on the cluster, and goes on if this command is cut off.", file=sys.stderr)
