"""A simulated cluster on a gigabit network, under the real scheduler.

    python scripts/benchmarks/simulation.py [--rows N]

Every task really runs, here, on a cache of the simulated machine that it was given to, and its CPU
time becomes simulated time. Machines have one core like this one. Chunks, tasks and replies have
their real sizes and queue for the server's link. The data is on the server when the clock starts.
"""

import heapq
import itertools
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import click
from measuring import best_seconds, print_table
from workloads import WORKLOADS

from hec.readers import memory_table
from hec_miners.arrays import Array
from hec_miners.c45.plan import C45
from hec_miners.c45.settings import C45Settings
from hec_miners.dataset import Dataset
from hec_miners.records import from_plain, to_plain
from hec_miners.seam import Context, Task
from hec_miners.threads import LocalData, Threads
from hec_protocol.chunks import chunk_id, compress, expand, has_credit, raw_size
from hec_protocol.values import pack, unpack
from hec_server.scheduler import events as e
from hec_server.scheduler.line import Line
from hec_server.scheduler.machine import Scheduler
from hec_server.server import TICK_SECONDS

BYTES_PER_SECOND = 117e6  # gigabit Ethernet, less its headers
LATENCY = 0.0005  # each way, with the daemons' own handling
MACHINES = 1, 5, 10, 15, 20, 25


@dataclass
class Machine:
    name: str
    data: LocalData
    arrays: set[str]
    tickets: set[int] = field(default_factory=set)
    withdrawn: set[int] = field(default_factory=set)
    busy_until: float = 0.0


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


