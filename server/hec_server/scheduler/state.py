"""The scheduler's view of workers, jobs, tasks and attempts. Times are in seconds."""

from dataclasses import dataclass, field

from hec_server.scheduler.events import Demand


@dataclass(eq=False)
class Worker:
    name: str
    threads: int
    memory: int | None
    heard: float
    freed: float  # when an attempt last ended here
    reach: str | None = None
    quiet: bool = False  # it has missed heartbeats, and may be frozen or cut off
    speed: float = 1.0  # against the others in the rounds that it shared with them
    attempts: dict[int, "Attempt"] = field(default_factory=dict)
    blocks: set[int] = field(default_factory=set)  # those that it holds as data of its own
    lanes: set[str] = field(default_factory=set)  # those that it was the last to serve, in any job

    def running(self) -> int:
        return sum(not attempt.loading for attempt in self.attempts.values())

    def reaches(self, task: "Task") -> bool:
        return task.demand.block is None or task.demand.block in self.blocks

    def fits(self, task: "Task") -> bool:
        return self.reaches(task) and (self.memory is None or task.demand.memory <= self.memory)


@dataclass(eq=False)
class Task:
    index: int
    demand: Demand
    attempts: list["Attempt"] = field(default_factory=list)
    failed_on: list[str] = field(default_factory=list)
    losses: int = 0


@dataclass(eq=False)
class Attempt:
    """It holds its slot until the worker answers, even once it is no longer `wanted`."""

    ticket: int
    job: "Job"
    task: Task
    worker: Worker
    assigned: float
    started: float  # when its data was there
    confirmed: float  # when the worker last listed it
    loading: bool = False
    wanted: bool = True


@dataclass(frozen=True)
class Lane:
    worker: Worker
    warm_up: float  # what its first task took there, and so about what a move would cost; or 0


@dataclass
class Pace:
    """The cost and the time of some finished tasks."""

    cost: float = 0.0
    seconds: float = 0.0
    loading: float = 0.0  # the longest that one of them waited for data

    def add(self, attempt: Attempt, now: float) -> None:
        self.cost += attempt.task.demand.cost
        self.seconds += now - attempt.started
        self.loading = max(self.loading, attempt.started - attempt.assigned)


@dataclass(eq=False)
class Owner:
    """A user. All their jobs together get one share of the cluster."""

    name: str
    used: float


@dataclass(eq=False)
class Job:
    id: str
    owner: Owner
    begun: bool = False
    planning: bool = False
    since: float = 0.0  # the start of this round, or of this step of the plan
    unfinished: dict[int, Task] = field(default_factory=dict)
    pending: list[Task] = field(default_factory=list)  # those without an attempt, in order
    pace: Pace = field(default_factory=Pace)  # of this round
    paces: dict[Worker, Pace] = field(default_factory=dict)
    lanes: dict[str, Lane] = field(default_factory=dict)
    warm: set[str] = field(default_factory=set)  # workers that hold some of its data
    barred: dict[str, str] = field(default_factory=dict)  # workers that cannot serve it, and why
    stuck_since: float | None = None

    def lane(self, task: Task) -> Lane | None:
        return None if task.demand.lane is None else self.lanes.get(task.demand.lane)
