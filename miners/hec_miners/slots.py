"""What keeps a process that runs tasks within its threads and its memory."""

import threading
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

from hec_system.sizes import MIB

PROCESS_MEMORY = 200 * MIB  # Python, numba and the compiled kernels
LEAST_WORKING_MEMORY = 300 * MIB


def worker_memory(limit: int) -> tuple[int, int]:
    """As `divide_memory`, for a whole process. A small limit covers only those two parts."""
    return divide_memory(max(limit - PROCESS_MEMORY, min(limit, LEAST_WORKING_MEMORY)))


def divide_memory(memory: int) -> tuple[int, int]:
    """The parts for cached state and for running tasks."""
    return memory // 4, memory - memory // 4


def task_share(task_memory: int, threads: int) -> int:
    """The most that one task should take. With many threads, large tasks take turns instead."""
    return task_memory // min(threads, 4)


class Slots:
    """First come, first served, so that small tasks cannot starve a large one."""

    def __init__(self, threads: int, memory: int) -> None:
        self._threads, self._memory = threads, memory
        self._running: list[int] = []  # the memory of each task
        self._queue: deque[object] = deque()
        self._changed = threading.Condition()

    def resize(self, memory: int) -> None:
        with self._changed:
            self._memory = memory
            self._changed.notify_all()

    @contextmanager
    def take(self, memory: int, borrowed: bool = False) -> Iterator[None]:
        """A task that has `borrowed` another's thread waits only for memory."""
        place = object()
        with self._changed:
            if borrowed:
                self._changed.wait_for(lambda: self._fits(memory))
            else:
                self._queue.append(place)
                self._changed.wait_for(lambda: self._queue[0] is place and self._has_room(memory))
                self._queue.popleft()
            self._running.append(memory)
            self._changed.notify_all()
        try:
            yield
        finally:
            with self._changed:
                self._running.remove(memory)
                self._changed.notify_all()

    def _has_room(self, memory: int) -> bool:
        return len(self._running) < self._threads and self._fits(memory)

    def _fits(self, memory: int) -> bool:
        return not self._running or sum(self._running) + memory <= self._memory
