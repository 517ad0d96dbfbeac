"""How a column of numbers, dates or times is written, in three steps that can run apart.

1. `parse` reads one batch of cells in each *way*: with each decimal mark, or each order of day and
   month. Its `clues` are small, and those of several batches can be `merged`.
2. `decide` chooses the way and the unit from the clues alone, or says why it cannot.
3. `Parsed.numbers` converts a batch under that decision.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, TypeVar

import numpy as np
import pyarrow.compute as pc

from hec_miners.arrays import Bools, Floats
from hec_miners.schema import Kind, Notation
from hec_miners.wording import named, quote
from hec_readers.arrow import Cells, bools
from hec_readers.cells import ordered_texts, without_marks
from hec_readers.options import ReadOptions
from hec_readers.parsing.dates import parse_dates, parse_times
from hec_readers.parsing.numerals import parse_numbers
from hec_readers.parsing.units import PER_CENT, is_currency, split_units
from hec_readers.source import CellError, Field

K = TypeVar("K")

NOUNS = {"numeric": "number", "date": "date", "datetime": "date", "time": "time of day"}
OTHER_MARK: dict[str, Literal[".", ","]] = {".": ",", ",": "."}
_WAY_NAMES = {
    ".": "a decimal point",
    ",": "a decimal comma",
    "dmy": "the day first",
    "mdy": "the month first",
}


class AmbiguousError(CellError):
    """Later cells of the column may still settle it."""


class UnreadError(CellError):
    """No way of writing that the column allows explains this cell."""

    def __init__(self, position: int, problem: str, text: str) -> None:
        super().__init__(position, problem)
        self.text = text


@dataclass(frozen=True)
class Sighting:
    """The first of some cells, and how many they are."""

    position: int
    text: str
    cells: int


@dataclass(frozen=True)
class Clues:
    """What some cells show of their column's notation."""

    cells: int = 0
    unread: Mapping[str, Sighting] = field(default_factory=dict)  # by the way that fails
    units: Mapping[str | None, Sighting] = field(default_factory=dict)  # None: bare, and not 0
    ambiguous: Sighting | None = None  # two ways read it, as different values
    marks: frozenset[str] = frozenset()  # points and commas within numbers

    @classmethod
    def of_numbers(cls, numbers: Floats) -> "Clues":
        """For cells that needed no parsing."""
        bare = np.abs(numbers) > 0
        if not bare.any():
            return cls(len(numbers))
        first = int(bare.argmax())
        text = repr(float(numbers[first])).removesuffix(".0")
        return cls(len(numbers), units={None: Sighting(first, text, int(np.count_nonzero(bare)))})

    def merged(self, later: "Clues") -> "Clues":
        def moved(seen: Sighting) -> Sighting:
            return replace(seen, position=self.cells + seen.position)

        def joined(own: Mapping[K, Sighting], more: Mapping[K, Sighting]) -> dict[K, Sighting]:
            both = dict(own)
            for key, seen in more.items():
                if key in own:
                    both[key] = replace(own[key], cells=own[key].cells + seen.cells)
                else:
                    both[key] = moved(seen)
            return both

        return Clues(
            self.cells + later.cells,
            joined(self.unread, later.unread),
            joined(self.units, later.units),
            self.ambiguous or (moved(later.ambiguous) if later.ambiguous else None),
            self.marks | later.marks,
        )


@dataclass(frozen=True)
class Hints:
    """What is known of a column's notation from outside its cells."""

    usual_mark: str | None = None  # the decimal mark that the file suggests
    proved_mark: str | None = None  # the one that some cells of the file leave no doubt of
    trained: Notation | None = None  # how the column was written for the model that needs it
    check_unit: bool = False  # against `trained`; a model of format 1 does not know its units
    same_scale: bool = False  # the user's word that a unit on one side alone does not matter


@dataclass(frozen=True)
class Decision:
    way: str
    unit: str | None


