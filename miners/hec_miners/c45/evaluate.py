"""A level's task: apply the tests just chosen, and score some attributes under each outcome."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from hec_miners.arrays import Bools, Floats, Ints
from hec_miners.c45.conditions import Condition, Conditions
from hec_miners.c45.lending import MarkCases
from hec_miners.c45.owners import Owners
from hec_miners.c45.recipe import SORTING_BYTES, Recipe, histogram_cells
from hec_miners.dataset import Data, Layout, Need
from hec_miners.seam import Task
from hec_miners.table import column_needs

if TYPE_CHECKING:
    from hec_miners.c45.sample import Sample


@dataclass(frozen=True)
class Evaluation:
    cases: Ints  # of every child, test after test
    class_weights: Floats
    scores: Floats  # gain, gain ratio and threshold, by large child and attribute of the range
    gaps: Bools  # by attribute of the range
    weighted: bool  # whether a root has cases that do not weigh 1


@dataclass(frozen=True)
class Evaluate(Task[Evaluation]):
    """Each of `tests` is the condition of a test's first outcome, with its parent's cases.

    If they are `roots`, each stands for itself alone.
    """

    kind = "c45.evaluate"
    recipe: Recipe
    owners: Owners
    tests: Conditions
    roots: bool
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
        cells = [histogram_cells(layout, a, self.recipe.table_rows) for a in self.attributes]
        sorting = 0 if all(cells) else SORTING_BYTES * int(self.tests.cases.max())
        return max(sorting, self.recipe.routing_memory(layout)) + 3 * 8 * sum(cells)

    def lane(self) -> str | None:
        return f"attributes {self.first_attribute} to {self.end_attribute}, batch {self.batch}"

    def alone(self) -> "Evaluate":
        return replace(self, owners=Owners())

    def run(self, data: Data) -> Evaluation:
        from hec_miners.c45.sample import Sample
        from hec_miners.c45.scoring import Family, Scorer

        sample = Sample(data, self.recipe, self._read_attributes())
        scorer = Scorer(sample, self.attributes)
        tests, parts = self.tests.unpack(), {}
        if self.owners:
            self._borrow_marks(data, sample, sample.lacking(tests))
        # Threads that share the tests each start at another, so as not to wait for one split.
        first = len(tests) * self.first_attribute // max(len(data.layout.schema.attributes), 1)
        for test in tests[first:] + tests[:first]:
            family = Family(sample, test, self.roots)
            parts[test] = family.cases, family.class_weights, scorer.score(family)
        cases, class_weights, scores = zip(*map(parts.__getitem__, tests), strict=True)
        return Evaluation(
            np.concatenate(cases),
            np.concatenate(class_weights),
            np.concatenate(scores),
            sample.gaps()[self.first_attribute : self.end_attribute],
            self.roots and len(sample.cases(tests[0]).weights) > 0,
        )

    def _borrow_marks(self, data: Data, sample: "Sample", tests: list[Condition]) -> None:
        asked, calls = [], []
        for worker, _ in self.owners.share({test.last.attribute for test in tests}):
            own = [test for test in tests if self.owners.of(test.last.attribute) == worker]
            conditions = Conditions.of(own, [0] * len(own))
            readable = self.owners.among(worker, conditions.tested_attributes())
            calls.append((worker, MarkCases(self.recipe, conditions, readable)))
            asked += own
        replies = (marks for reply in data.ask(calls) for marks in reply)
        for test, marks in zip(asked, replies, strict=True):
            sample.borrow(test, marks)

    def _read_attributes(self) -> list[int]:
        tested = [] if self.owners or self.roots else self.tests.tested_attributes()
        return sorted({*self.attributes, *tested})
