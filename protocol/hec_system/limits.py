"""The processors and memory that this process may really use, a container's limits included."""

import math
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

_MEMBERSHIPS = Path("/proc/self/cgroup")
_GROUPS = Path("/sys/fs/cgroup")


def usable_cores(memberships: Path = _MEMBERSHIPS, groups: Path = _GROUPS) -> int:
    if hasattr(os, "sched_getaffinity"):
        cores = len(os.sched_getaffinity(0))
    else:
        cores = os.cpu_count() or 1
    for folder in _control_groups("cpu", memberships, groups):
        quota = _numbers(folder, "cpu.max") or _numbers(
            folder, "cpu.cfs_quota_us", "cpu.cfs_period_us"
        )
        if quota:
            cores = min(cores, math.ceil(quota[0] / quota[1]))
    return cores


def usable_memory(memberships: Path = _MEMBERSHIPS, groups: Path = _GROUPS) -> int:
    """In bytes, with what the process already holds."""
    import psutil

    limits: list[int] = [psutil.virtual_memory().total]
    for folder in _control_groups("memory", memberships, groups):
        limits += _numbers(folder, "memory.max") or _numbers(folder, "memory.limit_in_bytes")
    if sys.platform != "win32":
        import resource

        # `ulimit -v` counts address space, of which libraries reserve much more than they use.
        address_space = resource.getrlimit(resource.RLIMIT_AS)[0]
        if address_space != resource.RLIM_INFINITY:
            used = psutil.Process().memory_info()
            limits.append(address_space - used.vms + used.rss)
    return min(limits)


def spare_memory() -> int:
    """What the process may still allocate."""
    import psutil

    return max(0, usable_memory() - int(psutil.Process().memory_info().rss))


def _control_groups(controller: str, memberships: Path, groups: Path) -> Iterator[Path]:
    """The folders of Linux's control groups that bind this process, in either version."""
    with suppress(OSError):
        for line in memberships.read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            if not controllers or controller in controllers.split(","):
                own = PurePosixPath(path.lstrip("/"))
                for group in (own, *own.parents):
                    yield groups / controllers / group


def _numbers(folder: Path, *names: str) -> list[int]:
    """The numbers in these files, or none if they set no limit, which is written max or -1."""
    try:
        words = [word for name in names for word in (folder / name).read_text().split()]
    except OSError:
        return []
    return list(map(int, words)) if all(map(str.isdecimal, words)) else []
