"""The driver's side: a private server, and the hosts that an engine runs for it."""

import os
import secrets
import threading
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from itertools import accumulate
from typing import Any, TypeVar

from hec.cluster.client import Report
from hec.cluster.private import PrivateCluster
from hec.engines.engine import Engine, Hosting, Orders
from hec.engines.host import Offered
from hec.engines.partition import Describe, Errand, Heading, ListStored, Stored
from hec.engines.values import CHANGED
from hec_miners.dataset import Layout
from hec_miners.errors import HecError, message_of
from hec_miners.records import from_plain, to_plain
from hec_miners.schema import Schema
from hec_miners.seam import Algorithm, Outcome, Progress
from hec_protocol.chunks import ChunkedArray, Manifest
from hec_protocol.errors import ClusterError
from hec_protocol.keys import CLUSTER_KEY
from hec_protocol.messages import NO_WORKERS
from hec_protocol.sockets import Address
from hec_protocol.values import Buffer, pack, unpack
from hec_system.sizes import parse_size

R = TypeVar("R")
S = TypeVar("S")

PATIENCE = 12.0  # of a host that cannot reach the driver
_TEND_SECONDS = 0.02
_ERRANDS_PER_HOST = 2
_MOST_ERRANDS = 512
_GOLDEN = 0.6180339887


