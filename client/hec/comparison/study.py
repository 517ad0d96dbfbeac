"""A study's result for each table and algorithm."""

from dataclasses import dataclass
from statistics import median

from hec.evaluation.figures import figures
from hec_jobs.validation import Validated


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


def results(validated: Validated) -> list[list[Result]]:
    """By table, then by algorithm."""
    rows = []
    for name, table in validated.tables.items():
        row = []
        for learner, trials in zip(validated.learners, table.trials, strict=True):
            scores = [trial.score for trial in trials]
            pooled = figures(table.classes, scores, validated.design.repeats)
            result = Result(
                name,
                learner.algorithm,
                pooled.rows,
                pooled.accuracy,
                pooled.baseline,
                pooled.kappa,
                pooled.auc,
                next(iter(pooled.size.values())),
                pooled.complexity,
                median(trial.seconds for trial in trials),
            )
            row.append(result)
        rows.append(row)
    return rows
