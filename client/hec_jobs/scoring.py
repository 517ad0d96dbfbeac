"""Counting what one model gets right on some rows, where those rows are."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import ClassVar, TypeVar

import numpy as np

from hec_jobs.complexity import complexity
from hec_jobs.folds import Fold
from hec_jobs.probabilities import Probabilities, likeliest_ranking
from hec_jobs.ranking import Ranking
from hec_jobs.request import AnyModel
from hec_miners.arrays import Floats, Ints
from hec_miners.class_counts import ClassCounts
from hec_miners.counting.blocks import BlockTask
from hec_miners.dataset import Layout, Need
from hec_miners.errors import HecError
from hec_miners.model import Model
from hec_miners.rules.model import RuleList, RuleModel
from hec_miners.rules.rule import FirstMatch, matches
from hec_miners.seam import Data
from hec_miners.table import LABELS, column_needs, read_column
from hec_miners.trees.model import TreeModel
from hec_miners.trees.paths import last_condition
from hec_miners.wording import counted, listing, quote
from hec_readers import MatrixReader, MatrixRows, ReadOptions, matrix_rows
from hec_readers.source import Source
from hec_system.sizes import MIB

R_co = TypeVar("R_co", covariant=True)

SCORING_BYTES = 96 * MIB  # a matrix, its probabilities, and the sorting of those
_LEAST_PART = 2.0**-20  # of a shared row; multiples of it add up exactly, in any order


@dataclass(frozen=True)
class Spent:
    """What the answers cost in all, where the user gave costs."""

    total: float
    by_constant: tuple[float, ...]  # what always answering each class would have cost
    matrix: tuple[tuple[float, ...], ...] | None  # the costs, if there are two classes


@dataclass(frozen=True)
class Score:
    """A record. One past the model's last class stands for every class that it does not know."""

    confusion: tuple[tuple[int, int, int], ...]  # true class, predicted class, rows
    probabilities: Probabilities
    spent: Spent | None
    size: dict[str, int]
    complexity: int | None  # None for another library's model


@dataclass(frozen=True, eq=False)
class Examined:
    """A model, with the tested rows of each class at each of its nodes or rules.

    A tree counts them at its leaves, and shares a row with a gap as in training. In a rule list a
    row counts for the rule that decides it, and in a vote for all that match; a last line is for
    no rule.
    """

    model: AnyModel
    tested: ClassCounts | None  # None if the model has learnt from every row


@dataclass(frozen=True, eq=False)
class Tally:
    """What a model has said of some rows. Tallies of any rows add up to the same score."""

    confusion: ClassCounts  # a line for each true class
    ranking: Ranking
    likeliest: Ranking
    parts: ClassCounts | None  # see `Examined`

    @classmethod
    def of(cls, model: Model, matrix: Floats, labels: Ints, examine: bool) -> "Tally":
        parts = _by_part(model, matrix, labels) if examine else None
        return cls.of_answers(model.predict(matrix), model.probabilities(matrix), labels, parts)

    @classmethod
    def of_answers(
        cls, predicted: Ints, probabilities: Floats, labels: Ints, parts: ClassCounts | None = None
    ) -> "Tally":
        confusion = _counted(probabilities.shape[1] + 1, labels, predicted)
        likeliest = likeliest_ranking(probabilities, labels)
        return cls(confusion, Ranking.of(probabilities, labels), likeliest, parts)

    @classmethod
    def merged(cls, tallies: Sequence["Tally"]) -> "Tally":
        parts = [tally.parts for tally in tallies if tally.parts is not None]
        return cls(
            _added([tally.confusion for tally in tallies]),
            Ranking.merged([tally.ranking for tally in tallies]),
            Ranking.merged([tally.likeliest for tally in tallies]),
            _added(parts) if parts else None,
        )

    def score(self, costs: Floats | None, size: dict[str, int], complexity: int | None) -> Score:
        cells, class_rows = self.confusion, self.confusion.totals.astype(np.int64)
        columns = (a.astype(np.int64).tolist() for a in (cells.lines, cells.labels, cells.amounts))
        return Score(
            tuple(zip(*columns, strict=True)),
            Probabilities.of(self.ranking, self.likeliest, class_rows),
            None if costs is None else _spent(cells, costs),
            size,
            complexity,
        )


def score_of(model: Model, tally: Tally) -> Score:
    return tally.score(model.costs, model.size(), complexity(model))


def _spent(confusion: ClassCounts, costs: Floats) -> Spent:
    """Missing a class that the model does not know costs 1."""
    priced = np.vstack([costs, np.ones(len(costs))])
    return Spent(
        float(np.sum(priced[confusion.lines, confusion.labels] * confusion.amounts)),
        tuple((priced * confusion.totals[:, np.newaxis]).sum(axis=0).tolist()),
        tuple(map(tuple, costs.tolist())) if len(costs) == 2 else None,
    )


