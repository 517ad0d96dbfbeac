"""What the scheduler is told, and the instructions that it gives in return."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from hec_protocol.messages import Blame


@dataclass(frozen=True)
class Resources:
    """All that the scheduler knows of a task."""

    cost: float = 1.0
    memory: int = 0
    affinity: str | None = None
    partition: int | None = None  # it must run on a worker that holds this partition


@dataclass(frozen=True)
class Joined:
    worker: str
    threads: int
    memory: int
    reach: str | None = None  # from where its port can be called, if it has one
    home: str = ""  # its host and data folder, by which it is known again after a restart


@dataclass(frozen=True)
class Resized:
    """These workers now have so much memory for tasks."""

    memory: Mapping[str, int]


@dataclass(frozen=True)
class Holds:
    """An engine has fed a worker these partitions, which it has until it leaves."""

    worker: str
    partitions: Collection[int]


@dataclass(frozen=True)
class Left:
    worker: str


@dataclass(frozen=True)
class Heard:
    """A sign of life. A heartbeat also lists the attempts that the worker holds."""

    worker: str
    attempt_ids: Sequence[int] | None = ()


@dataclass(frozen=True)
class Waiting:
    """An attempt has begun, or has ceased, to wait for data."""

    worker: str
    attempt_id: int
    loading: bool


@dataclass(frozen=True)
class Replied:
    worker: str
    attempt_id: int


@dataclass(frozen=True)
class Failed:
    worker: str
    attempt_id: int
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
    tasks: Sequence[Resources]
    done: frozenset[int] = frozenset()
    served_by: Mapping[str, int] = field(default_factory=dict)  # the workers to wait for


@dataclass(frozen=True)
class Repair:
    """One more task for this round, which makes lost data again. Others may be waiting for it."""

    job: str
    task: int
    resources: Resources


@dataclass(frozen=True)
class Ended:
    job: str


@dataclass(frozen=True)
class Tick:
    """Time has passed."""


WorkerEvent = Left | Heard | Waiting | Replied | Failed
Event = Joined | Resized | Holds | WorkerEvent | Submitted | Planned | Repair | Ended | Tick


@dataclass(frozen=True)
class Assign:
    worker: str
    attempt_id: int
    job: str
    task: int
    isolated: bool = False
    lender: int | None = None  # the attempt whose slot it borrows


@dataclass(frozen=True)
class Recall:
    """The attempt is no longer needed."""

    worker: str
    attempt_id: int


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
    threads: Mapping[str, int]  # of each worker that can serve it
    memory: int | None
    linked: bool = False
    barred: Mapping[str, str] = field(default_factory=dict)  # the others, and why they cannot
    # The homes of the workers that have served it, with their memory. A restart must not lose them.
    served_by: Mapping[str, int] = field(default_factory=dict, compare=False)


@dataclass(frozen=True)
class Abort:
    job: str
    cause: str
    for_memory: bool = False


@dataclass(frozen=True)
class Evict:
    """The worker has been silent for too long, and is forgotten."""

    worker: str


Instruction = Assign | Recall | Keep | Advance | Abort | Evict
