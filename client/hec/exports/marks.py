"""The user's own marks for a missing value, which a model keeps."""

import math

from hec_readers.arrow import strings
from hec_readers.parsing.numerals import parse_numbers


def marked_numbers(marks: tuple[str, ...]) -> list[float]:
    """Those that are numbers. They count as missing however a cell writes them."""
    numbers = parse_numbers(strings(marks), ".").tolist() if marks else []
    return [number for number in numbers if not math.isnan(number)]
