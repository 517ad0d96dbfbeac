"""Dates and times as people write them, as seconds since 1970 or since midnight."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hec_miners.arrays import Floats, Ints
from hec_readers.arrow import Cells, among, bools, floats, ints, matches, strings, view

DAY = 86_400

_TICKS = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
MONTH_NAMES = (
    "january february march april may june july august september october november december"
)
_MONTHS = [name[:3] for name in MONTH_NAMES.split()]
_NAME = f"(?P<name>{'|'.join([*MONTH_NAMES.split(), 'sept', *_MONTHS])})\\.?"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
_DAY, _MONTH = r"(?P<day>\d\d?)", r"(?P<month>\d\d?)"
_YEAR, _ANY_YEAR = r"(?P<year>\d{4})", r"(?P<year>\d{4}|\d\d)"
_CLOCK = (
    r"(?P<hour>\d\d?):(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d)(?:[.,](?P<fraction>\d+))?)?"
    r"[\s\pZ]*(?:(?P<half>[ap])\.?m\.?)?"
)
_ZONE = r"\s*(?:z|utc|gmt)?(?:(?P<sign>[-+])(?P<zone_hour>\d\d?):?(?P<zone_minute>\d\d)?)?"
_IN_ANY_ORDER = [
    rf"{_YEAR}[-/.]{_MONTH}[-/.]{_DAY}",
    rf"{_DAY}\.{_MONTH}\.{_YEAR}",  # nobody writes the month first with points
    r"(?P<day>\d\d)\.(?P<month>\d\d)\.(?P<year>\d\d)",  # unpadded, it may be a version
    rf"{_DAY}(?:st|nd|rd|th|\.)?[- /]?{_NAME}[- /,]*{_ANY_YEAR}",
    rf"{_NAME} {_DAY}(?:st|nd|rd|th)?,? {_YEAR}",
]
_LAYOUTS = {
    "dmy": [*_IN_ANY_ORDER, rf"{_DAY}[-/]{_MONTH}[-/]{_ANY_YEAR}"],
    "mdy": [*_IN_ANY_ORDER, rf"{_MONTH}[-/]{_DAY}[-/]{_ANY_YEAR}"],
}


def seconds(cells: Cells) -> Floats:
    """From any of Arrow's temporal types."""
    if pa.types.is_date(cells.type):
        cells = cells.cast(pa.timestamp("s"))
    per_second = _TICKS[cells.type.unit]
    whole, ticks = np.divmod(
        view(cells, np.int32 if cells.type.bit_width == 32 else np.int64), per_second
    )
    return np.where(bools(cells.is_null()), np.nan, whole + ticks / per_second)


def parse_dates(texts: Cells, order: str) -> Floats:
    """NaN where a text is no date, with or without a time, in this order of day and month."""
    for zone in (None, "UTC"):
        try:
            texts[:32].cast(pa.timestamp("us", zone))  # a cast that fails is slow
            return seconds(texts.cast(pa.timestamp("us", zone)))
        except pa.ArrowInvalid:
            continue
    moments = np.full(len(texts), np.nan)
    for layout in _LAYOUTS[order]:
        parts = _Parts(texts, rf"{_WEEKDAY}{layout}(?:(?:t|,?\s+){_CLOCK}{_ZONE})?")
        if parts.found.any():
            whole = _midnight(parts) + _clock(parts) - _zone(parts)
            moments[parts.found] = whole + parts.fraction()
    return moments


def parse_times(texts: Cells) -> Floats:
    """NaN where a text is no time of day."""
    times = np.full(len(texts), np.nan)
    parts = _Parts(texts, _CLOCK)
    times[parts.found] = _clock(parts) + parts.fraction()
    return times


class _Parts:
    """The named groups of a pattern, for the texts that match it."""

    def __init__(self, texts: Cells, pattern: str) -> None:
        groups = pc.extract_regex(texts, f"(?i)^{pattern}$")
        self.found = bools(groups.is_valid())
        names = [group.name for group in groups.type]
        self.texts = dict(zip(names, groups.drop_null().flatten(), strict=True))

    def number(self, group: str) -> Ints:
        """Zero where the group is absent."""
        return ints(pc.ascii_lpad(self.texts[group], 1, "0"))

    def fraction(self) -> Floats:
        return floats(pc.binary_replace_slice(self.texts["fraction"], 0, 0, "0."))


def _midnight(parts: _Parts) -> Floats:
    year, day = parts.number("year"), parts.number("day")
    short = matches(parts.texts["year"], r"\d\d")
    year = np.where(short, year + np.where(year < 69, 2000, 1900), year)  # as POSIX has it
    if "name" in parts.texts:
        names = pc.ascii_lower(pc.utf8_slice_codeunits(parts.texts["name"], 0, 3))
        month = ints(pc.index_in(names, strings(_MONTHS))) + 1
    else:
        month = parts.number("month")
    months = ((year - 1970) * 12 + month - 1).astype("datetime64[M]")
    days = months.astype("datetime64[D]") + (day - 1)
    real = (month >= 1) & (month <= 12) & (days.astype("datetime64[M]") == months)
    return np.where(real, days.astype(np.int64) * DAY, np.nan)


def _clock(parts: _Parts) -> Floats:
    hour, half = parts.number("hour"), parts.texts["half"]
    twelve = ~among(half, [""])
    real = hour <= np.where(twelve, 12, 23)
    hour = np.where(twelve, hour % 12 + np.where(among(half, "pP"), 12, 0), hour)
    return np.where(
        real, hour * 3600 + parts.number("minute") * 60 + parts.number("second"), np.nan
    )


def _zone(parts: _Parts) -> Ints:
    ahead = parts.number("zone_hour") * 3600 + parts.number("zone_minute") * 60
    return np.where(among(parts.texts["sign"], "-"), -ahead, ahead)
