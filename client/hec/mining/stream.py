"""Rules kept current. After each batch, the baskets in the window are mined afresh."""

import dataclasses
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from typing import Any

from hec.mining.changes import compare
from hec.mining.job import mine
from hec.mining.results import to_table
from hec.mining.state import Manifest, State
from hec_miners.apriori.plan import APRIORI
from hec_miners.apriori.result import Mined
from hec_miners.apriori.settings import AprioriSettings
from hec_miners.errors import HecError
from hec_miners.seam import Executor, Outcome, Report
from hec_miners.settings import check_count, check_fraction, setting
from hec_miners.threads import Threads
from hec_miners.wording import named, quote
from hec_readers.baskets import BasketReading, Baskets, Layout, merge
from hec_readers.baskets.lines import Lines, plain_lines
from hec_readers.baskets.parts import no_baskets
from hec_readers.baskets.tables import FEW_VALUES, TableItems
from hec_system.files import PathLike

_TIDY_BATCHES = 16  # between the passes that forget the names of items that have left


@dataclass(frozen=True)
class StreamSettings:
    window: int | None = setting(None, "Mine only this many of the latest baskets. [all]")
    min_change: float | None = setting(
        None, "Also report a rule whose confidence has moved this far since it was last reported."
    )

    def __post_init__(self) -> None:
        if self.window is not None:
            check_count("window", self.window)
        if self.min_change is not None:
            check_fraction("min_change", self.min_change)


@dataclass(frozen=True)
class StreamUpdate:
    outcome: Outcome[Mined]
    table: Any
    changes: Any


class Stream:
    def __init__(
        self, settings: AprioriSettings, chosen: StreamSettings, folder: PathLike | None
    ) -> None:
        if settings.itemsets and chosen.min_change is not None:
            raise HecError(f"itemsets have no confidence, so leave out {named('min_change')}.")
        self.manifest = Manifest(
            replace(settings, absent_ok=True), chosen.window, chosen.min_change
        )
        self.baskets = no_baskets()
        self._known: Any = None
        self._state = None if folder is None else State(folder)
        if self._state:
            with self._state.locked():
                self._load(self._state)

    @property
    def layout(self) -> Layout | None:
        """What to read the next batch like."""
        return plain_lines(self.manifest.delimiter) if self.manifest.delimiter else None

    def locked(self) -> AbstractContextManager[None]:
        return self._state.locked() if self._state else nullcontext()

    def has(self, batch_id: str | None) -> bool:
        return batch_id in self.manifest.ids

    def current(
        self, executor: Executor, report: Report | None = None, **changed: Any
    ) -> Outcome[Mined]:
        return _mine(self.baskets, replace(self.manifest.settings, **changed), executor, report)

    def unchanged(self, executor: Executor) -> StreamUpdate:
        outcome = self.current(executor)
        table = to_table(outcome.result, self.baskets.items)
        return StreamUpdate(outcome, table, compare(None, table[:0], 0, None)[0])

    def add(
        self,
        batch: BasketReading,
        batch_id: str | None,
        executor: Executor,
        report: Report | None = None,
        publish: Callable[[StreamUpdate], None] | None = None,
    ) -> StreamUpdate:
        """The batch is accepted only after `publish`, so no kill can lose its changes."""
        old, state = self.manifest, self._state
        entering = _used(batch.baskets.last(old.window or len(batch.baskets)))
        staying = self.baskets.last(old.window - len(entering)) if old.window else self.baskets
        _check_type(self.baskets, entering)
        baskets = merge([staying, entering])
        if old.accepted % _TIDY_BATCHES == 0:
            baskets = _used(baskets)
        _check_table(batch.layout, baskets)
        with self.locked():
            stored = state.manifest() if state else None
            if (stored.accepted if stored else 0) != (old.accepted if state else 0):
                raise HecError("another process has added to this stream meanwhile. Open it again.")
            outcome = _mine(baskets, old.settings, executor, report)
            table = to_table(outcome.result, baskets.items)
            changes, known = compare(self._known, table, old.accepted + 1, old.min_change)
            new = replace(old, accepted=old.accepted + 1)
            if batch_id is not None:
                new = replace(new, ids=(*old.ids, batch_id))
            if isinstance(lines := batch.layout, Lines) and len(entering) and not lines.nested:
                new = replace(new, delimiter=lines.delimiter)
            if state:
                if stored is None:
                    state.commit(old)  # so that batches without a manifest always mean damage
                new = _stored(state, new, entering, known)
            update = StreamUpdate(outcome, table, changes)
            if publish:
                publish(update)
            if state:
                state.commit(new)
        self.manifest, self.baskets, self._known = new, baskets, known
        return update

    def _load(self, state: State) -> None:
        stored = state.manifest()
        if stored is None or stored.result is None:
            return
        mine, theirs = _options(self.manifest), _options(stored)
        if differing := [name for name in mine if mine[name] != theirs[name]]:
            made = (_as_given(name, theirs[name]) for name in differing)
            raise HecError(
                f"the stream in {state.folder} was made with {' and '.join(made)}. Give the same "
                "options, or start a new folder."
            )
        baskets = merge(map(state.read_batch, stored.batches))
        self.baskets = _used(baskets.last(stored.window or len(baskets)))
        self.manifest, self._known = stored, state.read_table(stored.result)


def _mine(
    baskets: Baskets, settings: AprioriSettings, executor: Executor, report: Report | None
) -> Outcome[Mined]:
    if not len(baskets.cells):  # there is nothing to send to a cluster
        return Threads(1).run(APRIORI, settings, baskets.dataset(), report)
    return mine(baskets, settings, executor, report=report, label="mine a stream")[0]


def _used(baskets: Baskets) -> Baskets:
    """Without the names of items that no basket holds."""
    return baskets.without(baskets.item_counts() == 0)


def _stored(state: State, manifest: Manifest, entering: Baskets, known: Any) -> Manifest:
    batches = list(manifest.batches)
    if len(entering):
        batches.append(state.write_batch(manifest.accepted, entering))
    while manifest.window and sum(file.rows for file in batches[1:]) >= manifest.window:
        del batches[0]
    result = state.write_result(manifest.accepted, known)
    return replace(manifest, batches=tuple(batches), result=result)


def _options(manifest: Manifest) -> dict[str, Any]:
    own = {"window": manifest.window, "min_change": manifest.min_change}
    return own | dataclasses.asdict(manifest.settings)


def _as_given(name: str, value: Any) -> str:
    if value is None or value is False or value == ():
        return f"no {named(name)}"
    return named(name, ",".join(value) if isinstance(value, tuple) else value)


def _check_type(held: Baskets, entering: Baskets) -> None:
    if len(held.items) and len(entering.items) and held.items.type != entering.items.type:
        raise HecError(
            f"this batch's items are of type {entering.items.type}, and the stream's of type "
            f"{held.items.type}. Give every batch in the same form."
        )


def _check_table(layout: Layout | None, baskets: Baskets) -> None:
    """Intervals would move from one window to the next."""
    if not isinstance(layout, TableItems):
        return
    names = _used(baskets).names()
    for name in (attribute.name for attribute in layout.attributes if not attribute.nominal):
        if name in layout.cuts or sum(n.startswith(f"{name} = ") for n in names) > FEW_VALUES:
            raise HecError(
                f"column {quote(name)} would be cut into intervals, which a stream cannot keep "
                f"still. Cut it yourself, or give {named('categorical', name)} or "
                f"{named('ignore', name)}."
            )
