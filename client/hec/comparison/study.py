"""Cross-validating several algorithms on a table, all with the same folds."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from statistics import median
from typing import Any

from hec.comparison.checkpoint import Checkpoint, content_digest, digest, program_digest
from hec.evaluation.figures import figures
from hec.evaluation.folds import Design, Folds, Trial, fold_notices
from hec_miners.seam import Executor, Progress
from hec_miners.wording import counted
from hec_readers import Reading


@dataclass(frozen=True)
class Result:
    table: str
    algorithm: str
    rows: int
    accuracy: float
    baseline: float
    kappa: float | None
    auc: float | None
    size: float  # leaves or rules
    complexity: float
    seconds: float  # to train one fold: the median, which leaves out compiling


@dataclass
class Study:
    settings: dict[str, Any]  # by algorithm
    design: Design
    executor: Executor
    checkpoint: Checkpoint
    report: Callable[[Progress], None]
    notify: Callable[[Iterable[str]], None]

    def __post_init__(self) -> None:
        self._tables: dict[str, str] = {}  # names by content

    def results(self, table: str, reading: Reading) -> list[Result]:
        folds, content = Folds(reading, self.design), content_digest(reading)
        notices = [*reading.notices, *folds.notices()]
        if (twin := self._tables.setdefault(content, table)) != table:
            notices.append(f"it is the same table as {twin}, which makes p-values too small.")
        self.notify(f"{table}: {notice}" for notice in notices)
        results = []
        for algorithm in self.settings:
            trials = self._trials(f"{table}, {algorithm}", content, folds, algorithm)
            scores = [trial.score for trial in trials]
            pooled = figures(reading.table.schema.classes, scores, self.design.repeats)
            result = Result(
                table,
                algorithm,
                pooled.rows,
                pooled.accuracy,
                pooled.baseline,
                pooled.kappa,
                pooled.auc,
                next(iter(pooled.size.values())),
                pooled.complexity,
                median(trial.seconds for trial in trials),
            )
            results.append(result)
        return results

    def _trials(self, title: str, content: str, folds: Folds, algorithm: str) -> list[Trial]:
        settings, design = self.settings[algorithm], self.design
        # The number of repeats is no part of a key: a study can be given more of them later.
        job = program_digest(), content, algorithm, settings, design.folds, design.seed
        keys = [digest(*job, number) for number in range(len(folds))]
        done = {n: trial for n, key in enumerate(keys) if (trial := self.checkpoint.get(key))}
        if done:
            self.notify([f"{title}: resumed with {counted(len(done), 'fold')} already done."])

        def finished(number: int, trial: Trial) -> None:
            done[number] = trial
            self.checkpoint.add(keys[number], trial)
            self.report(Progress(title, "folds", len(done), len(keys)))

        self.report(Progress(title, "folds", len(done), len(keys)))
        waiting = [number for number in range(len(keys)) if number not in done]
        folds.run(waiting, algorithm, settings, self.executor, finished)
        trials = [done[number] for number in range(len(keys))]
        self.notify(f"{title}, {notice}" for notice in fold_notices(trials))
        return trials
