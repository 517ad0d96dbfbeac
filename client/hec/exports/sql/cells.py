"""A table's cells as hec would read them, whichever SQL types they have.

Each becomes a float64, or one of the column's known categories, or NULL for a missing or unseen
value. Going by way of a cell's text is what works for every type on every engine.
"""

import math
import re
import unicodedata
from collections import Counter, defaultdict

from hec.exports.marks import marked_numbers
from hec.exports.sql.syntax import BREAK, case, chain, exact_number, name, string, strings
from hec_miners.schema import Attribute
from hec_readers.inference.numerals import MISSING_WORDS

_GAPS = strings(sorted(word for word in MISSING_WORDS if word.isascii() and "\\" not in word))
# Loaders make booleans of these, which read as true and false, or in SQLite as 1 and 0.
_TRUE, _FALSE = {"true", "t", "yes", "y", "1"}, {"false", "f", "no", "n", "0"}
_DAYS_TO_1970 = 719_469


def cell(attribute: Attribute, marks: tuple[str, ...]) -> str:
    """`marks` are the user's own for a missing value."""
    column = name(attribute.name)
    text = f"CAST({column} AS TEXT)"
    if all(value == value.strip() for value in attribute.values):
        text = f"TRIM({text})"
    if attribute.nominal:
        return _category(attribute, text)
    if attribute.kind == "numeric":
        readings = _number(column, text, marked_numbers(marks))
    elif attribute.kind == "time":
        readings = [(_shaped(text, "00:00", ""), _seconds([], text, 1))]
    else:
        midnight = f"{_days(text)} * CAST(86400 AS FLOAT8)"
        readings = [(_shaped(text, "0000-00-00", " T"), _seconds([midnight], text, 12))]
    gaps = [
        f"COALESCE(LOWER({text}), '') IN {_GAPS}",
        *[f"{text} IN {strings(marks)}"] * bool(marks),
    ]
    return case([(" OR ".join(gaps), "NULL"), *readings], _failure(text))


def _number(column: str, text: str, marks: list[float]) -> list[tuple[str, str]]:
    value = f"CAST({column} AS FLOAT8)"
    for mark in filter(math.isfinite, marks):
        value = f"NULLIF({value}, {exact_number(mark)})"
    readings = [(f"LTRIM({text}, '+-.0123456789eE') = ''", value)]
    # The engines share no way to write infinity.
    for sign, infinity in ("", math.inf), ("-", -math.inf):
        beyond = "NULL" if infinity in marks else f"{sign}1.797693134862315e308"
        readings.append((f"LOWER({text}) IN ('{sign}inf', '{sign}infinity')", beyond))
    return readings


def _failure(text: str) -> str:
    """SQLite casts any text to a number, and takes an absent column's name for text."""
    overflow = f"ABS(-9223372036854775807 - LENGTH(SUBSTR({text}, 1, 1)))"
    return f"{overflow} /* fails: the column is absent, or the cell unreadable */"


def _category(attribute: Attribute, text: str) -> str:
    if not attribute.values:
        return "CAST(NULL AS TEXT)"
    arms = [(f"{text} IN {strings(attribute.values)}", text), (f"{text} IS NULL", "NULL")]
    arms += [
        (f"{text} IN {strings(spellings)}", string(value))
        for value, spellings in _respellings(attribute.values).items()
    ]
    return case([*arms, (f"{text} = {string(attribute.name)}", f"CAST({_failure(text)} AS TEXT)")])


def _respellings(values: tuple[str, ...]) -> dict[str, list[str]]:
    """For each value, the other texts that can stand for it and for no other."""
    boolean = all(value.lower() in _TRUE | _FALSE for value in values)
    pairs = [(value, other) for value in values for other in sorted(_spellings(value, boolean))]
    claims, known = Counter(other for _, other in pairs), set(values)
    respellings = defaultdict(list)
    for value, other in pairs:
        if claims[other] == 1 and other not in known:
            respellings[value].append(other)
    return respellings


def _spellings(value: str, boolean: bool) -> set[str]:
    spellings = {unicodedata.normalize("NFC", value), unicodedata.normalize("NFD", value)}
    if value.lower() in ("true", "false"):
        spellings |= {value.lower(), value.title(), value.upper()}
    if boolean:
        spellings |= {"true", "1"} if value.lower() in _TRUE else {"false", "0"}
    if whole := re.fullmatch(r"(-?)0*(\d+)(\.0+)?", value):
        spellings |= {whole[1] + whole[2] + ending for ending in ("", ".0", ".00")}
    elif re.fullmatch(r"-?\d*\.\d+", value):
        spellings.add(repr(float(value)))
    return spellings


def _shaped(text: str, start: str, then: str) -> str:
    """Whether the text starts with this ISO 8601 form, and goes on only with a time."""
    shape = f"{text} LIKE '{start.replace('0', '_')}%'"
    return f"{shape} AND LTRIM({text}, '0123456789-:.{then}{'+Z' * bool(then)}') = ''"


def _digits(text: str, start: int, length: int = 2) -> str:
    return f"CAST('0' || SUBSTR({text}, {start}, {length}) AS INTEGER)"


def _days(text: str) -> str:
    """Since 1970, counting years from March so that the leap day comes last."""
    month = _digits(text, 6)
    year = f"({_digits(text, 1, 4)} - CAST({month} < 3 AS INTEGER))"
    terms = [
        f"365 * {year}",
        *(_quotient(year, divisor) for divisor in (4, -100, 400)),
        _quotient(f"(153 * (({month} + 9) % 12) + 2)", 5),
        f"{_digits(text, 9)} - {_DAYS_TO_1970}",
    ]
    return f"({chain(' + ', terms)})"


def _quotient(whole: str, divisor: int) -> str:
    """DuckDB's `/` keeps the fraction, and the others' drops it."""
    return f"({whole} - {whole} % {abs(divisor)}) / {divisor}"


def _seconds(midnight: list[str], text: str, start: int) -> str:
    """Add `HH:MM:SS.fff+HH:MM` from `start` on; it may stop early, and the zone is optional."""
    after_minutes = f"SUBSTR({text}, {start + 5})"
    zone = f"LTRIM({after_minutes}, ':.0123456789')"
    second = f"SUBSTR({after_minutes}, 1, LENGTH({after_minutes}) - LENGTH({zone}))"
    offset = f"REPLACE(LTRIM({zone}, ' Z'), ':', '')"
    terms = [
        *midnight,
        f"3600 * {_digits(text, start)} + 60 * {_digits(text, start + 3)} + {_digits(second, 2)}",
        f"(3600 * {_digits(offset, 2)} + 60 * {_digits(offset, 4)})"
        f" * CASE WHEN {offset} LIKE '-%' THEN 1 ELSE -1 END",
        f"CAST('0' || SUBSTR({second}, 4) AS FLOAT8)",
    ]
    return chain(f"{BREAK}  + ", terms)
