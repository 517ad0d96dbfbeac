"""Counting what one model gets right on some rows, where those rows are."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar, TypeVar

import numpy as np

from hec_jobs.complexity import complexity
from hec_jobs.folds import Fold
from hec_jobs.ranking import Ranking
from hec_jobs.request import AnyModel
from hec_miners.arrays import Floats, Ints
from hec_miners.counting.blocks import BlockTask
from hec_miners.dataset import Data, Layout, Need
from hec_miners.errors import HecError
from hec_miners.model import Model
from hec_miners.table import LABELS, column_needs, read_column
from hec_miners.wording import counted, listing, quote
from hec_readers import MatrixReader, MatrixRows, ReadOptions, matrix_rows
from hec_readers.source import Source
from hec_system.sizes import MIB

R_co = TypeVar("R_co", covariant=True)

_SCORING_BYTES = 96 * MIB  # a matrix, its probabilities, and the sorting of those


@dataclass(frozen=True)
class Score:
    """A record. One past the model's last class stands for every class that it does not know."""

    confusion: tuple[tuple[int, int, int], ...]  # true class, predicted class, rows
    wins: tuple[float, ...]  # by class; see `Ranking.wins`
    size: dict[str, int]
    complexity: int


@dataclass(frozen=True, eq=False)
class Tally:
    """What a model has said of some rows. Tallies of any rows add up to the same score."""

    cells: Ints  # of the confusion matrix, each as true class * classes + predicted class
    rows: Ints  # in each of those
    ranking: Ranking

    @classmethod
    def of(cls, model: Model, matrix: Floats, labels: Ints) -> "Tally":
        cells = labels * len(model.schema.classes) + model.predict(matrix)
        ranking = Ranking.of(model.probabilities(matrix), labels)
        return cls(*np.unique(cells, return_counts=True), ranking)

    @classmethod
    def merged(cls, parts: Sequence["Tally"]) -> "Tally":
        cells, places = np.unique(np.concatenate([p.cells for p in parts]), return_inverse=True)
        rows = np.bincount(places, np.concatenate([part.rows for part in parts]), len(cells))
        return cls(cells, rows.astype(np.int64), Ranking.merged([part.ranking for part in parts]))


def score_of(model: Model, tally: Tally) -> Score:
    classes = len(model.schema.classes)
    true, predicted = np.divmod(tally.cells, classes)
    class_rows = np.bincount(true, tally.rows, classes + 1).astype(np.int64)
    confusion = tuple(zip(true.tolist(), predicted.tolist(), tally.rows.tolist(), strict=True))
    wins = tuple(tally.ranking.wins(class_rows)[:classes].tolist())
    return Score(confusion, wins, model.size(), complexity(model))


@dataclass(frozen=True, eq=False)
class _ScoringTask(BlockTask[R_co]):
    """Runs on the whole table, of which the model has learnt from a view."""

    model: AnyModel

    def needs(self, layout: Layout) -> list[Need]:
        return column_needs(layout, list(self._columns(layout).values()), [self.block])

    def memory(self, layout: Layout) -> int:
        return _SCORING_BYTES

    def batches(self, data: Data, rows: Ints) -> Iterator[tuple[Floats, Ints]]:
        """Matrices and labels of some of the block's rows. There is at least one."""
        attributes, step = self.model.schema.attributes, matrix_rows(self.model)
        places = self._columns(data.layout)
        columns = {j: read_column(data, place, self.block) for j, place in places.items()}
        for start in range(0, max(1, len(rows)), step):
            some = rows[start : start + step]
            matrix = np.full((len(some), len(attributes)), np.nan)
            for j, column in columns.items():
                matrix[:, j] = column.numbers(attributes[j], some)
            yield matrix, data.part(LABELS, self.block)[some].astype(np.int64)

    def _columns(self, layout: Layout) -> dict[int, int]:
        """Where the table has each attribute that the model uses."""
        places = {attribute.name: j for j, attribute in enumerate(layout.schema.attributes)}
        attributes = self.model.schema.attributes
        return {j: places[attributes[j].name] for j in self.model.used_attributes()}


@dataclass(frozen=True, eq=False)
class CountRight(_ScoringTask[Ints]):
    """The rows of each class that the model gets right."""

    kind: ClassVar[str] = "score.right"

    def run(self, data: Data) -> Ints:
        classes = len(self.model.schema.classes)
        right = np.zeros(classes, np.int64)
        for matrix, labels in self.batches(data, np.arange(data.layout.block_rows[self.block])):
            right += np.bincount(labels[labels == self.model.predict(matrix)], minlength=classes)
        return right


@dataclass(frozen=True, eq=False)
class ScoreFold(_ScoringTask[Tally]):
    kind: ClassVar[str] = "score.fold"
    fold: Fold

    def needs(self, layout: Layout) -> list[Need]:
        return [*super().needs(layout), *self.fold.needs(layout)]

    def run(self, data: Data) -> Tally:
        sizes = data.layout.block_rows
        held_out = self.fold.held_out(data)[sum(sizes[: self.block]) :][: sizes[self.block]]
        batches = self.batches(data, np.flatnonzero(held_out))
        return Tally.merged([Tally.of(self.model, *batch) for batch in batches])

    def add(self, total: Tally, reply: Tally) -> Tally:
        return Tally.merged([total, reply])


def score_sources(
    model: Model, sources: Iterable[Source], options: ReadOptions, target: str
) -> tuple[Score, list[str]]:
    """Score sources of any length, and give notices. Their classes are in the column `target`."""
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

    read = (rows for source in sources for rows in reader.read_source(source))
    score = score_of(model, Tally.merged([Tally.of(model, *batch) for batch in labelled(read)]))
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
