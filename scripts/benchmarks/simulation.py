"""A simulated cluster on a gigabit network, under the real scheduler.

    python scripts/benchmarks/simulation.py [--rows N] [--unlinked]

Every task really runs, here, on a cache of the simulated machine that it was given to, and its CPU
time becomes simulated time. Machines have one core like this one. Chunks, tasks, calls and replies
have their real sizes and queue for the links. The data is on the server when the clock starts.
"""

import time
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple

import click
from hec_server.scheduler.line import Line
from measuring import best_seconds, print_table
from network import LATENCY, Action, Host, Network
from workloads import WORKLOADS

from hec_miners.arrays import Array
from hec_miners.c45.plan import C45
from hec_miners.c45.settings import C45Settings
from hec_miners.dataset import Dataset
from hec_miners.records import from_plain, to_plain
from hec_miners.seam import Context, Task
from hec_miners.threads import LocalData, Threads
from hec_protocol.chunks import chunk_id, compress, expand, has_credit, raw_size
from hec_protocol.values import pack, unpack
from hec_readers import memory_table
from hec_server.scheduler import events as e
from hec_server.scheduler.machine import Scheduler
from hec_server.server import TICK_SECONDS

MACHINES = 5, 10, 15, 20, 25


@dataclass
class Machine:
    name: str
    data: LocalData
    arrays: set[str]
    host: Host = field(default_factory=Host)
    tickets: set[int] = field(default_factory=set)
    withdrawn: set[int] = field(default_factory=set)


@dataclass(frozen=True)
class Chunk:
    id: bytes
    size: int  # compressed
    seconds: float  # to expand and check it

    @staticmethod
    def of(part: Array) -> "Chunk":
        name, body, started = chunk_id(part.data), compress(part), time.process_time()
        expand(name, body)
        return Chunk(name, len(body), time.process_time() - started)


class Call(NamedTuple):
    host: Host
    request_size: int
    seconds: float
    reply_size: int


class Recording:
    """A task's run, as stretches of its own work, each with the calls that it then waited for."""

    def __init__(self, task: Task[Any], machine: Machine, machines: dict[str, Machine]) -> None:
        data, self._machine, self._machines = machine.data, machine, machines
        self.layout, self.cache = data.layout, data.cache
        self.whole, self.part = data.whole, data.part
        self.stretches: deque[tuple[float, list[Call]]] = deque()
        self._started = time.process_time()
        self.reply = pack(to_plain(task.run(self)))
        self.stretches.append((time.process_time() - self._started, []))

    def ask(self, calls: Sequence[tuple[str, Task[Any]]]) -> list[Any]:
        replies, far = [], []
        for worker, task in calls:
            if worker in ("", self._machine.name):
                replies.append(task.run(self._machine.data))
                continue
            other, request, started = (
                self._machines[worker],
                pack(to_plain(task)),
                time.process_time(),
            )
            reply = pack(to_plain(from_plain(type(task), unpack(request)).run(other.data)))
            far.append(Call(other.host, len(request), time.process_time() - started, len(reply)))
            replies.append(from_plain(task.reply_type(), unpack(reply)))
        started, self._started = self._started, time.process_time()
        self.stretches.append((self._started - started - sum(call.seconds for call in far), far))
        return replies


