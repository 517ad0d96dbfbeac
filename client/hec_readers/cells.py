"""Cells of any Arrow type, as text or as numbers."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hec_miners.arrays import Floats
from hec_miners.schema import Kind
from hec_readers.arrow import Cells, among, floats, nulled, strings
from hec_readers.parsing.dates import seconds
from hec_readers.parsing.numerals import MISSING_WORDS, parse_numbers
from hec_readers.source import Field


def typed_field(name: str, kind: pa.DataType) -> Field:
    """The field of a column of Parquet or of a data frame."""
    if pa.types.is_dictionary(kind):
        return Field(name, "nominal")
    if isinstance(kind, pa.BaseExtensionType):
        kind = kind.storage_type
    if pa.types.is_nested(kind) or pa.types.is_interval(kind):
        return Field(name, unusable=f"its cells are of type {kind}, not single values")
    return Field(name)


def simplified(cells: Cells) -> Cells:
    """The cells as text, or as numbers, dates or times that need no parsing."""
    if pa.types.is_dictionary(cells.type):
        return simplified(cells.dictionary).take(cells.indices)
    if isinstance(cells.type, pa.BaseExtensionType):
        return simplified(cells.storage)
    if pa.types.is_floating(cells.type):
        return cells.cast(pa.float64())
    if pa.types.is_boolean(cells.type):
        return strings(["False", "True"]).take(cells.cast(pa.int8()))
    if pa.types.is_string(cells.type) or native_kind(cells):
        return cells
    try:
        return cells.cast(pa.string())
    except pa.ArrowNotImplementedError:  # pyarrow 16 cannot cast the views that Polars gives
        plain = pa.string() if pa.types.is_string_view(cells.type) else pa.binary()
        return simplified(pa.array(cells.to_pylist(), plain))
    except pa.ArrowInvalid:  # bytes that are not text, such as UUIDs
        return _spelt(cells, [(cell or b"").hex() for cell in cells.to_pylist()])


def native_kind(cells: Cells) -> Kind | None:
    """The kind of cells that are not text."""
    kind = cells.type
    if pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_duration(kind):
        return "numeric"
    if pa.types.is_timestamp(kind) or pa.types.is_date(kind):
        return "datetime"
    return "time" if pa.types.is_time(kind) else None


def native_numbers(cells: Cells, missing: tuple[str, ...]) -> Floats:
    if pa.types.is_temporal(cells.type):
        return seconds(cells)
    return without_marks(floats(cells), missing)


def without_marks(numbers: Floats, missing: tuple[str, ...]) -> Floats:
    """NaN for the numbers that the user calls missing, however they were written."""
    if not missing:
        return numbers
    return np.where(np.isin(numbers, parse_numbers(strings(missing), ".")), np.nan, numbers)


def as_text(cells: Cells) -> Cells:
    if pa.types.is_string(cells.type):
        return cells
    if not pa.types.is_floating(cells.type):
        return cells.cast(pa.string())
    # Whole floats keep their point, as in the CSV that a data frame would write.
    texts = nulled(cells, np.isnan(floats(cells))).cast(pa.string())
    return pc.replace_substring_regex(texts, r"^-?\d+$", r"\0.0")


def category_texts(cells: Cells, missing: tuple[str, ...]) -> Cells:
    """Trimmed, with null for missing. NA and None can be real categories, so they stay."""
    texts = pc.utf8_trim_whitespace(as_text(cells))
    return nulled(texts, among(texts, ["", "?", *missing]))


def ordered_texts(cells: Cells, missing: tuple[str, ...]) -> Cells:
    """Trimmed, with null for every usual mark of a missing number."""
    texts = category_texts(cells, missing)
    words = pc.ascii_rtrim(pc.ascii_lower(texts), "#")  # Excel fills a narrow cell with ####
    return nulled(texts, among(words, MISSING_WORDS))


def _spelt(cells: Cells, texts: list[str]) -> Cells:
    return pc.if_else(cells.is_null(), pa.nulls(len(cells), pa.string()), strings(texts))
