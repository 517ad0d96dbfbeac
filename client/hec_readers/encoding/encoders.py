"""Encoding cells for an attribute whose kind is settled, in the form that models predict from."""

import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hec_miners.arrays import Bools, Floats
from hec_miners.schema import Attribute, Kind
from hec_miners.wording import counted, listing, quote
from hec_readers.arrow import Cells, bools, floats, select, strings, view
from hec_readers.cells import (
    as_text,
    category_texts,
    native_kind,
    native_numbers,
    ordered_texts,
    without_marks,
)
from hec_readers.inference.dates import parse_dates, parse_times
from hec_readers.inference.numerals import parse_numbers, plain_numbers, shared_unit, without_unit
from hec_readers.options import ReadOptions
from hec_readers.source import CellError, Field, argument

NOUNS = {"numeric": "number", "date": "date", "datetime": "date", "time": "time of day"}
_EXAMPLES = 6


class AmbiguousError(CellError):
    """Later cells of the column may still settle it."""


@dataclass(frozen=True)
class Parsed:
    """Texts under each notation that reads the most of them."""

    texts: Cells
    readings: dict[str, Floats]
    unread: Bools
    unit: str

    @property
    def numbers(self) -> Floats:
        return next(iter(self.readings.values()))


@dataclass(frozen=True)
class Notation:
    """What a column's cells have shown so far of how it is written."""

    unit: str | None
    ways: tuple[str, ...]  # the decimal marks or date orders that are still possible


class OrderedEncoder:
    """Numbers, dates or times. What one batch shows of the notation binds the later ones."""

    def __init__(self, field: Field, kind: Kind, options: ReadOptions, decimal: str | None) -> None:
        self._field, self._kind, self._missing = field, kind, options.missing
        self._preferred = decimal
        self._unit: str | None = None
        self._dropped, self._example = 0, ""
        self._parse: Callable[[Cells, str], Floats]
        if kind == "numeric":
            self._parse = parse_numbers
            self._notations = [options.decimal] if options.decimal else [".", ","]
        elif kind == "time":
            self._parse, self._notations = lambda texts, _: parse_times(texts), [""]
        else:
            self._parse = parse_dates
            self._notations = [options.date_order] if options.date_order else ["dmy", "mdy"]

    @property
    def notation(self) -> Notation:
        return Notation(self._unit, tuple(self._notations))

    @notation.setter
    def notation(self, shown: Notation) -> None:
        self._unit, self._notations = shown.unit, list(shown.ways)

    def encode(self, cells: Cells) -> Floats:
        native = native_kind(cells)
        if native and NOUNS[native] == NOUNS[self._kind]:
            return native_numbers(cells, self._missing)
        points = self._notations == ["."] or self._preferred == self._notations[0] == "."
        plain = points and not self._unit
        if plain and (numbers := plain_numbers(as_text(cells))) is not None:
            return without_marks(numbers, self._missing)
        return self.accept(self.parse(cells))

    def parse(self, cells: Cells) -> Parsed:
        """Try the cells, and commit to nothing."""
        texts = bare = ordered_texts(cells, self._missing)
        unit = shared_unit(texts) if self._kind == "numeric" and self._unit is None else self._unit
        if unit:
            bare = without_unit(texts, unit)
        known = bools(texts.is_valid())
        readings = {notation: self._parse(bare, notation) for notation in self._notations}
        unread = {notation: known & np.isnan(numbers) for notation, numbers in readings.items()}
        best = min(unread.values(), key=np.count_nonzero)
        readings = {n: readings[n] for n in readings if np.array_equal(unread[n], best)}
        return Parsed(texts, readings, best, unit or "")

    def accept(self, parsed: Parsed) -> Floats:
        if parsed.unread.any():
            first = int(parsed.unread.argmax())
            text = parsed.texts[first].as_py()
            if not self._field.forced:
                raise CellError(first, self._unreadable(text))
            self._dropped, self._example = self._dropped + 1, self._example or text
        self._notations = self._settle(parsed)
        if parsed.texts.null_count < len(parsed.texts):
            self._unit = parsed.unit
        numbers = parsed.readings[self._notations[0]]
        return without_marks(numbers, self._missing) if self._kind == "numeric" else numbers

    def notices(self) -> list[str]:
        name, notices = quote(self._field.name), []
        if self._unit:
            notices.append(f"column {name} is read as numbers, without the {quote(self._unit)}.")
        if self._dropped:
            notices.append(
                f"in column {name}, cells that are not numbers, such as {quote(self._example)}, "
                "count as missing."
            )
        return notices

    def _settle(self, parsed: Parsed) -> list[str]:
        first, *others = parsed.readings.values()
        differ = (first != others[0]) & ~np.isnan(first) if others else np.zeros(0, bool)
        if not differ.any():
            return list(parsed.readings)
        if self._preferred in parsed.readings:
            return [self._preferred]
        position = int(differ.argmax())
        doubt = (
            "may have a decimal mark or a thousands separator. Give --decimal . or --decimal ,"
            if self._kind == "numeric"
            else "may have the day or the month first. Give --date-order dmy or --date-order mdy"
        )
        raise AmbiguousError(position, f"{quote(parsed.texts[position].as_py())} {doubt} to say.")

    def _unreadable(self, text: str) -> str:
        noun = NOUNS[self._kind]
        return (
            f"{quote(text)} is not a {noun}, as the cells of this column must be. "
            f"Mend the cell, or give --missing {argument(text)} to count it as missing."
        )


