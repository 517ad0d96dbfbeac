"""Where each of a job's chunks is, and the chunks that pass through the server.

Receivers pull. A worker first asks where its chunks are, and takes from other workers what it can:

- An *uploaded* chunk comes from the job's client, a few at a time, and is stored. The first worker
  that wants it gets it from the store, and each later one from the worker that asked before it.
- A *held* chunk was made by a worker, and comes from there. The server relays it only for a worker
  that cannot reach that one. If it is lost, the task that made its holding is run again.
"""

import logging
from collections import Counter, OrderedDict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import chain

from hec_protocol.chunks import check_size, expand, has_credit, raw_size
from hec_protocol.errors import ProtocolError
from hec_protocol.listener import Outgoing
from hec_protocol.messages import Chunk, Fetch
from hec_server.chunk_store import ChunkStore
from hec_server.rounds import PackedHolding
from hec_server.scheduler.send_queue import SendQueue

log = logging.getLogger("hec.server")


@dataclass
class _JobData:
    uploaded: Collection[bytes]
    missing: OrderedDict[bytes, None]  # uploaded chunks that have yet to arrive
    progressed: float
    supplier: bytes | None = None
    asked: list[bytes] = field(default_factory=list)  # of the supplier
    held: dict[bytes, PackedHolding] = field(default_factory=dict)
    last_taker: dict[bytes, str] = field(default_factory=dict)  # of each uploaded chunk
    waiters: dict[bytes, set[bytes]] = field(default_factory=dict)  # workers, by chunk
    queue: SendQueue[tuple[bytes, Fetch]] = field(default_factory=SendQueue)
    sent_once: set[bytes] = field(default_factory=set)


