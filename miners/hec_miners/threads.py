"""The default executor: threads in this process."""

import os
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from typing import Any, TypeVar

from hec_miners.cache import Cache
from hec_miners.dataset import Dataset
from hec_miners.seam import Algorithm, Context, Outcome, Progress, Round, Task, drive

R = TypeVar("R")
S = TypeVar("S")


def usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


class LocalData:
    """A dataset in memory with a cache, for tasks to run on."""

    def __init__(self, dataset: Dataset, cache_limit: int | None = None) -> None:
        self.layout, self.whole, self.part = dataset.layout, dataset.whole, dataset.part
        self.cache = Cache(cache_limit)

    def ask(self, calls: Sequence[tuple[str, Task[R]]]) -> list[R]:
        return [task.run(self) for _, task in calls]


class Threads:
    def __init__(self, threads: int | None = None) -> None:
        self.threads = threads or usable_cores()
        self._slots = threading.Semaphore(self.threads)

    def run(
        self,
        algorithm: Algorithm[S, R],
        settings: S,
        dataset: Dataset,
        report: Callable[[Progress], None] | None = None,
    ) -> Outcome[R]:
        data = LocalData(dataset)
        context = Context(data.layout, self.threads)
        seconds: dict[str, float] = defaultdict(float)
        kinds: Counter[str] = Counter()
        pool = ThreadPoolExecutor(self.threads, "hec")
        clock = time.perf_counter()

        def run_task(task: Task[Any]) -> Any:
            with self._slots:
                return task.run(data)

        def run_round(round_: Round) -> list[Any]:
            nonlocal clock
            tasks = round_.tasks
            replies: list[Any] = [None] * len(tasks)
            order = sorted(range(len(tasks)), key=lambda i: -tasks[i].cost(data.layout))
            if min(self.threads, len(tasks)) == 1:
                finished = ((i, run_task(tasks[i])) for i in order)
            else:
                futures = {pool.submit(run_task, tasks[i]): i for i in order}
                finished = ((futures[future], future.result()) for future in as_completed(futures))
            for done in range(len(tasks)):
                if report:
                    report(Progress(round_.phase, round_.step, done, len(tasks)))
                i, replies[i] = next(finished)
            kinds.update(task.kind for task in tasks)
            started, clock = clock, time.perf_counter()
            seconds[round_.phase] += clock - started
            return replies

        try:
            result = drive(algorithm.plan(context, settings), run_round)
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
        return Outcome(result, tuple(context.notices), dict(seconds), {"threads": dict(kinds)})
