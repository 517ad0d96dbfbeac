"""Setting aside columns that name rows instead of describing them.

A tree would split on them and learn nothing that holds for new rows. Only the rows that are trained
on are looked at, so cross-validation can do this inside each fold.
"""

import math
import re
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from typing import Protocol

import numpy as np

from hec_miners.arrays import Array, Floats
from hec_miners.schema import Schema, SetAside
from hec_miners.table import Table
from hec_miners.wording import quote
from hec_readers.inference.kinds import unread_form

_MIN_ROWS = 10  # in fewer, any column may look like an identifier
_MANY_VALUES = 100
_MIN_BITS_PER_VALUE = 0.1  # so that a few repeated rows do not make an identifier pay
_ID_WORDS = {"id", "index", "idx", "key", "row", "rowid", "rownames", "serial", "unnamed"}
_MEASURE_WORDS = {"age", "year", "time", "timestamp", "epoch"}
_FIRST_TIMESTAMP = 1e9


@dataclass
class Spread:
    """How a column's values share out the rows and their classes. It names no value."""

    sizes: Counter[int] = field(default_factory=Counter)  # values, by their number of rows
    cells: Counter[tuple[int, int]] = field(default_factory=Counter)  # by class and rows in it

    def add(self, codes: Array, labels: Array, counts: Array) -> None:
        """Some values, by codes from 0: for each class that has one, its count there."""
        sizes = np.bincount(codes, counts).astype(np.int64)
        self.sizes.update(dict(_tallied(sizes[sizes > 0])))
        span = int(labels.max(initial=0)) + 1
        self.cells.update({(k % span, k // span): n for k, n in _tallied(counts * span + labels)})


class Evidence(Protocol):
    """What is asked of a table's columns, wherever its rows are. It concerns the trained rows."""

    rows: int
    all_rows: int

    def distinct(self, j: int) -> float:
        """In all rows. Infinite for a column with too many values to list."""

    def whole_span(self, j: int) -> tuple[float, float] | None:
        """The least and greatest value, if every row has a whole number."""

    def repeats(self, j: int) -> bool: ...

    def spread(self, j: int) -> Spread: ...

    def varies(self, j: int) -> bool: ...


def set_aside_identifiers(table: Table, declared: Collection[str] = ()) -> Table:
    """`declared` names the columns to keep as they are."""
    schema, kept = without_identifiers(table.schema, _TableEvidence(table), declared)
    if len(kept) == len(table.columns):
        return table
    return replace(table, schema=schema, columns=tuple(table.columns[j] for j in kept))


def without_identifiers(
    schema: Schema, evidence: Evidence, declared: Collection[str]
) -> tuple[Schema, list[int]]:
    """The schema that is left, and where its attributes were."""
    reasons = {
        j: reason
        for j, attribute in enumerate(schema.attributes)
        if attribute.name not in declared and (reason := _reason(schema, evidence, j))
    }
    kept = [j for j in range(len(schema.attributes)) if j not in reasons]
    if not reasons or not any(map(evidence.varies, kept)):  # something must be left to learn from
        return schema, list(range(len(schema.attributes)))
    set_aside = [SetAside(schema.attributes[j].name, reason) for j, reason in reasons.items()]
    attributes = tuple(schema.attributes[j] for j in kept)
    return replace(schema, attributes=attributes, set_aside=(*schema.set_aside, *set_aside)), kept


def _reason(schema: Schema, evidence: Evidence, j: int) -> str:
    attribute, distinct, rows = schema.attributes[j], evidence.distinct(j), evidence.rows
    if not distinct:
        return "it has no values"
    if rows < _MIN_ROWS:
        return ""
    if attribute.nominal and distinct >= min(_MANY_VALUES, 0.9 * rows):
        reason = _text_reason(evidence.spread(j), rows)
        if reason and (example := unread_form(attribute.values)):
            return (
                f"hec cannot read cells such as {quote(example)} as numbers or dates, and as "
                "categories they are too many. To learn from them, write them like 1234.5 or "
                "2024-01-31"
            )
        return reason
    has_unit = attribute.notation is not None and attribute.notation.unit is not None
    if attribute.kind == "numeric" and distinct >= rows and not has_unit:
        return _number_reason(attribute.name, evidence, j)
    return ""


def _number_reason(name: str, evidence: Evidence, j: int) -> str:
    if (span := evidence.whole_span(j)) is None:
        return ""
    words = set(re.findall("[a-z]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", name).lower()))
    measure = words & _MEASURE_WORDS or span[0] >= _FIRST_TIMESTAMP
    counts_rows = span[1] - span[0] < evidence.all_rows and not measure
    if not (counts_rows or words & _ID_WORDS) or evidence.repeats(j):
        return ""
    return "it looks like an identifier: a different whole number in every row"


def _text_reason(spread: Spread, rows: int) -> str:
    values = spread.sizes.total()
    if values < min(_MANY_VALUES, 0.9 * rows):
        return ""
    if values == spread.sizes[1]:
        return "it looks like an identifier: a different value in every row"
    if _bits_saved(spread) > _MIN_BITS_PER_VALUE * values:
        return ""
    return f"it looks like an identifier: {values:,} values that say too little about the class"


def _bits_saved(spread: Spread) -> float:
    """How much shorter the labels become when each value has its own class frequencies.

    A value's labels are coded one after another, with frequencies that start as the whole table's
    and weigh as much as one row. Learning them costs about half a log2 of the branch's size, and a
    value that occurs once saves nothing.
    """
    totals: Counter[int] = Counter()
    for (label, count), times in spread.cells.items():
        totals[label] += count * times
    rows = totals.total()
    shares = {label: total / rows for label, total in totals.items()}
    terms = [-total * math.log(shares[label]) for label, total in totals.items()]
    terms += [-times * math.lgamma(size + 1) for size, times in spread.sizes.items()]
    terms += [
        times * (math.lgamma(count + shares[label]) - math.lgamma(shares[label]))
        for (label, count), times in spread.cells.items()
    ]
    return math.fsum(terms) / math.log(2)


def _tallied(numbers: Array) -> Iterable[tuple[int, int]]:
    distinct, counts = np.unique(numbers, return_counts=True)
    return zip(distinct.tolist(), counts.tolist(), strict=True)


class _TableEvidence:
    def __init__(self, table: Table) -> None:
        self._table, self._trained = table, table.labels < len(table.schema.classes)
        if table.weights is not None:
            self._trained &= table.weights > 0
        self.rows, self.all_rows = int(np.count_nonzero(self._trained)), table.rows

    def distinct(self, j: int) -> float:
        column, values = self._table.columns[j], self._table.schema.attributes[j].values
        return math.inf if column.raw else len(values if column.levels is None else column.levels)

    def whole_span(self, j: int) -> tuple[float, float] | None:
        if (self._numbers(j, slice(64)) % 1).any():
            return None
        numbers = self._numbers(j)
        # NaN counts: identifiers have no gaps.
        return None if (numbers % 1).any() else (numbers.min(), numbers.max())

    def repeats(self, j: int) -> bool:
        return bool((np.diff(np.sort(self._numbers(j))) == 0).any())

    def spread(self, j: int) -> Spread:
        codes, classes = self._table.columns[j].cells, len(self._table.schema.classes)
        known = self._trained & (codes < self.distinct(j))
        pairs = codes[known].astype(np.int64) * classes + self._table.labels[known]
        pairs, counts = np.unique(pairs, return_counts=True)
        spread = Spread()
        spread.add(pairs // classes, pairs % classes, counts)
        return spread

    def varies(self, j: int) -> bool:
        low, high = span_of(self._numbers(j))
        return low < high

    def _numbers(self, j: int, rows: slice = slice(None)) -> Floats:
        numbers = self._table.columns[j].numbers(self._table.schema.attributes[j], rows)
        return numbers[self._trained[rows]]


def span_of(numbers: Floats) -> tuple[float, float]:
    """The least and the greatest that are not NaN."""
    low, high = np.fmin.reduce(numbers, initial=np.inf), np.fmax.reduce(numbers, initial=-np.inf)
    return float(low), float(high)
