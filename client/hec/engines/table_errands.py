"""What hosts do with the partitions of a table. No result grows with the number of rows."""

import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hec.engines.partition import Errand, Partition, write_table
from hec.engines.values import (
    known_positions,
    listable,
    merged,
    packed,
    packed_cells,
    positions,
    unpacked_cells,
)
from hec_miners.arrays import Array, Bools, Floats, Ints, UInt8s
from hec_miners.records import from_plain
from hec_miners.registry import CLASSIFIERS
from hec_miners.schema import Kind
from hec_miners.table import LABELS, WEIGHTS, Column, Table, cells_name, levels_name
from hec_protocol.values import unpack
from hec_readers import ReadOptions, matrix_rows
from hec_readers.arrow import Cells, bools, from_numpy, strings, view, whole
from hec_readers.cells import category_texts, simplified
from hec_readers.encoding.columns import checked
from hec_readers.encoding.encoders import Notation, OrderedEncoder
from hec_readers.inference.dates import DAY
from hec_readers.inference.identifiers import span_of
from hec_readers.source import CellError, Field


@dataclass(frozen=True)
class ListValues(Errand[tuple[UInt8s, ...]]):
    """The first `most` distinct values of some columns."""

    names: tuple[str, ...]
    most: int | None

    def run(self, partition: Partition) -> tuple[UInt8s, ...]:
        lists = [strings([])] * len(self.names)
        for columns in partition.blocks(self.names):
            for j, cells in enumerate(columns):
                if len(lists[j]) != self.most:
                    lists[j] = merged(lists[j], listable(cells))[: self.most]
        return tuple(map(packed_cells, lists))


@dataclass(frozen=True)
class FindRow(Errand[int | None]):
    """The first row with a value, for an error message."""

    name: str
    value: UInt8s

    def run(self, partition: Partition) -> int | None:
        start = 0
        for [cells] in partition.blocks([self.name]):
            if (found := positions(listable(cells), unpacked_cells(self.value)) == 0).any():
                return start + int(found.argmax())
            start += len(cells)
        return None


@dataclass(frozen=True)
class Lookup:
    """How to encode a column whose values have all been listed."""

    field: Field
    values: UInt8s
    codes: Array  # of those values
    levels: Floats | None
    missing: int  # the code for a gap

    def encode(self, cells: Cells) -> Array:
        return self.codes.take(known_positions(listable(cells), unpacked_cells(self.values)))


@dataclass(frozen=True)
class Parser:
    """How to encode an ordered column with too many values to list."""

    field: Field
    kind: Kind
    notation: Notation


@dataclass(frozen=True)
class Facts:
    """Of an encoded column. The first three concern the rows that are trained on."""

    low: float = np.inf
    high: float = -np.inf
    whole: bool = True  # every row has a whole number
    timed: bool = False  # as seconds, some are not at midnight
    gaps: int = 0

    def plus(self, other: "Facts") -> "Facts":
        low, high = min(self.low, other.low), max(self.high, other.high)
        whole, timed = self.whole and other.whole, self.timed or other.timed
        return Facts(low, high, whole, timed, self.gaps + other.gaps)


@dataclass(frozen=True)
class Encoded:
    class_rows: Ints  # and last those with no class
    facts: dict[str, Facts]
    parsed: dict[str, tuple[Notation, tuple[str, ...]]]  # how a parser ended, and its notices


@dataclass(frozen=True)
class Encode(Errand[Encoded]):
    """Store the arrays of a table. Columns with no coder are left out."""

    coders: tuple[Lookup | Parser | None, ...]
    target: Lookup | None
    class_weights: Floats | None
    options: ReadOptions
    decimal: str | None

    def run(self, partition: Partition) -> Encoded:
        coders = {j: coder for j, coder in enumerate(self.coders) if coder}
        parsers = {j: self._encoder(c) for j, c in coders.items() if isinstance(c, Parser)}
        facts = dict.fromkeys(coders, Facts())
        classes = self.target.missing if self.target else 1
        class_rows = np.zeros(classes + 1, np.int64)
        learnt = trained_classes(classes, self.class_weights)

        def blocks() -> Iterator[tuple[int, dict[str, Array]]]:
            start, read = 0, [*coders.values(), *filter(None, [self.target])]
            for columns in partition.blocks(coder.field.name for coder in read):
                rows, arrays = len(columns[0]), self._labels(columns[-1])
                labels = arrays.get(LABELS, np.zeros(rows, np.uint8))
                trained = learnt[labels]
                for (j, coder), cells in zip(coders.items(), columns, strict=False):
                    try:
                        arrays[cells_name(j)] = _encoded(coder, parsers.get(j), cells)
                    except CellError as error:
                        place = partition.heading.name, start + error.position, coder.field.name
                        raise error.at(*place) from None
                    facts[j] = facts[j].plus(_facts(coder, arrays[cells_name(j)], trained))
                class_rows[:] += np.bincount(labels, minlength=classes + 1)
                start += rows
                yield rows, arrays

        lookups = {j: coder for j, coder in coders.items() if isinstance(coder, Lookup)}
        levels = {levels_name(j): c.levels for j, c in lookups.items() if c.levels is not None}
        partition.store(blocks(), levels)
        return Encoded(
            class_rows,
            {coders[j].field.name: found for j, found in facts.items()},
            {coders[j].field.name: (e.notation, tuple(e.notices())) for j, e in parsers.items()},
        )

    def _encoder(self, parser: Parser) -> OrderedEncoder:
        encoder = OrderedEncoder(parser.field, parser.kind, self.options, self.decimal)
        encoder.notation = parser.notation
        return encoder

    def _labels(self, cells: Cells) -> dict[str, Array]:
        arrays = {LABELS: self.target.encode(cells)} if self.target else {}
        if self.class_weights is not None:
            arrays[WEIGHTS] = self.class_weights[arrays[LABELS]]
        return arrays


