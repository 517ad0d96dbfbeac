"""What dates can leave open once their notation is decided: the century, and the zone."""

from itertools import pairwise

from hec_miners.schema import Notation
from hec_miners.wording import named, quote
from hec_readers.inference.notation import Clues
from hec_readers.parsing.dates import POSIX_EARLIEST_YEAR
from hec_readers.source import CellError

_DOUBTFUL_YEARS = range(40, 69)  # of two digits: as likely a birth as a date to come


def check_century(clues: Clues, way: str) -> None:
    """Raises CellError if the user must say which hundred years two digits stand for."""
    years = clues.years(way)
    if not clues.short_year or not (doubtful := years.intersection(_DOUBTFUL_YEARS)):
        return
    # If they are past, the hundred years start in the widest gap below them.
    below = sorted(year for year in {0, *years} if year <= min(doubtful))
    start, end = max(pairwise(below), key=lambda gap: gap[1] - gap[0])
    year = min(doubtful)
    raise CellError(
        clues.short_year.position,
        f"the years have two digits, as in {quote(clues.short_year.text)}, and {year} may be "
        f"19{year} or 20{year}. Give {named('earliest_year', 1901 + (start + end) // 2)} if it is "
        f"past, or {named('earliest_year', POSIX_EARLIEST_YEAR)} if it is to come.",
    )


def check_zones(clues: Clues, trained: Notation) -> None:
    """Raises CellError if the times name their zone and the model's did not, or the reverse."""
    if len(clues.zoned) != 1 or trained.zoned == "some":
        return
    [(zoned, seen)] = clues.zoned.items()
    if zoned and not trained.zoned:
        problem = "names its zone, but the model learnt from times that did not. Say where those"
    elif trained.zoned and not zoned:
        problem = "names no zone, but the model learnt from times that did. Say where these"
    else:
        return
    examples = f"{named('time_zone', 'UTC')} or {named('time_zone', 'America/New_York')}"
    raise CellError(seen.position, f"{quote(seen.text)} {problem} were taken, as in {examples}.")