@dataclass(frozen=True)
class Parsed:
    texts: Cells  # null where missing
    readings: dict[str, Floats]  # by way; NaN where it fails
    units: dict[str | None, Bools]  # the cells with each, as in `Clues`
    marks: frozenset[str]

    def clues(self) -> Clues:
        known = bools(self.texts.is_valid())
        first, *others = self.readings.values()
        differ = (first < others[0]) | (first > others[0]) if others else np.zeros(0, bool)
        return Clues(
            len(self.texts),
            self._sightings({way: known & np.isnan(n) for way, n in self.readings.items()}),
            self._sightings(self.units),
            self._sighting(differ) if differ.any() else None,
            self.marks,
        )

    def numbers(self, decision: Decision) -> Floats:
        """NaN where a cell is missing, or is not written as was decided."""
        numbers = self.readings[decision.way]
        for unit, cells in self.units.items():
            if not _fits(unit, decision.unit):
                numbers = np.where(cells, np.nan, numbers)
        return numbers

    def unread(self, decision: Decision) -> Bools:
        return bools(self.texts.is_valid()) & np.isnan(self.numbers(decision))

    def _sighting(self, cells: Bools) -> Sighting:
        first = int(cells.argmax())
        return Sighting(first, self.texts[first].as_py(), int(np.count_nonzero(cells)))

    def _sightings(self, groups: Mapping[K, Bools]) -> dict[K, Sighting]:
        return {key: self._sighting(cells) for key, cells in groups.items() if cells.any()}


def possible_ways(kind: Kind, options: ReadOptions) -> list[str]:
    if kind == "numeric":
        return [options.decimal] if options.decimal else [".", ","]
    if kind == "time":
        return ["clock"]
    return [options.date_order] if options.date_order else ["dmy", "mdy"]


def parse(cells: Cells, kind: Kind, ways: Sequence[str], missing: tuple[str, ...]) -> Parsed:
    texts = ordered_texts(cells, missing)
    if kind == "time":
        return Parsed(texts, {ways[0]: parse_times(texts)}, {}, frozenset())
    if kind != "numeric":
        return Parsed(texts, {way: parse_dates(texts, way) for way in ways}, {}, frozenset())
    bare, found = split_units(texts)
    readings = {way: parse_numbers(bare, way) for way in ways}
    numbers = np.fmin.reduce(list(readings.values()))
    read = ~np.isnan(numbers)
    unitless = np.abs(without_marks(numbers, missing)) > 0
    units: dict[str | None, Bools] = {}
    for unit, with_unit in found.items():
        units[unit] = with_unit & read
        unitless &= ~with_unit
    marks = (mark for mark in OTHER_MARK if (bools(pc.match_substring(bare, mark)) & read).any())
    return Parsed(texts, readings, units | {None: unitless}, frozenset(marks))


def likeliest(clues: Clues, ways: Sequence[str]) -> Decision:
    """What reads the most cells."""
    units = _rival_units(clues)
    return Decision(
        min(ways, key=lambda way: _failures(clues, way)),
        max(units, key=lambda unit: units[unit].cells, default=None),
    )


def decide(clues: Clues, ways: Sequence[str], column: Field, kind: Kind, hints: Hints) -> Decision:
    """Raises CellError, at a position among all the cells that gave the clues."""
    fewest = min(_failures(clues, way) for way in ways)
    if fewest and not column.forced:
        seen = max((clues.unread[way] for way in ways), key=lambda seen: seen.position)
        how = ""
        if len(ways) == 1 and ways[0] in _WAY_NAMES:
            how = f" (with {_WAY_NAMES[ways[0]]})"
        raise UnreadError(
            seen.position,
            f"{quote(seen.text)} is not a {NOUNS[kind]}{how}, as the cells of this column must "
            f"be. Mend the cell, or give {named('missing', seen.text)} to count it as missing.",
            seen.text,
        )
    best = [way for way in ways if _failures(clues, way) == fewest]
    way = best[0]
    if clues.ambiguous and len(ways) > 1:
        way = _way_of_ambiguous(clues.ambiguous, best, kind, hints)
    return Decision(way, _unit(clues, column, hints))


