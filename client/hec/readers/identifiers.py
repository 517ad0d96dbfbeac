"""Setting aside columns that name rows instead of describing them.

A tree would split on them and learn nothing that holds for new rows. Only the rows that are trained
on are looked at, so cross-validation can do this inside each fold.
"""

import math
import re
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from hec_miners.arrays import Array, Bools, Floats, Ints
from hec_miners.schema import Attribute, SetAside
from hec_miners.table import Column, Table

_MIN_ROWS = 10  # in fewer, any column may look like an identifier
_MANY_VALUES = 100
_MIN_BITS_PER_VALUE = 0.1  # so that a few repeated rows do not make an identifier pay
_ID_WORDS = {"id", "index", "idx", "key", "row", "rowid", "rownames", "serial", "unnamed"}
_MEASURE_WORDS = {"age", "year", "time", "timestamp", "epoch"}
_FIRST_TIMESTAMP = 1e9


def set_aside_identifiers(table: Table, declared: Collection[str] = ()) -> Table:
    """`declared` names the columns to keep as they are."""
    schema = table.schema
    trained = table.labels < len(schema.classes)
    if table.weights is not None:
        trained &= table.weights > 0
    rows = int(np.count_nonzero(trained))
    reasons = {
        j: reason
        for j, attribute in enumerate(schema.attributes)
        if attribute.name not in declared and (reason := _reason(table, j, trained, rows))
    }
    kept = [j for j in range(len(table.columns)) if j not in reasons]
    if not reasons:
        return table
    if not any(_varies(table.columns[j], schema.attributes[j], trained) for j in kept):
        return table  # there would be nothing left to learn from
    set_aside = [SetAside(schema.attributes[j].name, reason) for j, reason in reasons.items()]
    schema = replace(
        schema,
        attributes=tuple(schema.attributes[j] for j in kept),
        set_aside=(*schema.set_aside, *set_aside),
    )
    return replace(table, schema=schema, columns=tuple(table.columns[j] for j in kept))


def _reason(table: Table, j: int, trained: Bools, rows: int) -> str:
    attribute, column = table.schema.attributes[j], table.columns[j]
    distinct = len(attribute.values if column.levels is None else column.levels)
    if not distinct and not column.raw:
        return "it has no values"
    if rows < _MIN_ROWS:
        return ""
    if attribute.nominal and distinct >= min(_MANY_VALUES, 0.9 * rows):
        known = trained & (column.cells < distinct)
        return _text_reason(column.cells[known], table.labels[known], rows)
    if attribute.kind == "numeric" and (column.raw or distinct >= rows):
        if (column.numbers(attribute, slice(64))[trained[:64]] % 1).any():
            return ""
        return _number_reason(attribute.name, column.numbers(attribute)[trained], table.rows)
    return ""


def _number_reason(name: str, numbers: Floats, all_rows: int) -> str:
    if (numbers % 1).any():  # NaN counts: identifiers have no gaps
        return ""
    words = set(re.findall("[a-z]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", name).lower()))
    measure = words & _MEASURE_WORDS or numbers.min() >= _FIRST_TIMESTAMP
    counts_rows = np.ptp(numbers) < all_rows and not measure
    if not (counts_rows or words & _ID_WORDS) or (np.diff(np.sort(numbers)) == 0).any():
        return ""
    return "it looks like an identifier: a different whole number in every row"


def _text_reason(codes: Array, labels: Array, rows: int) -> str:
    sizes = np.bincount(codes)
    values = int(np.count_nonzero(sizes))
    if values < min(_MANY_VALUES, 0.9 * rows):
        return ""
    if values == len(codes):
        return "it looks like an identifier: a different value in every row"
    if _bits_saved(codes, labels, sizes[sizes > 0]) > _MIN_BITS_PER_VALUE * values:
        return ""
    return f"it looks like an identifier: {values:,} values that say too little about the class"


def _bits_saved(codes: Array, labels: Array, sizes: Ints) -> float:
    """How much shorter the labels become when each value has its own class frequencies.

    A value's labels are coded one after another, with frequencies that start as the whole table's
    and weigh as much as one row. Learning them costs about half a log2 of the branch's size, and a
    value that occurs once saves nothing.
    """
    totals = np.bincount(labels)
    shares = totals / len(labels)
    pairs, counts = np.unique(codes.astype(np.int64) * len(totals) + labels, return_counts=True)
    priors = shares[pairs % len(totals)]
    by_value = _log_gammas(counts + priors) - _log_gammas(priors) - _log_gammas(sizes + 1.0)
    pooled = float(totals[totals > 0] @ np.log(shares[totals > 0]))
    return (by_value - pooled) / math.log(2)


def _log_gammas(numbers: Array) -> float:
    distinct, counts = np.unique(numbers, return_counts=True)
    return math.fsum(count * math.lgamma(x) for x, count in zip(distinct, counts, strict=True))


def _varies(column: Column, attribute: Attribute, trained: Bools) -> bool:
    numbers = column.numbers(attribute)[trained]
    return bool(np.fmin.reduce(numbers, initial=np.inf) < np.fmax.reduce(numbers, initial=-np.inf))
