"""Stratified cross-validation. Every fold shares the table's columns, so they are sent once."""

import re
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor, as_completed
from dataclasses import dataclass
from typing import Any

import numpy as np

from hec.evaluation.scoring import Score, score_rows
from hec.training import train
from hec_miners.arrays import Array
from hec_miners.errors import HecError
from hec_miners.seam import Executor, Progress
from hec_miners.table import Table, code_type
from hec_miners.threads import Threads
from hec_miners.wording import counted, listing, named
from hec_readers import Reading

_CELLS_AT_ONCE = 1 << 26  # in the tables of the folds that run side by side, to bound memory
_MOST_ON_CLUSTER = 10


@dataclass(frozen=True)
class Design:
    folds: int = 10
    repeats: int = 1
    seed: int | None = 0  # None deals the rows out in the table's order


@dataclass(frozen=True)
class Trial:
    """A record of one fold."""

    score: Score
    seconds: float  # of training
    notices: tuple[str, ...]


class Folds:
    """The folds of every repeat of a design, numbered from 0."""

    def __init__(self, reading: Reading, design: Design) -> None:
        self._reading, self._design = reading, design
        table = reading.table
        self._sizes = np.bincount(table.labels, minlength=len(table.schema.classes) + 1)[:-1]
        if design.folds > (rows := int(self._sizes.sum())):
            there = f"are {rows:,}. Give {named('folds', rows)} or fewer."
            raise HecError(
                f"{design.folds:,} folds need as many rows with a class, and there "
                + (there if rows > 1 else "is only one.")
            )
        if design.seed is None and design.folds > self._sizes.max():
            unshuffled = named("shuffle", False)
            raise HecError(
                f"with {unshuffled}, {design.folds:,} folds need a class with as many rows. "
                f"Give fewer {named('folds')}, or leave out {unshuffled}."
            )
        self._dealing = threading.Lock()
        self._dealt: tuple[int, Array] | None = None

    def __len__(self) -> int:
        return self._design.folds * self._design.repeats

    def notices(self) -> list[str]:
        table, folds, notices = self._reading.table, self._design.folds, []
        sizes = zip(table.schema.classes, self._sizes, strict=True)
        if rare := [name for name, size in sizes if 0 < size < folds]:
            notices.append(
                f"a class with fewer than {folds:,} rows is not in every fold, and its own figures "
                f"say little: {listing(rare)}."
            )
        if table.weights is not None:
            notices.append("the rows' weights are used in training; in testing each counts once.")
        return notices

    def held_out(self, number: int) -> Array:
        repeat, fold = divmod(number, self._design.folds)
        with self._dealing:
            if self._dealt is None or self._dealt[0] != repeat:
                self._dealt = repeat, self._deal(repeat)
            mask: Array = self._dealt[1] == fold
        return mask

    def run(
        self,
        numbers: Iterable[int],
        algorithm: str,
        settings: Any,
        executor: Executor,
        finished: Callable[[int, Trial], None],
    ) -> None:
        """Train and score some folds side by side. `finished` is called on this thread."""
        stopped = threading.Event()

        def stop_if_asked(_: Progress) -> None:
            if stopped.is_set():
                raise CancelledError

        def trial(number: int) -> Trial:
            held_out, started = self.held_out(number), time.perf_counter()
            training = self._reading.without(held_out)
            outcome = train(training, algorithm, settings, executor, stop_if_asked)
            seconds = time.perf_counter() - started
            score = score_rows(outcome.result, self._reading, np.flatnonzero(held_out))
            return Trial(score, seconds, outcome.notices)

        pool = ThreadPoolExecutor(_side_by_side(self._reading.table, executor), "hec-fold")
        try:
            futures = {pool.submit(trial, number): number for number in numbers}
            for future in as_completed(futures):
                finished(futures[future], future.result())
        finally:
            stopped.set()
            pool.shutdown(wait=False, cancel_futures=True)

    def _deal(self, repeat: int) -> Array:
        """Each row's fold, dealt like cards, class after class. A row with no class is in none."""
        labels, folds, seed = self._reading.table.labels, self._design.folds, self._design.seed
        places = np.arange(self._sizes.sum())
        if seed is None:  # each class starts again at the first fold
            order = np.argsort(labels, kind="stable")
            places -= np.repeat(np.cumsum(self._sizes) - self._sizes, self._sizes)
        else:
            # RandomState, unlike Generator, gives the same numbers in every release of NumPy.
            order = np.random.RandomState([seed, repeat]).permutation(len(labels))
            order = order[np.argsort(labels[order], kind="stable")]
        dealt = np.full(len(labels), folds, code_type(folds))
        dealt[order[: len(places)]] = places % folds
        return dealt


def fold_notices(trials: Sequence[Trial]) -> list[str]:
    """Each notice once, however the counts in it differ between folds."""
    alike: dict[str, list[str]] = defaultdict(list)
    for trial in trials:
        for notice in trial.notices:
            alike[re.sub(r"(?<= )\d[\d,]*(?= )", "", notice)].append(notice)
    return [
        f"in {len(notices):,} of {counted(len(trials), 'fold')}: {notices[0]}"
        for notices in alike.values()
    ]


def _side_by_side(table: Table, executor: Executor) -> int:
    fitting = _CELLS_AT_ONCE // (table.rows * (len(table.columns) + 1))
    if isinstance(executor, Threads):
        return max(1, min(executor.threads, fitting))
    return max(2, min(_MOST_ON_CLUSTER, fitting))