class Simulation:
    def __init__(
        self, dataset: Dataset, chunks: dict[str, list[Chunk]], machines: int, cached: bool
    ):
        self.now, self.sent, self.rounds = 0.0, 0, 0
        self._chunks, self._layout = chunks, dataset.layout
        self._machines = {
            name: Machine(name, LocalData(dataset), set(chunks) if cached else set())
            for name in map(str, range(machines))
        }
        self._scheduler, self._context = Scheduler(timeout=20), Context(dataset.layout)
        self._plan = C45.plan(self._context, C45Settings())
        self._agenda: list[tuple[float, int, Callable[[], None]]] = []
        self._order = itertools.count()
        self._line: Line[Callable[[], None]] = Line()
        self._link_free = {"out": 0.0, "in": 0.0}
        self._tasks: list[Task[Any]] = []
        self._bodies: list[bytes] = []
        self._replies: dict[int, bytes] = {}
        self._ended = False

    def run(self) -> "Simulation":
        for name in self._machines:
            self._tell(e.Joined(name, threads=1))
        self._tell(e.Submitted("job", "user"))
        self._tick()
        while not self._ended:
            self.now, _, action = heapq.heappop(self._agenda)
            action()
        return self

    def _at(self, moment: float, action: Callable[[], None]) -> None:
        heapq.heappush(self._agenda, (moment, next(self._order), action))

    def _send(self, direction: str, size: int, arrive: Callable[[], None]) -> None:
        self.sent += size
        free = max(self.now, self._link_free[direction]) + size / BYTES_PER_SECOND
        self._link_free[direction] = free
        self._at(free + LATENCY, arrive)

    def _tick(self) -> None:
        for machine in self._machines.values():
            self._tell(e.Heard(machine.name, list(machine.tickets)))
        self._tell(e.Tick())
        for serve in self._line.due(self.now):
            serve()
        self._at(self.now + TICK_SECONDS, self._tick)

    def _tell(self, event: e.Event, reply: bytes = b"") -> None:
        for order in self._scheduler.handle(event, self.now):
            match order:
                case e.Advance():
                    self._advance(order)
                case e.Assign():
                    self._assign(self._machines[order.worker], order)
                case e.Keep():
                    self._replies[order.task] = reply
                case e.Recall():
                    self._machines[order.worker].withdrawn.add(order.ticket)
                case _:
                    raise RuntimeError(f"the scheduler gave {order}")

    def _advance(self, order: e.Advance) -> None:
        started, self._context.slots = time.process_time(), order.slots
        replies = [
            from_plain(task.reply_type(), unpack(self._replies.pop(i)))
            for i, task in enumerate(self._tasks)
        ]
        try:
            self._tasks = list(self._plan.send(replies if self.rounds else None).tasks)
        except StopIteration:
            self.now += time.process_time() - started
            self._ended = True
            return
        self.rounds += 1
        self._bodies = [pack(to_plain(task)) for task in self._tasks]
        demands = [e.Demand(task.cost(self._layout), 0, task.lane()) for task in self._tasks]
        planned = self.now + time.process_time() - started
        self._at(planned, lambda: self._tell(e.Planned("job", demands)))

    def _assign(self, machine: Machine, order: e.Assign) -> None:
        task, ticket = self._tasks[order.task], order.ticket
        needed = [name for need in task.needs(self._layout) for name in need.arrays]
        machine.tickets.add(ticket)

        def answer(event: e.Event, reply: bytes = b"") -> None:
            machine.tickets.discard(ticket)
            self._tell(event, reply)

        def receive() -> None:
            if not machine.arrays.issuperset(needed):
                self._at(
                    self.now + LATENCY, lambda: self._tell(e.Waiting(machine.name, ticket, True))
                )
            load(loading=False)

        def load(loading: bool = True) -> None:
            if absent := next((name for name in needed if name not in machine.arrays), None):
                self._download(machine, absent, load)
                return
            if loading:
                self._at(
                    self.now + LATENCY, lambda: self._tell(e.Waiting(machine.name, ticket, False))
                )
            if ticket in machine.withdrawn:
                self._send("in", 0, lambda: answer(e.Failed(machine.name, ticket, "nobody", "")))
            else:
                compute()

        def compute() -> None:
            started = time.process_time()
            reply = pack(to_plain(task.run(machine.data)))
            machine.busy_until = max(self.now, machine.busy_until) + time.process_time() - started
            replied = e.Replied(machine.name, ticket)
            self._at(
                machine.busy_until,
                lambda: self._send("in", len(reply), lambda: answer(replied, reply)),
            )

        self._send("out", len(self._bodies[order.task]), receive)

    def _download(self, machine: Machine, array: str, done: Callable[[], None]) -> None:
        unasked, asked = deque(self._chunks[array]), list[bytes]()

        def ask_for_more() -> None:
            while unasked and has_credit(asked, unasked[0].id):
                asked.append(unasked[0].id)
                self._at(self.now + LATENCY, partial(ask, unasked.popleft()))

        def ask(chunk: Chunk) -> None:
            request = partial(self._send, "out", chunk.size, partial(arrive, chunk))
            for serve in self._line.ask(
                machine.name, chunk.id, raw_size(chunk.id), request, self.now
            ):
                serve()

        def arrive(chunk: Chunk) -> None:
            machine.busy_until = max(self.now, machine.busy_until) + chunk.seconds
            self._at(machine.busy_until, partial(store, chunk))

        def store(chunk: Chunk) -> None:
            asked.remove(chunk.id)
            ask_for_more()
            if not asked:
                machine.arrays.add(array)
                done()

        ask_for_more()


@click.command(help=__doc__)
@click.option("--rows", default=1_000_000, show_default=True)
def main(rows: int) -> None:
    for rounded in True, False:
        workload = replace(WORKLOADS["wide"], rows=rows, rounded=rounded)
        dataset = memory_table(*workload.arrays()).table.dataset()
        chunks = {
            name: [Chunk.of(dataset.part(name, k)) for k in range(dataset.part_count(name))]
            for name in dataset.layout.arrays
        }
        fit = {"fit": lambda dataset=dataset: Threads(1).run(C45, C45Settings(), dataset)}
        alone = best_seconds(fit, 2, time.process_time)["fit"]
        results = []
        for machines in MACHINES:
            first, again = (Simulation(dataset, chunks, machines, c).run() for c in (False, True))
            speed_ups = alone / first.now, alone / again.now
            results.append(
                [machines, first.rounds, first.sent / 1e6, first.now, again.now, *speed_ups]
            )
        print_table(
            f"SIMULATED: wide at {rows:,} rows, {'rounded' if rounded else 'unrounded'}; "
            f"one thread takes {alone:.1f} s",
            [
                "machines",
                "rounds",
                "MB sent",
                "first job, s",
                "data cached, s",
                "speed-up",
                "cached",
            ],
            results,
        )


if __name__ == "__main__":
    main()
