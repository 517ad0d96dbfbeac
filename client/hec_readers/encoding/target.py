"""Building the labels from batches of the target's cells."""

import numpy as np

from hec_miners.errors import HecError
from hec_miners.schema import Attribute
from hec_miners.table import MAX_CLASSES, Column
from hec_miners.wording import named, quote
from hec_readers.arrow import Cells, strings
from hec_readers.cells import ordered_texts, simplified
from hec_readers.encoding.columns import Dictionary, nominal_column
from hec_readers.inference.kinds import categories, lookalikes
from hec_readers.options import ReadOptions
from hec_readers.parsing.numerals import parse_numbers
from hec_readers.parsing.units import split_units
from hec_readers.source import CellError, Field

_FEW_CLASSES = 20
_MANY_CLASSES = 1000


class TargetBuilder:
    """Labels stay as typed. Raises CellError with the position of a row."""

    def __init__(self, field: Field, options: ReadOptions, rows: int | None = None) -> None:
        """Give the table's `rows` if only its distinct labels will be added."""
        self.field, self._options, self._rows = field, options, rows
        self.notices: list[str] = []
        self._dictionary = Dictionary()

    def add(self, cells: Cells) -> None:
        self._dictionary.add(simplified(cells))
        if len(self._dictionary.values) > 2 * MAX_CLASSES:  # refuse early, allowing for padding
            self._classes()

    def finish(self) -> tuple[Attribute, Column]:
        try:
            target = self._classes()
            self.notices += lookalikes(self.field, target)
            return target, nominal_column(self.field, target, self._dictionary, self._options)
        except CellError as error:
            raise self._dictionary.in_row(error) from None

    def _classes(self) -> Attribute:
        self._dictionary.merge()
        labels = categories(self.field, self._dictionary.values, self._options).values
        name = quote(self.field.name)
        if self.field.kind != "nominal" and self._measured(labels):
            raise HecError(
                f"the target {name} holds {len(labels):,} different numbers, so it is probably "
                "the wrong column: hec predicts classes, not continuous values. Name the class "
                f"column with {named('target')}, or give {named('categorical', self.field.name)} "
                "if each number is a class."
            )
        if len(labels) > MAX_CLASSES:
            raise HecError(
                f"the target {name} has more classes than the limit of {MAX_CLASSES:,}. "
                f"Name the class column with {named('target')}."
            )
        numbers = parse_numbers(strings(labels), ".")
        if self.field.values is None and not np.isnan(numbers).any():
            labels = tuple(labels[i] for i in np.argsort(numbers, kind="stable"))
        return Attribute(self.field.name, "nominal", labels)

    def _measured(self, labels: tuple[str, ...]) -> bool:
        if len(labels) <= _FEW_CLASSES:
            return False
        texts = ordered_texts(strings(labels), ())
        bare, units = split_units(texts)
        if len(units) == 1:
            texts = bare
        numbers = np.fmin(parse_numbers(texts, "."), parse_numbers(texts, ","))
        numbers = numbers[np.isfinite(numbers)]
        if len(numbers) < 0.9 * len(labels):
            return False
        rows = self._rows or len(self._dictionary.codes())
        return bool((numbers % 1).any()) or len(labels) > min(_MANY_CLASSES, rows / 2)