class CategoryEncoder:
    """Codes into an attribute's values. It counts the cells that hold some other value."""

    def __init__(self, field: Field, attribute: Attribute, options: ReadOptions) -> None:
        self._field, self._attribute, self._missing = field, attribute, options.missing
        self._values = strings(attribute.values)
        self._loose: dict[bool, dict[str, float]] = {}
        self._unseen_cells = 0
        self._unseen: list[str] = []

    def encode(self, cells: Cells) -> Floats:
        encoded = cells.dictionary_encode("encode")
        positions = view(encoded.indices, np.int32)
        declared = self._field.values is not None
        texts = (
            encoded.dictionary if declared else category_texts(encoded.dictionary, self._missing)
        )
        codes = floats(pc.index_in(texts, self._values)).copy()
        strange = np.isnan(codes) & bools(texts.is_valid())
        if strange.any():
            spellings = select(texts, strange).to_pylist()
            codes[strange] = self._respelt(spellings, not pa.types.is_string(cells.type))
            unseen = strange & np.isnan(codes)
            self._unseen_cells += int(unseen[positions].sum())
            examples = select(texts, unseen)[:_EXAMPLES].to_pylist()
            self._unseen = list(dict.fromkeys(self._unseen + examples))[:_EXAMPLES]
        return codes[positions]

    def notices(self) -> list[str]:
        if not self._unseen:
            return []
        few = len(self._unseen) < _EXAMPLES
        values = counted(len(self._unseen), "unseen value") if few else "unseen values, such as"
        return [
            f"column {quote(self._attribute.name)} has {values} ({listing(self._unseen[:5])}) "
            f"in {counted(self._unseen_cells, 'row')}, counted as missing."
        ]

    def _respelt(self, texts: list[str], numbers: bool) -> list[float]:
        """The code of the one value that each text spells another way, or NaN."""
        if numbers not in self._loose:
            codes: dict[str, float] = {}
            for code, value in enumerate(self._attribute.values):
                key = _spelling(value, numbers)
                codes[key] = np.nan if key in codes else code
            self._loose[numbers] = codes
        return [self._loose[numbers].get(_spelling(text, numbers), np.nan) for text in texts]


def _spelling(text: str, number: bool) -> str:
    """What stays the same when a program rewrites a value: TRUE as True, 3 as 3.0, or 007 as 7."""
    if text.lower() in ("true", "false"):
        return text.lower()
    if whole := re.fullmatch(r"(-?\d+)(\.0+)?", text):
        return whole[1].lstrip("0") if number else whole[1]
    return unicodedata.normalize("NFC", text)
