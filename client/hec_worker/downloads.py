"""Getting chunks from the disk, other workers or the server, and giving them to other workers."""

import queue
import threading
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import count

from hec_miners.errors import HecError
from hec_miners.seam import WithdrawnError
from hec_protocol import messages as m
from hec_protocol.chunks import compress, expand, has_credit
from hec_protocol.errors import ProtocolError
from hec_protocol.values import Buffer, unpack
from hec_worker.disk_cache import DiskCache
from hec_worker.job import OpenJob
from hec_worker.peers import PeerCalls

_MAX_DAMAGED = 3  # copies of one chunk

Give = Callable[[Buffer | None], None]  # takes a compressed chunk, or None if there is none


@dataclass(eq=False)
class _Download:
    job: OpenJob
    number: int
    # None ends it. `NoChunk` says that a worker did not give one.
    inbox: queue.SimpleQueue[m.Chunk | m.NoChunk | m.Located | None] = field(
        default_factory=queue.SimpleQueue
    )
    asked: list[bytes] = field(default_factory=list)
    # Each chunk that it has yet to store, with the other workers that are to get it next.
    expected: dict[bytes, list[Give]] = field(default_factory=dict)

    def take(self) -> m.Chunk | m.NoChunk | m.Located:
        if self.job.closed or (message := self.inbox.get()) is None:
            raise WithdrawnError
        return message


class Downloads:
    def __init__(self, disk: DiskCache, peers: PeerCalls) -> None:
        self._disk, self._peers = disk, peers
        self._lock = threading.Lock()
        self._open: dict[int, _Download] = {}
        self._numbers = count()

    def get(self, job: OpenJob, chunks: list[bytes]) -> Iterator[tuple[bytes, bytes]]:
        """Each chunk's raw bytes, checked. It asks for more only as these are consumed."""
        download = _Download(job, next(self._numbers))
        for chunk in chunks:
            if (own := self._disk.read(chunk)) is not None:
                yield chunk, own
            else:
                download.expected[chunk] = []
        if not download.expected:
            return
        with self._lock:
            self._open[download.number] = download
        try:
            yield from self._receive(download, self._locate(download))
        finally:
            with self._lock:
                del self._open[download.number]
            for waiting in download.expected.values():
                for give in waiting:
                    give(None)

    def give(self, chunk: bytes, give: Give) -> None:
        """Pass a chunk to another worker, at once or as soon as it has arrived here."""
        with self._lock:
            for download in self._open.values():
                if chunk in download.expected:
                    download.expected[chunk].append(give)
                    return
        give(self.compressed(chunk))

    def compressed(self, chunk: bytes) -> bytes | None:
        raw = self._disk.read(chunk)
        return None if raw is None else compress(raw, quickly=True)

    # On the socket's thread

    def deliver(self, message: m.Chunk | m.Located) -> None:
        with self._lock:
            for download in self._open.values():
                if isinstance(message, m.Located):
                    if message.request == download.number:
                        download.inbox.put(message)
                elif message.chunk in download.asked:
                    download.inbox.put(message)

    def end(self, job_id: str) -> None:
        with self._lock:
            for download in self._open.values():
                if download.job.id == job_id:
                    download.inbox.put(None)

    # On an attempt's thread

    def _locate(self, download: _Download) -> dict[bytes, str | None]:
        """The worker to ask for each chunk, in the order to ask in."""
        chunks = list(download.expected)
        if not self._peers.has_port:
            return dict.fromkeys(chunks)
        download.job.send(m.Locate(download.number, download.job.id, b"".join(chunks)))
        located = download.take()
        assert isinstance(located, m.Located)
        sources = dict(zip(chunks, unpack(located.body), strict=True))
        # Each worker starts with a different holder, so that they do not all queue at the first.
        own_name = self._peers.name
        return dict(sorted(sources.items(), key=lambda pair: hash((own_name, pair[1]))))

    def _receive(
        self, download: _Download, sources: dict[bytes, str | None]
    ) -> Iterator[tuple[bytes, bytes]]:
        unasked, asked, damaged = deque(sources), download.asked, list[bytes]()
        while unasked or asked:
            while unasked and has_credit(asked, unasked[0]):
                asked.append(chunk := unasked.popleft())
                # A worker is asked only once. After that the server is.
                self._ask(download, chunk, sources.pop(chunk, None), chunk in damaged)
            message = download.take()
            if isinstance(message, m.Located) or message.chunk not in asked:
                continue
            asked.remove(message.chunk)
            if isinstance(message, m.NoChunk):
                unasked.appendleft(message.chunk)
                continue
            try:
                raw = expand(message.chunk, message.body)
            except ProtocolError as problem:
                damaged.append(message.chunk)
                if damaged.count(message.chunk) == _MAX_DAMAGED:
                    raise HecError(
                        f"the job's data keeps arriving wrong: {problem}. "
                        "Do not change a table while a job runs on it."
                    ) from None
                unasked.appendleft(message.chunk)
                continue
            yield message.chunk, raw
            with self._lock:
                waiting = download.expected.pop(message.chunk)
            for give in waiting:
                give(message.body)

    def _ask(self, download: _Download, chunk: bytes, worker: str | None, damaged: bool) -> None:
        def answered(body: Buffer | None) -> None:
            download.inbox.put(m.NoChunk(chunk) if body is None else m.Chunk(chunk, body))

        if worker is None:
            download.job.send(m.Fetch(download.job.id, chunk, damaged))
        else:
            self._peers.fetch(worker, download.job.id, chunk, answered)
