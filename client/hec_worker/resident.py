"""Keeps a worker's resident size, as `top` shows it, within its limit.

Pages of mapped columns count towards that size for as long as they are mapped, though the system
could drop them. So a thread lets go of them; they stay in the system's cache while there is room.
"""

import ctypes
import mmap
import platform
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from hec_system.sizes import KIB, MIB

_SIZES = "/proc/self/statm"  # elsewhere, columns are let go of only when their task ends
_SECONDS = 0.001
_HEADROOM = 0.4  # of the limit, for what tasks map and allocate between two looks
_WORTHWHILE = 8 * MIB
_M_MMAP_THRESHOLD = -3  # from malloc.h


class Trimmer:
    def __init__(self, limit: int | None, let_go: Callable[[], None]) -> None:
        self._limit, self._let_go = limit, let_go
        self._lock = threading.Lock()
        self._tasks, self._running = 0, False
        if limit and platform.libc_ver()[0] == "glibc":
            # Left to itself, it comes to keep freed arrays of up to 32 MiB in each thread's heap.
            ctypes.CDLL(None).mallopt(_M_MMAP_THRESHOLD, 128 * KIB)

    @contextmanager
    def watching(self) -> Iterator[None]:
        """Around each task. An idle worker has no thread that wakes."""
        with self._lock:
            self._tasks += 1
            if self._limit and not self._running:
                self._running = True
                threading.Thread(target=self._watch, args=[self._limit], daemon=True).start()
        try:
            yield
        finally:
            with self._lock:
                self._tasks -= 1

    def _watch(self, limit: int) -> None:
        try:
            least_mapped = _sizes()[1]
        except OSError:
            return
        while self._wanted():
            resident, mapped = _sizes()
            if resident > (1 - _HEADROOM) * limit and mapped > least_mapped + _WORTHWHILE:
                self._let_go()
                mapped = least_mapped = _sizes()[1]
            least_mapped = min(least_mapped, mapped)
            time.sleep(_SECONDS)

    def _wanted(self) -> bool:
        with self._lock:
            self._running = self._tasks > 0
            return self._running


def _sizes() -> tuple[int, int]:
    """The process's resident bytes, and those of them that are mapped from files."""
    with open(_SIZES, "rb", buffering=0) as stream:  # noqa: PTH123
        _, resident, mapped, *_ = map(int, stream.read(200).split())
    return resident * mmap.PAGESIZE, mapped * mmap.PAGESIZE
