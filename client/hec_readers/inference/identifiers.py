"""Setting aside columns that name rows instead of describing them.

A tree would split on them and learn nothing that holds for new rows. Only the rows that are trained
on are looked at, so cross-validation can do this inside each fold.
"""

import math
import re
from dataclasses import dataclass

import numpy as np

from hec_miners.arrays import Array, Bools, Floats
from hec_miners.schema import Attribute
from hec_miners.table import MAX_LEVELS, Column
from hec_miners.wording import quote
from hec_readers.inference.kinds import unread_form

SAMPLE_OF_WIDE = 200  # values that stand for a text column with too many to list

_MIN_ROWS = 10  # in fewer, any column may look like an identifier
_MANY_VALUES = 100
_MIN_BITS_PER_VALUE = 0.1  # so that a few repeated rows do not make an identifier pay
_ID_WORDS = {"id", "index", "idx", "key", "row", "rowid", "rownames", "serial", "unnamed"}
_MEASURE_WORDS = {"age", "year", "time", "timestamp", "epoch"}
_FIRST_TIMESTAMP = 1e9


@dataclass(frozen=True, eq=False)
class TrainedColumn:
    attribute: Attribute
    column: Column
    distinct: int | None  # values in all rows; None for a raw column
    labels: Array
    trained: Bools  # the rows to look at

    def numbers(self) -> Floats:
        """Its values, or its codes if it is nominal."""
        if not self.attribute.nominal:
            return self.column.numbers(self.attribute)[self.trained]
        codes = self.column.cells[self.trained]
        return np.where(codes == self.distinct, np.nan, codes)

    def vary(self) -> bool:
        numbers = self.numbers()
        return bool(
            np.fmin.reduce(numbers, initial=np.inf) < np.fmax.reduce(numbers, initial=-np.inf)
        )


def is_suspect(attribute: Attribute, distinct: int | None, rows: int) -> bool:
    """Whether a column has no values, or enough to be an identifier among so many rows."""
    if distinct == 0:
        return True
    if attribute.nominal:
        return distinct is None or distinct >= min(_MANY_VALUES, 0.9 * rows)
    has_unit = attribute.notation is not None and attribute.notation.unit is not None
    return attribute.kind == "numeric" and not has_unit and (distinct is None or distinct >= rows)


def reason_to_set_aside(cells: TrainedColumn) -> str | None:
    attribute, rows = cells.attribute, int(np.count_nonzero(cells.trained))
    if cells.distinct == 0:
        return "it has no values"
    if rows < _MIN_ROWS or not is_suspect(attribute, cells.distinct, rows):
        return None
    if not attribute.nominal:
        return _number_reason(cells)
    reason = _text_reason(cells, rows)
    wide = len(attribute.values) > MAX_LEVELS
    if reason and (example := unread_form(attribute.values[: SAMPLE_OF_WIDE if wide else None])):
        return (
            f"hec cannot read cells such as {quote(example)} as numbers or dates, and as "
            "categories they are too many. To learn from them, write them like 1234.5 or "
            "2024-01-31"
        )
    return reason


def _number_reason(cells: TrainedColumn) -> str | None:
    numbers, name = cells.numbers(), cells.attribute.name
    if (numbers % 1).any():  # NaN counts: identifiers have no gaps
        return None
    words = set(re.findall("[a-z]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", name).lower()))
    measure = words & _MEASURE_WORDS or numbers.min() >= _FIRST_TIMESTAMP
    counts_rows = numbers.max() - numbers.min() < len(cells.trained) and not measure
    if not (counts_rows or words & _ID_WORDS) or (np.diff(np.sort(numbers)) == 0).any():
        return None
    return "it looks like an identifier: a different whole number in every row"


def _text_reason(cells: TrainedColumn, rows: int) -> str | None:
    known = cells.trained & (cells.column.cells != cells.distinct)
    codes, labels = cells.column.cells[known].astype(np.int64), cells.labels[known]
    sizes = np.bincount(codes)
    sizes = sizes[sizes > 0]
    if len(sizes) < min(_MANY_VALUES, 0.9 * rows):
        return None
    if len(sizes) == len(codes):
        return "it looks like an identifier: a different value in every row"
    if _bits_saved(codes, labels, sizes) > _MIN_BITS_PER_VALUE * len(sizes):
        return None
    return f"it looks like an identifier: {len(sizes):,} values that say too little about the class"


def _bits_saved(codes: Array, labels: Array, sizes: Array) -> float:
    """How much shorter the labels become when each value has its own class frequencies.

    A value's labels are coded one after another, with frequencies that start as the whole table's
    and weigh as much as one row. Learning them costs about half a log2 of the branch's size, and a
    value that occurs once saves nothing.
    """
    totals = np.bincount(labels)
    shares, classes = totals / len(labels), len(totals)
    pairs, counts = np.unique(codes * classes + labels, return_counts=True)
    terms = [-total * math.log(share) for total, share in zip(totals, shares, strict=True) if total]
    terms += [-times * math.lgamma(size + 1) for size, times in _tallied(sizes)]
    for cell, times in _tallied(counts * classes + pairs % classes):
        count, share = cell // classes, shares[cell % classes]
        terms.append(times * (math.lgamma(count + share) - math.lgamma(share)))
    return math.fsum(terms) / math.log(2)


def _tallied(numbers: Array) -> list[tuple[int, int]]:
    distinct, counts = np.unique(numbers, return_counts=True)
    return list(zip(distinct.tolist(), counts.tolist(), strict=True))
