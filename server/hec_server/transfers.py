"""Chunks on their way from clients, through the store, to workers.

Receivers pull: the server asks a client for a few chunks at a time, and a worker asks the server
likewise. A worker may ask for a chunk that is still to be uploaded, which then jumps the queue.
The data of a *held* job is with workers, and a chunk is taken from one only when another asks.
"""

import logging
from collections import Counter, OrderedDict
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import chain

from hec_protocol.chunks import check_size, expand, has_credit, raw_size
from hec_protocol.errors import ProtocolError
from hec_protocol.listener import Outgoing
from hec_protocol.messages import Chunk, Fetch
from hec_server.chunk_store import ChunkStore
from hec_server.scheduler.line import Line

log = logging.getLogger("hec.server")


@dataclass
class _Upload:
    chunks: Collection[bytes]
    missing: OrderedDict[bytes, None]
    held: bool
    progressed: float
    supplier: bytes | None = None
    asked: list[bytes] = field(default_factory=list)
    waiters: dict[bytes, set[bytes]] = field(default_factory=dict)  # workers, by chunk
    line: Line[tuple[bytes, Fetch]] = field(default_factory=Line)


class Transfers:
    def __init__(self, store: ChunkStore, send: Callable[[bytes, Outgoing], None]) -> None:
        self.store, self._send = store, send
        self._uploads: dict[str, _Upload] = {}
        self._holders: dict[bytes, bytes] = {}  # by chunk
        self._relayed: dict[bytes, bytes] = {}  # the holder that has been asked, by chunk
        self.received = self.sent = 0
        self.sent_to: Counter[bytes] = Counter()
        self.sent_for: Counter[str] = Counter()

    def open(self, job: str, chunks: Collection[bytes], held: bool, now: float) -> None:
        self.store.pin(chunks)
        missing = OrderedDict.fromkeys(c for c in chunks if not held and c not in self.store)
        self._uploads[job] = _Upload(chunks, missing, held, now)

    def close(self, job: str) -> None:
        self.store.unpin(self._uploads.pop(job).chunks)
        self.sent_for.pop(job, None)
        self._ask()

    def missing(self, job: str) -> int:
        return len(self._uploads[job].missing)

    def supply(self, job: str, client: bytes) -> None:
        self._uploads[job].supplier, self._uploads[job].asked = client, []
        self._ask()

    def hold(self, worker: bytes, chunks: Collection[bytes]) -> None:
        self._holders.update(dict.fromkeys(chunks, worker))
        self._ask()

    def is_relayed(self, chunk: bytes, worker: bytes) -> bool:
        return self._relayed.get(chunk) == worker

    def forget(self, peer: bytes) -> None:
        self._holders = {chunk: other for chunk, other in self._holders.items() if other != peer}
        self._relayed = {chunk: other for chunk, other in self._relayed.items() if other != peer}
        self.sent_to.pop(peer, None)
        for upload in self._uploads.values():
            upload.line.forget(peer)
            if upload.supplier == peer:
                upload.supplier, upload.asked = None, []
        self._ask()

    def stalled(self, now: float, patience: float) -> Iterator[str]:
        """Jobs whose client has left, or does not send what it is asked for."""
        for job, upload in list(self._uploads.items()):
            if not upload.missing or (upload.supplier and not upload.asked):
                upload.progressed = now
            elif now - upload.progressed > patience:
                yield job

    def asker(self, chunk: bytes) -> str:
        """The job for which a chunk was asked. Empty if the chunk came unasked."""
        uploads = self._uploads.items()
        return next((job for job, u in uploads if chunk in u.asked or chunk in u.waiters), "")

    def arrived(self, message: Chunk, now: float) -> None:
        chunk = message.chunk
        uploads = {
            job: upload
            for job, upload in self._uploads.items()
            if chunk in upload.missing or chunk in upload.waiters
        }
        self._relayed.pop(chunk, None)
        if not uploads:
            return
        check_size(chunk, message.body)
        self.store.put(chunk, message.body)
        self.received += len(message.body)
        for job, upload in uploads.items():
            upload.missing.pop(chunk, None)
            upload.progressed = now
            upload.asked = [other for other in upload.asked if other != chunk]
            self._answer([(worker, Fetch(job, chunk)) for worker in upload.waiters.pop(chunk, ())])
        self._ask()

    def fetch(self, worker: bytes, request: Fetch, now: float) -> None:
        if request.job not in self._uploads:
            return
        upload, chunk = self._uploads[request.job], request.chunk
        if chunk not in upload.chunks:
            raise ProtocolError("it asked for a chunk that is not its job's")
        self._answer(upload.line.ask(worker, chunk, raw_size(chunk), (worker, request), now))

    def move_lines(self, now: float) -> None:
        for upload in self._uploads.values():
            self._answer(upload.line.due(now))

    def _answer(self, requests: list[tuple[bytes, Fetch]]) -> None:
        for worker, request in requests:
            self._send(worker, partial(self._serve, worker, request))

    def _serve(self, worker: bytes, request: Fetch) -> Chunk | None:
        chunk, upload = request.chunk, self._uploads.get(request.job)
        if upload is None:
            return None
        body = self._read(chunk, request.damaged) if chunk in self.store else None
        if body is None:
            upload.waiters.setdefault(chunk, set()).add(worker)
            self._ask()
            return None
        self.sent += len(body)
        self.sent_to[worker] += len(body)
        self.sent_for[request.job] += len(body)
        return Chunk(chunk, body)

    def _read(self, chunk: bytes, suspect: bool) -> bytes | None:
        """Workers check every chunk, so the server does only after a complaint."""
        try:
            body = self.store.read(chunk)
            if suspect:
                expand(chunk, body)
            return body
        except (OSError, ProtocolError) as problem:
            log.warning("stored chunk %s must be uploaded again: %s", chunk[:6].hex(), problem)
            self.store.discard(chunk)
            for upload in self._uploads.values():
                if chunk in upload.chunks and not upload.held:
                    upload.missing[chunk] = None
            return None

    def _ask(self) -> None:
        """Use each job's credit. A chunk that several jobs lack is asked for once."""
        asked = {chunk for upload in self._uploads.values() for chunk in upload.asked}
        for job, upload in self._uploads.items():
            for chunk in upload.waiters:  # within the credits of the workers that wait
                if chunk in self._holders and chunk not in self._relayed:
                    self._relayed[chunk] = self._holders[chunk]
                    self._send(self._holders[chunk], Fetch(job, chunk))
            for chunk in chain(() if upload.held else upload.waiters, upload.missing):
                if chunk in asked:
                    continue
                if upload.supplier is None or not has_credit(upload.asked, chunk):
                    break
                asked.add(chunk)
                upload.asked.append(chunk)
                self._send(upload.supplier, Fetch(job, chunk))
