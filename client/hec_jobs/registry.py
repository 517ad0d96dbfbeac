"""Every job and task that a server or a worker runs. A name from a peer is looked up only here."""

from collections import ChainMap
from typing import Any

from hec_jobs.mining import MINE
from hec_jobs.request import Request
from hec_jobs.testing import PREPARE, TEST
from hec_jobs.training import TRAIN
from hec_jobs.validation import VALIDATE
from hec_jobs.views import InView, View
from hec_miners import registry
from hec_miners.counting.blocks import BlockTask, Group, OverBlocks
from hec_miners.records import from_plain, to_plain
from hec_miners.seam import Algorithm, Task
from hec_protocol.values import Buffer, pack, unpack

_ALL: tuple[Algorithm[Any, Any], ...] = (TRAIN, VALIDATE, PREPARE, TEST, MINE)

# An algorithm can also be a job by itself, on a table that is ready for it.
JOBS = ChainMap({job.name: job for job in _ALL}, registry.ALGORITHMS)
TASKS = ChainMap({task.kind: task for job in _ALL for task in job.tasks}, registry.TASKS)


def title(job: Algorithm[Any, Any], settings: object) -> tuple[str, str]:
    """The algorithm and the label that `hec status` shows."""
    if isinstance(settings, Request):
        return ",".join(settings.algorithms()), settings.label
    return job.name, ""


def pack_task(task: Task[Any]) -> bytes:
    wrapping, core = unwrapped(task)
    return wrapping + pack(to_plain(core))


def unwrapped(task: Task[Any]) -> tuple[bytes, Task[Any]]:
    """A task may be wrapped for a group of blocks, and that in turn for a view.

    Gives the packed wrapping, which starts with its length, and the task inside.
    """
    view = group = None
    if isinstance(task, InView):
        view, task = task.view, task.task
    if isinstance(task, OverBlocks):
        group, task = task.group, task.task
    wrapping = pack(to_plain([view, group]))
    return len(wrapping).to_bytes(8, "little") + wrapping, task


def unpack_task(kind: str, body: Buffer) -> Task[Any]:
    body = memoryview(body)
    end = 8 + int.from_bytes(body[:8], "little")
    view, group = unpack(body[8:end])
    task = from_plain(TASKS[kind], unpack(body[end:]))
    if group is not None:
        assert isinstance(task, BlockTask)
        task = OverBlocks(from_plain(Group, group), task)
    return task if view is None else InView(from_plain(View, view), task)
