"""What a table's columns are: names, kinds and, for nominal ones, values in their fixed order."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import ClassVar, Literal

from hec_miners.records import Upgrades

Kind = Literal["numeric", "nominal", "date", "datetime", "time"]

_EPOCH = datetime(1970, 1, 1)
FIRST_SECOND, LAST_SECOND = -62_135_596_800, 253_402_300_799  # of the years 1 and 9999


@dataclass(frozen=True)
class Notation:
    """How an ordered column was written. None stands for what its cells did not show."""

    unit: str | None = None  # such as kg, % or $
    decimal_mark: Literal[".", ","] | None = None
    group_mark: Literal[".", ","] | None = None  # between thousands
    date_order: Literal["dmy", "mdy"] | None = None


@dataclass(frozen=True)
class Attribute:
    """One column. Every kind but `nominal` is ordered and held as float64.

    Dates and datetimes are seconds since 1970 (UTC where a zone was given); a time of day is
    seconds since midnight.
    """

    name: str
    kind: Kind
    values: tuple[str, ...] = ()
    notation: Notation | None = None  # None where the cells were as programs write them
    order: tuple[int, ...] | None = None  # of `values`, if the categories were declared as ordered

    upgrades: ClassVar[Upgrades] = {1: lambda fields: fields | {"notation": None, "order": None}}

    @property
    def nominal(self) -> bool:
        return self.kind == "nominal"

    def format(self, value: float) -> str:
        """An ordered value as the shortest text that reads back as the same value."""
        # Only a damaged model has a date outside the years 1 to 9999.
        if self.kind == "numeric" or not FIRST_SECOND <= value < LAST_SECOND + 1:
            return repr(float(value) + 0.0).removesuffix(".0")
        moment = _EPOCH + timedelta(seconds=float(value))
        if self.kind == "time":
            return moment.time().isoformat()
        return moment.date().isoformat() if self.kind == "date" else moment.isoformat(" ")


@dataclass(frozen=True)
class SetAside:
    """A column of the user's table that is not learnt from, and why."""

    name: str
    reason: str


@dataclass(frozen=True)
class Schema:
    """What a model learns from, and what it must know to read new rows in the same way."""

    attributes: tuple[Attribute, ...]
    target: Attribute
    set_aside: tuple[SetAside, ...] = ()
    # Every column of the user's table but the target, in order. Format 1 did not record them.
    columns: tuple[str, ...] | None = None
    # The reading settings that the user gave.
    missing: tuple[str, ...] = ()
    decimal: Literal[".", ","] | None = None
    date_order: Literal["dmy", "mdy"] | None = None
    ignore: tuple[str, ...] = ()
    numeric: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()

    upgrades: ClassVar[Upgrades] = {
        1: lambda fields: (
            fields
            | {"columns": None, "date_order": None, "ignore": [], "numeric": [], "categorical": []}
        )
    }

    @property
    def classes(self) -> tuple[str, ...]:
        return self.target.values
