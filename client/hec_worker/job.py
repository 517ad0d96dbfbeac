"""A job as a worker holds it: its dataset's description, its downloads and its cached state."""

import queue
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

from hec_miners.arrays import Array
from hec_miners.cache import Cache
from hec_miners.dataset import Layout, Need, UnansweredError
from hec_miners.errors import HecError
from hec_miners.records import from_plain
from hec_miners.seam import Task
from hec_protocol.chunks import expand, has_credit, read_manifest
from hec_protocol.errors import ProtocolError
from hec_protocol.messages import Chunk, Fetch, Message, Open
from hec_protocol.values import unpack
from hec_worker.disk_cache import ArrayFile, Wanted
from hec_worker.holding import Holding

_MAX_DAMAGED = 3  # copies of one chunk

R = TypeVar("R")
Ask = Callable[["Job", Sequence[tuple[str, Task[Any]]]], list[Any]]
_Inbox = queue.SimpleQueue[Chunk | None]


class WithdrawnError(Exception):
    """The attempt, or its whole job, is no longer wanted."""


class Job:
    def __init__(
        self, message: Open, cache: Cache, send: Callable[[Message], None], holding: Holding | None
    ) -> None:
        """`send` may be called from any thread."""
        self.id, self.send, self._holding = message.job, send, holding
        described = unpack(message.body)
        self.layout = from_plain(Layout, described["layout"])
        self.manifest = read_manifest(described["manifest"])
        self.cache = cache.scoped(object())
        self.closed = False
        self._lock = threading.Lock()
        self._downloads: dict[_Inbox, list[bytes]] = {}  # with the chunks that each awaits

    def parts(self, needs: list[Need]) -> dict[str, int]:
        """The parts needed of each array, one bit a part."""
        parts: dict[str, int] = {}
        for need in needs:
            blocks = None if need.blocks is None else sum(1 << block for block in need.blocks)
            for name in need.arrays:
                every = (1 << len(self.manifest[name].chunks)) - 1
                parts[name] = parts.get(name, 0) | (every if blocks is None else blocks & every)
        return parts

    def wanted(self, parts: dict[str, int]) -> Wanted:
        """The same by content: two arrays may be equal, and then share a file."""
        wanted: Wanted = {}
        for name, bits in parts.items():
            array = self.manifest[name]
            wanted[array.digest] = array, bits | wanted.get(array.digest, (array, 0))[1]
        return wanted

    def download(self, chunks: list[bytes]) -> Iterator[tuple[bytes, bytes]]:
        """Each chunk's raw bytes, checked. It asks for more only as these are consumed."""
        inbox: _Inbox = queue.SimpleQueue()
        unasked, damaged = deque[bytes](), list[bytes]()
        for chunk in chunks:
            if own := self._holding and self._holding.chunk(chunk):
                yield chunk, expand(chunk, own)
            else:
                unasked.append(chunk)
        with self._lock:
            asked = self._downloads[inbox] = []
        try:
            while unasked or asked:
                while unasked and has_credit(asked, unasked[0]):
                    asked.append(unasked.popleft())
                    self.send(Fetch(self.id, asked[-1], asked[-1] in damaged))
                if self.closed or (message := inbox.get()) is None:
                    raise WithdrawnError
                if message.chunk not in asked:
                    continue
                asked.remove(message.chunk)
                try:
                    yield message.chunk, expand(message.chunk, message.body)
                except ProtocolError as problem:
                    damaged.append(message.chunk)
                    if damaged.count(message.chunk) == _MAX_DAMAGED:
                        raise HecError(
                            f"the job's data keeps arriving wrong: {problem}. "
                            "Do not change a table while a job runs on it."
                        ) from None
                    unasked.appendleft(message.chunk)
        finally:
            with self._lock:
                del self._downloads[inbox]

    def deliver(self, message: Chunk) -> None:
        with self._lock:
            for inbox, asked in self._downloads.items():
                if message.chunk in asked:
                    inbox.put(message)

    def close(self) -> None:
        with self._lock:
            self.closed = True
            for inbox in self._downloads:
                inbox.put(None)


class TaskData:
    """What one task sees. Parts outside its needs may be absent, so reading them is an error."""

    def __init__(
        self, job: Job, parts: dict[str, int], files: dict[str, ArrayFile], ask: Ask | None = None
    ) -> None:
        self._job, self._ask = job, ask
        self.layout, self.cache = job.layout, job.cache
        self._manifest, self._parts, self._files = job.manifest, parts, files

    def whole(self, name: str) -> Array:
        return self._view(name, (1 << len(self._manifest[name].chunks)) - 1)

    def part(self, name: str, block: int) -> Array:
        view, offsets = self._view(name, 1 << block), self._manifest[name].offsets
        return view[offsets[block] // view.itemsize : offsets[block + 1] // view.itemsize]

    def ask(self, calls: Sequence[tuple[str, Task[R]]]) -> list[R]:
        if self._ask is None:
            raise UnansweredError("a task that was asked for cannot ask in turn")
        return self._ask(self._job, calls)

    def _view(self, name: str, parts: int) -> Array:
        if name not in self._parts or parts & ~self._parts[name]:
            raise LookupError(f"the task reads more of {name!r} than it says it needs")
        array = self._manifest[name]
        return self._files[array.digest].view(array, parts)