def trained_classes(classes: int, weights: Floats | None) -> Bools:
    """For each label, whether its rows are learnt from."""
    return (np.arange(classes + 1) < classes) & (True if weights is None else weights > 0)


def _encoded(coder: Lookup | Parser, encoder: OrderedEncoder | None, cells: Cells) -> Array:
    if isinstance(coder, Lookup):
        return coder.encode(cells)
    assert encoder
    return checked(encoder.encode(simplified(cells)), coder.kind)


def _facts(coder: Lookup | Parser, cells: Array, trained: Array) -> Facts:
    numbers, timed = cells[trained], False
    gaps = cells == coder.missing if isinstance(coder, Lookup) else np.isnan(cells)
    if isinstance(coder, Parser):
        timed = coder.kind in ("date", "datetime") and bool((cells % DAY > 0).any())
    elif cells.dtype.kind != "f":
        known = np.arange(coder.missing) if coder.levels is None else coder.levels
        numbers = np.append(known, np.nan)[np.flatnonzero(np.bincount(numbers))]
    whole = bool((np.floor(numbers) == numbers).all())
    return Facts(*span_of(numbers), whole, timed, int(np.count_nonzero(gaps)))


def stored_column(partition: Partition, j: int, block: int) -> Column:
    ranked = levels_name(j) in partition.stored.shared
    levels = partition.part(levels_name(j), block) if ranked else None
    return Column(partition.part(cells_name(j), block), levels)


@dataclass(frozen=True)
class Tally(Errand[UInt8s]):
    """How often each value meets each class, for one of several slices of a column's values."""

    column: int
    name: str
    gap: int | None  # the code that is no value
    missing: tuple[str, ...]
    slice: int
    slices: int

    def run(self, partition: Partition) -> UInt8s:
        path = partition.path(f"tally-{self.column}")
        if not path.exists():
            tallies = tallied(list(self._pairs(partition)))
            write_table(path, tallies.append_column("hash", hashes(tallies["key"])).sort_by("hash"))
        with pa.memory_map(str(path)) as stream:
            table = pa.ipc.open_stream(stream).read_all()
            ends = np.array([(self.slice + k << 63) // self.slices for k in (0, 1)], np.uint64)
            start, stop = view(whole(table["hash"]), np.uint64).searchsorted(ends)
            return packed(table[start:stop].drop_columns("hash"))

    def _pairs(self, partition: Partition) -> Iterator[pa.Table]:
        for block, keys in enumerate(self._keys(partition)):
            labels = partition.part(LABELS, block).astype(np.int64)
            columns = [keys, from_numpy(labels), from_numpy(np.ones_like(labels))]
            known = bools(keys.is_valid())
            if self.gap is not None:
                known = partition.part(cells_name(self.column), block) != self.gap
            table = pa.Table.from_arrays(columns, ["key", "label", "count"])
            yield tallied([table.filter(from_numpy(known))])

    def _keys(self, partition: Partition) -> Iterator[Cells]:
        if stored := partition.stored.arrays.get(cells_name(self.column)):
            for block in range(len(stored.chunks)):
                yield from_numpy(partition.part(cells_name(self.column), block))
        else:
            for [cells] in partition.blocks([self.name]):
                yield _composed(category_texts(simplified(cells), self.missing))


def tallied(tables: list[pa.Table]) -> pa.Table:
    groups = pa.concat_tables(tables).group_by(["key", "label"], use_threads=False)
    return groups.aggregate([("count", "sum")]).rename_columns({"count_sum": "count"})


def hashes(cells: Cells) -> Cells:
    """63 bits for each cell, the same on every machine."""
    from pandas.util import hash_array

    return from_numpy(hash_array(cells.to_numpy(zero_copy_only=False), categorize=False) >> 1)


def _composed(texts: Cells) -> Cells:
    """An accent that follows its letter makes no other category."""
    if bools(pc.string_is_ascii(texts)).sum() + texts.null_count == len(texts):
        return texts
    return pa.array([t and unicodedata.normalize("NFC", t) for t in texts.to_pylist()], pa.string())


@dataclass(frozen=True)
class Score(Errand[Ints]):
    """For each class, its rows and those of them that a model gets right."""

    algorithm: str
    model: UInt8s
    columns: tuple[int, ...]  # where the model's attributes are stored

    def run(self, partition: Partition) -> Ints:
        model = from_plain(CLASSIFIERS[self.algorithm].result, unpack(self.model.data))
        classes, step = len(model.schema.classes), matrix_rows(model)
        counts = np.zeros((2, classes + 1), np.int64)
        for block, rows in enumerate(partition.stored.block_rows):
            columns = tuple(stored_column(partition, j, block) for j in self.columns)
            table = Table(model.schema, columns, partition.part(LABELS, block))
            for part in (slice(start, start + step) for start in range(0, rows, step)):
                labels = table.labels[part]
                right = labels[labels == model.predict(table.matrix(part))]
                counts += [np.bincount(found, minlength=classes + 1) for found in (labels, right)]
        return counts[:, :classes]
