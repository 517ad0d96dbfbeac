"""Building the labels from batches of the target's cells."""

from dataclasses import replace

import numpy as np

from hec_miners.arrays import Array, Floats, Ints
from hec_miners.errors import HecError
from hec_miners.schema import Attribute
from hec_miners.table import MAX_CLASSES, Column
from hec_miners.wording import listing, named, quote, shown
from hec_readers.arrow import Cells, among, bools, matches, select, strings
from hec_readers.cells import category_texts, ordered_texts
from hec_readers.encoding.columns import Dictionary, nominal_column
from hec_readers.identity import identities
from hec_readers.inference.identifiers import name_words
from hec_readers.inference.kinds import categories, lookalikes
from hec_readers.options import ReadOptions
from hec_readers.parsing.dates import durations_in_seconds
from hec_readers.parsing.numerals import parse_numbers
from hec_readers.parsing.units import split_units
from hec_readers.source import CellError, Field

_FEW_CLASSES = 20
_MANY_CLASSES = 1000
_LIKE_NEIGHBOURS = 0.6  # the correlation of the sizes of adjacent values, from which they are alike
_CLASS_WORDS = "class label category id code type kind group cluster letter digit species topic"
_QUANTITY_WORDS = (
    "age seconds secs minutes mins hours hrs days weeks months years duration delay wait time "
    "count amount price cost quantity qty total length distance weight height income salary sales"
)
# What programs write for a missing label. Words such as None and N/A are often answers.
GAP_MARKS = ("NA", "NaN", "nan", "<NA>", "NULL", "\\N", "#N/A")
_NUMBER_OR_BOOLEAN = r"True|False|-?\d+(\.\d+)?"


class TargetBuilder:
    """Raises CellError with the position of a row."""

    def __init__(
        self, field: Field, options: ReadOptions, rows: Ints | None = None, nameless: bool = False
    ) -> None:
        """If only distinct labels will be added, give the `rows` that each of them stands for.

        A `nameless` target has a name of hec's own, which says nothing of what it holds.
        """
        self._words = set() if nameless else name_words(field.name)
        self.field, self._options, self._rows = field, options, rows
        self.notices: list[str] = []
        self._dictionary = Dictionary()

    def add(self, cells: Cells) -> None:
        self._dictionary.add(cells)
        if len(self._dictionary.values) > 4 * MAX_CLASSES:  # refuse early, allowing for twins
            self._classes()

    def has_category(self, text: str) -> bool:
        return self._dictionary.has_category(text)

    def finish(self) -> tuple[Attribute, Column]:
        try:
            target = self._classes()
            self.notices += lookalikes(self.field, target)
            column = nominal_column(self.field, target, self._dictionary, self._options)
        except CellError as error:
            raise self._dictionary.in_row(error) from None
        if self.field.kind != "nominal" and len(target.values) > _FEW_CLASSES:
            sizes = np.bincount(column.cells, self._rows, len(target.values) + 1)[:-1]
            self._check_not_quantity(target.values, sizes)
        return target, column

    def _classes(self) -> Attribute:
        self._dictionary.merge()
        values, name = self._dictionary.values, quote(self.field.name)
        if self.field.kind != "nominal" and (mark := self._gap_mark()):
            self._options = replace(self._options, missing=(*self._options.missing, mark))
            self.notices.append(
                f"in the target {name}, {quote(mark)} counts as no class. If it is a class, give "
                f"{named('categorical', self.field.name)}."
            )
        # Beside words, 1 and 1.0 were typed by a person, since no program took them for numbers.
        texts = identities(category_texts(values, self._options.missing)).drop_null()
        as_typed = not matches(texts, rf"{_NUMBER_OR_BOOLEAN}|\d+[-:]\d\d[-:].*").all()
        labels = categories(self.field, values, self._options, as_typed).values
        if len(labels) > MAX_CLASSES:
            if self.field.kind != "nominal":
                self._check_not_quantity(labels, np.ones(len(labels)))
            raise HecError(
                f"the target {name} has more classes than the limit of {MAX_CLASSES:,}. "
                f"Name the class column with {named('target')}."
            )
        numbers = parse_numbers(strings(labels), ".")
        if self.field.values is None and not np.isnan(numbers).any():
            labels = tuple(labels[i] for i in np.argsort(numbers, kind="stable"))
        return Attribute(self.field.name, "nominal", labels)

    def _gap_mark(self) -> str | None:
        """The label that stands for none, as NA does in R's files."""
        texts = category_texts(self._dictionary.values, self._options.missing).drop_null().unique()
        is_word = bools(ordered_texts(texts, ()).is_null())
        others, marks = select(texts, ~is_word), select(texts, among(texts, GAP_MARKS))
        # A table that has NA beside null was not written so by a program.
        if len(marks) != 1 or not len(others) or among(texts, ["null"]).any():
            return None
        mark, name = marks[0].as_py(), self.field.name
        codes = matches(others, "[A-Z]{2,5}") & ~among(others, ["YES", "NO", "TRUE", "FALSE"])
        if mark == "NA" and codes.all():
            beside = listing(others.sort().to_pylist(), 3)
            raise HecError(
                f"the target {quote(name)} has 'NA' beside {beside}. "
                f"Give {named('categorical', name)} if it is a class, or empty those cells if it "
                "means that a row has none."
            )
        return str(mark)

    def _check_not_quantity(self, labels: tuple[str, ...], sizes: Array) -> None:
        texts = ordered_texts(strings(labels), ())
        bare, units = split_units(durations_in_seconds(texts))
        if len(units) > 1:
            return
        numbers = np.fmin(parse_numbers(bare, "."), parse_numbers(bare, ","))
        known = np.flatnonzero(np.isfinite(numbers))
        if len(known) < 0.9 * len(labels):
            return
        known = known[numbers[known].argsort()]
        numbers, sizes, name = numbers[known], sizes[known], self.field.name
        if not (units or _is_quantity(self._words, numbers, sizes)):
            return
        middle = labels[known[sizes.cumsum().searchsorted(sizes.sum() / 2)]]
        raise HecError(
            f"the target {quote(name)} holds {len(labels):,} different numbers, so it is "
            "probably the wrong column, or a quantity: hec predicts classes, not continuous "
            f"values. Name the class column with {named('target')}. To predict the quantity, cut "
            f"it into classes in a new column, such as up to {shown(middle)} and over (with IF in "
            f"a spreadsheet, or pandas.cut), and give {named('ignore', name)}. If each number is "
            f"a class, give {named('categorical', name)}."
        )


def _is_quantity(words: set[str], numbers: Floats, sizes: Array) -> bool:
    """From the words of a target's name, its different numbers ascending, and the rows of each."""
    if (numbers % 1).any() or len(numbers) > min(_MANY_CLASSES, sizes.sum() / 2):
        return True
    if words & set(_CLASS_WORDS.split()):
        return False
    if words & set(_QUANTITY_WORDS.split()):
        return True
    if numbers[0] in (0, 1) and (np.diff(numbers) == 1).all():
        return False
    # A quantity has common and rare ranges. The size of a class says nothing of the next one's.
    roots = np.sqrt(sizes)
    return bool(np.mean(np.diff(roots) ** 2) < 2 * (1 - _LIKE_NEIGHBOURS) * roots.var() - 1e-9)
