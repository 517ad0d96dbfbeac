"""Encoding cells for an attribute whose kind is settled, in the form that models predict from."""

import re
import unicodedata

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hec_miners.arrays import Floats
from hec_miners.schema import Attribute, Kind, Notation
from hec_miners.wording import counted, listing, quote
from hec_readers.arrow import Cells, bools, floats, select, strings, view
from hec_readers.cells import (
    as_text,
    category_texts,
    native_kind,
    native_numbers,
    without_marks,
)
from hec_readers.inference.notation import (
    NOUNS,
    Clues,
    Decision,
    Hints,
    decide,
    notation,
    parse,
    possible_ways,
    trained_way,
)
from hec_readers.options import ReadOptions
from hec_readers.parsing.numerals import plain_numbers
from hec_readers.source import CellError, Field

_EXAMPLES = 6


class OrderedEncoder:
    """Numbers, dates or times, batch after batch. What one batch settles binds the later ones."""

    def __init__(self, field: Field, kind: Kind, options: ReadOptions, hints: Hints) -> None:
        self._field, self._kind, self._missing, self._hints = field, kind, options.missing, hints
        self._ways = possible_ways(kind, options)
        self._trained_way = trained_way(hints.trained, kind)
        self._clues = Clues()
        self._decision = Decision(self._ways[0], None)
        self._dropped: str | None = None  # the first cell that was counted as missing

    @property
    def notation(self) -> Notation | None:
        return notation(self._clues, self._decision, self._kind, self._hints)

    def encode(self, cells: Cells) -> Floats:
        """Raises CellError with a position in this batch."""
        if (numbers := self._without_parsing(cells)) is not None:
            if self._kind == "numeric":
                self._decide(Clues.of_numbers(numbers))
            return numbers
        parsed = parse(cells, self._kind, self._ways, self._missing)
        self._decide(parsed.clues())
        if self._field.forced and (unread := parsed.unread(self._decision)).any():
            self._dropped = self._dropped or parsed.texts[int(unread.argmax())].as_py()
        numbers = parsed.numbers(self._decision)
        return without_marks(numbers, self._missing) if self._kind == "numeric" else numbers

    def notices(self) -> list[str]:
        name, unit, notices = quote(self._field.name), self._decision.unit, []
        trained_unit = self._hints.trained.unit if self._hints.trained else None
        if unit:
            notices.append(f"column {name} is read as numbers, without the {quote(unit)}.")
        elif trained_unit and self._clues.units:
            notices.append(
                f"column {name} is taken to be in {quote(trained_unit)}, as in training."
            )
        if self._dropped:
            notices.append(
                f"in column {name}, cells that are not numbers like the rest, such as "
                f"{quote(self._dropped)}, count as missing."
            )
        return notices

    def _without_parsing(self, cells: Cells) -> Floats | None:
        """The values, if the cells are typed or are numbers as programs write them."""
        native = native_kind(cells)
        if native and NOUNS[native] == NOUNS[self._kind]:
            return native_numbers(cells, self._missing)
        point_expected = self._hints.usual_mark == "." and self._trained_way != ","
        point_possible = "." in self._ways and "." not in self._clues.unread
        if not (self._ways == ["."] or (point_expected and point_possible)):
            return None
        if (numbers := plain_numbers(as_text(cells))) is None:
            return None
        if len(self._ways) > 1 and (np.floor(numbers) < numbers).any():
            self._ways = ["."]
        return without_marks(numbers, self._missing)

    def _decide(self, batch: Clues) -> None:
        clues = self._clues.merged(batch)
        try:
            self._decision = decide(clues, self._ways, self._field, self._kind, self._hints)
        except CellError as error:
            error.position = max(0, error.position - self._clues.cells)
            raise
        self._clues = clues
        # Against a model's way, both stay in use, so that a later ambiguous cell is noticed.
        shown = len({clues.unread.get(way) for way in self._ways}) > 1
        if clues.ambiguous or (shown and self._trained_way in (None, self._decision.way)):
            self._ways = [self._decision.way]


class CategoryEncoder:
    """Codes into an attribute's values. It counts the cells that hold some other value."""

    def __init__(self, field: Field, attribute: Attribute, options: ReadOptions) -> None:
        self._field, self._attribute, self._missing = field, attribute, options.missing
        self._values = strings(attribute.values)
        self._loose: dict[bool, dict[str, float]] = {}
        self._unseen_cells = 0
        self.unseen: list[str] = []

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
            self.unseen = list(dict.fromkeys(self.unseen + examples))[:_EXAMPLES]
        return codes[positions]

    def notices(self) -> list[str]:
        if not self.unseen:
            return []
        few = len(self.unseen) < _EXAMPLES
        values = counted(len(self.unseen), "unseen value") if few else "unseen values, such as"
        return [
            f"column {quote(self._attribute.name)} has {values} ({listing(self.unseen[:5])}) "
            f"in {counted(self._unseen_cells, 'row')}, counted as missing."
        ]

    def _respelt(self, texts: list[str], numbers: bool) -> list[float]:
        """The code of the one value that each text spells another way, or NaN."""
        if numbers not in self._loose:
            codes: dict[str, float] = {}
            for code, value in enumerate(self._attribute.values):
                key = loose_spelling(value, numbers)
                codes[key] = np.nan if key in codes else code
            self._loose[numbers] = codes
        return [self._loose[numbers].get(loose_spelling(text, numbers), np.nan) for text in texts]


def loose_spelling(text: str, number: bool) -> str:
    """What stays the same when a program rewrites a value: TRUE as True, 3 as 3.0, or 007 as 7.

    Weka may put it in single quotes, and C4.5's files end a row with a full stop.
    """
    text = text.removesuffix(".").strip("'")
    if text.lower() in ("true", "false"):
        return text.lower()
    if whole := re.fullmatch(r"(-?\d+)(\.0+)?", text):
        return whole[1].lstrip("0") if number else whole[1]
    return unicodedata.normalize("NFC", text)
