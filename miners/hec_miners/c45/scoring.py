"""Scoring attributes at the large children of one test.

A column with few values is summed into a histogram, straight from the node's rows. Any other has
a sorted list, which is made once and then handed down through the cache from parent to child.
"""

from functools import cached_property

import numpy as np

from hec_miners.arrays import Floats, Ints, UInt8s, UInt16s
from hec_miners.c45.choice import weight_and_errors
from hec_miners.c45.conditions import Condition
from hec_miners.c45.evaluate import histogram_limit, needs_list
from hec_miners.c45.kernels.entries import Packing, Sorter, keep_members, sort_entries
from hec_miners.c45.kernels.gain import Scanner, xlogx_table
from hec_miners.c45.kernels.large import histogram_entries, score_entries
from hec_miners.c45.sample import UNWEIGHTED, Sample


class LargeNode:
    """A node being scored. Its lists use row numbers as ids."""

    def __init__(self, sample: Sample, condition: Condition, class_weights: Floats) -> None:
        self.condition, self._sample = condition, sample
        self.rows, self.weights = sample.cases(condition)
        self.weight = weight_and_errors(class_weights)[0]

    @cached_property
    def labels(self) -> UInt16s:
        return self._sample.source.labels.take(self.rows)

    @cached_property
    def member(self) -> UInt8s:
        member = np.zeros(self._sample.layout.rows, np.uint8)
        member[self.rows] = 1
        return member

    @cached_property
    def weights_by_row(self) -> Floats:
        if len(self.weights) == 0:
            return UNWEIGHTED
        by_row = np.empty(self._sample.layout.rows)
        by_row[self.rows] = self.weights
        return by_row


class Scorer:
    def __init__(self, sample: Sample, attributes: range, cases: int) -> None:
        """`cases` is the most that any node will have."""
        layout, cells = sample.layout, histogram_limit(sample.layout)
        self._sample, self._attributes, self._cases = sample, attributes, cases
        self._listed = [needs_list(layout, a) for a in attributes]
        self._packing = Packing.of(max(layout.rows, cells), sample.classes)
        table, entries = UNWEIGHTED, cells
        if any(self._listed):
            table = sample.cache.get(("xlogx", layout.rows), lambda: xlogx_table(layout.rows))
            entries = max(cases, cells)
        min_cases = sample.recipe.settings.min_cases
        self._scanner = Scanner.of(self._packing, min_cases, table, entries, sample.classes)
        self._counts, self._cells = np.empty(cells, np.uint32), np.empty(cells)
        self._entries = np.empty(cells, np.int64)

    def score(self, parent: Condition | None, nodes: list[LargeNode]) -> Floats:
        """Gain, gain ratio and threshold, by node and attribute."""
        scores = np.empty((len(nodes), len(self._attributes), 3))
        sample = self._sample
        by_size = sorted(range(len(nodes)), key=lambda i: len(nodes[i].rows))
        for k, a in enumerate(self._attributes):
            column = sample.source.columns[a]
            if not self._listed[k]:
                for i, node in enumerate(nodes):
                    scores[i, k] = self._score_histogram(column, node)
                continue
            # Taken, not read: the largest child overwrites it.
            inherited = None if parent is None else sample.cache.take(sample.key(a, parent))
            for i in by_size:
                node = nodes[i]
                entries = self._list(column, node, inherited, in_place=i == by_size[-1])
                scores[i, k] = score_entries(
                    column, self._scanner, entries, node.weights_by_row, node.weight, False
                )
                sample.cache.put(sample.key(a, node.condition), entries)
        return scores

    def _score_histogram(self, column: Ints, node: LargeNode) -> tuple[float, float, float]:
        scanner, cells, entries = self._scanner, self._cells, self._entries
        used = histogram_entries(
            column, node.rows, node.labels, node.weights, scanner, self._counts, cells, entries
        )
        return score_entries(column, scanner, entries[:used], cells, node.weight, True)

    def _list(self, column: Ints, node: LargeNode, inherited: Ints | None, in_place: bool) -> Ints:
        size = len(node.rows)
        if inherited is None:
            entries = np.empty(size, np.int64)
            cases = node.labels.astype(np.int64) << self._packing.class_shift | node.rows
            sort_entries(column, node.rows, cases, self._packing, self._sorter, entries)
            return entries
        # A short list must not keep a long buffer alive.
        buffer = inherited if inherited.base is None else inherited.base
        entries = (
            inherited[:size] if in_place and 3 * size > len(buffer) else np.empty(size, np.int64)
        )
        keep_members(inherited, node.member, self._packing, entries)
        return entries

    @cached_property
    def _sorter(self) -> Sorter:
        return Sorter.of(self._cases)
