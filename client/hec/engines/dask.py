"""Dask: a long task on each worker runs its host, and ordinary tasks feed it partitions."""

import threading
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from functools import partial
from typing import Any

import dask
import dask.dataframe
import distributed
import pandas as pd

from hec.engines.engine import Added, Loader, Orders, loaded, partition_name
from hec.engines.host import Host
from hec_miners.arrays import Array
from hec_miners.errors import HecError, message_of
from hec_miners.threads import usable_cores
from hec_readers.formats.frames import column_cells, frame_columns, frame_source, positional

_LOOPBACK = "127.0.0.1"
_MEMORY_SHARE = 0.6  # of a worker's limit: Dask pauses one at 0.8
_CONNECT_SECONDS = 10
_LOOK_SECONDS = 0.25
_OFFER_SECONDS = 5.0  # from a feed's end until its share should be on offer
_LEAVE_SECONDS = 5.0
_REMEMBERED = 64  # hosts of one process, so that a late feed does not start one again

_hosts: dict[tuple[Orders, str], Host] = {}
_starting = threading.Lock()


def of_frame(_: Any) -> "Dask":
    try:
        return Dask(distributed.get_client())
    except ValueError:
        return Dask(None)


@contextmanager
def opened(address: str | None, slots: int | None) -> Iterator["Dask"]:
    try:
        if address:  # a client given a malformed one would hang as it closes
            distributed.comm.get_address_host_port(address)
        client = (
            distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
            if address
            else _local(host=_LOOPBACK, n_workers=slots or usable_cores(), threads_per_worker=1)
        )
    except (OSError, ValueError) as problem:
        raise HecError(
            f"cannot reach a Dask scheduler ({problem}). Give --engine-address tcp://HOST:8786."
        ) from None
    with client:
        yield Dask(client)


def _local(**options: Any) -> Any:
    """A client that owns a cluster on loopback."""
    return distributed.Client(
        dashboard_address=f"{_LOOPBACK}:0",
        scheduler_kwargs={"dashboard": False},
        silence_logs="ERROR",
        set_as_default=False,
        **options,
    )


class Dask:
    """With no client, as under Dask's threaded scheduler, each job has a cluster of threads."""

    def __init__(self, client: Any) -> None:
        self._client = client

    def driver_host(self) -> tuple[str, str]:
        address = self._client.scheduler.address if self._client else "inproc://"
        if address.startswith("inproc://"):
            return _LOOPBACK, _LOOPBACK
        # The interface that leads to the scheduler, which is loopback for a local cluster.
        host = distributed.utils.get_ip(distributed.comm.get_address_host(address))
        return host, host

    def slots(self) -> int:
        return max(1, sum(self._client.nthreads().values()))

    def host_frame(self, orders: Orders, frame: Any) -> "_Hosting":
        return _Hosting(self._client, orders, _feed_frame, frame.to_delayed())

    def host_loaders(self, orders: Orders, loaders: Sequence[Loader]) -> "_Hosting":
        return _Hosting(self._client, orders, _feed_loader, loaders)

    def example(self, frame: Any) -> Any:
        return frame.partitions[0].map_partitions(lambda part: part[:1]).compute()

    def grouped(self, frame: Any, column: str) -> Any:
        key = frame[column]
        if pd.api.types.is_string_dtype(key.dtype):
            frame = frame.assign(**{column: key.str.strip()})
        return frame.shuffle(on=column, shuffle_method="tasks")

    def with_columns(self, frame: Any, added: Added, examples: dict[str, Array]) -> Any:
        meta = frame._meta.assign(**{n: pd.Series(cells)[:0] for n, cells in examples.items()})
        types = {name: meta[name].dtype for name in examples}
        return frame.map_partitions(_with_columns, added, types, meta=meta)

    def mean(self, frame: Any, column: str) -> float:
        return float(frame[column].mean().compute())


