"""The scheduler's view of workers, jobs, tasks and attempts. Times are in seconds."""

from dataclasses import dataclass, field

from hec_server.scheduler.events import Resources


@dataclass(eq=False)
class ScheduledWorker:
    name: str
    threads: int
    memory: int
    heard: float
    freed: float  # when an attempt last ended here
    reach: str | None = None
    home: str = ""
    quiet: bool = False  # it has missed heartbeats, and may be frozen or cut off
    speed: float = 1.0  # against the others in the rounds that it shared with them
    attempts: dict[int, "Attempt"] = field(default_factory=dict)
    partitions: set[int] = field(default_factory=set)  # those that an engine has fed it
    affinities: set[str] = field(default_factory=set)  # that it was the last to serve, in any job

    def running(self) -> int:
        return len(self.active())

    def active(self) -> list["Attempt"]:
        """The attempts that take a slot: they neither wait for data nor have lent theirs."""
        ready = [attempt for attempt in self.attempts.values() if not attempt.loading]
        lenders = {attempt.lender for attempt in ready}
        return [attempt for attempt in ready if attempt not in lenders]

    def reaches(self, task: "ScheduledTask") -> bool:
        return task.resources.partition is None or task.resources.partition in self.partitions

    def fits(self, task: "ScheduledTask") -> bool:
        return self.reaches(task) and task.resources.memory <= self.memory


@dataclass(eq=False)
class ScheduledTask:
    index: int
    resources: Resources
    attempts: list["Attempt"] = field(default_factory=list)
    failed_on: list[str] = field(default_factory=list)
    losses: int = 0  # workers that were lost while running it
    interrupted: bool = False  # one was lost, if only while it waited for data
    repair: bool = False


@dataclass(eq=False)
class Attempt:
    """It holds its slot until the worker answers, even once it is no longer `wanted`."""

    attempt_id: int
    job: "ScheduledJob"
    task: ScheduledTask
    worker: ScheduledWorker
    assigned: float
    started: float  # when its data was there
    confirmed: float  # when the worker last listed it
    lender: "Attempt | None" = None  # another user's long attempt, which pauses for this one
    loading: bool = False
    wanted: bool = True


@dataclass(frozen=True)
class Affinity:
    worker: ScheduledWorker
    warm_up: float  # what its first task took there, and so about what a move would cost; or 0


@dataclass
class Pace:
    """The cost and the time of some finished tasks."""

    cost: float = 0.0
    seconds: float = 0.0
    loading: float = 0.0  # the longest that one of them waited for data

    def add(self, attempt: Attempt, now: float) -> None:
        self.cost += attempt.task.resources.cost
        self.seconds += now - attempt.started
        self.loading = max(self.loading, attempt.started - attempt.assigned)


@dataclass(eq=False)
class Owner:
    """A user. All their jobs together get one share of the cluster."""

    name: str
    used: float


@dataclass(eq=False)
class ScheduledJob:
    id: str
    owner: Owner
    begun: bool = False
    planning: bool = False
    since: float = 0.0  # the start of this round, or of this step of the plan
    unfinished: dict[int, ScheduledTask] = field(default_factory=dict)
    pending: list[ScheduledTask] = field(default_factory=list)  # in order; see `machine`
    pace: Pace = field(default_factory=Pace)  # of this round
    paces: dict[ScheduledWorker, Pace] = field(default_factory=dict)
    affinities: dict[str, Affinity] = field(default_factory=dict)
    warm: set[str] = field(default_factory=set)  # workers that hold some of its data
    barred: dict[str, str] = field(default_factory=dict)  # workers that cannot serve it, and why
    served_by: dict[str, int] = field(default_factory=dict)  # homes, with their workers' memory
    awaited: list[str] = field(default_factory=list)  # the homes that it cannot go on without
    stuck_since: float | None = None
    has_lost_workers: bool = False
    repairs: int = 0  # in this round

    def affinity(self, task: ScheduledTask) -> Affinity | None:
        return (
            None
            if task.resources.affinity is None
            else self.affinities.get(task.resources.affinity)
        )
