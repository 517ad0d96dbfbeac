"""The training table as a running task sees it: columns for kernels, and the cases at a node."""

import threading
from collections.abc import Hashable, Iterable
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from hec_miners.arrays import Bools, Floats, Ints, UInt64s
from hec_miners.c45.cases import UNWEIGHTED, Cases, cases_key
from hec_miners.c45.columns import DESCRIBED, Columns
from hec_miners.c45.conditions import ROOT, Condition
from hec_miners.c45.kernels.cells import GAPS
from hec_miners.c45.kernels.marks import (
    group_marked,
    mark_bits,
    mark_cases,
    mark_words,
    split_in_two,
)
from hec_miners.c45.kernels.routing import Router, weigh_classes
from hec_miners.c45.recipe import Recipe
from hec_miners.dataset import Data, UnansweredError
from hec_miners.table import WEIGHTS
from hec_miners.trees.tree import branch_count


class Siblings(NamedTuple):
    """The children of one test."""

    cases: Ints
    class_weights: Floats


class Sample:
    """A test is named by the condition of its first outcome."""

    def __init__(self, data: Data, recipe: Recipe, attributes: Iterable[int]) -> None:
        self.layout, self.recipe, self.cache = data.layout, recipe, data.cache
        self._data, self._attributes = data, set(attributes)
        self._columns = data.cache.peek(DESCRIBED) or Columns(data, recipe, self._attributes)
        self.source, self.classes = self._columns.source, self._columns.source.classes
        self._borrowed: dict[Condition, UInt64s] = {}

    def key(self, what: Hashable, condition: Condition) -> Hashable:
        """The cache key of something derived from a node's cases."""
        return what, cases_key(self.recipe, condition)

    def gaps(self) -> Bools:
        return self.source.columns[:, GAPS].astype(bool)

    def cases(self, condition: Condition) -> Cases:
        """From the cache, or else from the nearest ancestor that is there."""
        if (cases := self._cached(condition)) is not None:
            return cases
        # One thread at a time: the others would repeat its largest splits, and their memory.
        with self.cache.get("c45 rebuilding", threading.Lock):
            for depth in range(condition.depth, -1, -1):
                if (cases := self._cached(condition.ancestor(depth))) is not None:
                    break
            else:
                cases = self.cache.get(cases_key(self.recipe, ROOT), self._root_cases)
            for known in range(depth, condition.depth):
                child = condition.ancestor(known + 1)
                test = child.sibling(0)
                if (marks := self._known_marks(test)) is None:
                    marks = self._mark(cases, test)
                cases = self._split(cases, test, marks)[child.last.branch]
            return cases

    def siblings(self, test: Condition) -> Siblings:
        """Split a test's node, once however many threads ask."""

        def split() -> Siblings:
            parent = self.cases(test.parent)
            marks = self.marks(test) if self.recipe.linked else self._mark(parent, test)
            return self.weigh(self._split(parent, test, marks))

        return self.cache.get(self.key("siblings", test), split)

    def weigh(self, nodes: list[Cases]) -> Siblings:
        weights, partial = np.zeros((len(nodes), self.classes)), np.empty(self.classes)
        for cases, totals in zip(nodes, weights, strict=True):
            weigh_classes(self.source.labels, *cases, partial, totals)
        return Siblings(np.array([len(cases.rows) for cases in nodes], np.int64), weights)

    def marks(self, test: Condition) -> UInt64s:
        """Kept for other workers, and made once however many of them ask."""
        if (marks := self._known_marks(test)) is not None:
            return marks
        return self.cache.get(
            self.key("marks", test), lambda: self._mark(self.cases(test.parent), test)
        )

    def lacking(self, tests: list[Condition]) -> list[Condition]:
        """The tests on other columns whose marks it takes to apply these, ancestors first."""
        wanted: dict[Condition, None] = {}
        for test in tests:
            first = 1 if self._cached(test.parent) is None else test.depth
            wanted |= dict.fromkeys(
                test.ancestor(d).sibling(0) for d in range(first, test.depth + 1)
            )
        foreign = (test for test in wanted if test.last.attribute not in self._attributes)
        return [test for test in foreign if self._known_marks(test) is None]

    def borrow(self, test: Condition, marks: UInt64s) -> None:
        self._borrowed[test] = marks  # the cache may drop them before they are used
        self.cache.put(self.key("marks", test), marks)

    def forget(self, condition: Condition) -> None:
        self.cache.take(cases_key(self.recipe, condition))

    def _cached(self, condition: Condition) -> Cases | None:
        cases: Cases | None = self.cache.peek(cases_key(self.recipe, condition))
        return cases

    def _known_marks(self, test: Condition) -> UInt64s | None:
        return self._borrowed.get(test, self.cache.peek(self.key("marks", test)))

    def _outcomes(self, attribute: int) -> tuple[int, int]:
        """A test's branches, and the bits of its marks."""
        branches = branch_count(self.layout.schema.attributes[attribute])
        return branches, mark_bits(branches + int(self.recipe.gaps[attribute]))

    def _mark(self, parent: Cases, test: Condition) -> UInt64s:
        attribute, threshold, _ = test.last
        if attribute not in self._attributes:
            raise UnansweredError("the marks of a test have left the cache")
        bits = self._outcomes(attribute)[1]
        marks = np.empty(mark_words(len(parent.rows), bits), np.uint64)
        mark_cases(self.source.columns[attribute], threshold, parent.rows, bits, marks)
        return marks

    def _split(self, parent: Cases, test: Condition, marks: UInt64s) -> list[Cases]:
        """Cache the cases of a test's outcomes in place of their parent's."""
        branches, bits = self._outcomes(test.last.attribute)
        if marks.shape != (mark_words(len(parent.rows), bits),):
            raise UnansweredError("the marks of a test do not fit its cases")
        if bits == 1 and len(parent.weights) == 0:
            children = _halves(parent, marks)
        else:
            router = Router.of(len(parent.rows), branches, self.classes)
            rows, weights = parent.copy()  # another task may be reading the original
            group_marked(marks, bits, branches, rows, weights, router)
            ends, shares = [0, *router.ends.tolist()], router.shares
            del router  # its workspace, before the children take theirs
            *known, missing = (Cases(rows[a:b], weights[a:b]) for a, b in pairwise(ends))
            children = [_with_missing(own, missing, shares[j]) for j, own in enumerate(known)]
        for j, child in enumerate(children):
            self.cache.put(cases_key(self.recipe, test.sibling(j)), child)
        self.forget(test.parent)
        return children

    def _root_cases(self) -> Cases:
        labels = self.source.labels
        weights = self._data.whole(WEIGHTS) if WEIGHTS in self.layout.arrays else None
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


def _halves(parent: Cases, marks: UInt64s) -> list[Cases]:
    count, ones = len(parent.rows), int(np.bitwise_count(marks).sum())
    if count % 64 and marks[-1] >> np.uint64(count % 64):
        raise UnansweredError("the marks of a test run past its cases")
    sides = np.empty(count - ones + 1, np.uint32), np.empty(ones + 1, np.uint32)
    split_in_two(marks, parent.rows, *sides)
    return [Cases(side[:-1], UNWEIGHTED) for side in sides]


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
