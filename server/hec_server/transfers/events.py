"""What the transfers' state machine is told, and the instructions that it gives in return.

A worker is known by its name, and a client by its connection.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

# Jobs


@dataclass(frozen=True)
class Opened:
    job: str
    uploaded: Collection[bytes]
    missing: Sequence[bytes]  # those of them that the store lacks


@dataclass(frozen=True)
class Closed:
    job: str


@dataclass(frozen=True)
class Held:
    """The job goes on with another dataset. Each holding is a worker and the chunks it made."""

    job: str
    holdings: Sequence[tuple[str, Sequence[bytes]]]


@dataclass(frozen=True)
class RoundBegan:
    """Until the round ends, tasks can be added to it."""

    job: str


@dataclass(frozen=True)
class RoundEnded:
    job: str


@dataclass(frozen=True)
class Remade:
    job: str
    holding: int
    worker: str


# Clients and workers


@dataclass(frozen=True)
class Supplied:
    """This client has the job's uploaded chunks."""

    job: str
    client: bytes


@dataclass(frozen=True)
class ClientLeft:
    client: bytes


@dataclass(frozen=True)
class Joined:
    worker: str


@dataclass(frozen=True)
class Left:
    worker: str


@dataclass(frozen=True)
class Locating:
    worker: str
    job: str
    request: int
    chunks: Sequence[bytes]
    reachable: Collection[str]  # the workers that it can call


@dataclass(frozen=True)
class Fetching:
    worker: str
    job: str
    chunk: bytes
    damaged: bool = False


@dataclass(frozen=True)
class Lacks:
    """A holder no longer has a chunk. `cause` says why, and what its user can do."""

    worker: str
    chunk: bytes
    cause: str


# The store and the clock


@dataclass(frozen=True)
class Stored:
    chunk: bytes


@dataclass(frozen=True)
class Spoilt:
    """A chunk arrived, and could not be stored."""

    chunk: bytes


@dataclass(frozen=True)
class NotStored:
    """A `Serve` found the chunk absent or damaged, so the worker still waits for it."""

    worker: str
    job: str
    chunk: bytes


@dataclass(frozen=True)
class Tick:
    """Time has passed."""

    quiet: Collection[str] = ()  # the workers that have missed heartbeats


JobEvent = Closed | Held | RoundBegan | RoundEnded | Remade | Supplied | Fetching | NotStored
Event = Opened | JobEvent | ClientLeft | Joined | Left | Locating | Lacks | Stored | Spoilt | Tick


@dataclass(frozen=True)
class AskClient:
    client: bytes
    job: str
    chunk: bytes


@dataclass(frozen=True)
class AskHolder:
    worker: str
    job: str
    chunk: bytes


@dataclass(frozen=True)
class Direct:
    """Tell a worker whom to ask for each chunk. None stands for the server."""

    worker: str
    request: int
    sources: list[str | None]
    turn: int  # later requests get higher ones


@dataclass(frozen=True)
class Serve:
    """Send the chunk from the store, or else report `NotStored`."""

    worker: str
    job: str
    chunk: bytes
    damaged: bool = False


@dataclass(frozen=True)
class Remake:
    """Run the holding's task again within this round, and report `Remade`. Only a tick says so."""

    job: str
    holding: int


@dataclass(frozen=True)
class Abort:
    """Only a tick says so."""

    job: str
    cause: str


Instruction = AskClient | AskHolder | Direct | Serve | Remake | Abort
