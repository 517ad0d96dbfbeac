"""A worker inside an engine's process, with the partitions that the engine has fed it."""

import functools
import secrets
import shutil
import socket
import tempfile
import threading
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from hec.engines import basket_errands, table_errands
from hec.engines.engine import Orders
from hec.engines.partition import Describe, Errand, ListStored, Partition
from hec_miners.errors import HecError, message_of
from hec_miners.records import from_plain, to_plain
from hec_protocol.keys import CLUSTER_KEY
from hec_protocol.link import LinkError
from hec_protocol.sockets import Address
from hec_protocol.values import Buffer, pack, unpack
from hec_readers.source import Batch, Source
from hec_system.daemon import allow_open_files
from hec_system.files import write_private
from hec_worker.worker import Worker

_ALL: tuple[type[Errand[Any]], ...] = (
    Describe,
    ListStored,
    table_errands.ListValues,
    table_errands.FindRow,
    table_errands.Encode,
    table_errands.Tally,
    table_errands.Score,
    basket_errands.ListItems,
    basket_errands.NumberItems,
    basket_errands.CountUpTo,
    basket_errands.Itemise,
)
_ERRANDS = {errand.__name__: errand for errand in _ALL}

_preparing = threading.Lock()


@dataclass(frozen=True)
class Offered:
    shares: dict[str, tuple[int, ...]] = field(default_factory=dict)  # with their partitions
    error: str = ""  # why one could not be read


class _EndedError(Exception):
    pass


class Host:
    """Serves on a thread of its own, until it is dismissed or cannot reach the driver."""

    def __init__(self, orders: Orders, threads: int, scratch: str | None) -> None:
        self._orders, self._machine = orders, socket.gethostname()[:60]
        self._folder = Path(tempfile.mkdtemp(prefix="hec-", dir=scratch))
        write_private(self._folder / CLUSTER_KEY, orders.key, sync=False)
        self._partitions: dict[int, Partition] = {}
        self._offered, self._failure = Offered(), ""
        self._offering = threading.Lock()
        self._stop, self._settled = threading.Event(), threading.Event()
        self._alone_since: float | None = None
        self._worker = Worker(
            Address.parse(orders.address),
            self._folder / CLUSTER_KEY,
            self._folder / "cache",
            threads=threads,
            memory=orders.memory,
            name=f"{self._machine}:{secrets.token_hex(4)}",
            holding=self,
        )
        self._thread = threading.Thread(target=self._serve, name="hec-host", daemon=True)
        self._thread.start()

    def feed(self, share: str, partitions: Iterable[tuple[int, Source]]) -> None:
        """Read a share. A fault in the data goes to the driver, so the engine does not retry."""
        numbers, error = [], ""
        try:
            for number, source in partitions:
                watched = replace(source, batches=functools.partial(self._batches, source))
                self._partitions[number] = Partition(self._folder, number, watched)
                numbers.append(number)
        except _EndedError:
            return
        except HecError as problem:
            error = message_of(problem)
        except OSError as problem:
            error = (
                f"on {self._machine}: {problem}. Every executor needs the data at the same path, "
                "and room in the engine's local folder."
            )
        with self._offering:
            shares = self._offered.shares | {share: tuple(numbers)}
            self._offered = Offered(shares, self._offered.error or error)
        self._worker.offer()
        self._settled.wait()

    def wait(self) -> None:
        self._thread.join()
        if self._failure:
            raise HecError(self._failure)

    def _batches(self, source: Source, wanted: list[int]) -> Iterator[Batch]:
        for batch in source.batches(wanted):
            if self._stop.is_set():
                raise _EndedError
            yield batch

    def _serve(self) -> None:
        try:
            with _preparing:
                _prepare_process()
            self._alone_since = time.monotonic()
            self._worker.run(self._stop)
        except Exception as problem:
            self._failure = f"a worker on {self._machine} failed with {problem!r}."
        finally:
            self._stop.set()
            self._settled.set()
            shutil.rmtree(self._folder, ignore_errors=True)

    # What the worker asks

    def offer(self) -> bytes:
        return pack(to_plain(self._offered))

    def errand(self, kind: str, body: Buffer) -> bytes:
        number, plain = unpack(body)
        return pack(to_plain(from_plain(_ERRANDS[kind], plain).run(self._partitions[number])))

    def chunk(self, chunk: bytes) -> bytes | None:
        try:
            return (self._folder / chunk.hex()).read_bytes()
        except OSError:
            return None

    def joined(self) -> None:
        self._alone_since = None
        self._settled.set()

    def parted(self, trouble: LinkError) -> None:
        self._alone_since = self._alone_since or time.monotonic()
        if time.monotonic() - self._alone_since > self._orders.patience:
            self._failure = (
                f"an executor on {self._machine} cannot reach the driver at "
                f"{self._orders.address}. Set HEC_DRIVER to a HOST:PORT of the driver that "
                "executors can reach, and open that port in the firewall."
                if trouble.kind != "refused"
                else trouble.text
            )
            self._stop.set()

    def dismissed(self) -> None:
        self._stop.set()


@functools.cache
def _prepare_process() -> None:
    from hec_worker.compiling import share_compiling

    allow_open_files()
    share_compiling()
