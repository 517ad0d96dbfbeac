"""Scoring attributes at the large children of one test.

A column with few values is summed into a histogram, and any other has a sorted list. Both are
handed down through the cache from parent to child, and made afresh where they are not found.
"""

from functools import cached_property
from typing import Any

import numpy as np

from hec_miners.arrays import Floats, Ints, UInt16s, UInt64s
from hec_miners.c45.cases import UNWEIGHTED, Cases
from hec_miners.c45.choice import weight_and_errors
from hec_miners.c45.conditions import Condition
from hec_miners.c45.kernels.entries import Packing
from hec_miners.c45.kernels.gain import Scanner, xlogx_table
from hec_miners.c45.kernels.histograms import fill_histograms, score_histograms
from hec_miners.c45.kernels.lists import keep_members, mark_members, score_list, sort_list
from hec_miners.c45.kernels.routing import gather_labels
from hec_miners.c45.kernels.sorting import Sorter
from hec_miners.c45.recipe import histogram_cells
from hec_miners.c45.sample import Sample


class _LargeNode:
    def __init__(self, sample: Sample, condition: Condition, class_weights: Floats) -> None:
        self.condition, self.cases, self._rows = (
            condition,
            sample.cases(condition),
            sample.layout.rows,
        )
        self.weight = weight_and_errors(class_weights)[0]

    @cached_property
    def members(self) -> UInt64s:
        members = np.zeros(self._rows // 64 + 1, np.uint64)
        mark_members(self.cases.rows, members)
        return members

    @cached_property
    def weights_by_row(self) -> Floats:
        if len(self.cases.weights) == 0:
            return UNWEIGHTED
        by_row = np.empty(self._rows)
        by_row[self.cases.rows] = self.cases.weights
        return by_row


class Family:
    """The children of one test, or a root by itself."""

    def __init__(self, sample: Sample, test: Condition, root: bool) -> None:
        self._sample, self._parent = sample, None if root else test.parent
        counted = sample.weigh([sample.cases(test)]) if root else sample.siblings(test)
        self.cases, self.class_weights = counted
        self.large: list[_LargeNode] = []
        self.others: list[Condition] = []
        for j in np.flatnonzero(self.cases).tolist():
            child = test if root else test.sibling(j)
            if sample.recipe.is_large(self.cases[j], self.class_weights[j], test.depth):
                self.large.append(_LargeNode(sample, child, self.class_weights[j]))
            else:
                self.others.append(child)
        # The largest comes last, and gets what is left of the parent's lists and histograms.
        self.order = sorted(range(len(self.large)), key=lambda i: len(self.large[i].cases.rows))

    def inherit(self, what: object) -> Any:
        """Take something of the parent's from the cache, to be overwritten."""
        sample = self._sample
        return None if self._parent is None else sample.cache.take(sample.key(what, self._parent))


class Scorer:
    def __init__(self, sample: Sample, attributes: range) -> None:
        rows = sample.recipe.table_rows
        cells = np.array([histogram_cells(sample.layout, a, rows) for a in attributes], np.int64)
        self._sample, self._attributes = sample, attributes
        self._summed, self._listed = np.flatnonzero(cells), np.flatnonzero(cells == 0).tolist()
        self._summed_columns = sample.source.columns[attributes.start + self._summed]
        self._cells, self._entries = int(cells.sum()), np.empty(cells.max(initial=0), np.int64)

    def score(self, family: Family) -> Floats:
        """Gain, gain ratio and threshold, by large child and attribute."""
        scores = np.empty((len(family.large), len(self._attributes), 3))
        if self._cells:
            scores[:, self._summed] = self._score_histograms(family)
        for k in self._listed:
            scores[:, k] = self._score_lists(family, self._attributes[k])
        return scores

    def _score_histograms(self, family: Family) -> Floats:
        sample, scores = self._sample, np.empty((len(family.large), len(self._summed), 3))
        rest = family.inherit(self._attributes)
        for i in family.order:
            node = family.large[i]
            rows, weights = node.cases
            # Whole numbers subtract exactly, so this gives the same bits as summing.
            if len(weights):
                rest = None
            if rest is not None and i == family.order[-1] and 2 * len(rows) > family.cases.sum():
                cells = rest
                if family.others:
                    others = np.concatenate([sample.cases(other).rows for other in family.others])
                    cells -= self._histograms(Cases(others, UNWEIGHTED))
            else:
                cells = self._histograms(node.cases)
                if rest is not None:
                    rest -= cells
            score_histograms(
                self._summed_columns,
                cells,
                node.weight,
                self._cell_scanner,
                self._entries,
                scores[i],
            )
            # Keep them only where they save more than they cost.
            if len(weights) == 0 and cells.nbytes <= 2 * len(rows) * len(self._summed):
                sample.cache.put(sample.key(self._attributes, node.condition), cells)
        return scores

    def _histograms(self, cases: Cases) -> Floats:
        labels: UInt16s = np.empty(len(cases.rows), np.uint16)
        gather_labels(self._sample.source.labels, cases.rows, labels)
        cells, classes = np.zeros(self._cells), self._sample.classes
        fill_histograms(self._summed_columns, cases.rows, labels, cases.weights, classes, cells)
        return cells

    def _score_lists(self, family: Family, a: int) -> Floats:
        sample, scanner, scores = self._sample, self._list_scanner, np.empty((len(family.large), 3))
        column, inherited = sample.source.columns[a], family.inherit(a)
        for i in family.order:
            node = family.large[i]
            rows = node.cases.rows
            entries = _room_for(len(rows), inherited if i == family.order[-1] else None)
            if inherited is None:
                sort_list(
                    column, rows, sample.source.labels, scanner.packing, self._sorter, entries
                )
            else:
                keep_members(inherited, node.members, scanner.packing, entries)
            scores[i] = score_list(column, scanner, entries, node.weights_by_row, node.weight)
            sample.cache.put(sample.key(a, node.condition), entries, spare=True)
        return scores

    @cached_property
    def _cell_scanner(self) -> Scanner:
        return self._scanner(len(self._entries), UNWEIGHTED)

    @cached_property
    def _list_scanner(self) -> Scanner:
        rows = self._sample.layout.rows
        return self._scanner(
            rows, self._sample.cache.get(("xlogx", rows), lambda: xlogx_table(rows))
        )

    def _scanner(self, entries: int, table: Floats) -> Scanner:
        classes, min_cases = self._sample.classes, self._sample.recipe.settings.min_cases
        return Scanner.of(Packing.of(entries, classes), min_cases, table, entries, classes)

    @cached_property
    def _sorter(self) -> Sorter:
        return Sorter.of(self._sample.layout.rows)


def _room_for(size: int, spent: Ints | None) -> Ints:
    """The start of a list that is no longer needed, unless that would keep far more alive."""
    if spent is not None and 3 * size > len(spent if spent.base is None else spent.base):
        return spent[:size]
    return np.empty(size, np.int64)