class Simulation:
    def __init__(
        self,
        dataset: Dataset,
        chunks: dict[str, list[Chunk]],
        machines: int,
        linked: bool,
        cached: bool,
    ) -> None:
        self.network, self.from_server, self.between_workers, self.rounds = Network(), 0, 0, 0
        self._chunks, self._layout, self._linked = chunks, dataset.layout, linked
        self._machines = {
            name: Machine(name, LocalData(dataset), set(chunks) if cached else set())
            for name in map(str, range(machines))
        }
        self._server, self._scheduler = Host(), Scheduler(timeout=20)
        self._context = Context(dataset.layout)
        self._plan = C45.plan(self._context, C45Settings())
        self._line: Line[Action] = Line()
        self._tasks: list[Task[Any]] = []
        self._bodies: list[bytes] = []
        self._replies: dict[int, tuple[str, bytes]] = {}
        self.seconds = 0.0

    def run(self) -> "Simulation":
        for name in self._machines:
            self._tell(e.Joined(name, threads=1, reach="network" if self._linked else None))
        self._tell(e.Submitted("job", "user"))
        self._tick()
        while not self.seconds:
            self.network.step()
        return self

    def _send(self, machine: Machine, size: int, arrive: Action) -> None:
        self.from_server += size
        self.network.send(self._server, machine.host, size, arrive)

    def _later(self, action: Action) -> None:
        """A message too short to queue."""
        self.network.at(self.network.now + LATENCY, action)

    def _tick(self) -> None:
        for machine in self._machines.values():
            self._tell(e.Heard(machine.name, list(machine.tickets)))
        self._tell(e.Tick())
        for serve in self._line.due(self.network.now):
            serve()
        self.network.at(self.network.now + TICK_SECONDS, self._tick)

    def _tell(self, event: e.Event, reply: bytes = b"") -> None:
        for order in self._scheduler.handle(event, self.network.now):
            match order:
                case e.Advance():
                    self._advance(order)
                case e.Assign():
                    self._assign(self._machines[order.worker], order)
                case e.Keep():
                    self._replies[order.task] = order.worker, reply
                case e.Recall():
                    self._machines[order.worker].withdrawn.add(order.ticket)
                case _:
                    raise RuntimeError(f"the scheduler gave {order}")

    def _advance(self, order: e.Advance) -> None:
        started, context = time.process_time(), self._context
        answers = [self._replies.pop(i) for i in range(len(self._tasks))]
        context.slots, context.linked = order.slots, order.linked
        context.workers = [worker for worker, _ in answers]
        replies = [
            from_plain(task.reply_type(), unpack(reply))
            for task, (_, reply) in zip(self._tasks, answers, strict=True)
        ]
        try:
            self._tasks = list(self._plan.send(replies if self.rounds else None).tasks)
        except StopIteration:
            self.seconds = self.network.now + time.process_time() - started
            return
        self.rounds += 1
        self._bodies = [pack(to_plain(task)) for task in self._tasks]
        demands = [e.Demand(task.cost(self._layout), 0, task.affinity()) for task in self._tasks]
        planned = partial(self._tell, e.Planned("job", demands))
        self.network.compute(self._server, time.process_time() - started, planned)

    def _assign(self, machine: Machine, order: e.Assign) -> None:
        task, ticket = self._tasks[order.task], order.ticket
        needed = [name for need in task.needs(self._layout) for name in need.arrays]
        machine.tickets.add(ticket)

        def answer(event: e.Event, reply: bytes = b"") -> None:
            def arrive() -> None:
                machine.tickets.discard(ticket)
                self._tell(event, reply)

            self.network.send(machine.host, self._server, len(reply), arrive)

        def receive() -> None:
            if not machine.arrays.issuperset(needed):
                self._later(partial(self._tell, e.Waiting(machine.name, ticket, True)))
            load(loading=False)

        def load(loading: bool = True) -> None:
            if absent := next((name for name in needed if name not in machine.arrays), None):
                self._download(machine, absent, load)
                return
            if loading:
                self._later(partial(self._tell, e.Waiting(machine.name, ticket, False)))
            if ticket in machine.withdrawn:
                answer(e.Failed(machine.name, ticket, "nobody", ""))
                return
            run = Recording(task, machine, self._machines)
            self._replay(
                machine.host, run, partial(answer, e.Replied(machine.name, ticket), run.reply)
            )

        self._send(machine, len(self._bodies[order.task]), receive)

    def _replay(self, host: Host, run: Recording, done: Action) -> None:
        (seconds, calls), network = run.stretches.popleft(), self.network
        go_on = partial(self._replay, host, run, done) if run.stretches else done
        waiting = list(calls)

        def ask() -> None:
            for call in calls:
                self.between_workers += call.request_size + call.reply_size
                reply = partial(network.send, call.host, host, call.reply_size, answered)
                serve = partial(network.interrupt, call.host, call.seconds, reply)
                network.send(host, call.host, call.request_size, serve)

        def answered() -> None:
            waiting.pop()
            if not waiting:
                go_on()

        network.compute(host, seconds, ask if calls else go_on)

    def _download(self, machine: Machine, array: str, done: Action) -> None:
        unasked, asked = deque(self._chunks[array]), list[bytes]()

        def ask_for_more() -> None:
            while unasked and has_credit(asked, unasked[0].id):
                asked.append(unasked[0].id)
                self._later(partial(ask, unasked.popleft()))

        def ask(chunk: Chunk) -> None:
            arrive = partial(
                self.network.interrupt, machine.host, chunk.seconds, partial(store, chunk)
            )
            request, now = partial(self._send, machine, chunk.size, arrive), self.network.now
            for serve in self._line.ask(machine.name, chunk.id, raw_size(chunk.id), request, now):
                serve()

        def store(chunk: Chunk) -> None:
            asked.remove(chunk.id)
            ask_for_more()
            if not asked:
                machine.arrays.add(array)
                done()

        ask_for_more()


@click.command(help=__doc__)
@click.option("--rows", default=1_000_000, show_default=True)
@click.option("--unlinked", is_flag=True, help="Workers have no port for each other.")
def main(rows: int, unlinked: bool) -> None:
    for rounded in True, False:
        workload = replace(WORKLOADS["wide"], rows=rows, rounded=rounded)
        dataset = memory_table(*workload.arrays()).table.dataset()
        chunks = {
            name: [Chunk.of(dataset.part(name, k)) for k in range(dataset.part_count(name))]
            for name in dataset.layout.arrays
        }
        simulate = partial(Simulation, dataset, chunks, linked=not unlinked)
        simulate(2, cached=True).run()  # to load the kernels
        fit = {"fit": partial(Threads(1).run, C45, C45Settings(), dataset)}
        alone = best_seconds(fit, 2, time.process_time)["fit"]
        results = []
        for machines in MACHINES:
            first, again = (simulate(machines, cached=cached).run() for cached in (False, True))
            megabytes = first.from_server / 1e6, first.between_workers / 1e6
            times = first.seconds, alone / first.seconds, again.seconds, alone / again.seconds
            results.append([machines, first.rounds, *megabytes, *times])
        print_table(
            f"SIMULATED: wide at {rows:,} rows, {'rounded' if rounded else 'unrounded'}; "
            f"one thread takes {alone:.1f} s",
            [
                *("machines", "rounds", "MB from the server", "MB between workers"),
                *("first job, s", "speed-up", "data cached, s", "speed-up"),
            ],
            results,
        )


if __name__ == "__main__":
    main()
