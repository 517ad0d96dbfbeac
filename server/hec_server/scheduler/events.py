"""What the scheduler is told, and the instructions that it gives in return."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from hec_protocol.messages import Blame


@dataclass(frozen=True)
class Demand:
    """All that the scheduler knows of a task."""

    cost: float = 1.0
    memory: int = 0
    lane: str | None = None
    block: int | None = None  # it must run on a worker that holds this block


@dataclass(frozen=True)
class Joined:
    worker: str
    threads: int
    memory: int | None = None
    reach: str | None = None  # from where its port can be called, if it has one


@dataclass(frozen=True)
class Holds:
    """A worker has these blocks as data of its own, until it leaves."""

    worker: str
    blocks: Collection[int]


@dataclass(frozen=True)
class Left:
    worker: str


@dataclass(frozen=True)
class Heard:
    """A heartbeat, with the attempts that the worker holds."""

    worker: str
    tickets: Sequence[int] = ()


@dataclass(frozen=True)
class Waiting:
    """An attempt has begun, or has ceased, to wait for data."""

    worker: str
    ticket: int
    loading: bool


@dataclass(frozen=True)
class Replied:
    worker: str
    ticket: int


@dataclass(frozen=True)
class Failed:
    worker: str
    ticket: int
    blame: Blame
    cause: str


@dataclass(frozen=True)
class Submitted:
    job: str
    owner: str


@dataclass(frozen=True)
class Planned:
    """A job's next round. After a restart, some of its tasks may have replies already."""

    job: str
    tasks: Sequence[Demand]
    done: frozenset[int] = frozenset()


@dataclass(frozen=True)
class Ended:
    job: str


@dataclass(frozen=True)
class Tick:
    """Time has passed."""


WorkerEvent = Left | Heard | Waiting | Replied | Failed
Event = Joined | Holds | WorkerEvent | Submitted | Planned | Ended | Tick


@dataclass(frozen=True)
class Assign:
    worker: str
    ticket: int
    job: str
    task: int


@dataclass(frozen=True)
class Recall:
    """The attempt is no longer needed."""

    worker: str
    ticket: int


@dataclass(frozen=True)
class Keep:
    """The reply just reported is the task's first."""

    worker: str
    job: str
    task: int


@dataclass(frozen=True)
class Advance:
    """Take the job's plan one step, then report `Planned` or `Ended`."""

    job: str
    slots: int
    memory: int | None
    linked: bool = False


@dataclass(frozen=True)
class Abort:
    job: str
    cause: str


@dataclass(frozen=True)
class Expel:
    """The worker has been silent for too long, and is forgotten."""

    worker: str


Instruction = Assign | Recall | Keep | Advance | Abort | Expel
