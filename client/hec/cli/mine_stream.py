"""`hec mine` on a stream of baskets."""

import itertools
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from hec.cli.console import Console
from hec.mining.results import save_mined, with_sets_as_text
from hec.mining.stream import Stream, StreamUpdate
from hec.output import appending, check_output, replacing
from hec.spreadsheet import csv_line, write_rows
from hec_miners.errors import HecError
from hec_miners.seam import Executor
from hec_miners.settings import check_count, setting
from hec_miners.wording import counted, named, quote
from hec_readers.baskets import BasketReading, merge
from hec_readers.baskets.parts import no_baskets


@dataclass(frozen=True)
class Feed:
    state: str | None = setting(None, "Keep the stream in this folder, and add BASKETS to it.")
    every: int | None = setting(None, "Take this many baskets at a time, and print the changes.")
    changes: str | None = setting(None, "Write the rules that were added or removed to this file.")
    batch_id: str | None = setting(None, "A name for this batch, so that a retry counts once.")

    def check(self, output: str | None, inputs: Sequence[Path]) -> None:
        if self.every is not None:
            check_count("every", self.every)
        if self.batch_id is not None and self.state is None:
            raise HecError(f"{named('batch_id')} needs {named('state')}, to remember it in.")
        check_output(self.changes, inputs, ["changes"])
        if output and self.changes and os.path.realpath(output) == os.path.realpath(self.changes):
            raise HecError(f"-o and {named('changes')} each need a file of their own.")


def follow(
    stream: Stream,
    readings: Iterable[BasketReading],
    feed: Feed,
    executor: Executor,
    console: Console,
    output: str | None,
) -> None:
    """Standard output gets the changes with `every`, or else the rules after the last batch."""
    changes = feed.changes or ("-" if feed.every and output != "-" else None)
    log = None if changes is None else _ChangeLog(changes)
    update, repeats, told = None, 0, set[str]()

    def publish(update: StreamUpdate) -> None:
        if output not in (None, "-"):
            save_mined(update.outcome.result, output)
        if log:
            log.add(update.changes, stream.manifest.accepted if repeats else None)

    for number, batch in enumerate(_batches(readings, feed.every) if feed.every else readings, 1):
        batch_id = f"{feed.batch_id} #{number}" if feed.batch_id and number > 1 else feed.batch_id
        if stream.has(batch_id):
            repeats += 1
            continue
        update = stream.add(batch, batch_id, executor, console.report, publish)
        console.notices(notice for notice in update.outcome.notices if notice not in told)
        told = set(update.outcome.notices)
    if repeats:
        console.notices([f"{quote(str(feed.batch_id))} was added before, so it counts once."])
    if update is None:
        update = stream.unchanged(executor)
        if output not in (None, "-"):
            save_mined(update.outcome.result, output)
        if log and not repeats:
            log.add(update.changes, None)
    if output == "-" or (output is None and changes != "-"):
        save_mined(update.outcome.result, None)
    found = counted(len(update.table), "itemset" if stream.manifest.settings.itemsets else "rule")
    held = counted(len(stream.baskets), "basket")
    console.say(f"After batch {stream.manifest.accepted:,}, the {held} held give {found}.")


def _batches(readings: Iterable[BasketReading], size: int) -> Iterator[BasketReading]:
    """Each has `size` baskets, but for the last."""
    waiting = BasketReading(no_baskets())
    for reading in readings:
        baskets = merge([waiting.baskets, reading.baskets])
        while len(baskets) >= size:
            yield replace(reading, baskets=baskets.first(size))
            baskets = baskets.after(size)
        waiting = replace(reading, baskets=baskets)
    if len(waiting.baskets):
        yield waiting


class _ChangeLog:
    """The first batch of a run replaces the file, and later ones are added to it."""

    def __init__(self, path: str) -> None:
        self._path, self._begun = path, False

    def add(self, changes: Any, resumed_after: int | None) -> None:
        """A retry that has passed over batches keeps what the first try wrote about them."""
        rows = with_sets_as_text(changes)
        if self._begun:
            with appending(self._path) as stream:
                write_rows(rows, stream)
            return
        with replacing(self._path) as stream:
            stream.write(csv_line(changes.column_names).encode())
            if resumed_after is not None and Path(self._path).is_file():
                stream.writelines(_rows_until(Path(self._path), resumed_after))
            write_rows(rows, stream)
        self._begun = True


def _rows_until(path: Path, last_batch: int) -> Iterator[bytes]:
    """A line end within quotes ends no row, and a row that a kill cut short has no end."""
    row = b""
    with path.open("rb") as stream:
        for line in itertools.islice(stream, 1, None):
            row += line
            if row.count(b'"') % 2 == 0:
                batch = row.partition(b",")[0]
                if row.endswith(b"\n") and batch.isdigit() and int(batch) <= last_batch:
                    yield row
                row = b""
