"""Typing and encoding a table whose rows stay with the hosts.

The readers' own builders run on each column's distinct values, as if those were its rows. What they
make of each value goes back to the hosts, which look their cells up in it.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from hec.engines.crew import Crew
from hec.engines.table_errands import (
    Encode,
    Facts,
    FindRow,
    ListValues,
    Lookup,
    Parser,
    Score,
    Tally,
    tallied,
    trained_classes,
)
from hec.engines.values import merged, packed_cells, unpacked, unpacked_cells
from hec.training import noting_set_aside
from hec_miners.arrays import Floats, Ints
from hec_miners.errors import HecError
from hec_miners.model import Model
from hec_miners.records import to_plain
from hec_miners.registry import CLASSIFIERS
from hec_miners.schema import Attribute, Schema, SetAside
from hec_miners.seam import Outcome
from hec_miners.table import LABELS, MAX_LEVELS, WEIGHTS, Column, Table, cells_name, levels_name
from hec_protocol.values import pack
from hec_readers import ReadOptions
from hec_readers.arrow import Cells, ints, strings, whole
from hec_readers.encoding.columns import ColumnBuilder
from hec_readers.encoding.target import TargetBuilder
from hec_readers.inference.identifiers import Spread, without_identifiers
from hec_readers.reading import (
    plan_fields,
    plan_training,
    remembering,
    same_columns,
    target_notices,
)
from hec_readers.source import CellError, Field

_MOST_LISTED = MAX_LEVELS + 1
_SLICE = 1 << 17  # counts of a value and a class that the driver holds at once


@dataclass
class Typed:
    """A column as its listed `values` show it. Text with more than were listed has no coder."""

    field: Field
    attribute: Attribute
    values: Cells
    column: Column  # those values, encoded
    coder: Lookup | Parser | None
    notices: Sequence[str]
    facts: Facts


class SpreadColumns:
    """A table with no target."""

    def __init__(self, crew: Crew, options: ReadOptions) -> None:
        self.crew, self._options = crew, options
        self._headings = crew.headings()
        if not self._headings:
            raise HecError("the data has no rows, only the names of its columns.")
        self.rows = sum(heading.rows for heading in self._headings.values())
        self._first = next(iter(self._headings.values())).source()
        self.columns: list[Typed] = []
        self.set_aside: tuple[SetAside, ...] = ()
        self._target: Typed | None = None
        self.class_rows: Ints = np.zeros(1, np.int64)  # and last those with no class

    @property
    def notices(self) -> list[str]:
        notices = [notice for heading in self._headings.values() for notice in heading.notices]
        columns = [*self.columns, *filter(None, [self._target])]
        return notices + [notice for column in columns for notice in column.notices]

    def read(self) -> Encode:
        """Type and encode every column."""
        fields, self.set_aside = plan_fields(self._first, self._options)
        if not fields:
            raise HecError("there are no columns left to read. Leave fewer out.")
        self.columns = self._typed(fields)
        self._list_whole(range(len(fields)))
        return self._encode()

    def _typed(self, fields: list[Field], most: int | None = _MOST_LISTED) -> list[Typed]:
        lists = self._listed(fields, most)
        return list(map(partial(self._built, most=most), fields, lists))

    def _listed(self, fields: list[Field], most: int | None) -> list[Cells]:
        for heading in self._headings.values():
            same_columns(self._first, heading.source(), fields)
        lists = [strings([])] * len(fields)
        for _, found in self.crew.each(ListValues(tuple(f.name for f in fields), most), "typing"):
            for j, values in enumerate(found):
                if len(lists[j]) != most:
                    lists[j] = merged(lists[j], unpacked_cells(values))[:most]
        return lists

    def _built(
        self, field: Field, values: Cells, most: int | None = _MOST_LISTED, target: bool = False
    ) -> Typed:
        builder = (
            TargetBuilder(field, self._options, self.rows)
            if target
            else ColumnBuilder(field, self._options, self._first.decimal)
        )
        try:
            builder.add(values)
            attribute, column = builder.finish()
        except CellError as error:
            raise self._placed(error, field, values) from None
        coder: Lookup | Parser | None = None
        if len(values) != most:
            missing = len(attribute.values if column.levels is None else column.levels)
            coder = Lookup(field, packed_cells(values), column.cells, column.levels, missing)
        elif isinstance(builder, ColumnBuilder) and not attribute.nominal:
            coder = Parser(field, attribute.kind, builder.notation)
        return Typed(field, attribute, values, column, coder, builder.notices, Facts())

    def _placed(self, error: CellError, field: Field, values: Cells) -> HecError:
        errand = FindRow(field.name, packed_cells(values[error.position : error.position + 1]))
        found = self.crew.each(errand, "typing")
        number, row = min((number, row) for number, row in found if row is not None)
        return error.at(self._headings[number].name, row, field.name)

    def _list_whole(self, among: Sequence[int]) -> bool:
        """List every value of the text columns that are to be used, as a model holds them all."""
        if wide := [j for j in among if self.columns[j].coder is None]:
            typed = self._typed([self.columns[j].field for j in wide], None)
            for j, column in zip(wide, typed, strict=True):
                self.columns[j] = column
        return bool(wide)

    def _encode(self, class_weights: Floats | None = None) -> Encode:
        """If a partition settles a notation that was still open, all are encoded again with it."""
        while True:
            target = self._target.coder if self._target else None
            assert not isinstance(target, Parser)
            coders = tuple(column.coder for column in self.columns)
            errand = Encode(coders, target, class_weights, self._options, self._first.decimal)
            self._run(errand)
            if all(c.coder is coder for c, coder in zip(self.columns, coders, strict=True)):
                return errand

    def _run(self, errand: Encode) -> None:
        self.class_rows = np.zeros(1, np.int64)
        named = {column.field.name: column for column in self.columns}
        for column in self.columns:
            column.facts = Facts()
        for _, encoded in self.crew.prepare(errand, "encoding"):
            self.class_rows = self.class_rows + encoded.class_rows
            for name, facts in encoded.facts.items():
                named[name].facts = named[name].facts.plus(facts)
            for name, (notation, notices) in encoded.parsed.items():
                column, parser = named[name], named[name].coder
                assert isinstance(parser, Parser)
                column.notices = max(column.notices, notices, key=len)
                if len(notation.ways) < len(parser.notation.ways):
                    column.coder = replace(parser, notation=notation)
                if column.facts.timed:
                    column.attribute = replace(column.attribute, kind="datetime")


class SpreadTable(SpreadColumns):
    """A table to train on."""

    def __init__(self, crew: Crew, options: ReadOptions, target: str | None) -> None:
        super().__init__(crew, options)
        fields, self.set_aside = plan_training(self._first, options, target)
        *lists, labels = self._listed(fields, _MOST_LISTED)
        self.columns = list(map(self._built, fields, lists))
        self._target = self.target = self._built(fields[-1], labels, target=True)
        self._kept: list[int] = []

    def schema(self) -> Schema:
        """Before identifiers are set aside."""
        attributes = tuple(column.attribute for column in self.columns)
        schema = Schema(attributes, self.target.attribute, self.set_aside)
        return remembering(schema, self._options, self._first.decimal)

    def label_table(self) -> Table:
        """A row for each of the target's values, and no column."""
        return Table(Schema((), self.target.attribute), (), self.target.column.cells)

    def train(
        self, algorithm: str, settings: Any, class_weights: Floats | None = None
    ) -> Outcome[Model]:
        """`class_weights` has one more for the rows with no class. The notices are all there."""
        self._encode(class_weights)
        noted = target_notices(self.target.attribute, int(self.class_rows[-1]), self.rows)
        declared = {column.field.name for column in self.columns if column.field.declared}
        evidence = _Evidence(self, self._options.missing, class_weights)
        schema, self._kept = without_identifiers(self.schema(), evidence, declared)
        if self._list_whole(self._kept):
            self._encode(class_weights)
            attributes = tuple(self.columns[j].attribute for j in self._kept)
            schema = replace(schema, attributes=attributes)
        names = {LABELS: LABELS, WEIGHTS: WEIGHTS}
        for new, old in enumerate(self._kept):
            names |= {cells_name(old): cells_name(new), levels_name(old): levels_name(new)}
        outcome = self.crew.run_held(CLASSIFIERS[algorithm], settings, schema, names)
        outcome = noting_set_aside(outcome)
        return replace(outcome, notices=(*self.notices, *noted, *outcome.notices))

    def score(self, model: Model) -> Ints:
        """For each class, its rows and those of them that the trained model gets right."""
        packed = np.frombuffer(pack(to_plain(model)), np.uint8)
        errand = Score(model.algorithm, packed, tuple(self._kept))
        counts: Ints = np.zeros((2, len(model.schema.classes)), np.int64)
        for _, found in self.crew.each(errand, "summarising"):
            counts += found
        return counts


