"""The training table as a running task sees it: columns for kernels, and the cases at a node."""

import threading
from collections.abc import Hashable, Iterable
from typing import NamedTuple

import numpy as np

from hec_miners.arrays import Array, Floats, Ints, UInt16s, UInt32s
from hec_miners.c45.conditions import Condition, sibling
from hec_miners.c45.kernels.cells import FIELDS, GAPS, Source
from hec_miners.c45.kernels.routing import Router, group_cases, weigh_classes
from hec_miners.c45.recipe import Recipe
from hec_miners.dataset import Data
from hec_miners.errors import HecError
from hec_miners.table import LABELS, WEIGHTS, read_column
from hec_miners.trees.tree import branch_count

UNWEIGHTED = np.empty(0)


class Cases(NamedTuple):
    """A node's rows in ascending order, and their weights unless all are 1."""

    rows: UInt32s
    weights: Floats

    def copy(self) -> "Cases":
        return Cases(self.rows.copy(), self.weights.copy())


class Siblings(NamedTuple):
    """The children of one test."""

    cases: Ints
    class_weights: Floats


class Sample:
    def __init__(self, data: Data, recipe: Recipe, attributes: Iterable[int]) -> None:
        """Kernels may read only the given attributes, and only while this object lives."""
        self.layout, self.recipe, self.cache = data.layout, recipe, data.cache
        self.classes = len(data.layout.schema.classes)
        self._data, self._factors = data, recipe.class_factors.tobytes()
        self._held: list[Array | None] = []
        columns = np.zeros((len(data.layout.schema.attributes), FIELDS), np.int64)
        for a in attributes:
            columns[a] = self._describe(a)
        labels: UInt16s = data.cache.get("c45 labels", lambda: data.whole(LABELS).astype(np.uint16))
        self.source = Source(columns, labels, self.classes)

    def key(self, what: Hashable, condition: Condition) -> Hashable:
        """The cache key of something derived from a node's cases."""
        return what, self._factors, condition

    def has_gaps(self) -> bool:
        return bool(self.source.columns[:, GAPS].any())

    def cases(self, condition: Condition) -> Cases:
        """From the cache, or else from the nearest ancestor that is there."""
        cases: Cases | None = self.cache.peek(self.key("cases", condition))
        if cases is not None:
            return cases
        # One thread at a time: the others would repeat its largest splits, and their memory.
        with self.cache.get("c45 rebuilding", threading.Lock):
            for depth in range(len(condition), -1, -1):
                if (cases := self.cache.peek(self.key("cases", condition[:depth]))) is not None:
                    break
            else:
                cases = self.cache.get(self.key("cases", ()), self._root_cases)
            for known in range(depth, len(condition)):
                cases = cases.copy()
                cases = self._split(cases, condition[: known + 1])[condition[known].branch]
            return cases

    def siblings(self, condition: Condition) -> Siblings:
        """Split the parent of a condition, once however many threads ask."""

        def count() -> Siblings:
            if condition:
                children = self._split(self.cases(condition[:-1]).copy(), condition)
            else:
                children = [self.cases(condition)]
            weights, partial = np.zeros((len(children), self.classes)), np.empty(self.classes)
            for child, totals in zip(children, weights, strict=True):
                weigh_classes(self.source.labels, *child, partial, totals)
            return Siblings(np.array([len(child.rows) for child in children], np.int64), weights)

        return self.cache.get(self.key("siblings", sibling(condition, 0)), count)

    def forget(self, condition: Condition) -> None:
        self.cache.take(self.key("cases", condition))

    def _split(self, parent: Cases, condition: Condition) -> list[Cases]:
        """Cache the cases of a condition and its siblings in place of their parent's.

        `parent` is reordered, so it must be a copy: another task may be reading the original.
        """
        self.forget(condition[:-1])
        attribute, threshold, _ = condition[-1]
        branches = branch_count(self.layout.schema.attributes[attribute])
        rows, weights = parent
        router = Router.of(len(rows), branches, self.classes)
        group_cases(self.source.columns[attribute], threshold, rows, weights, router)
        ends, shares = [0, *router.ends.tolist()], router.shares
        del router  # its workspace, before the children take theirs
        missing = Cases(rows[ends[-2] :], weights[ends[-2] :])
        children = []
        for j in range(branches):
            known = Cases(rows[ends[j] : ends[j + 1]], weights[ends[j] : ends[j + 1]])
            children.append(_with_missing(known, missing, shares[j]))
            self.cache.put(self.key("cases", sibling(condition, j)), children[j])
        return children

    def _root_cases(self) -> Cases:
        labels = self.source.labels
        weights = self._data.whole(WEIGHTS) if WEIGHTS in self.layout.arrays else None
        if len(labels) != self.layout.rows:
            raise HecError("the dataset's labels do not match its rows.")
        trained = (
            labels < self.classes if weights is None else (labels < self.classes) & (weights > 0)
        )
        rows = np.arange(len(labels), dtype=np.uint32)
        rows = rows if trained.all() else rows[trained]
        weights = None if weights is None else weights[trained].astype(np.float64)
        if len(self.recipe.class_factors):
            weights = self.recipe.class_factors[labels[trained]] * (
                1 if weights is None else weights
            )
        return Cases(rows, UNWEIGHTED if weights is None or np.all(weights == 1) else weights)

    def _describe(self, a: int) -> tuple[int, ...]:
        attribute, column = self.layout.schema.attributes[a], read_column(self._data, a)
        cells, levels = column.cells, column.levels
        # Kernels read by address, so an array that is not what it should be must stop here.
        coded = attribute.nominal if levels is None else levels.dtype == np.float64
        forms = (
            (np.uint8, np.uint16, np.uint32) if coded else () if levels is not None else (float,)
        )
        if cells.shape != (self.layout.rows,) or cells.dtype not in forms:
            raise HecError(f"the dataset's column {attribute.name!r} is malformed.")
        cells = np.ascontiguousarray(cells)
        levels = None if levels is None or attribute.nominal else np.ascontiguousarray(levels)
        self._held += cells, levels
        codes = len(attribute.values if levels is None else levels)
        # The greatest cell is NaN, or the missing code, if any cell is missing.
        gaps = self.cache.get(
            ("c45 gaps", a), lambda: not cells.max() < (codes if coded else np.inf)
        )
        levels_address = 0 if levels is None else levels.ctypes.data
        return cells.ctypes.data, cells.itemsize, codes, levels_address, attribute.nominal, gaps


def _with_missing(known: Cases, missing: Cases, share: float) -> Cases:
    """A branch's cases, in arrays of their own so that the parent's can be freed."""
    if share == 0 or len(missing.rows) == 0:
        return known.copy()
    rows = np.concatenate([known.rows, missing.rows])
    weights = np.ones(len(rows))
    if len(missing.weights):
        weights = np.concatenate([known.weights, missing.weights])
    weights[len(known.rows) :] *= share
    order = np.argsort(rows, kind="stable")  # two ascending runs, which this merges in one pass
    return Cases(rows[order], weights[order])
