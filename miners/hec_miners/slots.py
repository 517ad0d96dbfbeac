"""What keeps a process that runs tasks within its threads and its memory."""

import threading
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager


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

    @contextmanager
    def take(self, memory: int) -> Iterator[None]:
        place = object()
        with self._changed:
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
        fits = sum(self._running) + memory <= self._memory
        return not self._running or (fits and len(self._running) < self._threads)
