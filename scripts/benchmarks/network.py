"""Simulated time, one-core machines, and a switch with a gigabit link to each."""

import heapq
import itertools
from collections.abc import Callable
from dataclasses import dataclass

BYTES_PER_SECOND = 117e6  # gigabit Ethernet, less its headers
LATENCY = 0.0005  # each way, with the daemons' own handling
SECONDS_PER_BYTE = 1.4e-9  # of a core, for CURVE and TCP at one end; transport.py measures it

Action = Callable[[], None]


@dataclass
class Host:
    sending_until: float = 0.0
    receiving_until: float = 0.0
    busy_until: float = 0.0
    serving_until: float = 0.0


class Network:
    def __init__(self) -> None:
        self.now = 0.0
        self._agenda: list[tuple[float, int, Action]] = []
        self._order = itertools.count()

    def step(self) -> None:
        self.now, _, action = heapq.heappop(self._agenda)
        action()

    def at(self, moment: float, action: Action) -> None:
        heapq.heappush(self._agenda, (moment, next(self._order), action))

    def send(self, source: Host, target: Host, size: int, arrive: Action) -> None:
        """A message queues for its sender's link and then for its receiver's."""
        seconds, start = size / BYTES_PER_SECOND, max(self.now, source.sending_until)
        source.sending_until = start + seconds
        self._spend(source, size * SECONDS_PER_BYTE)

        def reach_switch() -> None:
            target.receiving_until = max(self.now, target.receiving_until) + seconds
            self._spend(target, size * SECONDS_PER_BYTE)
            self.at(target.receiving_until + LATENCY, arrive)

        self.at(start, reach_switch)

    def compute(self, host: Host, seconds: float, done: Action) -> None:
        """It ends later by whatever else the host has to do meanwhile."""

        def check() -> None:
            if self.now < host.busy_until:
                self.at(host.busy_until, check)
            else:
                done()

        self._spend(host, seconds)
        check()

    def interrupt(self, host: Host, seconds: float, done: Action) -> None:
        """Short work that goes ahead of a running task."""
        self._spend(host, seconds)
        host.serving_until = max(self.now, host.serving_until) + seconds
        self.at(host.serving_until, done)

    def _spend(self, host: Host, seconds: float) -> None:
        host.busy_until = max(self.now, host.busy_until) + seconds