def notation(clues: Clues, decision: Decision, kind: Kind, hints: Hints) -> Notation | None:
    """What a model must remember. None for a column that is written as programs write."""
    way: Any = decision.way
    if kind == "numeric":
        marks = clues.marks
        if way == hints.usual_mark == "." and "," not in marks:
            marks = frozenset()
        shown = Notation(
            decision.unit,
            way if way in marks else None,
            OTHER_MARK[way] if OTHER_MARK[way] in marks else None,
        )
    else:
        mattered = kind != "time" and (clues.ambiguous or clues.unread)
        shown = Notation(date_order=way if mattered else None)
    return None if shown == Notation() else shown


def trained_way(trained: Notation | None, kind: Kind) -> str | None:
    if trained is None:
        return None
    if kind != "numeric":
        return trained.date_order
    return OTHER_MARK[trained.group_mark] if trained.group_mark else trained.decimal_mark


def _way_of_ambiguous(seen: Sighting, best: list[str], kind: Kind, hints: Hints) -> str:
    """How to read 1,234 or 01/02/2024, given the ways that the column's other cells leave."""
    numeric, trained = kind == "numeric", trained_way(hints.trained, kind)
    setting = "decimal" if numeric else "date_order"
    remedy = " or ".join(named(setting, way) for way in (".," if numeric else ("dmy", "mdy")))
    shown = best[0] if len(best) == 1 else None
    suggested = hints.usual_mark if numeric else None
    if hints.trained and trained:
        if numeric:
            shown = shown or hints.proved_mark
            marks = hints.trained.decimal_mark, hints.trained.group_mark
            if not any(mark and mark in seen.text for mark in marks):
                shown = shown or suggested  # training has not shown what this mark means
        if shown in (None, trained):
            return trained
        raise CellError(
            seen.position,
            f"{quote(seen.text)} can be read in two ways. The model learnt this column with "
            f"{_WAY_NAMES[trained]}, but this data seems to have {_WAY_NAMES[shown]}. "
            f"Give {remedy} to say which it has.",
        )
    if way := shown or suggested:
        return way
    doubt = "a decimal mark or a thousands separator" if numeric else "the day or the month first"
    raise AmbiguousError(
        seen.position, f"{quote(seen.text)} may have {doubt}. Give {remedy} to say."
    )


def _unit(clues: Clues, column: Field, hints: Hints) -> str | None:
    units = _rival_units(clues)
    if len(units) > 1 and not column.forced:
        first, second, *_ = sorted(units.values(), key=lambda seen: seen.position)
        raise CellError(
            second.position,
            f"{quote(second.text)} is not in the same unit as {quote(first.text)}. "
            "Give the whole column in one unit.",
        )
    if not units:
        return None
    unit = max(units, key=lambda unit: units[unit].cells)
    trained = hints.trained.unit if hints.trained else None
    if not hints.check_unit or unit == trained:
        return unit
    seen, vouch = units[unit], named("numeric", column.name)
    if unit and trained:
        problem = (
            f"is in {quote(unit)}, but the model learnt this column in {quote(trained)}. "
            f"Convert the column to {quote(trained)}."
        )
    elif hints.same_scale or (trained and trained not in PER_CENT):
        return unit
    elif unit:
        problem = (
            f"is in {quote(unit)}, but the model learnt this column from numbers with no unit. "
            f"Convert the column, or give {vouch} if those were in {quote(unit)} too."
        )
    else:
        problem = (
            f"has no {trained}, but the model learnt this column in {trained}, and a workbook "
            f"holds 75% as 0.75. Save the cells as text with their {trained}, as a CSV file has "
            f"them, or give {vouch} if 75 here means 75{trained}."
        )
    raise CellError(seen.position, f"{quote(seen.text)} {problem}")


def _rival_units(clues: Clues) -> dict[str | None, Sighting]:
    money = any(unit and is_currency(unit) for unit in clues.units)
    return {unit: seen for unit, seen in clues.units.items() if unit or not money}


def _fits(unit: str | None, decided: str | None) -> bool:
    """Among sums of money, a bare number is in the same currency."""
    return unit == decided or (unit is None and decided is not None and is_currency(decided))


def _failures(clues: Clues, way: str) -> int:
    return clues.unread[way].cells if way in clues.unread else 0
