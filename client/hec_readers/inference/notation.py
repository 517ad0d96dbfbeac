"""How a column of numbers, dates or times is written, in three steps that can run apart.

1. `parse` reads one batch of cells in each *way*: with each decimal mark, or each order of day,
   month and year. Its `clues` are small, and those of several batches can be `merged`.
2. `decide` chooses the way and the unit from the clues alone, or says why it cannot.
3. `Parsed.numbers` converts a batch under that decision.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, TypeVar

import numpy as np
import pyarrow.compute as pc

from hec_miners.arrays import Bools, Floats
from hec_miners.schema import Attribute, Kind, Notation
from hec_miners.wording import named, quote
from hec_readers.arrow import Cells, bools
from hec_readers.cells import ordered_texts, without_marks
from hec_readers.inference.strays import StrayError, could_mark_a_gap
from hec_readers.options import ReadOptions
from hec_readers.parsing.dates import (
    NO_YEAR,
    Dates,
    durations_in_seconds,
    parse_dates,
    parse_times,
    seconds,
)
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
    "ymd": "the year first",
}
_FEW_STRAYS = 10


class AmbiguousError(CellError):
    """Later cells of the column may still settle it."""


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
    zoned: Mapping[bool, Sighting] = field(default_factory=dict)  # dates with a zone, and without
    short_year: Sighting | None = None  # a date whose year has two digits
    short_years: frozenset[tuple[str, int]] = frozenset()  # all those that each way finds

    @classmethod
    def of_numbers(cls, numbers: Floats) -> "Clues":
        """For cells that needed no parsing."""
        bare = np.abs(numbers) > 0
        if not bare.any():
            return cls(len(numbers))
        first = int(bare.argmax())
        text = repr(float(numbers[first])).removesuffix(".0")
        return cls(len(numbers), units={None: Sighting(first, text, int(np.count_nonzero(bare)))})

    @classmethod
    def of_times(cls, cells: Cells) -> "Clues":
        """For dates that needed no parsing."""
        if not (known := bools(cells.is_valid())).any():
            return cls(len(cells))
        first, zoned = int(known.argmax()), getattr(cells.type, "tz", None) is not None
        text = Attribute("", "datetime").format(seconds(cells[first:][:1])[0]) + "Z" * zoned
        return cls(len(cells), zoned={zoned: Sighting(first, text, int(known.sum()))})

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
            joined(self.zoned, later.zoned),
            self.short_year or (moved(later.short_year) if later.short_year else None),
            self.short_years | later.short_years,
        )

    def years(self, way: str) -> set[int]:
        return {year for own, year in self.short_years if own == way}


@dataclass(frozen=True)
class Hints:
    """What is known of a column's notation from outside its cells."""

    usual_mark: str | None = None  # the decimal mark that the file suggests
    proved_mark: str | None = None  # the one that some cells of the file leave no doubt of
    trained: Notation | None = None  # how the column was written for the model that needs it
    check_unit: bool = False  # against `trained`; a model of format 1 does not know its units
    same_scale: bool = False  # the user's word that a unit on one side alone does not matter
    as_format_2: bool = False  # see `Schema.reads_as_format_2`
    zone: str | None = None  # on whose clock the model's times are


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
    dates: dict[str, Dates] = field(default_factory=dict)  # by way

    @property
    def zoned(self) -> Bools:
        return np.asarray(np.any([dates.zoned for dates in self.dates.values()], axis=0))

    def clues(self) -> Clues:
        known = bools(self.texts.is_valid())
        first, *others = self.readings.values()
        differ = (first < others[0]) | (first > others[0]) if others else np.zeros(0, bool)
        clues = Clues(
            len(self.texts),
            self._sightings({way: known & np.isnan(n) for way, n in self.readings.items()}),
            self._sightings(self.units),
            self._sighting(differ) if differ.any() else None,
            self.marks,
        )
        if not self.dates:
            return clues
        years = {way: dates.short_years for way, dates in self.dates.items()}
        short = np.logical_or.reduce([own != NO_YEAR for own in years.values()])
        found = ((way, int(year)) for way in years for year in np.unique(years[way][short]))
        return replace(
            clues,
            zoned=self._sightings({True: known & self.zoned, False: known & ~self.zoned}),
            short_year=self._sighting(short) if short.any() else None,
            short_years=frozenset(pair for pair in found if pair[1] != NO_YEAR),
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
    return [options.date_order] if options.date_order else ["dmy", "mdy", "ymd"]


def parse(cells: Cells, kind: Kind, ways: Sequence[str], options: ReadOptions) -> Parsed:
    texts = ordered_texts(cells, options.missing)
    if kind == "time":
        return Parsed(texts, {ways[0]: parse_times(texts)}, {}, frozenset())
    if kind != "numeric":
        dates = parse_dates(texts, ways, options.earliest_year)
        return Parsed(texts, {way: dates[way].seconds for way in ways}, {}, frozenset(), dates)
    bare, found = split_units(durations_in_seconds(texts))
    readings = {way: parse_numbers(bare, way) for way in ways}
    numbers = np.fmin.reduce(list(readings.values()))
    read = ~np.isnan(numbers)
    unitless = np.abs(without_marks(numbers, options.missing)) > 0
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
    if len(ways) > 1 and "ymd" in ways:
        others = [way for way in ways if way != "ymd"]
        year_first = not hints.as_format_2 and _is_year_first(clues, others, hints)
        ways = ["ymd"] if year_first else others
    fewest = min(_failures(clues, way) for way in ways)
    if fewest and not column.forced:
        seen = max((clues.unread[way] for way in ways), key=lambda seen: seen.position)
        how = ""
        if len(ways) == 1 and ways[0] in _WAY_NAMES and not could_mark_a_gap(seen.text):
            how = f" (with {_WAY_NAMES[ways[0]]})"
        if hints.trained and fewest > max(_FEW_STRAYS, clues.cells / 2):
            raise CellError(
                seen.position,
                f"{quote(seen.text)} is not a {NOUNS[kind]}{how}, as the model needs, and nor are "
                "most cells of this column. Write them as in training.",
            )
        raise StrayError(seen.position, column.name, NOUNS[kind] + how, [seen.text], kind)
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
        mattered = clues.ambiguous or clues.unread.keys() - {"ymd"} or way == "ymd"
        zoned: Any = ("some" if False in clues.zoned else "all") if True in clues.zoned else None
        shown = Notation(date_order=way if mattered and kind != "time" else None, zoned=zoned)
    return None if shown == Notation() else shown


def trained_way(trained: Notation | None, kind: Kind) -> str | None:
    if trained is None:
        return None
    if kind != "numeric":
        return trained.date_order
    return OTHER_MARK[trained.group_mark] if trained.group_mark else trained.decimal_mark


def _is_year_first(clues: Clues, others: list[str], hints: Hints) -> bool:
    """Whether 24-03-15 is in 2024. That is rare, so it is asked only if the cells suggest it."""
    seen, fewest = clues.short_year, min(_failures(clues, way) for way in others)
    if seen is None or _failures(clues, "ymd") > fewest or not clues.years("ymd"):
        return False
    if _failures(clues, "ymd") < fewest:
        return True
    if trained := trained_way(hints.trained, "date"):
        return trained == "ymd"
    rivals = [way for way in others if _failures(clues, way) == fewest]
    # A column has fewer different years than days of the month, unless it has few cells.
    more_years = len(clues.years("ymd")) - len(clues.years(rivals[0]))
    by_day = clues.years("ymd") != clues.years(rivals[0])
    if not by_day or more_years > 0 or (more_years == 0 and "-" not in seen.text[:8]):
        return False
    remedy = " or ".join(named("date_order", way) for way in ("ymd", *rivals))
    raise AmbiguousError(
        seen.position, f"{quote(seen.text)} may have the year first or last. Give {remedy} to say."
    )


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
    elif hints.same_scale or (trained and is_currency(trained)):
        return unit
    elif unit:
        problem = (
            f"is in {quote(unit)}, but the model learnt this column from numbers with no unit. "
            f"Convert the column, or give {vouch} if those were in {quote(unit)} too."
        )
    elif trained not in PER_CENT:
        if hints.as_format_2:
            return unit
        problem = (
            f"has no unit, but the model learnt this column in {quote(str(trained))}. Give {vouch} "
            "if these numbers are in that unit too, or else convert them."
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
