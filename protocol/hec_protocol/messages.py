"""Every message. A `body` travels in frames of its own, and this layer never looks inside it."""

import re
from dataclasses import dataclass
from typing import Literal, dataclass_transform

from hec_protocol.values import Buffer

# job: the input is at fault, so retrying is pointless. task: worth another try.
# worker: this machine cannot serve the job. nobody: withdrawn, or to be tried again for free.
Blame = Literal["job", "task", "worker", "nobody"]
JobState = Literal["running", "finished", "failed", "cancelled"]

JOB_ID = re.compile("[0-9a-f]{12}")
NO_WORKERS = "waiting for a worker"  # the phase of a job on a cluster that has none

KINDS: dict[str, type["Message"]] = {}


@dataclass_transform(frozen_default=True)
class Message:
    def __init_subclass__(cls) -> None:
        KINDS[cls.__name__] = dataclass(frozen=True)(cls)


# Sessions


class Hello(Message):
    """A client's first message."""

    name: str


class Join(Message):
    """A worker's first message. `memory` is the most that its running tasks may take.

    If it has a port for other workers, it gives its address and that port's public key.
    """

    name: str
    threads: int
    memory: int | None
    address: str = ""
    key: bytes = b""


class Welcome(Message):
    """Either side gives up on the other after `timeout` seconds of silence."""

    timeout: float


class Reset(Message):
    """The server has no session for this connection. The peer starts again."""

    reason: str


class Ping(Message):
    """A peer's heartbeat. A worker lists the attempts that it holds."""

    tickets: list[int]


class Pong(Message):
    pass


# Data, from client to server and from server to worker


class Fetch(Message):
    """`damaged` says that the last copy failed its check."""

    job: str
    chunk: bytes
    damaged: bool = False


class Chunk(Message):
    chunk: bytes
    body: Buffer


# Between a client and the server


class Submit(Message):
    """Safe to repeat. The body holds the settings, the layout and the manifest."""

    job: str
    algorithm: str
    body: Buffer


class Accepted(Message):
    """The server holds the job and all its data, and no longer needs the client."""

    job: str


class Watch(Message):
    job: str


class Update(Message):
    job: str
    phase: str
    step: str
    done: int
    total: int


class Finished(Message):
    job: str
    algorithm: str
    body: Buffer


class Collected(Message):
    """The result reached its user, so the server may evict it before others."""

    job: str


class Cancel(Message):
    job: str


class Stopped(Message):
    """There is no result to give, or nothing to cancel."""

    job: str
    cancelled: bool
    reason: str


class AskStatus(Message):
    pass


class Status(Message):
    body: Buffer


# Between the server and a worker. A ticket names one attempt at one task.


class Open(Message):
    """Comes before a job's first task, with the body of its `Submit`."""

    job: str
    body: Buffer


class Run(Message):
    """`memory` is what the task allocates."""

    ticket: int
    job: str
    memory: int
    kind: str
    body: Buffer


class Loading(Message):
    """The attempt waits for data, and leaves its thread to other jobs meanwhile."""

    ticket: int


class Loaded(Message):
    ticket: int


class Reply(Message):
    ticket: int
    body: Buffer


class Failure(Message):
    ticket: int
    blame: Blame
    cause: str


class Withdraw(Message):
    """Another worker has replied, so do not start this attempt."""

    ticket: int


class Close(Message):
    job: str


class Peers(Message):
    """The workers that can be called now, each with its host, port and key."""

    body: Buffer


# Between two workers


class Call(Message):
    """A short task on data that the worker has. `Reply` or `Failure` answers it."""

    ticket: int
    job: str
    kind: str
    body: Buffer


# Between the server and a holder: a worker with data of its own, hosted by Spark or Dask.
# It also answers `Fetch`.


class Offer(Message):
    """What the holder has read so far. It replaces the last offer."""

    body: Buffer


class Errand(Message):
    """Work on the holder's own data, outside any job."""

    ticket: int
    kind: str
    body: Buffer


class Done(Message):
    """An errand's result or, if `cause` is not empty, why it failed."""

    ticket: int
    cause: str
    body: Buffer


class Dismiss(Message):
    """The server is closing for good."""
