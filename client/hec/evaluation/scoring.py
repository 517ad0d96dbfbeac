"""Counting what one model gets right on some rows."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from hec.evaluation.complexity import complexity
from hec.evaluation.ranking import Ranking
from hec_miners.arrays import Floats, Ints
from hec_miners.errors import HecError
from hec_miners.model import Model
from hec_miners.wording import counted, listing, quote
from hec_readers import MatrixReader, MatrixRows, Reading, ReadOptions, matrix_rows
from hec_readers.formats.files import Paths


@dataclass(frozen=True)
class Score:
    """A record. One past the model's last class stands for every class that it does not know."""

    confusion: tuple[tuple[int, int, int], ...]  # true class, predicted class, rows
    wins: tuple[float, ...]  # by class; see `Ranking.wins`
    size: dict[str, int]
    complexity: int


def score_rows(model: Model, reading: Reading, rows: Ints) -> Score:
    """Score some labelled rows of the table that the model was trained on a part of."""
    step = matrix_rows(model)
    parts = (rows[start : start + step] for start in range(0, len(rows), step))
    labels = reading.table.labels
    return _score(model, ((reading.matrix(model, p), labels[p].astype(np.int64)) for p in parts))


def score_files(
    model: Model, paths: Paths, options: ReadOptions, target: str, threads: int | None = None
) -> tuple[Score, list[str]]:
    """Score files of any length, and give notices. Their classes are in the column `target`."""
    reader, classes = MatrixReader(model, options, target), model.schema.classes
    known = unlabelled = 0

    def labelled(batches: Iterable[MatrixRows]) -> Iterator[tuple[Floats, Ints]]:
        nonlocal known, unlabelled
        for rows in batches:
            assert rows.labels is not None
            counts = np.bincount(rows.labels, minlength=len(classes) + 2)
            known, unlabelled = known + counts[:-2].sum(), unlabelled + counts[-2]
            kept = rows.labels != len(classes)
            if kept.any():
                yield rows.matrix[kept], np.minimum(rows.labels[kept], len(classes))
        if not known:
            found = reader.unseen(model.schema.target)
            instead = f", which has {listing(found)}" if found else ""
            raise HecError(
                f"no row to test on has one of the model's classes ({listing(classes)}) in column "
                f"{quote(target)}{instead}. Check that it is the class column, and how its labels "
                "are spelt."
            )

    score = _score(model, labelled(reader.read(paths, threads)))
    # The reader counts any unseen value as missing, but an unseen class is an error.
    about_target = f"column {quote(model.schema.target.name)} has "
    notices = [
        notice.replace("as missing", "as errors") if notice.startswith(about_target) else notice
        for notice in reader.notices
    ]
    if unlabelled:
        rows = counted(unlabelled, "test row")
        notices.append(f"skipped {rows} with no class in column {quote(target)}.")
    return score, notices


def _score(model: Model, batches: Iterable[tuple[Floats, Ints]]) -> Score:
    classes = len(model.schema.classes)
    cells: Counter[int] = Counter()
    class_rows, ranking = np.zeros(classes + 1, np.int64), Ranking()
    for matrix, labels in batches:
        found, counts = np.unique(labels * classes + model.predict(matrix), return_counts=True)
        cells.update(dict(zip(found.tolist(), counts.tolist(), strict=True)))
        class_rows += np.bincount(labels, minlength=classes + 1)
        ranking.add(model.probabilities(matrix), labels)
    confusion = tuple((*divmod(cell, classes), rows) for cell, rows in sorted(cells.items()))
    wins = tuple(ranking.wins(class_rows)[:classes].tolist())
    return Score(confusion, wins, model.size(), complexity(model))
