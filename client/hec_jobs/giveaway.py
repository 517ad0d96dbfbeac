"""Finding a column that gives the class away, as one that is filled in after the outcome does."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from hec_miners.arrays import Floats, Ints
from hec_miners.counting.blocks import BlockTask, sum_blocks
from hec_miners.dataset import Layout, Need
from hec_miners.model import Model
from hec_miners.seam import Context, Data, Plan
from hec_miners.table import LABELS, column_needs, read_column
from hec_miners.wording import as_flag, listing

_SAMPLE_ROWS, _SAMPLE_CELLS = 20_000, 1 << 19
# Errors, as shares of those that always answering the commonest class makes.
_SUSPICIOUS, _GIVEN_AWAY = 0.25, 0.05
_LEAST_ERRORS = 10  # of that answer; with fewer, a column may be right by luck


@dataclass(frozen=True, eq=False)
class TakeSample(BlockTask[Floats]):
    """A line for each sampled row: its place in the sample, its label, and its cells."""

    kind: ClassVar[str] = "giveaway.sample"
    columns: tuple[int, ...]

    def needs(self, layout: Layout) -> list[Need]:
        return column_needs(layout, list(self.columns), [self.block])

    def run(self, data: Data) -> Floats:
        layout, random = data.layout, np.random.RandomState(0)
        size = min(_SAMPLE_ROWS, _SAMPLE_CELLS // len(self.columns))
        drawn = (
            np.arange(layout.rows) if layout.rows <= size else random.randint(0, layout.rows, size)
        )
        rows = random.permutation(np.unique(drawn)) - sum(layout.block_rows[: self.block])
        places = np.flatnonzero((rows >= 0) & (rows < layout.block_rows[self.block]))
        rows, attributes = rows[places], layout.schema.attributes
        cells = (
            read_column(data, j, self.block).numbers(attributes[j], rows) for j in self.columns
        )
        return np.column_stack([places, data.part(LABELS, self.block)[rows], *cells])

    def add(self, total: Floats, reply: Floats) -> Floats:
        return np.concatenate([total, reply])


def find_giveaways(
    context: Context, model: Model, class_rows: Ints, right: Ints
) -> Plan[tuple[str, ...]]:
    """Only the columns of a nearly perfect model are looked at, so most fits pay nothing."""
    rows, schema = class_rows.sum(), context.layout.schema
    used = {model.schema.attributes[j].name for j in model.used_attributes()}
    if not used or rows - right.sum() > _SUSPICIOUS * (rows - class_rows.max()):
        return ()
    columns = tuple(j for j, attribute in enumerate(schema.attributes) if attribute.name in used)
    sample = yield from sum_blocks(context, TakeSample(0, 0, columns), "summarising")
    sample = sample[sample[:, 0].argsort()]
    sample = sample[sample[:, 1] < len(schema.classes)]
    labels = sample[:, 1].astype(np.int64)
    by_default = len(labels) - np.bincount(labels).max(initial=0)
    if by_default < _LEAST_ERRORS:
        return ()
    found = []
    for j, cells in zip(columns, sample[:, 2:].T, strict=True):
        errors = _errors_alone(cells, labels, schema.attributes[j].nominal)
        if errors <= max(1, _GIVEN_AWAY * by_default):
            found.append(schema.attributes[j].name)
    return tuple(found)


def _errors_alone(cells: Floats, labels: Ints, nominal: bool) -> int:
    """Guess that each row is like the one before it in the column's order.

    A class's first row is not held against the column, nor is the first of a recurring category.
    """
    order = cells.argsort(kind="stable")
    values, labels = np.nan_to_num(cells[order], nan=np.inf), labels[order]
    changes = labels[1:] != labels[:-1]
    if nominal:
        same = values[1:] == values[:-1]
        recurs = np.append(same[1:], False)
        return int(np.count_nonzero(np.where(same, changes, ~recurs)))
    return int(np.count_nonzero(changes)) - (len(np.unique(labels)) - 1)


def giveaway_lines(columns: tuple[str, ...]) -> list[str]:
    """For the training summary."""
    names = ",".join(columns)
    subject = "Column" if len(columns) == 1 else "Each of the columns"
    return [
        f"{subject} {listing(columns)} gives the class away: alone, it decides nearly every row.",
        "If it is known only after the outcome, leave it out with "
        f"{as_flag('ignore', names if names.isprintable() else 'NAME')}.",
    ]
