"""Reading rows for a model to classify: by the names of its columns, and with its types."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from hec_miners.arrays import Floats, Ints
from hec_miners.errors import HecError
from hec_miners.model import Model
from hec_miners.schema import Attribute
from hec_miners.wording import counted, quote
from hec_readers.arrow import Cells, bools
from hec_readers.cells import category_texts, simplified
from hec_readers.encoding.encoders import CategoryEncoder, OrderedEncoder
from hec_readers.formats.files import Paths, open_sources
from hec_readers.options import ReadOptions
from hec_readers.parallel import Pool
from hec_readers.source import Batch, CellError, Source


@dataclass(frozen=True)
class Rows:
    """`labels` are class codes, then one code for "no class" and one for "unknown to the model"."""

    matrix: Floats
    labels: Ints | None = None


def matrix_rows(model: Model) -> int:
    """How many rows to classify at once: a matrix and its probabilities should stay small."""
    schema = model.schema
    return min(1 << 16, max(64, (1 << 21) // (len(schema.attributes) + len(schema.classes))))


class MatrixReader:
    """Streams any number of rows in bounded memory. `notices` is complete after the last."""

    def __init__(
        self, model: Model, options: ReadOptions | None = None, target: str | None = None
    ) -> None:
        """With a `target`, the true labels are read too, from the column of that name."""
        options = options or ReadOptions()
        self._options = replace(options, missing=(*model.schema.missing, *options.missing))
        self._model, self._target = model, target
        self._used = model.used_attributes()
        self._categories: dict[tuple[Attribute, bool], CategoryEncoder] = {}
        self._notices: list[str] = []

    @property
    def notices(self) -> list[str]:
        unseen = (notice for encoder in self._categories.values() for notice in encoder.notices())
        return list(dict.fromkeys([*self._notices, *unseen]))

    def read(self, paths: Paths, threads: int | None = None) -> Iterator[Rows]:
        with Pool(threads) as pool:
            for source in open_sources(paths, self._options, pool):
                yield from self.read_source(source)

    def read_source(self, source: Source) -> Iterator[Rows]:
        schema = self._model.schema
        attributes = [schema.attributes[j] for j in self._used]
        wanted = [source.position(a.name, "which the model needs") for a in attributes]
        if self._target is not None:
            attributes.append(schema.target)
            wanted.append(source.position(self._target, "which should hold the true classes"))
        forced = source.chosen(self._options.numeric, "--numeric")
        encoders = [
            self._encoder(source, j, attribute, j in forced)
            for j, attribute in zip(wanted, attributes, strict=True)
        ]
        start = 0
        for batch in _without_blank_end(source, source.batches(wanted)):
            columns = []
            for encoder, cells, attribute in zip(encoders, batch.columns, attributes, strict=True):
                try:
                    columns.append(encoder.encode(simplified(cells)))
                except CellError as error:
                    raise error.at(source.name, start + error.position, attribute.name) from None
            labels = (
                None if self._target is None else self._labels(batch.columns[-1], columns.pop())
            )
            yield from self._matrices(batch.rows, columns, labels)
            start += batch.rows
        self._notices += source.notices
        self._notices += [n for e in encoders if isinstance(e, OrderedEncoder) for n in e.notices()]

    def _encoder(
        self, source: Source, position: int, attribute: Attribute, forced: bool
    ) -> CategoryEncoder | OrderedEncoder:
        field = replace(source.fields[position], forced=forced)
        if field.unusable:
            raise HecError(
                f"{source.name}: the model needs {quote(field.name)}, but {field.unusable}."
            )
        if not attribute.nominal:
            # The guess that the user had to overrule in training is not made again.
            trusted = self._model.schema.decimal in (None, source.decimal)
            decimal = source.decimal if trusted else None
            return OrderedEncoder(field, attribute.kind, self._options, decimal)
        key = attribute, field.values is not None  # shared by files, to count unseen values once
        if key not in self._categories:
            self._categories[key] = CategoryEncoder(field, attribute, self._options)
        return self._categories[key]

    def _labels(self, cells: Cells, codes: Floats) -> Ints:
        given = bools(category_texts(simplified(cells), self._options.missing).is_valid())
        return np.where(np.isnan(codes), len(self._model.schema.classes) + given, codes).astype(int)

    def _matrices(self, rows: int, columns: list[Floats], labels: Ints | None) -> Iterator[Rows]:
        step = matrix_rows(self._model)
        for start in range(0, rows, step):
            part = slice(start, start + step)
            matrix = np.full((min(step, rows - start), len(self._model.schema.attributes)), np.nan)
            for j, column in zip(self._used, columns, strict=True):
                matrix[:, j] = column[part]
            yield Rows(matrix, None if labels is None else labels[part])


def _without_blank_end(source: Source, batches: Iterator[Batch]) -> Iterator[Batch]:
    """Rows of empty cells stay if data follows, so that predictions line up with their rows."""
    held: list[Batch] = []
    for batch in batches:
        end = batch.rows
        if batch.blank is not None:
            end = int(np.flatnonzero(~batch.blank).max(initial=-1)) + 1
        if end:
            yield from held
            held = []
            yield Batch(end, [cells[:end] for cells in batch.columns])
        if end < batch.rows:
            held.append(Batch(batch.rows - end, [cells[end:] for cells in batch.columns]))
    if held:
        rows = counted(sum(batch.rows for batch in held), "blank row")
        source.notices.append(f"{source.name}: skipped {rows} at the end.")
