"""Running the growing and pruning kernels, with as much workspace as they turn out to need."""

from dataclasses import asdict

import numpy as np

from hec_miners.c45.cases import UNWEIGHTED, Cases
from hec_miners.c45.estimate import normal_quantile
from hec_miners.c45.kernels.entries import Packing
from hec_miners.c45.kernels.gain import Scanner, xlogx_table
from hec_miners.c45.kernels.grow import OUT_OF_ENTRIES, OUT_OF_NODES, Grower, Nodes, grow_subtree
from hec_miners.c45.kernels.prune import OUT_OF_ROOM, Pruner, simplify_subtree
from hec_miners.c45.kernels.routing import Router
from hec_miners.c45.kernels.screen import Screen
from hec_miners.c45.kernels.sorting import Sorter
from hec_miners.c45.sample import Sample
from hec_miners.c45.subtrees import Subtree
from hec_miners.trees.tree import Tree, branch_count

_NODE_WEIGHTS = 1 << 20  # class weights to make room for at first


class SubtreeGrower:
    """Keeps its workspace from one subtree to the next."""

    def __init__(self, sample: Sample) -> None:
        recipe, attributes = sample.recipe, sample.layout.schema.attributes
        cases = min(recipe.subtree_cases, sample.layout.rows)
        self._sample, self._cases = sample, cases
        self._branches = max([2, *map(branch_count, attributes)])
        table = sample.cache.get(("xlogx", cases), lambda: xlogx_table(cases))
        packing = Packing.of(cases, sample.classes)
        self._scanner = Scanner.of(packing, recipe.settings.min_cases, table, cases, sample.classes)
        self._sorter, self._screen = Sorter.of(cases), Screen.of(sample.classes)
        nodes = min(cases, _NODE_WEIGHTS // sample.classes) + self._branches + 1
        self._allocate(entries=cases * (4 if sample.gaps().any() else 1), nodes=nodes)

    def grow(self, cases: Cases, depth: int) -> Tree:
        sample, recipe = self._sample, self._sample.recipe
        while True:
            count = grow_subtree(
                sample.source,
                *cases,
                recipe.many_valued,
                recipe.depth_left(depth),
                self._sorter,
                self._scanner,
                self._screen,
                self._work,
                self._nodes,
            )
            if count > 0:
                return Tree(*self._nodes)[:count]
            self._allocate(
                entries=self._work.lists.shape[1] * (4 if count == OUT_OF_ENTRIES else 1),
                nodes=len(self._work.stack) * (4 if count == OUT_OF_NODES else 1),
            )

    def _allocate(self, entries: int, nodes: int) -> None:
        attributes = len(self._sample.source.columns)
        self._work = Grower.of(self._cases, attributes, self._branches, entries, nodes)
        self._nodes = Nodes(
            np.empty(nodes, np.int32),
            np.empty(nodes, np.int32),
            np.empty(nodes),
            np.empty((nodes, self._sample.classes)),
        )


def simplify(sample: Sample, subtree: Subtree, cases: Cases | None) -> Subtree:
    """Collapse a subtree, and prune it unless the settings say not to."""
    settings, tree = sample.recipe.settings, subtree.tree
    if settings.unpruned or cases is None:
        cases = Cases(np.empty(0, np.uint32), UNWEIGHTED)
    confidence, count = float(settings.confidence), len(cases.rows)
    z = normal_quantile(confidence)
    router = Router.of(count, int(tree.branches.max()), sample.classes)
    kept, room = np.empty(len(tree), np.int64), 8 * count if sample.gaps().any() else 0
    while True:
        nodes, errors = Nodes(**asdict(tree)), subtree.errors.copy()  # both copies, to be changed
        work = Pruner.of(confidence, z, *cases, room, len(tree), sample.classes)
        left = simplify_subtree(sample.source, nodes, errors, count, router, work, kept)
        if left != OUT_OF_ROOM:
            errors[1:] = np.nan
            return Subtree(Tree(*nodes)[kept[:left]], errors[:left])
        room *= 4