def _by_part(model: Model, matrix: Floats, labels: Ints) -> ClassCounts:
    if isinstance(model, TreeModel):
        return _by_leaf(model, matrix, labels)
    assert isinstance(model, RuleModel)
    first, length = FirstMatch(model.rules).positions(matrix), len(model.rules) + 1
    if isinstance(model, RuleList):
        return _counted(length, first, labels)
    classes, unmatched = len(model.schema.classes) + 1, first == len(model.rules)
    parts = [_counted(length, first[unmatched], labels[unmatched])]
    for chunk, by_rule in matches(model.rules, matrix):
        lines = [
            ClassCounts.of(np.bincount(labels[chunk][met], None, classes)[None]) for met in by_rule
        ]
        parts.append(ClassCounts.join([*lines, ClassCounts.of(np.zeros((1, classes)))]))
    return _added(parts)


def _by_leaf(model: TreeModel, matrix: Floats, labels: Ints) -> ClassCounts:
    tree, reached = model.tree, model.descend(matrix)
    whole = tree.is_leaf[reached]
    tables, shared = [_counted(len(tree), reached[whole], labels[whole])], np.flatnonzero(~whole)
    cells, pending = [], [(0, shared, np.ones(len(shared)))]
    while pending:
        node, rows, parts = pending.pop()
        if not len(rows):
            continue
        if tree.is_leaf[node]:
            sums = np.bincount(labels[rows], np.round(parts / _LEAST_PART) * _LEAST_PART)
            cells += [(node, label, sums[label]) for label in np.flatnonzero(sums)]
            continue
        values, children = matrix[rows, tree.attribute[node]], tree.children_of(node)
        taken = [last_condition(tree, child).holds(values) for child in children]
        in_none = ~np.any(taken, axis=0)
        for child, own in zip(children, taken, strict=True):
            below = np.where(in_none, tree.share[child], own) * parts
            pending.append((child, rows[below > 0], below[below > 0]))
    if cells:
        tables.append(ClassCounts.summed(len(tree), *map(np.array, zip(*cells, strict=True))))
    return _added(tables)


def _counted(length: int, lines: Ints, labels: Ints) -> ClassCounts:
    width = int(labels.max(initial=0)) + 1
    cells, rows = np.unique(lines * width + labels, return_counts=True)
    return ClassCounts.of_cells(length, cells // width, cells % width, rows)


def _added(tables: Sequence[ClassCounts]) -> ClassCounts:
    lines, cells = np.concatenate([table.lines for table in tables]), ClassCounts.join(tables)
    return ClassCounts.summed(len(tables[0]), lines, cells.labels, cells.amounts)


@dataclass(frozen=True, eq=False)
class _ScoringTask(BlockTask[R_co]):
    """Runs on the whole table, of which the model has learnt from a view."""

    model: AnyModel

    def needs(self, layout: Layout) -> list[Need]:
        return column_needs(layout, list(self._columns(layout).values()), [self.block])

    def memory(self, layout: Layout) -> int:
        return SCORING_BYTES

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
class CountAnswers(_ScoringTask[ClassCounts]):
    """The rows of each class, with a line for each answer that the model gives."""

    kind: ClassVar[str] = "score.answers"

    def run(self, data: Data) -> ClassCounts:
        classes = len(self.model.schema.classes)
        labelled = np.flatnonzero(data.part(LABELS, self.block) < classes)
        batches = self.batches(data, labelled)
        return _added([_counted(classes, self.model.predict(m), labels) for m, labels in batches])

    def add(self, total: ClassCounts, reply: ClassCounts) -> ClassCounts:
        return total.plus(reply)


@dataclass(frozen=True, eq=False)
class ScoreFold(_ScoringTask[Tally]):
    kind: ClassVar[str] = "score.fold"
    fold: Fold
    examine: bool

    def needs(self, layout: Layout) -> list[Need]:
        return [*super().needs(layout), *self.fold.needs(layout)]

    def run(self, data: Data) -> Tally:
        sizes = data.layout.block_rows
        tested = self.fold.tested(data)[sum(sizes[: self.block]) :][: sizes[self.block]]
        batches = self.batches(data, np.flatnonzero(tested))
        return Tally.merged([Tally.of(self.model, *batch, self.examine) for batch in batches])

    def add(self, total: Tally, reply: Tally) -> Tally:
        return Tally.merged([total, reply])


def tally_sources(
    model: Model, sources: Iterable[Source], options: ReadOptions, target: str
) -> tuple[Tally, list[str]]:
    """Tally sources of any length, and give notices. Their classes are in the column `target`."""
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
    tallies = (Tally.of(model, *batch, examine=True) for batch in labelled(read))
    tally = reduce(lambda total, more: Tally.merged([total, more]), tallies)
    # The reader counts any unseen value as missing, but an unseen class is an error.
    about_target = f"column {quote(model.schema.target.name)} has "
    notices = [
        notice.replace("as missing", "as errors") if notice.startswith(about_target) else notice
        for notice in reader.notices
    ]
    if unlabelled:
        rows = counted(unlabelled, "test row")
        notices.append(f"skipped {rows} with no class in column {quote(target)}.")
    return tally, notices