class _Hosting:
    def __init__(
        self, client: Any, orders: Orders, feed: Callable[..., None], parts: Sequence[Any]
    ) -> None:
        self._owned = ExitStack()
        self._client = client or self._owned.enter_context(
            _local(processes=False, n_workers=1, threads_per_worker=usable_cores(), memory_limit=0)
        )
        self._orders = orders
        self._feed = lambda n: dask.delayed(feed, pure=False)(partial(_host, orders), n, parts[n])
        self.shares = frozenset(map(str, range(len(parts))))
        self._hosts: dict[str, Any] = {}  # a future for each worker
        self._feeds: dict[str, Any] = {}
        self._lacking: dict[str, float] = {}  # since when
        self._looked = 0.0

    def tend(self, hosts: int, offered: Collection[str]) -> None:
        if time.monotonic() - self._looked < _LOOK_SECONDS:
            return
        self._looked = time.monotonic()
        workers = self._client.nthreads()
        for worker in self._hosts.keys() - workers.keys():
            self._hosts.pop(worker).cancel()  # or it would wait for ever
        for worker in workers.keys() - self._hosts.keys():
            serve = partial(_serve, self._orders)
            self._hosts[worker] = self._client.submit(serve, workers=[worker], pure=False)
        for future in [*self._hosts.values(), *self._feeds.values()]:
            _check(future)
        self._feed_again(offered)

    def _feed_again(self, offered: Collection[str]) -> None:
        """Dask repeats the feeds of a worker that dies, but not of one that it retires."""
        now = time.monotonic()
        ended = (share for share, future in self._feeds.items() if future.status == "finished")
        self._lacking = {s: self._lacking.get(s, now) for s in ended if s not in offered}
        late = {share for share, since in self._lacking.items() if now - since > _OFFER_SECONDS}
        if due := sorted(map(int, late | self.shares.difference(self._feeds))):
            futures = self._client.compute(list(map(self._feed, due)))
            self._feeds |= dict(zip(map(str, due), futures, strict=True))

    def stop(self, dismiss: Callable[[], None]) -> None:
        with self._owned, suppress(OSError, RuntimeError):  # the client may have been closed
            try:
                self._client.cancel(list(self._feeds.values()))
            finally:
                dismiss()
            deadline = time.monotonic() + _LEAVE_SECONDS
            while time.monotonic() < deadline and not all(f.done() for f in self._hosts.values()):
                time.sleep(0.01)
            self._client.cancel(list(self._hosts.values()))


def _check(future: Any) -> None:
    if future.status == "cancelled":
        raise HecError("the job was cancelled in Dask, or its client was closed.")
    if future.status == "error":
        problem = future.exception()
        known = isinstance(problem, HecError)
        raise HecError(
            message_of(problem) if known else f"a task failed on Dask: {problem!r:.1000}"
        )


# On a worker


def _host(orders: Orders) -> Host:
    worker = distributed.get_worker()
    with _starting:
        if (orders, worker.address) not in _hosts:
            limit = int(_MEMORY_SHARE * (worker.memory_manager.memory_limit or 0))
            own = replace(orders, memory=orders.memory or limit or None)
            _hosts[orders, worker.address] = Host(
                own, worker.state.nthreads, worker.local_directory
            )
        for key in list(_hosts)[:-_REMEMBERED]:
            del _hosts[key]
        return _hosts[orders, worker.address]


def _serve(orders: Orders) -> None:
    host = _host(orders)
    distributed.secede()
    host.wait()


def _feed_frame(host: Callable[[], Host], number: int, part: Any) -> None:
    names, columns = frame_columns(part)
    names, cells = names or positional(len(columns)), list(map(column_cells, columns))
    host().feed(str(number), [(number, frame_source(partition_name(number), names, cells))])


def _feed_loader(host: Callable[[], Host], number: int, loader: Loader) -> None:
    host().feed(str(number), loaded([(number, loader)]))


def _with_columns(part: Any, added: Added, types: dict[str, Any]) -> Any:
    columns = added(part) if len(part) else dict.fromkeys(types, ())
    return part.assign(**{n: pd.Series(c, part.index, types[n]) for n, c in columns.items()})