class Transfers:
    def __init__(
        self,
        store: ChunkStore,
        send: Callable[[bytes, Outgoing], None],
        workers: Mapping[str, bytes],
    ) -> None:
        """`workers` is the server's own list of each worker's connection."""
        self.store, self._send, self._workers = store, send, workers
        self._jobs: dict[str, _JobData] = {}
        self._relayed: dict[bytes, bytes] = {}  # the holder that has been asked, by chunk
        self.received = self.sent = 0
        self.sent_to: Counter[bytes] = Counter()
        self.sent_for: Counter[str] = Counter()
        self.avoidable: Counter[str] = Counter()  # what linked workers would take from each other

    def open(self, job: str, chunks: Collection[bytes], now: float) -> None:
        self.store.pin(chunks)
        missing = OrderedDict.fromkeys(chunk for chunk in chunks if chunk not in self.store)
        self._jobs[job] = _JobData(chunks, missing, now)

    def close(self, job: str) -> None:
        self.store.unpin(self._jobs.pop(job).uploaded)
        self.sent_for.pop(job, None)
        self.avoidable.pop(job, None)
        self.ask()

    def missing(self, job: str) -> int:
        return len(self._jobs[job].missing)

    def supply(self, job: str, client: bytes) -> None:
        self._jobs[job].supplier, self._jobs[job].asked = client, []
        self.ask()

    def hold(self, job: str, holdings: Sequence[PackedHolding]) -> None:
        for holding in holdings:
            self._jobs[job].held.update(dict.fromkeys(holding.chunks(), holding))

    def locate(self, worker: str, job: str, chunks: Sequence[bytes]) -> list[str | None]:
        """For each chunk, another worker that has it or soon will."""
        data, found = self._jobs.get(job), []
        for chunk in chunks:
            source = None
            if data and chunk in data.held:
                source = data.held[chunk].holder
            elif data and chunk in data.uploaded:
                source, data.last_taker[chunk] = data.last_taker.get(chunk), worker
            found.append(source if source != worker and source in self._workers else None)
        return found

    def lacks_a_holder(self, job: str) -> bool:
        """Whether a worker is waiting for a held chunk that nobody has."""
        data = self._jobs[job]
        awaited = (data.held[chunk] for chunk in data.waiters if chunk in data.held)
        return any(holding.holder not in self._workers for holding in awaited)

    def is_relayed(self, chunk: bytes, worker: bytes) -> bool:
        return self._relayed.get(chunk) == worker

    def lose(self, chunk: bytes) -> None:
        """The holder that was asked no longer has it."""
        del self._relayed[chunk]
        for data in self._jobs.values():
            if chunk in data.held:
                data.held[chunk].holder = None

    def forget(self, peer: bytes) -> None:
        self._relayed = {chunk: other for chunk, other in self._relayed.items() if other != peer}
        self.sent_to.pop(peer, None)
        for data in self._jobs.values():
            data.queue.forget(peer)
            if data.supplier == peer:
                data.supplier, data.asked = None, []
        self.ask()

    def stalled(self, now: float, patience: float) -> Iterator[str]:
        """Jobs whose client has left, or does not send what it is asked for."""
        for job, data in list(self._jobs.items()):
            if not data.missing or (data.supplier and not data.asked):
                data.progressed = now
            elif now - data.progressed > patience:
                yield job

    def asker(self, chunk: bytes) -> str | None:
        """The job for which a chunk was asked, unless it came unasked."""
        jobs = self._jobs.items()
        return next((job for job, d in jobs if chunk in d.asked or chunk in d.waiters), None)

    def arrived(self, message: Chunk, now: float) -> None:
        chunk = message.chunk
        wanting = {
            job: data
            for job, data in self._jobs.items()
            if chunk in data.missing or chunk in data.waiters
        }
        self._relayed.pop(chunk, None)
        if not wanting:
            return
        check_size(chunk, message.body)
        self.store.put(chunk, message.body)
        self.received += len(message.body)
        for job, data in wanting.items():
            data.missing.pop(chunk, None)
            data.progressed = now
            data.asked = [other for other in data.asked if other != chunk]
            self._answer([(worker, Fetch(job, chunk)) for worker in data.waiters.pop(chunk, ())])
        self.ask()

    def fetch(self, worker: bytes, request: Fetch, now: float) -> None:
        if request.job not in self._jobs:
            return
        data, chunk = self._jobs[request.job], request.chunk
        if chunk not in data.uploaded and chunk not in data.held:
            raise ProtocolError("it asked for a chunk that is not its job's")
        self._answer(data.queue.ask(worker, chunk, raw_size(chunk), (worker, request), now))

    def move_queues(self, now: float) -> None:
        for data in self._jobs.values():
            self._answer(data.queue.due(now))

    def ask(self) -> None:
        """Use each job's credit. A chunk that several jobs lack is asked for once."""
        asked = {chunk for data in self._jobs.values() for chunk in data.asked}
        for job, data in self._jobs.items():
            for chunk in data.waiters.keys() & data.held.keys():  # within the waiters' credits
                self._relay(job, chunk, data.held[chunk])
            awaited = (chunk for chunk in data.waiters if chunk in data.missing)
            for chunk in chain(awaited, data.missing):
                if chunk in asked:
                    continue
                if data.supplier is None or not has_credit(data.asked, chunk):
                    break
                asked.add(chunk)
                data.asked.append(chunk)
                self._send(data.supplier, Fetch(job, chunk))

    def _relay(self, job: str, chunk: bytes, holding: PackedHolding) -> None:
        if chunk not in self._relayed and holding.holder and holding.holder in self._workers:
            self._relayed[chunk] = self._workers[holding.holder]
            self._send(self._relayed[chunk], Fetch(job, chunk))

    def _answer(self, requests: list[tuple[bytes, Fetch]]) -> None:
        for worker, request in requests:
            self._send(worker, partial(self._serve, worker, request))

    def _serve(self, worker: bytes, request: Fetch) -> Chunk | None:
        chunk, data = request.chunk, self._jobs.get(request.job)
        if data is None:
            return None
        body = self._read(chunk, request.damaged) if chunk in self.store else None
        if body is None:
            data.waiters.setdefault(chunk, set()).add(worker)
            self.ask()
            return None
        self.sent += len(body)
        self.sent_to[worker] += len(body)
        self.sent_for[request.job] += len(body)
        if chunk in data.held or chunk in data.sent_once:
            self.avoidable[request.job] += len(body)
        data.sent_once.add(chunk)
        return Chunk(chunk, body)

    def _read(self, chunk: bytes, suspect: bool) -> bytes | None:
        """Workers check every chunk, so the server does only after a complaint."""
        try:
            body = self.store.read(chunk)
            if suspect:
                expand(chunk, body)
            return body
        except (OSError, ProtocolError) as problem:
            log.warning("stored chunk %s must be sent again: %s", chunk[:6].hex(), problem)
            self.store.discard(chunk)
            for data in self._jobs.values():
                if chunk in data.uploaded:
                    data.missing[chunk] = None
            return None
