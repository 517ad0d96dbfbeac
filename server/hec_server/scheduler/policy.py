"""Which job gets a free slot, and which of its tasks suits which worker."""

from collections import Counter
from collections.abc import Collection

from hec_server.scheduler.state import Attempt, Job, Lane, Task, Worker

# A job between rounds keeps one slot this long. Otherwise a job of tiny rounds would wait for
# another user's long task in every round.
HOLD_SECONDS = 0.05

# An idle worker takes over a lane once it has waited about as long as the move will cost.
LANE_WAIT = (0.1, 2.0)

# An attempt straggles when it has taken this much longer than its round's finished tasks suggest.
STRAGGLER_FACTOR = 3.0
STRAGGLER_GRACE = 0.5
STRAGGLER_UNMEASURED = 30.0  # when no task of the round has finished
MAX_COPIES = 2


def fair_order(jobs: Collection[Job], workers: Collection[Worker]) -> list[Job]:
    """First the user with the fewest slots, then the least time used, then their oldest job."""
    if len(jobs) == 1:
        return list(jobs)
    held = [attempt.job for worker in workers for attempt in worker.attempts.values()]
    by_job, by_owner = Counter(held), Counter(job.owner for job in held)
    return sorted(jobs, key=lambda job: (by_owner[job.owner], job.owner.used, by_job[job]))


def holds_slot(job: Job, now: float) -> bool:
    return job.planning and now - job.since < HOLD_SECONDS


def linked(workers: Collection[Worker]) -> bool:
    reaches = {worker.reach for worker in workers}
    return len(workers) > 1 and len(reaches) == 1 and None not in reaches


def restore_lanes(job: Job, free: list[Worker]) -> None:
    """A free worker resumes the lanes that it served in an earlier job: it may have their data."""
    unbound = {task.demand.lane for task in job.unfinished.values()} - job.lanes.keys()
    for worker in free:
        for name in sorted(worker.lanes & unbound)[: worker.threads - worker.running()]:
            job.lanes[name] = Lane(worker, 0.0)


def settle_lane(attempt: Attempt, workers: Collection[Worker], now: float) -> None:
    """The lane of a task that has just succeeded is now its worker's."""
    job, worker, name = attempt.job, attempt.worker, attempt.task.demand.lane
    lane, here = job.lane(attempt.task), Lane(worker, now - attempt.assigned)
    job.lanes.setdefault(worker.name, here)
    if name is None or (lane and lane.worker is worker and lane.warm_up):
        return
    job.lanes[name] = here
    for other in workers:
        other.lanes.discard(name)
    worker.lanes.add(name)


def candidates(job: Job, free: list[Worker]) -> list[Worker]:
    """Free workers that may serve the job, best first: least busy, then warm, then fastest."""
    able = [
        worker
        for worker in free
        if worker.name not in job.barred
        and sum(attempt.job is job for attempt in worker.attempts.values()) < worker.threads
    ]
    return sorted(
        able, key=lambda w: (len(w.attempts) / w.threads, w.name not in job.warm, -w.speed)
    )


def next_task(job: Job, worker: Worker, workers: Collection[Worker], now: float) -> Task | None:
    """The first pending task that is this worker's to take, or else one from another's lane."""
    idle, movable = now - max(worker.freed, job.since), None
    for task in job.pending:
        if not worker.fits(task) or _better_elsewhere(job, task, worker, workers):
            continue
        lane = job.lane(task)
        if lane is None or lane.worker is worker or lane.worker.quiet:
            return task
        if idle >= min(max(lane.warm_up, LANE_WAIT[0]), LANE_WAIT[1]):
            movable = task  # the last is the one that its own worker would reach last
    return movable


def straggler(job: Job, worker: Worker, workers: Collection[Worker], now: float) -> Task | None:
    """A task worth running on this idle worker as well."""
    for other in workers:
        for attempt in other.attempts.values():
            task = attempt.task
            if attempt.job is not job or not attempt.wanted or not worker.fits(task):
                continue
            live = [copy for copy in task.attempts if not copy.worker.quiet]
            if (
                len(live) < MAX_COPIES
                and worker.name not in task.failed_on
                and all(copy.worker is not worker and _late(copy, now) for copy in live)
            ):
                return task
    return None


def rate_workers(job: Job) -> None:
    """At the end of a round, move each worker's speed towards what the round showed."""
    if len(job.paces) < 2 or job.pace.cost <= 0:
        return
    for worker, pace in job.paces.items():
        if pace.seconds > 0:
            shown = (pace.cost / pace.seconds) * (job.pace.seconds / job.pace.cost)
            worker.speed += 0.3 * (min(shown, 10.0) - worker.speed)


def _late(attempt: Attempt, now: float) -> bool:
    pace = attempt.job.pace
    if pace.cost <= 0:
        return now - attempt.started > STRAGGLER_UNMEASURED
    expected = attempt.task.demand.cost * pace.seconds / pace.cost
    if attempt.task.demand.lane is not None:
        # Its data is its own, so a copy would wait for that too, and slow those that still do.
        expected += pace.loading
    return now - attempt.started > STRAGGLER_GRACE + STRAGGLER_FACTOR * expected


def _better_elsewhere(job: Job, task: Task, worker: Worker, workers: Collection[Worker]) -> bool:
    """A task that failed here goes to a worker that has not tried it, if there is one."""
    return worker.name in task.failed_on and any(
        other.name not in task.failed_on
        and other.name not in job.barred
        and not other.quiet
        and other.fits(task)
        for other in workers
    )
