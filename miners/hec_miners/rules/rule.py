"""Class rules as a model file holds them."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from hec_miners.arrays import Bools, Floats, Ints
from hec_miners.schema import Attribute, Schema

_CHUNK_ROWS = 1 << 15
_CHUNK_BYTES = 1 << 26


@dataclass(frozen=True)
class Condition:
    """A nominal attribute has `value`, or an ordered one lies in `above < x <= up_to`.

    An open end is None. A missing or unseen value meets no condition.
    """

    attribute: int
    value: int | None = None  # a position in the attribute's values
    above: float | None = None
    up_to: float | None = None

    def holds(self, cells: Floats) -> Bools:
        met: Bools
        if self.value is not None:
            met = cells == self.value
        else:
            met = cells <= (np.inf if self.up_to is None else self.up_to)
        return met if self.above is None else met & (cells > self.above)

    def text(self, attribute: Attribute) -> str:
        name, show = attribute.name, attribute.format
        if self.value is not None:
            return f"{name} = {attribute.values[self.value]}"
        if self.up_to is None:
            return f"{name} > {show(self.above or 0)}"
        lower = "" if self.above is None else f"{show(self.above)} < "
        return f"{lower}{name} <= {show(self.up_to)}"

    def fits(self, schema: Schema) -> bool:
        if not 0 <= self.attribute < len(schema.attributes):
            return False
        attribute = schema.attributes[self.attribute]
        ends = [end for end in (self.above, self.up_to) if end is not None]
        if attribute.nominal:
            return not ends and self.value in range(len(attribute.values))
        return self.value is None and bool(ends) and all(map(math.isfinite, ends))


@dataclass(frozen=True)
class Rule:
    """If all `conditions` hold, the class is `label`, a position in the schema's classes.

    `class_counts` are of all training rows that meet the conditions, whatever other rules say.
    """

    conditions: tuple[Condition, ...]
    label: int
    class_counts: tuple[int, ...]

    @property
    def matched(self) -> int:
        return sum(self.class_counts)

    @property
    def correct(self) -> int:
        return self.class_counts[self.label]

    @property
    def confidence(self) -> float:
        return self.correct / self.matched

    def text(self, schema: Schema) -> str:
        tests = " and ".join(c.text(schema.attributes[c.attribute]) for c in self.conditions)
        return f"if {tests} then {schema.classes[self.label]}"


def matches(
    rules: Sequence[Rule], matrix: Floats, row_bytes: int = 1
) -> Iterator[tuple[slice, Iterator[Bools]]]:
    """Chunks of rows, each with the rows in it that every rule in turn matches.

    `row_bytes` is the memory that the caller takes for each row of a chunk.
    """
    numbers: dict[Condition, int] = {}
    numbered = [[numbers.setdefault(c, len(numbers)) for c in rule.conditions] for rule in rules]
    attributes = {condition.attribute for condition in numbers}
    size = max(
        1, min(_CHUNK_ROWS, _CHUNK_BYTES // (len(numbers) + 8 * len(attributes) + row_bytes))
    )
    for start in range(0, len(matrix), size):
        chunk = slice(start, start + size)
        columns = {j: np.ascontiguousarray(matrix[chunk, j]) for j in attributes}
        met = [condition.holds(columns[condition.attribute]) for condition in numbers]
        yield chunk, _intersections(met, numbered)


def first_matches(rules: Sequence[Rule], matrix: Floats) -> Ints:
    """The position of each row's first matching rule, or one past the last."""
    first = np.full(len(matrix), len(rules), np.int64)
    for chunk, matched_by_rule in matches(rules, matrix):
        undecided = np.ones(len(first[chunk]), np.bool_)
        for position, matched in enumerate(matched_by_rule):
            rows = np.flatnonzero(matched & undecided)
            first[chunk][rows], undecided[rows] = position, False
    return first


def _intersections(met: list[Bools], rules: list[list[int]]) -> Iterator[Bools]:
    for first, *others in rules:
        matched = met[first]
        for other in others:
            matched = matched & met[other]
        yield matched
