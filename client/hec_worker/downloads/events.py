"""What the downloads' state machine is told, and the instructions that it gives in return."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from hec_protocol import messages as m
from hec_protocol.values import Buffer

Caller = Callable[[Buffer | None], None]  # takes a compressed chunk, or None if there is none


@dataclass(frozen=True)
class Begun:
    download: int
    job: str
    chunks: Sequence[bytes]
    linked: bool  # this worker can call others


@dataclass(frozen=True)
class Located:
    download: int
    turn: int
    sources: Sequence[str | None]  # for each chunk, a worker or else the server


@dataclass(frozen=True)
class Arrived:
    """From the server, for every download that has asked for it."""

    chunk: bytes
    body: Buffer


@dataclass(frozen=True)
class Answered:
    """A call has ended, with no body if it failed."""

    download: int
    chunk: bytes
    body: Buffer | None


@dataclass(frozen=True)
class Stored:
    download: int
    chunk: bytes
    body: Buffer


@dataclass(frozen=True)
class Damaged:
    download: int
    chunk: bytes
    problem: str


@dataclass(frozen=True)
class Ended:
    """The attempt has all its chunks, or has given up."""

    download: int


@dataclass(frozen=True)
class Closed:
    """The job has ended or has changed its dataset, or the session is over."""

    job: str


@dataclass(frozen=True)
class Called:
    """Another worker asks for a chunk, for a download of this turn."""

    caller: Caller
    chunk: bytes
    turn: int


DownloadEvent = Located | Answered | Stored | Damaged | Ended
Event = Begun | DownloadEvent | Arrived | Closed | Called


@dataclass(frozen=True)
class AskServer:
    download: int
    message: m.Locate | m.Fetch


@dataclass(frozen=True)
class AskWorker:
    """Call it, and report `Answered`."""

    download: int
    worker: str
    chunk: bytes
    turn: int


@dataclass(frozen=True)
class Store:
    """Check and store a chunk, and report `Stored` or `Damaged`."""

    download: int
    chunk: bytes
    body: Buffer


@dataclass(frozen=True)
class Stop:
    """The download cannot finish. It has no cause if it is no longer wanted."""

    download: int
    cause: str | None = None


@dataclass(frozen=True)
class Give:
    caller: Caller
    body: Buffer | None


@dataclass(frozen=True)
class GiveFromDisk:
    """Only `Called` says so."""

    caller: Caller
    chunk: bytes


Instruction = AskServer | AskWorker | Store | Stop | Give | GiveFromDisk