class Crew(PrivateCluster):
    """An executor like any cluster, which can also run jobs on the data that its hosts hold."""

    def __init__(
        self, engine: Engine, host: Callable[[Orders], Hosting], report: Report | None = None
    ) -> None:
        announced, bind, memory = _settings(engine)
        super().__init__(bind)
        self._holders, self._report = self._server.holders, report or (lambda _: None)
        self._changed = threading.Condition()
        self._offers: dict[bytes, tuple[Buffer, Offered]] = {}
        self._where: dict[int, bytes] = {}  # each partition's host
        self._complete = False
        self._headings: dict[int, Heading] = {}
        # A partition that is read again goes through the latest preparation before anything else.
        self._preparation: Errand[Any] = Describe()
        self._prepared: dict[int, tuple[bytes, Errand[Any]]] = {}
        self._blocks: dict[int, tuple[range, Stored]] = {}  # during a job
        self._placing: dict[int, Future[bytes]] = {}
        self._closing = threading.Event()
        self._pool = ThreadPoolExecutor(_MOST_ERRANDS, "hec-errand")
        try:
            address = replace(announced, port=announced.port or self._server.address.port)
            key = (self._folder / CLUSTER_KEY).read_bytes()
            self._hosting = host(Orders(str(address), key, memory, PATIENCE))
        except BaseException:
            self.close()
            raise
        self._keeper = threading.Thread(target=self._keep, name="hec-crew", daemon=True)
        self._keeper.start()
        self._cleanup.callback(self._disband)

    def headings(self) -> dict[int, Heading]:
        """Those of the partitions that have rows, in order. It waits until all are read."""
        with self._changed:
            while not self._complete:
                total = len(self._hosting.shares or ())
                done = sum(len(offered.shares) for _, offered in self._offers.values())
                self._report(Progress("reading" if self._offers else NO_WORKERS, "", done, total))
                self._wait()
            numbers = sorted(self._where)
        found = dict(self._each(Describe(), numbers, "reading"))
        self._headings = {number: found[number] for number in numbers if found[number].rows}
        return self._headings

    def each(self, errand: Errand[R], phase: str) -> Iterator[tuple[int, R]]:
        """Every partition's result, in an order that depends only on how many there are."""
        return self._each(errand, list(self._headings), phase)

    def prepare(self, errand: Errand[R], phase: str) -> Iterator[tuple[int, R]]:
        """As `each`, for an errand that stores the arrays on which later ones rely."""
        self._preparation = errand
        return self.each(errand, phase)

    def run_held(
        self, algorithm: Algorithm[S, R], settings: S, schema: Schema, names: Mapping[str, str]
    ) -> Outcome[R]:
        """Run a job on the stored arrays. `names` gives those to use their names in the job."""
        found = dict(self.each(ListStored(), "starting"))
        stored = [found[number] for number in self._headings]
        manifest = {names[name]: array for name, array in _joined(stored).items() if name in names}
        block_rows = tuple(rows for part in stored for rows in part.block_rows)
        layout = Layout(schema, block_rows, {n: a.offsets[-1] for n, a in manifest.items()})
        ends = accumulate(len(part.block_rows) for part in stored)
        self._blocks = {
            number: (range(end - len(part.block_rows), end), part)
            for number, part, end in zip(self._headings, stored, ends, strict=True)
        }
        described = {"settings": settings, "layout": layout, "held": True}
        return self._submit(secrets.token_hex(6), algorithm.name, described, manifest, self._report)

    # Errands

    def _each(self, errand: Errand[R], numbers: list[int], phase: str) -> Iterator[tuple[int, R]]:
        # Scattered, because neighbouring partitions tend to share a host.
        order = sorted(range(len(numbers)), key=lambda i: i * _GOLDEN % 1)
        unasked, asked = deque(numbers[i] for i in order), deque[tuple[int, Future[Any]]]()
        for done in range(len(numbers)):
            self._report(Progress(phase, "", done, len(numbers)))
            while unasked and len(asked) < _ERRANDS_PER_HOST * max(1, len(self._offers)):
                number = unasked.popleft()
                asked.append((number, self._pool.submit(self._have_run, number, errand)))
            number, answer = asked.popleft()
            yield number, answer.result()[1]

    def _have_run(self, number: int, errand: Errand[R]) -> tuple[bytes, R]:
        """The host that answered, and its result. If a host is lost, its successor is asked."""
        while True:
            holder, preparation = self._holder(number), self._preparation
            known, last = self._prepared.get(number, (b"", None))
            try:
                if known != holder and number in self._headings:
                    self._check(self._call(holder, number, Describe()), self._headings[number])
                if errand is not preparation and (known != holder or last is not preparation):
                    self._call(holder, number, preparation)
                result = self._call(holder, number, errand)
            except ConnectionError:
                continue
            self._prepared[number] = holder, preparation
            return holder, result

    def _call(self, holder: bytes, number: int, errand: Errand[R]) -> R:
        answer = self._holders.ask(holder, type(errand).__name__, pack([number, to_plain(errand)]))
        while not _is_done(answer):
            self._connection.check()
        if (done := answer.result()) is None:
            raise ConnectionError
        if done.cause:
            raise HecError(done.cause)
        result: R = from_plain(errand.result_type(), unpack(done.body))
        return result

    def _holder(self, number: int) -> bytes:
        with self._changed:
            while self._where.get(number) not in self._holders.offers:
                if self._complete and number not in self._where:
                    raise HecError(CHANGED)
                self._wait()
            return self._where[number]

    def _wait(self) -> None:
        self._connection.check()
        self._changed.wait(0.2)

    def _place(self, number: int) -> bytes:
        holder, stored = self._have_run(number, ListStored())
        blocks, expected = self._blocks[number]
        self._check(stored, expected)
        arrays = [*stored.arrays.values(), *stored.shared.values()]
        self._holders.place(holder, blocks, [chunk for array in arrays for chunk in array.chunks])
        return holder

    @staticmethod
    def _check(found: object, expected: object) -> None:
        if found != expected:
            raise HecError(CHANGED)

    # On the keeper's thread

    def _keep(self) -> None:
        try:
            while not self._closing.wait(_TEND_SECONDS):
                offered = self._read_offers()
                self._hosting.tend(len(self._offers), offered)
                for number in self._blocks:
                    placing = self._placing.get(number)
                    if not placing or (placing.done() and placing.result() not in self._offers):
                        self._placing[number] = self._pool.submit(self._place, number)
        except Exception as problem:
            known = isinstance(problem, HecError)
            self._connection.fail(
                message_of(problem) if known else f"the engine failed: {problem!r}."
            )

    def _read_offers(self) -> set[str]:
        """Note where the partitions are, and give the shares that are on offer."""
        offers, offered = {}, set()
        where: dict[int, bytes] = {}
        wanted = self._hosting.shares
        for holder, body in self._holders.offers.items():
            known, offer = self._offers.get(holder, (None, Offered()))
            offer = offer if body is known else from_plain(Offered, unpack(body))
            if offer.error:
                raise HecError(offer.error)
            offers[holder] = body, offer
            for share in offer.shares.keys() & (wanted or ()):
                if share not in offered and not where.keys().isdisjoint(offer.shares[share]):
                    raise HecError(
                        "two partitions have one number. Save the frame as Parquet first."
                    )
                offered.add(share)
                where |= dict.fromkeys(offer.shares[share], holder)
        with self._changed:
            self._offers, self._where = offers, where
            self._complete = wanted is not None and len(offered) == len(wanted)
            self._changed.notify_all()
        return offered

    def _disband(self) -> None:
        self._closing.set()
        self._keeper.join()
        self._pool.shutdown(wait=False, cancel_futures=True)
        self._hosting.stop(self._holders.dismiss)


def _is_done(answer: Future[Any]) -> bool:
    try:
        answer.result(0.2)
    except TimeoutError:
        return False
    return True


def _joined(stored: list[Stored]) -> Manifest:
    def whole(name: str, dtype: str) -> ChunkedArray:
        return ChunkedArray(dtype, tuple(c for part in stored for c in part.arrays[name].chunks))

    return {name: whole(name, a.dtype) for name, a in stored[0].arrays.items()} | stored[0].shared


def _settings(engine: Engine) -> tuple[Address, Address, int | None]:
    """What executors dial, where the server listens, and each host's memory. Port 0 is any."""
    announced, bind = (Address(host, 0) for host in engine.driver_host())
    try:
        if given := os.getenv("HEC_DRIVER"):
            announced = bind = Address.parse(given, default_port=0)
        if given := os.getenv("HEC_DRIVER_BIND"):
            bind = Address.parse(given, default_port=announced.port)
        memory = os.getenv("HEC_WORKER_MEMORY")
        return announced, bind, parse_size(memory) if memory else None
    except (ClusterError, ValueError) as problem:
        raise HecError(
            f"check HEC_DRIVER, HEC_DRIVER_BIND and HEC_WORKER_MEMORY: {problem}"
        ) from None
