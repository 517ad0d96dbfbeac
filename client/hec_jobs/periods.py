"""Putting in order of time a column that was not read as dates."""

import re

import numpy as np

from hec_miners.arrays import Floats
from hec_miners.errors import HecError
from hec_miners.schema import Attribute
from hec_miners.wording import named, quote
from hec_readers.arrow import strings
from hec_readers.parsing.dates import parse_dates

_SAMPLE = 2000  # of a column's different numbers
_PERIOD = re.compile(r"(\d{4})\D{1,2}(\d\d?)")  # such as 2024-W05 or 2024H1

_YEAR, _SHORT_YEAR = r"(?P<year>(19|20)\d\d)", r"(?P<year>\d\d)"
_MONTH, _DAY = "(?P<month>0[1-9]|1[0-2])", r"(?P<day>0[1-9]|[12]\d|3[01])"
_BARE_MONTH, _BARE_DAY = "(?P<month>[1-9]|1[0-2])", r"(?P<day>[1-9]|[12]\d|3[01])"
# Dates that a spreadsheet has made numbers of, losing any zeros at either end.
_IN_ORDER = [
    rf"{_YEAR}({_MONTH}({_DAY}(\d{{4}}|\d{{6}})?)?)?",
    rf"{_SHORT_YEAR}{_MONTH}{_DAY}",
    r"[34]\d{4}",  # a spreadsheet's own count of days
]
_OUT_OF_ORDER = [
    rf"{_BARE_MONTH}\.?{_YEAR}",
    rf"{_BARE_MONTH}{_DAY}{_YEAR}",
    rf"{_BARE_DAY}{_MONTH}{_YEAR}",
    rf"{_BARE_MONTH}{_DAY}{_SHORT_YEAR}",
    rf"{_BARE_DAY}{_MONTH}{_SHORT_YEAR}",
    rf"{_YEAR}\.?(?P<month>[1-9]|[1-4]\d|5[0-3])",  # or a week
]


def category_times(attribute: Attribute) -> list[float]:
    """A number for each category, in order of time. Weeks, for one, are read as categories."""
    dates = parse_dates(strings(attribute.values), ["ymd"])["ymd"]
    if not np.isnan(dates.seconds).any() and (dates.short_years < 0).all():
        return list(dates.seconds)
    times = []
    for value in attribute.values:
        if not (found := _PERIOD.fullmatch(value)):
            raise _refusal(attribute, value, "are not dates or numbers")
        times.append(100.0 * int(found[1]) + int(found[2]))
    return times


def check_numbers_are_in_order(attribute: Attribute, times: Floats) -> None:
    """Refuse numbers that spell dates and sort otherwise, as 10.2022 does after 1.2023."""
    numbers = np.unique(times[~np.isnan(times)])
    numbers = numbers[:: len(numbers) // _SAMPLE + 1]
    texts = [_with_whole_year(attribute.format(number)) for number in numbers]
    if any(all(re.fullmatch(form, text) for text in texts) for form in _IN_ORDER):
        return
    for form in _OUT_OF_ORDER:
        found = [match.groupdict() for text in texts if (match := re.fullmatch(form, text))]
        if len(found) < len(texts):
            continue
        dates = [[int(parts.get(part, 0)) for part in ("year", "month", "day")] for parts in found]
        # 2023.1 is both January and October, unless the column holds quarters.
        months = {month for _, month, _ in dates}
        twofold = re.match(r"\d{4}\.", texts[0]) and {1, 9} <= months
        if twofold or dates != sorted(dates):
            raise _refusal(
                attribute, texts[-1], "look like dates, which as numbers are out of order"
            )


def _with_whole_year(text: str) -> str:
    """10.2020 has become 10.202."""
    month, _, year = text.partition(".")
    return f"{month}.{year:0<4}" if len(month) <= 2 and year else text


def _refusal(attribute: Attribute, example: str, problem: str) -> HecError:
    return HecError(
        f"{named('time')} names {quote(attribute.name)}, but its cells, such as {quote(example)}, "
        f"{problem}. Write them like 2024-01-31 or 2024-01."
    )
