"""The real scheduler against simulated workers, links and restarts, on a simulated clock."""

import heapq
import random
from collections import Counter
from dataclasses import dataclass, field
from itertools import count

from hec_server.scheduler import events as e
from hec_server.scheduler.machine import Scheduler
from hec_server.scheduler.policy import MAX_COPIES
from tests.cluster import invariants

TIMEOUT = 8.0
TICK = 0.05


@dataclass
class Machine:
    name: str
    threads: int = 1
    speed: float = 1.0  # cost a second
    memory: int = 1000
    session: int | None = None  # None while it is down
    frozen_until: float = 0.0
    held: set = field(default_factory=set)


@dataclass
class Job:
    name: str
    rounds: list
    owner: str = "me"
    journal: list = field(default_factory=list)  # (round, task, worker), in the order kept
    round: int = -1
    finished: float | None = None
    aborted: str | None = None
    submitted: bool = False

    def done(self):
        return frozenset(task for round_, task, _ in self.journal if round_ == self.round)

    @property
    def over(self):
        return self.finished is not None or self.aborted is not None


class Simulation:
    """Until `calm`, each message is lost, repeated or long delayed with probability `noise`."""

    def __init__(self, machines, jobs, seed=0, noise=0.0, calm=0.0, tick=TICK):
        self.rng, self.noise, self.calm = random.Random(seed), noise, calm
        self.machines = {machine.name: machine for machine in machines}
        self.jobs = {job.name: job for job in jobs}
        self.scheduler, self.now = Scheduler(TIMEOUT), 0.0
        self.assigned = Counter()  # by worker
        self._agenda, self._numbers, self._attempt_ids = [], count(), {}
        self._every(tick, lambda: self._handle(e.Tick()))
        for machine in machines:
            self._every(1.0, lambda machine=machine: self._heartbeat(machine))

    def at(self, time, action, *arguments):
        heapq.heappush(self._agenda, (time, next(self._numbers), action, arguments))

    def start(self):
        for machine in self.machines.values():
            self.at(0, self.join, machine)
        for job in self.jobs.values():
            self.at(0, self.submit, job)
        return self

    def run(self, limit=600):
        while not all(job.over for job in self.jobs.values()):
            self.now, _, action, arguments = heapq.heappop(self._agenda)
            assert self.now < limit, "the jobs never finished"
            action(*arguments)
        return self

    # What may happen

    def submit(self, job):
        job.submitted = True
        if not job.over:
            self._handle(e.Submitted(job.name, job.owner))

    def cancel(self, job):
        if not job.over:
            job.aborted = "cancelled"
            self._handle(e.Ended(job.name))

    def join(self, machine):
        if machine.session is None:
            machine.session, machine.held = next(self._numbers), set()
            self._handle(e.Joined(machine.name, machine.threads, machine.memory))

    def kill(self, machine, downtime):
        machine.session = None
        self._handle(e.Left(machine.name))
        self.at(self.now + downtime, self.join, machine)

    def freeze(self, machine, seconds):
        machine.frozen_until = max(machine.frozen_until, self.now + seconds)

    def restart_server(self, lost_entries):
        self.scheduler, self._attempt_ids = Scheduler(TIMEOUT), {}
        for machine in self.machines.values():
            machine.session = None
            self.at(self.now + self.rng.random(), self.join, machine)
        for job in self.jobs.values():
            if job.submitted and not job.over:
                del job.journal[max(0, len(job.journal) - lost_entries) :]
                job.round = job.journal[-1][0] if job.journal else -1
                self.submit(job)

    # The server's side

    def _handle(self, event):
        for order in self.scheduler.handle(event, self.now):
            match order:
                case e.Assign():
                    self._assign(order)
                case e.Keep(worker, name, task):
                    job = self.jobs[name]
                    assert not job.over and task not in job.done()
                    assert self._attempt_ids[event.attempt_id] == (worker, name, job.round, task)
                    job.journal.append((job.round, task, worker))
                case e.Advance(name):
                    self.at(self.now + 0.001, self._plan, self.jobs[name], self.scheduler)
                case e.Abort(name, cause):
                    self.jobs[name].aborted = cause
                case e.Evict(name):
                    machine = self.machines[name]
                    machine.session = None
                    self.at(max(self.now, machine.frozen_until) + 0.1, self.join, machine)
        invariants.of_scheduler(self.scheduler)

    def _plan(self, job, scheduler):
        if scheduler is not self.scheduler or job.over:
            return
        if job.round < 0 or len(job.done()) == len(job.rounds[job.round]):
            job.round += 1
        if job.round == len(job.rounds):
            job.finished = self.now
            self._handle(e.Ended(job.name))
        else:
            self._handle(e.Planned(job.name, job.rounds[job.round], job.done()))

    def _assign(self, order):
        job, machine = self.jobs[order.job], self.machines[order.worker]
        resources = job.rounds[job.round][order.task]
        assert (
            not job.over
            and order.task not in job.done()
            and order.attempt_id not in self._attempt_ids
        )
        assert resources.memory <= machine.memory
        worker = self.scheduler.workers[machine.name]
        assert not worker.quiet
        assert order.lender in worker.attempts or worker.running() <= machine.threads
        copies = worker.attempts[order.attempt_id].task.attempts
        assert sum(not copy.worker.quiet for copy in copies) <= MAX_COPIES
        self._attempt_ids[order.attempt_id] = machine.name, job.name, job.round, order.task
        self.assigned[machine.name] += 1
        self._carry(machine, self._begin, machine, order.attempt_id, resources)

    # The workers' side

    def _begin(self, machine, attempt_id, resources):
        if attempt_id in machine.held:
            return
        machine.held.add(attempt_id)
        seconds = resources.cost / machine.speed
        if self._chance():
            self._tell(machine, e.Waiting(machine.name, attempt_id, True))
            seconds += (wait := self.rng.random())
            self._later(
                machine, wait, self._tell, machine, e.Waiting(machine.name, attempt_id, False)
            )
        self._later(machine, seconds, self._finish, machine, attempt_id)

    def _finish(self, machine, attempt_id):
        machine.held.discard(attempt_id)
        failure = e.Failed(machine.name, attempt_id, "task", "a glitch")
        self._tell(machine, failure if self._chance() else e.Replied(machine.name, attempt_id))

    def _heartbeat(self, machine):
        if machine.session is not None and self.now >= machine.frozen_until:
            self._tell(machine, e.Heard(machine.name, list(machine.held)))

    def _tell(self, machine, event):
        self._carry(machine, self._handle, event)

    def _carry(self, machine, action, *arguments):
        for _ in range(0 if self._chance() else 2 if self._chance() else 1):
            delay = self.rng.uniform(0, 1.5 * TIMEOUT) if self._chance() else 0.0005
            self._later(machine, delay, action, *arguments)

    def _later(self, machine, delay, action, *arguments):
        """Nothing outlives its session, and nothing happens on a frozen machine."""
        session = machine.session

        def act():
            if machine.session == session and self.now < machine.frozen_until:
                self.at(machine.frozen_until, act)
            elif machine.session == session:
                action(*arguments)

        self.at(self.now + delay, act)

    def _chance(self):
        return self.now < self.calm and self.rng.random() < self.noise

    def _every(self, seconds, action):
        def repeat():
            action()
            self.at(self.now + seconds, repeat)

        self.at(seconds, repeat)
