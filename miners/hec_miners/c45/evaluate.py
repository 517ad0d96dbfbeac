"""A level's task: apply the tests just chosen, and score some attributes under each outcome."""

from dataclasses import dataclass

import numpy as np

from hec_miners.arrays import Floats, Ints
from hec_miners.c45.conditions import Conditions
from hec_miners.c45.recipe import Recipe
from hec_miners.dataset import Data, Layout, Need
from hec_miners.seam import Task
from hec_miners.table import column_needs, levels_name

MAX_HISTOGRAM = 1 << 17
_SORTING_BYTES = 56  # a row, to make one sorted list and scan it


@dataclass(frozen=True)
class Evaluation:
    cases: Ints  # of every child, test after test
    class_weights: Floats
    scores: Floats  # gain, gain ratio and threshold, by large child and attribute of the range


@dataclass(frozen=True)
class Evaluate(Task[Evaluation]):
    """Each of `tests` is the condition of a test's first outcome, with its parent's cases.

    The root, which has no test, stands for itself.
    """

    kind = "c45.evaluate"
    recipe: Recipe
    tests: Conditions
    first_attribute: int
    end_attribute: int
    batch: int = 0  # among the level's batches of tests with this range

    @property
    def attributes(self) -> range:
        return range(self.first_attribute, self.end_attribute)

    def needs(self, layout: Layout) -> list[Need]:
        return column_needs(layout, self._read_attributes())

    def cost(self, layout: Layout) -> float:
        return float(self.tests.cases.sum()) * (1 + len(self.attributes))

    def memory(self, layout: Layout) -> int:
        cells = [histogram_cells(layout, a) for a in self.attributes]
        sorting = 0 if all(cells) else _SORTING_BYTES * int(self.tests.cases.max())
        return max(sorting, self.recipe.routing_memory(layout)) + 3 * 8 * sum(cells)

    def lane(self) -> str | None:
        return f"attributes {self.first_attribute} to {self.end_attribute}, batch {self.batch}"

    def run(self, data: Data) -> Evaluation:
        from hec_miners.c45.sample import Sample
        from hec_miners.c45.scoring import Family, Scorer

        sample = Sample(data, self.recipe, self._read_attributes())
        scorer = Scorer(sample, self.attributes)
        tests, parts = self.tests.unpack(), {}
        # Threads that share the tests each start at another, so as not to wait for one split.
        first = len(tests) * self.first_attribute // max(len(data.layout.schema.attributes), 1)
        for test in tests[first:] + tests[:first]:
            family = Family(sample, test)
            parts[test] = family.cases, family.class_weights, scorer.score(family)
        cases, class_weights, scores = zip(*map(parts.__getitem__, tests), strict=True)
        return Evaluation(
            np.concatenate(cases), np.concatenate(class_weights), np.concatenate(scores)
        )

    def _read_attributes(self) -> list[int]:
        return sorted({*self.attributes, *self.tests.tested_attributes()})


def histogram_cells(layout: Layout, a: int) -> int:
    """The size of an attribute's histogram, or 0 if a sorted list serves it better."""
    attribute = layout.schema.attributes[a]
    if not attribute.nominal and levels_name(a) not in layout.arrays:
        return 0
    codes = len(attribute.values) if attribute.nominal else layout.arrays[levels_name(a)] // 8
    cells = (codes + 1) * len(layout.schema.classes)
    return cells if cells <= min(MAX_HISTOGRAM, max(layout.rows // 4, 4096)) else 0
