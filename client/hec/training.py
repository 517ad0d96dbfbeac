"""The one path from a table to a model, for the command line and for Python alike."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from hec_miners.model import Model
from hec_miners.registry import CLASSIFIERS
from hec_miners.seam import Executor, Outcome, Progress
from hec_readers import Reading, set_aside_identifiers


def train(
    reading: Reading,
    algorithm: str,
    settings: Any,
    executor: Executor,
    report: Callable[[Progress], None] | None = None,
) -> Outcome[Model]:
    """The outcome's notices leave out the reading's own, which hold for every fold."""
    table = set_aside_identifiers(reading.table, reading.declared)
    outcome = executor.run(CLASSIFIERS[algorithm], settings, table.dataset(), report)
    return noting_set_aside(outcome)


def noting_set_aside(outcome: Outcome[Model]) -> Outcome[Model]:
    set_aside = outcome.result.schema.set_aside
    notices = [f"set aside column {column.name!r}, as {column.reason}." for column in set_aside]
    return replace(outcome, notices=(*notices, *outcome.notices))