class _Evidence:
    def __init__(
        self, table: SpreadTable, missing: tuple[str, ...], weights: Floats | None
    ) -> None:
        self._crew, self._columns, self._missing = table.crew, table.columns, missing
        self._trained = trained_classes(len(table.target.attribute.values), weights)
        self.rows, self.all_rows = int(table.class_rows[self._trained].sum()), table.rows

    def distinct(self, j: int) -> float:
        coder = self._columns[j].coder
        return coder.missing if isinstance(coder, Lookup) else math.inf

    def whole_span(self, j: int) -> tuple[float, float] | None:
        facts = self._columns[j].facts
        return (facts.low, facts.high) if facts.whole else None

    def repeats(self, j: int) -> bool:
        return any(size > 1 for size in self.spread(j).sizes)

    def varies(self, j: int) -> bool:
        column = self._columns[j]
        return column.coder is None or column.facts.low < column.facts.high

    def spread(self, j: int) -> Spread:
        """A slice of the values at a time, so that the driver never holds them all."""
        column, spread = self._columns[j], Spread()
        gap = column.coder.missing if isinstance(column.coder, Lookup) else None
        slices = math.ceil(min(self.all_rows, self.distinct(j) * len(self._trained)) / _SLICE)
        for part in range(slices):
            errand, tables = Tally(j, column.field.name, gap, self._missing, part, slices), []
            for _, found in self._crew.each(errand, "looking for identifiers"):
                tables.append(unpacked(found))
                if sum(map(len, tables[1:])) > _SLICE:
                    tables = [tallied(tables)]
            keys, labels, counts = map(whole, tallied(tables).select(["key", "label", "count"]))
            codes, trained = ints(keys.dictionary_encode().indices), self._trained[ints(labels)]
            spread.add(codes[trained], ints(labels)[trained], ints(counts)[trained])
        return spread
