"""Trying, where the rows lie, what raising the largest branch of each top node would do.

Whole cases go down a tree independently, so each worker sends down those that it grew on, and the
server adds up what reaches the leaves. Mostly that shows that a node stays as it is, and its rows
never have to come together.
"""

from dataclasses import dataclass, replace
from itertools import compress
from typing import TYPE_CHECKING

import numpy as np

from hec_miners.arrays import Bools, Ints
from hec_miners.c45.conditions import Conditions
from hec_miners.c45.excerpt import Excerpt, excerpt_key, excerpt_needs
from hec_miners.c45.outline import Outline
from hec_miners.c45.owners import Owners
from hec_miners.c45.recipe import Recipe
from hec_miners.dataset import Data, Layout, Need
from hec_miners.seam import Task

if TYPE_CHECKING:
    from hec_miners.c45.kernels.trials import Tests


@dataclass(frozen=True)
class Batch:
    conditions: Conditions
    places: Ints  # for each, the node of the tree that holds its cases


@dataclass(frozen=True)
class Arrivals:
    """How many cases reach each `(trial * nodes + leaf) * classes + class`. The keys ascend."""

    keys: Ints
    counts: Ints

    @staticmethod
    def total(parts: list["Arrivals"]) -> "Arrivals":
        none = np.empty(0, np.int64)
        keys = np.concatenate([none, *(part.keys for part in parts)])
        counts = np.concatenate([none, *(part.counts for part in parts)])
        order = np.argsort(keys, kind="stable")
        starts = np.flatnonzero(np.diff(keys[order], prepend=-1))
        return Arrivals(keys[order[starts]], np.add.reduceat(counts[order], starts))


def sent_down(trials: Ints, places: Ints) -> Bools:
    """By trial and place: whether it is under the trial's node, but not its largest branch."""
    start, stop, own_start, own_stop = trials.T[:, :, np.newaxis]
    sent: Bools = (
        (start <= places) & (places < stop) & ((places < own_start) | (own_stop <= places))
    )
    return sent


@dataclass(frozen=True)
class TryRaising(Task[Arrivals]):
    """A row of `trials` is the span of a node of the tree, and then that of its largest branch."""

    kind = "c45.trials"
    recipe: Recipe
    owners: Owners
    worker: str  # which has the batches' excerpts
    batches: tuple[Batch, ...]
    outline: Outline
    trials: Ints

    def needs(self, layout: Layout) -> list[Need]:
        tested = [] if self.owners else self.outline.tested_attributes()
        return [
            need
            for batch in self.batches
            for need in excerpt_needs(layout, self.owners, batch.conditions, tested)
        ]

    def cost(self, layout: Layout) -> float:
        return float(sum(batch.conditions.cases.sum() for batch in self.batches))

    def memory(self, layout: Layout) -> int:
        cases = max(int(batch.conditions.cases.sum()) for batch in self.batches)
        return self.recipe.routing_memory(layout) + self.recipe.excerpt_bytes * cases

    def lane(self) -> str | None:
        return self.worker

    def alone(self) -> "TryRaising":
        return replace(self, owners=Owners())

    def run(self, data: Data) -> Arrivals:
        from hec_miners.c45.kernels.trials import Tests, find_ends

        arrays, tested = self.outline.arrays(data.layout.schema), self.outline.tested_attributes()
        tests, parts = Tests(*arrays, np.empty(len(self.outline.tests), np.int64)), []
        find_ends(tests)
        for batch in self.batches:
            excerpt = data.cache.peek(excerpt_key(self.recipe, batch.conditions))
            excerpt = excerpt or Excerpt(data, self.recipe, self.owners, batch.conditions, tested)
            parts += self._send_down(tests, excerpt, sent_down(self.trials, batch.places))
        return Arrivals.total(parts)

    def _send_down(self, tests: "Tests", excerpt: Excerpt, sent: Bools) -> list[Arrivals]:
        from hec_miners.c45.kernels.routing import Router
        from hec_miners.c45.kernels.trials import count_at_leaves

        source, cases, nodes = excerpt.columns.source, excerpt.layout.rows, len(tests.ends)
        router = Router.of(cases, int(tests.branches.max()), source.classes)
        stack, found = np.empty((nodes + 1, 3), np.int64), np.empty((cases, 2), np.int64)
        totals, parts = np.empty(source.classes), []
        for trial in np.flatnonzero(sent.any(axis=1)).tolist():
            spans = compress(excerpt.spans, sent[trial])
            rows = np.concatenate([np.arange(*span, dtype=np.uint32) for span in spans])
            top = int(self.trials[trial, 2])
            count = count_at_leaves(source, tests, top, rows, router, stack, totals, found)
            keys, counts = found[:count].T
            parts.append(Arrivals(keys + trial * nodes * source.classes, counts.copy()))
        return parts
